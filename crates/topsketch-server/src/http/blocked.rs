//! Keys that are counted and not listed.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use topsketch_wire::Problem;
use utoipa::ToSchema;

use super::App;
use super::body::Body;
use super::extract::{PathNames, PathOnly, QueryString};
use super::parameters::BlockParameters;
use crate::charts::BlockedKey;
use crate::error::{Result, invalid};

#[derive(Serialize, ToSchema)]
pub struct BlockedKeys {
    blocked: Vec<BlockedKey>,
}

/// List the blocked keys.
#[utoipa::path(get, path = "/v1/charts/{name}/blocked", operation_id = "list_blocked", params(("name" = String, Path)),
    responses((status = OK, body = BlockedKeys), (status = "default", body = Problem)))]
pub async fn list(State(app): State<App>, PathOnly(name): PathOnly) -> Result<Json<BlockedKeys>> {
    app.read(move |service| {
        let blocked = service.read(&name, |chart, _| Ok(chart.blocked.clone()))?;
        Ok(Json(BlockedKeys { blocked: blocked.list() }))
    })
    .await
}

/// Block a key in one group's charts, or without `group` in all of them. The key is still counted,
/// but not listed.
///
/// For a key that is too long for a URL, the body can hold the parameters instead.
#[utoipa::path(put, path = "/v1/charts/{name}/blocked", operation_id = "block_key",
    params(("name" = String, Path), BlockParameters), request_body = Option<BlockParameters>,
    responses((status = NO_CONTENT), (status = "default", body = Problem)))]
pub async fn block(
    app: State<App>,
    name: PathNames,
    parameters: QueryString<BlockParameters>,
    body: Body,
) -> Result<StatusCode> {
    set(app, name, parameters, body, true).await
}

/// Undo a block that was made with the same parameters.
#[utoipa::path(delete, path = "/v1/charts/{name}/blocked", operation_id = "unblock_key",
    params(("name" = String, Path), BlockParameters), request_body = Option<BlockParameters>,
    responses((status = NO_CONTENT), (status = "default", body = Problem)))]
pub async fn unblock(
    app: State<App>,
    name: PathNames,
    parameters: QueryString<BlockParameters>,
    body: Body,
) -> Result<StatusCode> {
    set(app, name, parameters, body, false).await
}

async fn set(
    State(app): State<App>,
    PathNames(name): PathNames,
    QueryString(mut parameters): QueryString<BlockParameters>,
    body: Body,
    is_blocked: bool,
) -> Result<StatusCode> {
    if !body.bytes.is_empty() {
        if parameters != BlockParameters::default() {
            return Err(invalid(
                "give the key and the group in the query or in the body, not in both",
            ));
        }
        parameters = serde_json::from_str(body.text()?).map_err(|error| {
            invalid(format!(
                r#"the body must be JSON like {{"key":"Night Drive","group":"DE"}}: {error}"#
            ))
        })?;
    }
    let (group, key) = parameters.group_and_key()?;
    app.write(0, move |service| service.block(&name, group.unwrap_or_default(), key, is_blocked))
        .await?;
    Ok(StatusCode::NO_CONTENT)
}
