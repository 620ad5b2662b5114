//! Access logs in the Common and Combined formats:
//! `ip ident user [time] "request" status bytes "referer" "agent" "forwarded"`.

use std::net::IpAddr;

use anyhow::{Result, anyhow};
use bstr::ByteSlice;
use memchr::{memchr, memchr_iter, memchr2, memrchr};

use super::lines::{self, LineEnds};
use crate::blocks::Block;
use crate::extract::Parser;
use crate::extract::{Column, Output};
use crate::marks;
use crate::names::position;
use crate::parallel::Job;
use crate::report::RecordError;
use crate::report::Report;
use crate::stream::Stream;
use topsketch_engine::text::{listed, quoted};

type Getter = for<'a> fn(&Entry<'a>) -> &'a [u8];

const FIELDS: [(&str, Getter); 11] = [
    ("ip", |entry| entry.ip),
    ("forwarded", |entry| entry.forwarded()),
    ("time", |entry| entry.time),
    ("method", |entry| entry.method_and_url().0),
    ("url", |entry| entry.method_and_url().1),
    ("path", |entry| entry.path_and_query().0),
    ("query", |entry| entry.path_and_query().1),
    ("status", |entry| entry.status),
    ("bytes", |entry| entry.bytes),
    ("referer", |entry| entry.quoted(0)),
    ("agent", |entry| entry.quoted(1)),
];

pub fn looks_like(head: &[u8]) -> bool {
    let lines = || head.lines().filter(|line| !line.trim_ascii().is_empty());
    2 * lines().filter(|line| Entry::parse(line).is_some()).count() >= lines().count().max(1)
}

pub fn read(stream: Stream, job: &Job) -> Result<Report> {
    let column = |column: &Column| match *column {
        Column::Whole => Ok(Field::Line),
        Column::Field(field) => {
            let named = FIELDS.iter().find(|(name, _)| name.eq_ignore_ascii_case(field.trim()));
            named
                .map(|&(_, get)| Field::Named(get))
                .or(position(field).map(Field::Numbered))
                .ok_or_else(|| {
                    anyhow!(
                        "a log has no field {}; its fields are {}",
                        quoted(field),
                        listed(FIELDS.map(|(name, _)| name))
                    )
                })
        }
    };
    let fields = job.plan.columns.iter().map(column).collect::<Result<_>>()?;
    job.run_text(stream, LineEnds::RECORDS, 0, Fields(fields))
}

#[derive(Clone, Copy)]
enum Field {
    Line,
    Numbered(usize),
    Named(Getter),
}

#[derive(Clone)]
struct Fields(Vec<Field>);

impl Parser<Block> for Fields {
    fn parse(&mut self, block: &mut Block, out: &mut Output) -> Result<()> {
        let has_names = self.0.iter().any(|field| matches!(field, Field::Named(_)));
        marks::for_each_line(&block.bytes, |start, end| {
            let (line, place) = (&block.bytes[start..end], || block.place(start));
            let Some(entry) = (if has_names { Entry::parse(line) } else { Some(Entry::default()) })
            else {
                return out.skip(
                    RecordError::malformed("it is not in the Common or Combined log format"),
                    place,
                );
            };
            let value = |column: usize| match self.0[column] {
                Field::Line => line,
                Field::Numbered(at) => lines::field(line, at),
                Field::Named(get) => get(&entry),
            };
            out.record(value, None, place)
        })
    }
}

/// Values are as the server wrote them, escapes included.
#[derive(Default)]
struct Entry<'a> {
    ip: &'a [u8],
    time: &'a [u8],
    request: &'a [u8],
    status: &'a [u8],
    bytes: &'a [u8],
    rest: &'a [u8],
}

impl<'a> Entry<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        // The client chooses its user's name, which may have brackets but no bare quote.
        let close = memchr_iter(b']', line).find(|&at| line[at..].starts_with(b"] \""))?;
        let open = memrchr(b'[', &line[..close])?;
        let (client, time) = (&line[..open], &line[open + 1..close]);
        let (request, rest) = split_quoted(&line[close + 3..]);
        let (status, rest) = split_at(b' ', rest.strip_prefix(b" ")?)?;
        let (bytes, rest) = split_at(b' ', rest).unwrap_or((rest, b""));
        let is_number =
            |text: &[u8]| text == b"-" || !text.is_empty() && text.iter().all(u8::is_ascii_digit);
        let (first, others) = split_at(b' ', client)?;
        // Apache's formats for virtual hosts put `host` or `host:port` first.
        let (second, has_four) = (lines::field(others, 0), !lines::field(others, 2).is_empty());
        let is_address = || second.to_str().is_ok_and(|text| text.parse::<IpAddr>().is_ok());
        let ip = if has_four && (has_port(first) || is_address()) { second } else { first };
        let sound =
            !ip.is_empty() && !ip.starts_with(b"{") && is_number(status) && is_number(bytes);
        sound.then_some(Self { ip, time, request, status, bytes, rest })
    }

    /// Both are empty if the request is not HTTP.
    fn method_and_url(&self) -> (&'a [u8], &'a [u8]) {
        let is_method = |method: &[u8]| {
            method.iter().all(|&byte| byte.is_ascii_alphabetic() || b"-_".contains(&byte))
        };
        let (method, rest) = split_at(b' ', self.request)
            .filter(|(method, _)| is_method(method))
            .unwrap_or_default();
        let version = memrchr(b' ', rest).filter(|&at| rest[at..].starts_with(b" HTTP/"));
        (method, &rest[..version.unwrap_or(rest.len())])
    }

    fn path_and_query(&self) -> (&'a [u8], &'a [u8]) {
        let url = self.method_and_url().1;
        split_at(b'?', url).unwrap_or((url, b""))
    }

    /// The quoted value at index `at` among those after the size.
    fn quoted(&self, at: usize) -> &'a [u8] {
        let mut rest = self.rest;
        let mut values = std::iter::from_fn(|| {
            let value;
            (value, rest) = split_quoted(split_at(b'"', rest)?.1);
            Some(value)
        });
        values.nth(at).unwrap_or_default()
    }

    fn forwarded(&self) -> &'a [u8] {
        let addresses = self.quoted(2);
        let first = split_at(b',', addresses).map_or(addresses, |(first, _)| first).trim_ascii();
        if first == b"-" { b"" } else { first }
    }
}

fn has_port(host: &[u8]) -> bool {
    split_at(b':', host).is_some_and(|(_, port)| topsketch_engine::units::digits(port).is_some())
}

fn split_at(byte: u8, text: &[u8]) -> Option<(&[u8], &[u8])> {
    memchr(byte, text).map(|at| (&text[..at], &text[at + 1..]))
}

/// Splits after the closing quote. A value that has none runs to the end of the line.
fn split_quoted(text: &[u8]) -> (&[u8], &[u8]) {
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
