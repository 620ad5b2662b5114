//! What replies tell browsers and caches.

use std::time::Duration;

use anyhow::Context;
use axum::http::{HeaderName, HeaderValue, Method, Uri, header};
use axum::response::Response;
use topsketch_wire::PROTOCOL;
use tower_http::cors::{AllowOrigin, CorsLayer};

/// Every reply has these, unless it has set its own.
const DEFAULTS: [(HeaderName, &str); 4] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (HeaderName::from_static(PROTOCOL.0), PROTOCOL.1),
];

pub async fn add_defaults(mut response: Response) -> Response {
    for (name, value) in DEFAULTS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Lets caches keep a public reply for one second. That turns a crowd behind a cache into one
/// request, and hardly delays the blocking of a key.
pub fn allow_caching(response: &mut Response) {
    if response.status().is_success() {
        let headers = response.headers_mut();
        headers
            .entry(header::CACHE_CONTROL)
            .or_insert(HeaderValue::from_static("public, max-age=1"));
        headers.append(header::VARY, HeaderValue::from_static("authorization"));
    }
}

/// Lets the pages of `origins` call the API. They still need a token where the server has one.
pub fn cors(origins: &[String]) -> CorsLayer {
    let idempotency_key = HeaderName::from_static("idempotency-key");
    CorsLayer::new()
        .allow_origin(AllowOrigin::list(origins.iter().filter_map(|origin| origin.parse().ok())))
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE])
        .allow_headers([
            header::AUTHORIZATION,
            header::CONTENT_TYPE,
            header::CONTENT_ENCODING,
            idempotency_key,
        ])
        .expose_headers([header::RETRY_AFTER])
        .max_age(Duration::from_secs(600))
}

/// Normalises a site to the form that browsers send in `Origin`: lower case, with no slash and no
/// default port.
pub fn parse_origin(text: &str) -> anyhow::Result<String> {
    let origin = |uri: Uri| {
        let (scheme, host) = (uri.scheme_str()?, uri.host()?);
        let is_site = uri.path_and_query()? == "/"
            && !text.contains(['*', '@', '#'])
            && (uri.port().is_some() || uri.authority()? == host);
        let port =
            uri.port_u16().filter(|&port| !matches!((scheme, port), ("http", 80) | ("https", 443)));
        is_site.then(|| {
            format!("{scheme}://{host}{}", port.map_or(String::new(), |port| format!(":{port}")))
        })
    };
    let origin = text.to_lowercase().parse().ok().and_then(origin);
    origin.context("an origin names one site, with no path, as in https://example.com or http://localhost:3000")
}
