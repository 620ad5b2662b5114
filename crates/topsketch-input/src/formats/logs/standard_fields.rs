//! The standard names of an access log's fields, such as `ip` and `path`, which work whatever the
//! server calls them.

use anyhow::{Result, bail};
use bstr::ByteSlice;
use memchr::{memchr, memchr2, memrchr};
use topsketch_engine::text::{listed, quoted};

use crate::address;
use crate::formats::lines::Position;
use crate::functions::split_url;

type Part = fn(&[u8]) -> &[u8];

/// Each standard name, the variables that may hold it in order of preference, and how to take it
/// from one.
const STANDARD: &[(&str, &[&str], Part)] = &[
    ("ip", &["remote_addr", "realip_remote_addr", "c-ip", "client-ip"], client),
    (
        "ip",
        &[
            "http_x_forwarded_for",
            "proxy_add_x_forwarded_for",
            "http_x_real_ip",
            "http_cf_connecting_ip",
            "proxy_protocol_addr",
        ],
        first_address,
    ),
    (
        "forwarded",
        &[
            "http_x_forwarded_for",
            "proxy_add_x_forwarded_for",
            "x-forwarded-for",
            "cs(X-Forwarded-For)",
        ],
        first_address,
    ),
    (
        "time",
        &["time_local", "time_iso8601", "msec", "ts", "start", "date-time", "timestamp"],
        |time| time,
    ),
    ("method", &["request_method", "cs-method"], |method| method),
    ("method", &["request"], |request| method_and_url(request).0),
    ("url", &["request"], |request| method_and_url(request).1),
    ("url", &["request_uri", "cs-uri", "uri", "cs-uri-stem"], |url| url),
    ("path", &["request"], |request| split_url(method_and_url(request).1).1),
    ("path", &["request_uri", "cs-uri-stem", "cs-uri", "uri"], |url| split_url(url).1),
    ("query", &["args", "query_string", "cs-uri-query"], |query| {
        query.strip_prefix(b"?").unwrap_or(query)
    }),
    ("query", &["request", "request_uri", "cs-uri"], |text| {
        query(if text.contains(&b' ') { method_and_url(text).1 } else { text })
    }),
    ("status", &["status", "sc-status"], |status| status),
    ("bytes", &["body_bytes_sent", "bytes_sent", "sc-bytes"], |bytes| bytes),
    ("referer", &["http_referer", "cs(Referer)", "cs(Referrer)"], |referer| referer),
    ("agent", &["http_user_agent", "cs(User-Agent)"], |agent| agent),
];

/// How to get a field from a line and its cells.
#[derive(Clone, Copy)]
pub enum Getter {
    Numbered(Position),
    Cell(usize, Part),
}

/// Finds `field` in a log with these `names`. The log's own names win over the standard ones.
pub fn find(field: &str, names: &[String]) -> Option<Getter> {
    if let Some(position) = Position::parse(field) {
        return Some(Getter::Numbered(position));
    }
    let place = |name: &str| names.iter().position(|own| own.eq_ignore_ascii_case(name));
    let field = field.trim().trim_start_matches('$');
    if let Some(at) = names.iter().position(|own| own == field).or(place(field)) {
        return Some(Getter::Cell(at, |value| value));
    }
    let mut ways = STANDARD.iter().filter(|(usual, ..)| usual.eq_ignore_ascii_case(field));
    ways.find_map(|(_, variables, part)| {
        Some(Getter::Cell(variables.iter().find_map(|name| place(name))?, *part))
    })
}

/// The fields that `overview` shows by default. A log that is not an access log shows its own
/// `names`.
pub fn overview(has: impl Fn(&str) -> bool, names: &[String]) -> Vec<String> {
    if !(has("ip") && has("path")) {
        return names.iter().filter(|name| has(name)).cloned().collect();
    }
    let fields = ["ip", "ip|net", "path|route", "status", "agent"].into_iter();
    fields.filter(|field| field.contains('|') || has(field)).map(String::from).collect()
}

pub fn fail_on_unknown_field<T>(field: &str, names: &[String]) -> Result<T> {
    let mut usual = Vec::from_iter(
        STANDARD.iter().map(|(name, ..)| *name).filter(|name| find(name, names).is_some()),
    );
    usual.dedup();
    let own = names.iter().map(String::as_str).filter(|name| !usual.contains(name));
    bail!(
        "this log has no field {}; its fields are {}",
        quoted(field),
        listed(usual.iter().copied().chain(own))
    )
}

fn client(text: &[u8]) -> &[u8] {
    Some(address::first_host(text)).filter(|host| is_host(host)).unwrap_or_default()
}

/// Whether it is an address, could be a host's name, or is nginx's word for a Unix socket.
pub fn is_host(text: &[u8]) -> bool {
    let is_name = || {
        text.first().is_some_and(u8::is_ascii_alphanumeric)
            && text.iter().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(byte))
    };
    address::parse(text).is_some()
        || text == b"unix:"
        || is_name() && text.iter().any(u8::is_ascii_alphabetic) && text != b"unknown"
}

/// The first address of an X-Forwarded-For list. Clients write that list themselves, so anything
/// but an address gives an empty value.
pub fn first_address(list: &[u8]) -> &[u8] {
    let list = &list[..list.find("%2C").unwrap_or(list.len())];
    Some(address::first_host(list))
        .filter(|host| address::parse(host).is_some())
        .unwrap_or_default()
}

/// Splits a request line. Both parts are empty if the request is not HTTP.
#[inline]
pub fn method_and_url(request: &[u8]) -> (&[u8], &[u8]) {
    let is_method = |method: &[u8]| {
        method != b"-"
            && method.iter().all(|&byte| byte.is_ascii_alphabetic() || b"-_".contains(&byte))
    };
    let (method, rest) =
        split_at(b' ', request).filter(|(method, _)| is_method(method)).unwrap_or_default();
    let version = memrchr(b' ', rest).filter(|&at| rest[at..].starts_with(b" HTTP/"));
    (method, &rest[..version.unwrap_or(rest.len())])
}

pub fn query(url: &[u8]) -> &[u8] {
    split_at(b'?', url).unwrap_or_default().1
}

#[inline]
pub fn split_at(byte: u8, text: &[u8]) -> Option<(&[u8], &[u8])> {
    memchr(byte, text).map(|at| (&text[..at], &text[at + 1..]))
}

/// Splits after the closing quote. A value that has none runs to the end of the line.
#[inline]
pub fn split_quoted(text: &[u8]) -> (&[u8], &[u8]) {
    let mut from = 0;
    while let Some(at) =
        text.get(from..).and_then(|rest| memchr2(b'"', b'\\', rest)).map(|at| from + at)
    {
        if text[at] == b'"' {
            return (&text[..at], &text[at + 1..]);
        }
        from = at + 2;
    }
    (text, b"")
}
