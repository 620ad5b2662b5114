//! The HTTP API: one module for each group of routes, behind one guard.

mod answers;
mod body;
mod charts;
mod connection;
mod events;
mod explorer;
mod guard;
mod operation;
mod pages;
mod parameters;
mod reply;
mod sketches;

use std::num::NonZeroUsize;
use std::sync::Arc;

use axum::routing::get;
use axum::{Json, Router, middleware};
pub use connection::serve;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use utoipa::OpenApi;
use utoipa::openapi::RefOr;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::error::{Reason, Result};
use crate::explorer::Texts;
use crate::service::Service;

#[derive(Clone)]
struct App {
    service: Arc<Service>,
    ending: CancellationToken,
    texts: Arc<Texts>,
    /// A permit for each byte of the request bodies in memory.
    body_bytes: Arc<Semaphore>,
    /// Turns at work that takes a core or much memory.
    writes: Arc<Semaphore>,
    reads: Arc<Semaphore>,
    queries: Arc<Semaphore>,
    exports: Arc<Semaphore>,
}

impl App {
    fn new(service: Arc<Service>, ending: CancellationToken) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get).min(16);
        // Writes that wait for the disk take no core, and share a sync.
        let writers = if service.config.syncs_always { 32 } else { cores.min(4) };
        let [body_bytes, writes, reads, queries, exports] =
            [body::MAX_BYTES_AT_ONCE, writers, 2, cores, 1]
                .map(|count| Arc::new(Semaphore::new(count)));
        Self { service, ending, texts: Arc::default(), body_bytes, writes, reads, queries, exports }
    }

    /// Runs brief work that may wait for a lock. Long queries do not hold it up.
    async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Service) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run(&self.reads, work).await
    }

    /// Runs `work` in its turn, on a thread that may block.
    async fn run<T: Send + 'static>(
        &self,
        turns: &Arc<Semaphore>,
        work: impl FnOnce(&Service) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (turn, service) = (turns.clone().acquire_owned().await, self.service.clone());
        let done = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work(&service)
        });
        done.await.map_err(|error| Reason::Busy.because(error))?
    }
}

#[derive(OpenApi)]
#[openapi(
    info(title = "topsketch", description = "The most frequent keys of a sliding window, with bounds that always hold."),
    security((), ("token" = []))
)]
struct Api;

fn router(app: App) -> Router {
    let (guarded, mut api) = OpenApiRouter::with_openapi(Api::openapi())
        .routes(routes!(charts::list))
        .routes(routes!(charts::create, charts::info, charts::delete))
        .routes(routes!(charts::groups))
        .routes(routes!(charts::edges))
        .routes(routes!(charts::runs))
        .routes(routes!(events::add))
        .routes(routes!(sketches::add, sketches::export))
        .routes(routes!(answers::top))
        .routes(routes!(answers::query))
        .routes(routes!(answers::stream))
        .routes(routes!(answers::rising))
        .routes(routes!(answers::stream_rising))
        .routes(routes!(operation::metrics))
        .split_for_parts();
    let (open, open_api) =
        OpenApiRouter::new().routes(routes!(operation::health)).split_for_parts();
    api.merge(open_api);
    describe_replies(&mut api);
    let token = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    api.components.get_or_insert_default().add_security_scheme("token", token);
    let config = &app.service.config;
    guarded
        .merge(if config.is_demo { explorer::routes() } else { Router::new() })
        .route("/openapi.json", get(Json(api)))
        .method_not_allowed_fallback(reply::wrong_method)
        .fallback(reply::no_route)
        .layer(middleware::from_fn_with_state(app.clone(), guard::check))
        .merge(open.merge(pages::routes(config)).method_not_allowed_fallback(reply::wrong_method))
        .layer(middleware::from_fn_with_state(app.clone(), operation::observe))
        .with_state(app)
}

/// OpenAPI demands a description of every reply.
fn describe_replies(api: &mut utoipa::openapi::OpenApi) {
    let paths = api.paths.paths.values_mut();
    let operations = paths.flat_map(|on| [&mut on.get, &mut on.put, &mut on.post, &mut on.delete]);
    for (status, reply) in operations.flatten().flat_map(|one| &mut one.responses.responses) {
        if let RefOr::T(reply) = reply
            && reply.description.is_empty()
        {
            reply.description = if status == "default" { "A refusal" } else { "Success" }.into();
        }
    }
}
