//! The pages and their files, which are built into the binary. They hold no data, so they need no token.

use axum::extract::State;
use axum::http::{HeaderName, StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;
use topsketch_engine::answer::Printable;
use topsketch_engine::{Answer, RisingAnswer};
use utoipa::IntoParams;

use super::extract::QueryString;
use super::{App, guard};
use crate::config::{Access, Config};
use crate::error::Result;

/// Only the page's own files run or load, and no script can turn text into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'";

const HTML: &str = "text/html; charset=utf-8";

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../web/", $name)))),*]
    };
}

static DASHBOARD: &[(&str, &str)] = files![
    "index.html",
    "icon.svg",
    "style.css",
    "common/api.js",
    "common/countries.js",
    "common/dom.js",
    "common/format.js",
    "common/keys.js",
    "common/rows.js",
    "dashboard/action.js",
    "dashboard/blocking.js",
    "dashboard/choice.js",
    "dashboard/controls.js",
    "dashboard/csv.js",
    "dashboard/empty.js",
    "dashboard/groups.js",
    "dashboard/history.js",
    "dashboard/list.css",
    "dashboard/list.js",
    "dashboard/load.js",
    "dashboard/main.js",
    "dashboard/options.js",
    "dashboard/query.js",
    "dashboard/rising.js",
    "dashboard/session.js",
    "dashboard/slices.js",
    "dashboard/sparkline.js",
    "dashboard/status.js",
    "dashboard/style.css",
    "dashboard/suggestions.js",
    "dashboard/timeline.js",
    "dashboard/top.js",
    "embed/main.js",
    "embed/style.css",
];

static EXPLORER: &[(&str, &str)] = files![
    "explorer.html",
    "explorer/style.css",
    "explorer/main.js",
    "explorer/canvas.js",
    "explorer/grid.js",
    "explorer/scatter.js",
    "explorer/race.js",
    "explorer/steps.js",
    "explorer/calculator.js",
    "explorer/command.js",
    "explorer/decode.js",
    "explorer/panel.js",
    "explorer/settings.js",
    "explorer/source.js",
];

pub fn routes(config: &Config) -> Router<App> {
    let csv_headings = json!({ "top": Answer::HEADINGS, "rising": RisingAnswer::HEADINGS });
    let site = json!({ "needs_token": config.token.is_some(), "is_demo": config.is_demo, "csv_headings": csv_headings });
    let files = DASHBOARD.iter().chain(EXPLORER.iter().filter(|_| config.is_demo));
    files.fold(Router::new().route("/site.json", get(Json(site))), |router, &(name, content)| {
        let (path, kind) = match name.rsplit_once('.') {
            Some(("index", _)) => ("", HTML),
            Some((page, "html")) => (page, HTML),
            Some((_, "css")) => (name, "text/css; charset=utf-8"),
            Some((_, "svg")) => (name, "image/svg+xml"),
            _ => (name, "text/javascript; charset=utf-8"),
        };
        router.route(&format!("/{path}"), get((headers(kind, "'none'"), content)))
    })
}

/// `ancestors` are the sites that may show the page in a frame.
fn headers(kind: &str, ancestors: &str) -> [(HeaderName, String); 4] {
    [
        (header::CONTENT_TYPE, kind.into()),
        (header::CONTENT_SECURITY_POLICY, format!("{POLICY}; frame-ancestors {ancestors}")),
        (header::CACHE_CONTROL, "no-cache".into()),
        (header::REFERRER_POLICY, "no-referrer".into()),
    ]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Widget {
    /// The name of a public chart.
    #[param(required = true, value_type = String)]
    chart: Option<String>,
}

/// Get a small page with a public chart's top keys, for other sites to show in a frame. This needs
/// no token.
#[utoipa::path(get, path = "/embed", security(()),
    params(Widget, ("group" = Option<String>, Query), ("k" = Option<usize>, Query)),
    responses(
        (status = OK, body = String, content_type = "text/html"),
        (status = NOT_FOUND, description = "There is no such public chart, and the page says so"),
    ))]
pub async fn embed(
    State(app): State<App>,
    QueryString(Widget { chart }): QueryString<Widget>,
) -> Result<impl IntoResponse> {
    app.loaded().await?;
    let name = chart.unwrap_or_default();
    let found = app
        .read(move |service| guard::read_as(service, Access::Public, &name, |_, _| Ok(())))
        .await;
    let status = if found.is_ok() { StatusCode::OK } else { StatusCode::NOT_FOUND };
    Ok((status, headers(HTML, "*"), include_str!("../../web/embed.html")))
}
