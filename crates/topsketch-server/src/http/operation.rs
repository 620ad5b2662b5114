//! What an operator watches: liveness, readiness, metrics, backups and each request's line in the log.

use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{Method, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::App;
use super::download::{Binary, Download};
use super::extract::QueryString;
use super::parameters::NoMore;
use crate::error::{Reason, RequestError, Result};
use crate::metrics::OPEN_METRICS;
use topsketch_wire::Problem;

/// Check that the server is alive. This needs no token.
#[utoipa::path(get, path = "/healthz", security(()), responses((status = OK, body = String)))]
pub async fn health() -> &'static str {
    "ok\n"
}

/// Check that the server has loaded its store and can write to its disk. This needs no token.
#[utoipa::path(get, path = "/readyz", security(()),
    responses((status = OK, body = String), (status = SERVICE_UNAVAILABLE, description = "The server is not ready", body = Problem)))]
pub async fn readiness(State(app): State<App>) -> Result<&'static str> {
    app.service.check_ready().map(|()| "ok\n")
}

/// Get the server's metrics for Prometheus.
#[utoipa::path(get, path = "/metrics", responses((status = OK, body = String)))]
pub async fn metrics(State(app): State<App>) -> Result<impl IntoResponse> {
    let text = app
        .read(|service| Ok(service.metrics.render(&service.list(), service.config.limits.memory)));
    Ok(([(header::CONTENT_TYPE, OPEN_METRICS)], text.await?))
}

/// Download a consistent copy of the store. To restore it, save it as `store.sqlite` in an empty
/// data folder.
#[utoipa::path(get, path = "/v1/backup", operation_id = "get_backup",
    responses((status = OK, body = Binary, content_type = "application/vnd.sqlite3"), (status = "default", body = Problem)))]
pub async fn backup(
    State(app): State<App>,
    QueryString(NoMore {}): QueryString<NoMore>,
) -> Result<impl IntoResponse> {
    let (download, service) = (Download::start(&app).await?, app.service.clone());
    let made =
        tokio::task::spawn_blocking(move || service.backup().map(|file| (file, download))).await;
    let (mut file, download) = made.map_err(|error| Reason::Busy.because(error))??;
    let len = file.metadata().map_err(|error| Reason::Disk.because(error))?.len();
    let headers = [
        (header::CONTENT_TYPE, "application/vnd.sqlite3".into()),
        (header::CONTENT_DISPOSITION, r#"attachment; filename="store.sqlite""#.into()),
        (header::CONTENT_LENGTH, len.to_string()),
    ];
    Ok((headers, download.send(move |mut out| Ok(std::io::copy(&mut file, &mut out).map(drop)?))))
}

/// Logs and times each request. Only the route's pattern is recorded, since its names and its query
/// string are users' text.
pub async fn observe(State(app): State<App>, request: Request, next: Next) -> Response {
    // A client can make up methods, which would create any number of labels.
    let methods =
        [Method::GET, Method::HEAD, Method::PUT, Method::POST, Method::PATCH, Method::DELETE];
    let route = request
        .extensions()
        .get::<MatchedPath>()
        .filter(|_| methods.contains(request.method()))
        .map(|path| format!("{} {}", request.method(), path.as_str()));
    let start = Instant::now();
    let response = next.run(request).await;
    let (metrics, status) = (&app.service.metrics, response.status());
    if let Some(error) = response.extensions().get::<RequestError>() {
        metrics.refuse(error);
    }
    if let Some(route) = route {
        tracing::debug!(
            route,
            status = status.as_u16(),
            seconds = start.elapsed().as_secs_f64(),
            "request"
        );
        metrics.time(route, start.elapsed());
    }
    response
}
