//! Creating, listing, changing and deleting stored charts.

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use topsketch_wire::{ChartInfo, Positions, Problem, Runs, check_name};
use utoipa::{IntoParams, ToSchema};

use super::body::Body;
use super::extract::{PathNames, PathOnly, QueryString};
use super::{App, guard};
use crate::charts::{EdgeInfo, GroupInfo, SettingsRequest};
use crate::config::Access;
use crate::error::{Result, invalid};
use crate::service::Service;

#[derive(Serialize, ToSchema)]
#[schema(as = Charts)]
pub struct ChartList {
    charts: Vec<ChartInfo>,
    /// The memory that the stored charts and the Redis keys use.
    used_bytes: usize,
    /// The limit on `used_bytes`, which `--max-memory` sets.
    max_bytes: usize,
    /// What this client may do. A server with no token leaves it out, since there every client may write.
    #[serde(skip_serializing_if = "Option::is_none")]
    access: Option<Access>,
}

#[derive(Serialize, ToSchema)]
pub struct Groups {
    groups: Vec<GroupInfo>,
}

#[derive(Serialize, ToSchema)]
pub struct Edges {
    edges: Vec<EdgeInfo>,
}

/// List the stored charts. Without a token, only the public ones are listed.
#[utoipa::path(get, path = "/v1/charts", operation_id = "list_charts",
    responses((status = OK, body = ChartList), (status = "default", body = Problem)))]
pub async fn list(
    State(app): State<App>,
    Extension(access): Extension<Access>,
) -> Result<Json<ChartList>> {
    app.read(move |service| {
        let (mut charts, mut used_bytes) = (service.list(), 0);
        if access == Access::Public {
            charts.retain(|chart| chart.public);
            charts.first().ok_or_else(guard::needs_token)?;
        } else {
            used_bytes = service.metrics.key_bytes.get() as usize;
        }
        used_bytes += charts.iter().map(|chart| chart.used_bytes).sum::<usize>();
        let access = service.config.token.is_some().then_some(access);
        Ok(Json(ChartList { charts, used_bytes, max_bytes: service.config.limits.memory, access }))
    })
    .await
}

/// Create a stored chart.
///
/// If it exists with the same settings, the reply is a 200. If it has other settings, the reply is
/// a 409.
#[utoipa::path(put, path = "/v1/charts/{name}", operation_id = "create_chart", params(("name" = String, Path)),
    request_body = Option<SettingsRequest>,
    responses(
        (status = CREATED, body = ChartInfo),
        (status = OK, description = "The chart already exists with these settings", body = ChartInfo),
        (status = "default", body = Problem),
    ))]
pub async fn create(
    State(app): State<App>,
    PathOnly(name): PathOnly,
    body: Body,
) -> Result<(StatusCode, Json<ChartInfo>)> {
    let text = Some(body.text()?.trim()).filter(|text| !text.is_empty()).unwrap_or("{}");
    let request = serde_json::from_str(text).map_err(SettingsRequest::unreadable)?;
    app.write(0, move |service| {
        let is_new = service.write(|writer| service.create(writer, &name, &request))?;
        Ok((
            if is_new { StatusCode::CREATED } else { StatusCode::OK },
            with_warning(service, &name)?,
        ))
    })
    .await
}

/// Change a stored chart's settings, and keep its counts.
///
/// A setting that is left out keeps its value, and null restores the default. `every` cannot
/// change.
#[utoipa::path(patch, path = "/v1/charts/{name}", operation_id = "change_chart", params(("name" = String, Path)),
    request_body = SettingsRequest,
    responses((status = OK, body = ChartInfo), (status = "default", body = Problem)))]
pub async fn change(
    State(app): State<App>,
    PathOnly(name): PathOnly,
    body: Body,
) -> Result<Json<ChartInfo>> {
    let changes = serde_json::from_str(body.text()?).map_err(SettingsRequest::unreadable)?;
    app.write(0, move |service| {
        service.configure(&name, changes).and_then(|()| with_warning(service, &name))
    })
    .await
}

fn with_warning(service: &Service, name: &str) -> Result<Json<ChartInfo>> {
    service.read(name, |chart, now| {
        let warning = chart.head.settings.warning(service.config.limits.memory);
        Ok(Json(ChartInfo { warning, ..chart.info(now) }))
    })
}

/// Get a stored chart's settings and usage.
#[utoipa::path(get, path = "/v1/charts/{name}", operation_id = "get_chart", params(("name" = String, Path)),
    responses((status = OK, body = ChartInfo), (status = "default", body = Problem)))]
pub async fn info(State(app): State<App>, PathOnly(name): PathOnly) -> Result<Json<ChartInfo>> {
    app.read(move |service| service.read(&name, |chart, now| Ok(Json(chart.info(now))))).await
}

/// Delete a stored chart and all its counts.
#[utoipa::path(delete, path = "/v1/charts/{name}", operation_id = "delete_chart", params(("name" = String, Path)),
    responses((status = NO_CONTENT), (status = "default", body = Problem)))]
pub async fn delete(State(app): State<App>, PathOnly(name): PathOnly) -> Result<StatusCode> {
    app.write(0, move |service| {
        service.write(|writer| service.delete(writer, &name)).inspect(|()| service.reclaim())
    })
    .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List a chart's groups.
#[utoipa::path(get, path = "/v1/charts/{name}/groups", operation_id = "list_groups", params(("name" = String, Path)),
    responses((status = OK, body = Groups), (status = "default", body = Problem)))]
pub async fn groups(State(app): State<App>, PathOnly(name): PathOnly) -> Result<Json<Groups>> {
    let groups =
        app.read(move |service| service.read(&name, |chart, now| Ok(chart.groups(now)))).await?;
    Ok(Json(Groups { groups }))
}

/// List the edges that reported within the window.
#[utoipa::path(get, path = "/v1/charts/{name}/edges", operation_id = "list_edges", params(("name" = String, Path)),
    responses((status = OK, body = Edges), (status = "default", body = Problem)))]
pub async fn edges(State(app): State<App>, PathOnly(name): PathOnly) -> Result<Json<Edges>> {
    let edges =
        app.read(move |service| service.read(&name, |chart, _| Ok(chart.receipts.edges()))).await?;
    Ok(Json(Edges { edges }))
}

/// List an edge's runs, with the last payload that was counted for each.
#[utoipa::path(get, path = "/v1/charts/{name}/edges/{edge}", operation_id = "list_runs",
    params(("name" = String, Path), ("edge" = String, Path)),
    responses((status = OK, body = Runs), (status = "default", body = Problem)))]
pub async fn runs(
    State(app): State<App>,
    PathOnly((name, edge)): PathOnly<(String, String)>,
) -> Result<Json<Runs>> {
    let runs = app
        .read(move |service| service.read(&name, |chart, _| Ok(chart.receipts.runs(&edge))))
        .await?;
    Ok(Json(Runs { runs }))
}

/// Get the position that an edge has reached in each of its files or partitions.
#[utoipa::path(get, path = "/v1/charts/{name}/edges/{edge}/positions", operation_id = "list_positions",
    params(("name" = String, Path), ("edge" = String, Path)),
    responses((status = OK, body = Positions), (status = "default", body = Problem)))]
pub async fn positions(
    State(app): State<App>,
    PathOnly((name, edge)): PathOnly<(String, String)>,
) -> Result<Json<Positions>> {
    app.read(move |service| service.read(&name, |chart, _| Ok(Json(chart.positions.of(&edge)))))
        .await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Run {
    run: String,
}

/// Give an edge's positions to a new run. From then on, payloads of other runs cannot update them.
#[utoipa::path(post, path = "/v1/charts/{name}/edges/{edge}/positions", operation_id = "take_over_positions",
    params(("name" = String, Path), ("edge" = String, Path), Run),
    responses((status = OK, body = Positions), (status = "default", body = Problem)))]
pub async fn take_over(
    State(app): State<App>,
    PathNames((name, edge)): PathNames<(String, String)>,
    QueryString(Run { run }): QueryString<Run>,
) -> Result<Json<Positions>> {
    check_name(&edge).and(check_name(&run)).map_err(invalid)?;
    app.write(0, move |service| service.take_over(&name, &edge, &run).map(Json)).await
}
