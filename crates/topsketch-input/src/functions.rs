//! The functions that may follow a field's name, as in `ip|net`. A function that has no result for a
//! value gives an empty one, which leaves the record out.

use std::net::IpAddr;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use regex::bytes::Regex;
use unicode_normalization::UnicodeNormalization;

use crate::address::{self, Network};
use crate::number::{Decimal, Separators};

/// A function appends its result for a value to a buffer.
pub type Function = Box<dyn Fn(&[u8], &mut Vec<u8>) + Send + Sync>;

/// Makes a function from what is in its parentheses, if it has any.
type Maker = fn(Option<&str>, Separators) -> Result<Function>;

pub struct Definition {
    pub name: &'static str,
    /// How to call the function and what it gives, for `--help`.
    help: [&'static str; 2],
    pub make: Maker,
}

#[rustfmt::skip]
pub const FUNCTIONS: &[Definition] = &[
    Definition { name: "net", help: ["net, net(V4,V6)", "an IP address's network, by default /24 for IPv4 and /64 for IPv6"], make: |prefixes, _| net(prefixes) },
    Definition { name: "route", help: ["route", "a URL without its query, and with :id for numbers and IDs"], make: |none, _| plain(none, route) },
    Definition { name: "dir", help: ["dir(N)", "the first N segments of a path"], make: |depth, _| dir(depth) },
    Definition { name: "host", help: ["host", "a URL's host name"], make: |none, _| plain(none, host) },
    Definition { name: "lower", help: ["lower", "the value in lower case"], make: |none, _| plain(none, lower) },
    Definition { name: "trim", help: ["trim", "the value without spaces at its ends"], make: |none, _| plain(none, |text, out| out.extend_from_slice(text.trim())) },
    Definition { name: "fold", help: ["fold", "the value in lower case, with Unicode and spaces normalised"], make: |none, _| plain(none, fold) },
    Definition { name: "match", help: ["match(REGEX)", "the first capture group of a regular expression"], make: |regex, _| capture(regex) },
    Definition { name: "scale", help: ["scale(N)", "a number multiplied by N, and rounded to a whole number"], make: scale },
];

/// The function with this name, in any case.
pub fn find(name: &str) -> Option<&'static Definition> {
    FUNCTIONS.iter().find(|function| function.name.eq_ignore_ascii_case(name))
}

/// A line of help for each function.
pub fn function_help() -> impl Iterator<Item = String> {
    FUNCTIONS.iter().map(|Definition { help: [call, result], .. }| format!("{call:17}{result}"))
}

fn plain(
    argument: Option<&str>,
    function: impl Fn(&[u8], &mut Vec<u8>) + Send + Sync + 'static,
) -> Result<Function> {
    ensure!(
        argument.is_none_or(str::is_empty),
        "it takes no argument; write it without parentheses"
    );
    Ok(Box::new(function))
}

fn net(prefixes: Option<&str>) -> Result<Function> {
    let prefixes = prefixes.unwrap_or("24");
    let (v4, v6) = prefixes.split_once(',').unwrap_or((prefixes, "64"));
    let bits = |text: &str, most| text.trim().parse().ok().filter(|&bits: &u8| bits <= most);
    let (v4, v6) = bits(v4, 32)
        .zip(bits(v6, 128))
        .context("write net, or give prefix lengths as in net(16,48), with at most 32 bits for IPv4 and 128 for IPv6")?;
    Ok(Box::new(move |text, out| {
        // A plain IPv4 address has a path of its own, on which it stays in a register.
        if let Some(address) = address::parse_ipv4(text) {
            push_network(address.into(), v4, out);
        } else if let Some(address) = address::parse_first(text) {
            push_network(address, if address.is_ipv4() { v4 } else { v6 }, out);
        }
    }))
}

#[inline(always)]
fn push_network(address: IpAddr, prefix: u8, out: &mut Vec<u8>) {
    if let Some(network) = Network::of(address, prefix) {
        network.push(out);
    }
}

/// A URL's scheme and host, and its path without the query. A path alone has neither of the first two.
#[inline]
pub fn split_url(url: &[u8]) -> (&[u8], &[u8]) {
    let url =
        &url[..url.iter().position(|&byte| byte == b'?' || byte == b'#').unwrap_or(url.len())];
    let scheme = if url.starts_with(b"/") { None } else { url.find("://") };
    url.split_at(
        scheme
            .map_or(0, |at| url[at + 3..].find_byte(b'/').map_or(url.len(), |path| at + 3 + path)),
    )
}

fn route(url: &[u8], out: &mut Vec<u8>) {
    let is_id = |segment: &[u8]| match segment.len() {
        0 => false,
        1..16 => segment.iter().all(u8::is_ascii_digit),
        36 if segment[8] == b'-' => (segment.iter().enumerate()).all(|(at, byte)| {
            if matches!(at, 8 | 13 | 18 | 23) { *byte == b'-' } else { byte.is_ascii_hexdigit() }
        }),
        _ => segment.iter().all(u8::is_ascii_hexdigit),
    };
    let (origin, path) = split_url(url);
    let (mut copied, mut start) = (0, origin.len());
    for segment in path.split(|&byte| byte == b'/') {
        if is_id(segment) {
            out.extend_from_slice(&url[copied..start]);
            out.extend_from_slice(b":id");
            copied = start + segment.len();
        }
        start += segment.len() + 1;
    }
    out.extend_from_slice(&url[copied..start - 1]);
}

fn dir(depth: Option<&str>) -> Result<Function> {
    let depth = depth.and_then(|depth| depth.trim().parse::<usize>().ok()?.checked_sub(1));
    let slashes = depth.context("give the number of path segments to keep, as in dir(2)")?;
    Ok(Box::new(move |url, out| {
        let (origin, path) = split_url(url);
        let end = path
            .find_iter("/")
            .filter(|&at| at > 0 && path[at - 1] != b'/')
            .nth(slashes)
            .unwrap_or(path.len());
        out.extend_from_slice(&url[..origin.len() + end]);
    }))
}

/// Appends the URL's host in lower case, without a user or a port. Text with no scheme has a host
/// if it starts with a dotted name.
fn host(url: &[u8], out: &mut Vec<u8>) {
    let url = url.trim_ascii();
    let (origin, path) = split_url(url);
    let authority = match (origin.split_once_str("://"), path.strip_prefix(b"//")) {
        (Some((_, authority)), _) | (_, Some(authority)) => authority,
        _ => path
            .split_str("/")
            .next()
            .filter(|first| first.contains(&b'.') && !first.contains(&b' '))
            .unwrap_or_default(),
    };
    let authority = authority.split_str("/").next().unwrap_or_default();
    lower(address::first_host(authority.rsplit_str("@").next().unwrap_or_default()), out);
}

fn lower(text: &[u8], out: &mut Vec<u8>) {
    if text.is_ascii() {
        return out.extend(text.iter().map(u8::to_ascii_lowercase));
    }
    by_valid_parts(text, out, str::to_lowercase);
}

fn fold(text: &[u8], out: &mut Vec<u8>) {
    let mut folded = Vec::with_capacity(text.len());
    if text.is_ascii() {
        lower(text, &mut folded);
    } else {
        // Lower-casing can undo the normal form, so the text is normalised before and after it.
        by_valid_parts(text, &mut folded, |text| {
            String::from_iter(text.nfkc()).to_lowercase().nfkc().collect()
        });
    }
    for (at, word) in folded.fields().enumerate() {
        out.extend((at > 0).then_some(b' '));
        out.extend_from_slice(word);
    }
}

/// Changes what is UTF-8, and keeps the other bytes.
fn by_valid_parts(text: &[u8], out: &mut Vec<u8>, change: impl Fn(&str) -> String) {
    for chunk in <[u8]>::utf8_chunks(text) {
        out.extend_from_slice(change(chunk.valid()).as_bytes());
        out.extend_from_slice(chunk.invalid());
    }
}

/// The first capture of `regex`, or its whole match if it has no group.
pub fn first_capture<'t>(regex: &Regex, text: &'t [u8]) -> Option<&'t [u8]> {
    let found =
        if regex.captures_len() == 1 { regex.find(text) } else { regex.captures(text)?.get(1) };
    Some(found?.as_bytes())
}

fn capture(regex: Option<&str>) -> Result<Function> {
    let regex = Regex::new(regex.context(r"give a regular expression, as in match(id=(\d+))")?)?;
    Ok(Box::new(move |text, out| {
        out.extend_from_slice(first_capture(&regex, text).unwrap_or_default())
    }))
}

fn scale(factor: Option<&str>, separators: Separators) -> Result<Function> {
    let factor = factor.and_then(|factor| Decimal::parse(factor.as_bytes(), Separators::Unknown));
    let factor = factor.context("give the number to multiply by, as in scale(1000)")?;
    Ok(Box::new(move |text, out| {
        if let Some(number) = Decimal::parse(text, separators) {
            number.push_times(factor, out);
        }
    }))
}
