//! Who may use the API: whoever has the token or, if there is none, anyone but another site's page.

use std::net::IpAddr;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};
use axum::middleware::Next;
use axum::response::Response;
use topsketch_engine::text::quoted;

use super::App;
use super::connection::MAX_HEAD_BYTES;
use crate::config::Token;
use crate::error::{Reason, Result};

pub async fn check(State(app): State<App>, request: Request, next: Next) -> Result<Response> {
    let head = request.headers().iter().map(|(name, value)| name.as_str().len() + value.len());
    if head.sum::<usize>() + request.uri().query().map_or(0, str::len) > MAX_HEAD_BYTES {
        return Err(Reason::TooLarge.because("the request's head is larger than 64 KiB"));
    }
    match &app.service.config.token {
        Some(token) => check_token(request.headers(), token),
        None => check_site(request.headers(), &app.service.config.hosts),
    }?;
    Ok(next.run(request).await)
}

fn check_token(headers: &HeaderMap, token: &Token) -> Result<()> {
    let offered =
        headers.get(header::AUTHORIZATION).and_then(|value| value.as_bytes().split_at_checked(7));
    match offered {
        Some((scheme, offered))
            if scheme.eq_ignore_ascii_case(b"bearer ") && token.is(offered.trim_ascii()) =>
        {
            Ok(())
        }
        _ => Err(Reason::Unauthorized
            .because("this server needs its token, as Authorization: Bearer TOKEN")),
    }
}

/// Another site can have a browser send requests here, which then carry its `Origin`. Or it can
/// point its own name at this address, which then shows in `Host`.
fn check_site(headers: &HeaderMap, hosts: &[String]) -> Result<()> {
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
        Some(origin) if !is_this_site(origin) => Err(Reason::Forbidden.because(format!(
            "a server with no token does not answer pages from {}",
            quoted(origin)
        ))),
        _ => Ok(()),
    }
}
