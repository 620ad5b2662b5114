//! What an operator watches: liveness, readiness, metrics and each request's line in the log.

use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderValue, Method, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::App;
use crate::error::{Reason, RequestError, Result};
use topsketch_wire::{PROTOCOL, Problem};

/// Whether the server is alive. It needs no token.
#[utoipa::path(get, path = "/healthz", security(()), responses((status = OK, body = String)))]
pub async fn health() -> &'static str {
    "ok\n"
}

/// Whether the server has loaded its store, and its disk takes writes. It needs no token.
#[utoipa::path(get, path = "/readyz", security(()),
    responses((status = OK, body = String), (status = SERVICE_UNAVAILABLE, description = "It is not ready", body = Problem)))]
pub async fn readiness(State(app): State<App>) -> Result<&'static str> {
    app.service.check_ready().map(|()| "ok\n")
}

pub async fn wait_until_loaded(
    State(app): State<App>,
    request: Request,
    next: Next,
) -> Result<Response> {
    if !app.service.loaded.is_cancelled() {
        let loaded = app.ending.run_until_cancelled(app.service.loaded.cancelled());
        loaded.await.ok_or_else(|| {
            Reason::Busy.because("the server stopped before it had loaded its store")
        })?;
    }
    Ok(next.run(request).await)
}

/// Metrics for Prometheus.
#[utoipa::path(get, path = "/metrics", responses((status = OK, body = String)))]
pub async fn metrics(State(app): State<App>) -> Result<impl IntoResponse> {
    let text = app
        .read(|service| Ok(service.metrics.render(&service.list(), service.config.limits.memory)));
    let kind = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok(([(header::CONTENT_TYPE, kind)], text.await?))
}

/// Only a route's pattern is noted. Its names and its query are users' text.
pub async fn observe(State(app): State<App>, request: Request, next: Next) -> Response {
    // A client may make up methods, and so would make labels without end.
    let methods = [Method::GET, Method::HEAD, Method::PUT, Method::POST, Method::DELETE];
    let route = request
        .extensions()
        .get::<MatchedPath>()
        .filter(|_| methods.contains(request.method()))
        .map(|path| format!("{} {}", request.method(), path.as_str()));
    let start = Instant::now();
    let mut response = next.run(request).await;
    let (metrics, status) = (&app.service.metrics, response.status());
    response
        .extensions()
        .get::<RequestError>()
        .into_iter()
        .for_each(|refusal| metrics.refuse(refusal));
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
        .headers_mut()
        .insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response.headers_mut().insert(PROTOCOL.0, HeaderValue::from_static(PROTOCOL.1));
    response
}
