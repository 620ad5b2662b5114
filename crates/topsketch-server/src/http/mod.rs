//! The HTTP API: one module for each group of routes, behind one guard.

mod answers;
mod blocked;
mod body;
mod charts;
mod connection;
mod download;
mod events;
mod explorer;
mod guard;
mod headers;
mod operation;
mod pages;
mod parameters;
mod peer;
mod reader;
mod records;
mod reply;
mod sketches;
mod streams;

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Instant;

use axum::routing::get;
use axum::{Json, Router, middleware};
pub use connection::serve;
pub use headers::parse_origin;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use utoipa::OpenApi;
use utoipa::openapi::RefOr;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::error::{Reason, Result};
use crate::explorer::Texts;
use crate::queries::in_turn;
use crate::service::Service;

/// A larger body takes its turn apart from the small ones, and holds up none of them.
const SMALL_BODY_BYTES: usize = 256 << 10;

#[derive(Clone)]
struct App {
    service: Arc<Service>,
    ending: CancellationToken,
    texts: Arc<Texts>,
    /// A permit for each byte of the request bodies in memory.
    body_bytes: Arc<Semaphore>,
    /// Turns at work that takes a core or much memory.
    small_writes: Arc<Semaphore>,
    large_writes: Arc<Semaphore>,
    reads: Arc<Semaphore>,
    exports: Arc<Semaphore>,
    /// Streams stay open, so they must leave some connections to other requests.
    streams: Arc<Semaphore>,
    /// Those with no token must also leave some streams to the others.
    public_streams: Arc<Semaphore>,
    /// Streams look for changes together, at whole seconds from this.
    started: Instant,
}

impl App {
    fn new(service: Arc<Service>, ending: CancellationToken) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get).min(16);
        // Writes that wait for the disk take no core, and share a sync.
        let writers = if service.config.syncs_always { 32 } else { cores.min(4) };
        let streams = (service.config.limits.connections * 3 / 4).max(1);
        let [body_bytes, small_writes, large_writes, reads, exports, streams, public_streams] = [
            body::MAX_BYTES_AT_ONCE,
            writers.max(2),
            cores.div_ceil(4),
            2,
            download::MOST_EXPORTS,
            streams,
            (streams * 2 / 3).max(1),
        ]
        .map(|count| Arc::new(Semaphore::new(count)));
        let (texts, started) = (Arc::default(), Instant::now());
        Self {
            service,
            ending,
            texts,
            body_bytes,
            small_writes,
            large_writes,
            reads,
            exports,
            streams,
            public_streams,
            started,
        }
    }

    /// Waits until the store is loaded.
    async fn loaded(&self) -> Result<()> {
        if !self.service.loaded.is_cancelled() {
            let loaded = self.ending.run_until_cancelled(self.service.loaded.cancelled()).await;
            loaded.ok_or_else(|| {
                Reason::Busy.because("the server stopped before it had loaded its store")
            })?;
        }
        Ok(())
    }

    /// Runs a write whose body has so many `bytes`.
    async fn write<T: Send + 'static>(
        &self,
        bytes: usize,
        work: impl FnOnce(&Service) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run(
            if bytes > SMALL_BODY_BYTES { &self.large_writes } else { &self.small_writes },
            work,
        )
        .await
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
        let service = self.service.clone();
        in_turn(turns, move || work(&service)).await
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
        .routes(routes!(charts::create, charts::info, charts::change, charts::delete))
        .routes(routes!(charts::groups))
        .routes(routes!(charts::edges))
        .routes(routes!(charts::runs))
        .routes(routes!(charts::positions, charts::take_over))
        .routes(routes!(events::add, events::take_back))
        .routes(routes!(sketches::add, sketches::export))
        .routes(routes!(answers::top))
        .routes(routes!(answers::query))
        .routes(routes!(streams::top))
        .routes(routes!(answers::rising))
        .routes(routes!(streams::rising))
        .routes(routes!(answers::metrics))
        .routes(routes!(blocked::list, blocked::block, blocked::unblock))
        .routes(routes!(operation::metrics))
        .routes(routes!(operation::backup))
        .split_for_parts();
    let (open, open_api) = OpenApiRouter::new()
        .routes(routes!(operation::health))
        .routes(routes!(operation::readiness))
        .routes(routes!(pages::embed))
        .split_for_parts();
    api.merge(open_api);
    describe_replies(&mut api);
    let token = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    api.components.get_or_insert_default().add_security_scheme("token", token);
    let config = &app.service.config;
    let mut router = guarded
        .merge(if config.is_demo { explorer::routes() } else { Router::new() })
        .route("/openapi.json", get(Json(api)))
        .method_not_allowed_fallback(reply::wrong_method)
        .fallback(reply::no_route)
        .layer(middleware::from_fn_with_state(app.clone(), guard::check))
        .merge(open.merge(pages::routes(config)).method_not_allowed_fallback(reply::wrong_method));
    if !config.origins.is_empty() {
        router = router.layer(headers::cors(&config.origins));
    }
    router
        .layer(middleware::map_response(headers::add_defaults))
        .layer(middleware::from_fn_with_state(app.clone(), operation::observe))
        .with_state(app)
}

/// OpenAPI demands a description of every reply.
fn describe_replies(api: &mut utoipa::openapi::OpenApi) {
    let paths = api.paths.paths.values_mut();
    let operations = paths
        .flat_map(|on| [&mut on.get, &mut on.put, &mut on.post, &mut on.patch, &mut on.delete]);
    for (status, reply) in operations.flatten().flat_map(|one| &mut one.responses.responses) {
        if let RefOr::T(reply) = reply
            && reply.description.is_empty()
        {
            reply.description = if status == "default" { "A refusal" } else { "Success" }.into();
        }
    }
}
