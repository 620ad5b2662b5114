//! The pages and their files, which are built into the binary. They hold no data, so they need no token.

use axum::http::header;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;

use super::App;
use crate::config::Config;

/// Only the page's own files run or load, and no script can turn text into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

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
    "dashboard/question.js",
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
    let site = json!({ "needs_token": config.token.is_some(), "is_demo": config.is_demo });
    let files = DASHBOARD.iter().chain(EXPLORER.iter().filter(|_| config.is_demo));
    files.fold(Router::new().route("/site.json", get(Json(site))), |router, &(name, content)| {
        let (path, kind) = match name.rsplit_once('.') {
            Some(("index", _)) => ("", "text/html; charset=utf-8"),
            Some((page, "html")) => (page, "text/html; charset=utf-8"),
            Some((_, "css")) => (name, "text/css; charset=utf-8"),
            Some((_, "svg")) => (name, "image/svg+xml"),
            _ => (name, "text/javascript; charset=utf-8"),
        };
        let headers = [
            (header::CONTENT_TYPE, kind),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::CACHE_CONTROL, "no-cache"),
            (header::REFERRER_POLICY, "no-referrer"),
        ];
        router.route(&format!("/{path}"), get((headers, content)))
    })
}
