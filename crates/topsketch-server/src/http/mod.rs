//! The HTTP API: one module for each group of routes, behind one guard.

mod answers;
mod app;
mod blocked;
mod body;
mod charts;
mod connection;
mod download;
mod errors;
mod event_body;
mod events;
mod explorer;
mod extract;
mod guard;
mod headers;
mod operation;
mod pages;
mod parameters;
mod peer;
mod reader;
mod sketches;
mod streams;

use app::App;
use axum::routing::get;
use axum::{Json, Router, middleware};
pub use connection::serve;
pub use headers::parse_origin;
use utoipa::OpenApi;
use utoipa::openapi::RefOr;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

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
        .method_not_allowed_fallback(errors::wrong_method)
        .fallback(errors::no_route)
        .layer(middleware::from_fn_with_state(app.clone(), guard::check))
        .merge(open.merge(pages::routes(config)).method_not_allowed_fallback(errors::wrong_method));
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
            reply.description = if status == "default" { "An error" } else { "Success" }.into();
        }
    }
}
