//! Making, listing, changing and removing charts.

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use topsketch_wire::{ChartInfo, Positions, Problem, Runs, check_name};
use utoipa::{IntoParams, ToSchema};

use super::body::Body;
use super::reply::{Asked, Named, OnlyNamed};
use super::{App, guard};
use crate::charts::{EdgeInfo, GroupInfo, SettingsRequest};
use crate::config::Access;
use crate::error::{Result, invalid};
use crate::service::Service;

#[derive(Serialize, ToSchema)]
pub struct Charts {
    charts: Vec<ChartInfo>,
    /// What the charts and Redis's keys take in memory, and the limit on that.
    used_bytes: usize,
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

/// List the charts. With no token, only the public ones.
#[utoipa::path(get, path = "/v1/charts", operation_id = "list_charts",
    responses((status = OK, body = Charts), (status = "default", body = Problem)))]
pub async fn list(
    State(app): State<App>,
    Extension(access): Extension<Access>,
) -> Result<Json<Charts>> {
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
        Ok(Json(Charts { charts, used_bytes, max_bytes: service.config.limits.memory, access }))
    })
    .await
}

/// Make a chart.
///
/// The same settings again succeed, and others are a 409.
#[utoipa::path(put, path = "/v1/charts/{name}", operation_id = "create_chart", params(("name" = String, Path)),
    request_body = Option<SettingsRequest>,
    responses(
        (status = CREATED, body = ChartInfo),
        (status = OK, description = "It was there already", body = ChartInfo),
        (status = "default", body = Problem),
    ))]
pub async fn create(
    State(app): State<App>,
    OnlyNamed(name): OnlyNamed,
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

/// Change a chart's settings, and keep its counts.
///
/// A setting that is left out stays, and null restores the default. `every` cannot change.
#[utoipa::path(patch, path = "/v1/charts/{name}", operation_id = "change_chart", params(("name" = String, Path)),
    request_body = SettingsRequest,
    responses((status = OK, body = ChartInfo), (status = "default", body = Problem)))]
pub async fn change(
    State(app): State<App>,
    OnlyNamed(name): OnlyNamed,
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

/// A chart's settings and usage.
#[utoipa::path(get, path = "/v1/charts/{name}", operation_id = "get_chart", params(("name" = String, Path)),
    responses((status = OK, body = ChartInfo), (status = "default", body = Problem)))]
pub async fn info(State(app): State<App>, OnlyNamed(name): OnlyNamed) -> Result<Json<ChartInfo>> {
    app.read(move |service| service.read(&name, |chart, now| Ok(Json(chart.info(now))))).await
}

/// Remove a chart and all its counts.
#[utoipa::path(delete, path = "/v1/charts/{name}", operation_id = "delete_chart", params(("name" = String, Path)),
    responses((status = NO_CONTENT), (status = "default", body = Problem)))]
pub async fn delete(State(app): State<App>, OnlyNamed(name): OnlyNamed) -> Result<StatusCode> {
    app.write(0, move |service| {
        service.write(|writer| service.delete(writer, &name)).inspect(|()| service.reclaim())
    })
    .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List a chart's groups.
#[utoipa::path(get, path = "/v1/charts/{name}/groups", operation_id = "list_groups", params(("name" = String, Path)),
    responses((status = OK, body = Groups), (status = "default", body = Problem)))]
pub async fn groups(State(app): State<App>, OnlyNamed(name): OnlyNamed) -> Result<Json<Groups>> {
    let groups =
        app.read(move |service| service.read(&name, |chart, now| Ok(chart.groups(now)))).await?;
    Ok(Json(Groups { groups }))
}

/// List the edges that reported within the window.
#[utoipa::path(get, path = "/v1/charts/{name}/edges", operation_id = "list_edges", params(("name" = String, Path)),
    responses((status = OK, body = Edges), (status = "default", body = Problem)))]
pub async fn edges(State(app): State<App>, OnlyNamed(name): OnlyNamed) -> Result<Json<Edges>> {
    let edges =
        app.read(move |service| service.read(&name, |chart, _| Ok(chart.receipts.edges()))).await?;
    Ok(Json(Edges { edges }))
}

/// How far each of an edge's runs has come.
#[utoipa::path(get, path = "/v1/charts/{name}/edges/{edge}", operation_id = "list_runs",
    params(("name" = String, Path), ("edge" = String, Path)),
    responses((status = OK, body = Runs), (status = "default", body = Problem)))]
pub async fn runs(
    State(app): State<App>,
    OnlyNamed((name, edge)): OnlyNamed<(String, String)>,
) -> Result<Json<Runs>> {
    let runs = app
        .read(move |service| service.read(&name, |chart, _| Ok(chart.receipts.runs(&edge))))
        .await?;
    Ok(Json(Runs { runs }))
}

/// Where an edge has got to in each of its files or partitions.
#[utoipa::path(get, path = "/v1/charts/{name}/edges/{edge}/positions", operation_id = "list_positions",
    params(("name" = String, Path), ("edge" = String, Path)),
    responses((status = OK, body = Positions), (status = "default", body = Problem)))]
pub async fn positions(
    State(app): State<App>,
    OnlyNamed((name, edge)): OnlyNamed<(String, String)>,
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

/// Take an edge's positions over for a new run. From then on, no other run's payload can move them.
#[utoipa::path(post, path = "/v1/charts/{name}/edges/{edge}/positions", operation_id = "take_over_positions",
    params(("name" = String, Path), ("edge" = String, Path), Run),
    responses((status = OK, body = Positions), (status = "default", body = Problem)))]
pub async fn take_over(
    State(app): State<App>,
    Named((name, edge)): Named<(String, String)>,
    Asked(Run { run }): Asked<Run>,
) -> Result<Json<Positions>> {
    check_name(&edge).and(check_name(&run)).map_err(invalid)?;
    app.write(0, move |service| service.take_over(&name, &edge, &run).map(Json)).await
}
