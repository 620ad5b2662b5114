//! Who may use the API.
//!
//! If the server has a token, every `GET` needs at least the read token and every other method
//! needs the write token, so a new route is guarded by default. Only the routes in
//! [`PUBLIC_ROUTES`] need neither. If the server has no token, it allows every request except those
//! from another site's page.

use std::net::IpAddr;

use axum::extract::{FromRequestParts, MatchedPath, Request, State};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method, header};
use axum::middleware::Next;
use axum::response::Response;
use topsketch_engine::text::quoted;

use super::connection::MAX_HEAD_BYTES;
use super::extract::PathNames;
use super::{App, headers};
use crate::charts::{Query, StoredChart};
use crate::config::{Access, Config};
use crate::error::{Reason, RequestError, Result};
use crate::service::Service;

const LIST_OF_CHARTS: &str = "/v1/charts";

/// What anyone may `GET` of a public chart, after `/v1/charts/{name}`.
const PUBLIC_ROUTES: [&str; 8] =
    ["", "/groups", "/top", "/query", "/rising", "/stream", "/rising/stream", "/metrics"];

const MAX_PUBLIC_ROWS: usize = 100;

/// Lets a request through once the store is loaded, with its [`Access`] as an extension.
pub async fn check(State(app): State<App>, request: Request, next: Next) -> Result<Response> {
    let (mut parts, body) = request.into_parts();
    let head = parts.headers.iter().map(|(name, value)| name.as_str().len() + value.len());
    if head.sum::<usize>() + parts.uri.query().map_or(0, str::len) > MAX_HEAD_BYTES {
        return Err(
            Reason::TooLarge.because("the request's URL and headers are larger than 64 KiB")
        );
    }
    let access = identify(&parts.headers, &app.service.config)?;
    match (access, matches!(parts.method, Method::GET | Method::HEAD)) {
        (Access::Public, true) => check_public(&app, &mut parts).await?,
        (Access::Public, false) => return Err(needs_token()),
        (Access::Read, false) => {
            return Err(Reason::Forbidden
                .because("this is the read token, which cannot write; use the write token"));
        }
        _ => app.loaded().await?,
    }
    parts.extensions.insert(access);
    let mut response = next.run(Request::from_parts(parts, body)).await;
    if access == Access::Public {
        headers::allow_caching(&mut response);
    }
    Ok(response)
}

pub fn needs_token() -> RequestError {
    Reason::Unauthorized.because("this server needs its token, as Authorization: Bearer TOKEN")
}

fn identify(headers: &HeaderMap, config: &Config) -> Result<Access> {
    if config.token.is_none() {
        return check_site(headers, config).map(|()| Access::Write);
    }
    // A scheme other than Bearer is meant for a proxy in front of the server, so it counts as no
    // token.
    let offered =
        headers.get(header::AUTHORIZATION).and_then(|value| value.as_bytes().split_at_checked(7));
    match offered.filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"bearer ")) {
        Some((_, token)) => config.access(token.trim_ascii()).ok_or_else(|| {
            Reason::Unauthorized.because("this server needs its token, and the one given is wrong")
        }),
        None => Ok(Access::Public),
    }
}

async fn check_public(app: &App, parts: &mut Parts) -> Result<()> {
    let route = parts.extensions.get::<MatchedPath>().map_or("", MatchedPath::as_str);
    if route == LIST_OF_CHARTS {
        return app.loaded().await;
    }
    if !route.strip_prefix("/v1/charts/{name}").is_some_and(|rest| PUBLIC_ROUTES.contains(&rest)) {
        return Err(needs_token());
    }
    let PathNames::<String>(name) =
        PathNames::from_request_parts(parts, app).await.map_err(|_| needs_token())?;
    app.loaded().await?;
    app.read(move |service| read_as(service, Access::Public, &name, |_, _| Ok(()))).await
}

/// Reads a chart, if `access` allows that. Without a token, a private chart gives the same error as
/// a missing one.
pub fn read_as<T>(
    service: &Service,
    access: Access,
    name: &str,
    read: impl FnOnce(&StoredChart, i64) -> Result<T>,
) -> Result<T> {
    let found = service.read(name, |chart, now| {
        Ok((access > Access::Public || chart.head.settings.is_public).then(|| read(chart, now)))
    });
    match found {
        Ok(Some(outcome)) => outcome,
        Err(missing) if access > Access::Public => Err(missing),
        _ => Err(needs_token()),
    }
}

/// Refuses a long list to a client without a token, since that would amount to an export.
pub fn check_cost(access: Access, query: &dyn Query) -> Result<()> {
    if access == Access::Public && query.rows().is_none_or(|rows| rows > MAX_PUBLIC_ROWS) {
        return Err(Reason::Unauthorized.because(format!(
            "a k over {MAX_PUBLIC_ROWS}, or the parameter above, needs a token"
        )));
    }
    Ok(())
}

/// Blocks cross-site requests. Another site can have a browser send requests here, which then carry
/// that site's `Origin`. It can also point its own name at this address (DNS rebinding), which then
/// shows in `Host`.
fn check_site(headers: &HeaderMap, Config { hosts, origins, .. }: &Config) -> Result<()> {
    let host = headers.get(header::HOST).map(|host| host.as_bytes());
    let is_own = |authority: Authority| {
        let name = authority.host();
        name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || name.eq_ignore_ascii_case("localhost")
            || hosts.iter().any(|host| host.eq_ignore_ascii_case(name))
    };
    if let Some(host) = host.filter(|&host| !Authority::try_from(host).is_ok_and(is_own)) {
        return Err(Reason::Forbidden.because(format!(
            "a server with no token does not answer to the name {}; see --allow-host",
            quoted(host)
        )));
    }
    let is_this_site = |origin: &[u8]| {
        let site = origin.strip_prefix(b"http://").or(origin.strip_prefix(b"https://"));
        site.zip(host).is_some_and(|(site, host)| site.eq_ignore_ascii_case(host))
    };
    match headers.get(header::ORIGIN).map(|origin| origin.as_bytes()) {
        Some(origin)
            if !is_this_site(origin) && !origins.iter().any(|named| named.as_bytes() == origin) =>
        {
            Err(Reason::Forbidden.because(format!(
                "a server with no token does not answer pages from {}; see --cors-origin",
                quoted(origin)
            )))
        }
        _ => Ok(()),
    }
}
