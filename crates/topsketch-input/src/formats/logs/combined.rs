//! Access logs in the Common and Combined formats:
//! `ip ident user [time] "request" status bytes "referer" "agent" "forwarded"`.
//!
//! Servers vary most in what comes before the time. So this reader starts from the time, and is both
//! more lenient and faster than a template.

use anyhow::{Result, anyhow};
use bstr::ByteSlice;
use memchr::{memchr_iter, memrchr};
use topsketch_engine::text::{listed, quoted};

use super::format_mismatch;
use super::standard_fields::{
    first_address, is_host, method_and_url, overview, query, split_at, split_quoted,
};
use crate::address::{self, first_host};
use crate::blocks::Block;
use crate::byte_search;
use crate::extract::{Output, Parser};
use crate::formats::lines::{LineEnds, Position};
use crate::parallel::Request;
use crate::plan::{Column, Schema};
use crate::prefix::Prefix;
use crate::report::Report;
use crate::stream::Stream;

type Getter = for<'a> fn(&Entry<'a>) -> &'a [u8];

const FIELDS: [(&str, Getter); 11] = [
    ("ip", |entry| entry.client),
    ("forwarded", |entry| first_address(entry.quoted(2))),
    ("time", |entry| entry.time),
    ("method", |entry| method_and_url(entry.request).0),
    ("url", |entry| method_and_url(entry.request).1),
    ("path", |entry| entry.path()),
    ("query", |entry| query(method_and_url(entry.request).1)),
    ("status", |entry| entry.status),
    ("bytes", |entry| entry.bytes),
    ("referer", |entry| entry.quoted(0)),
    ("agent", |entry| entry.quoted(1)),
];

pub fn fits(line: &[u8]) -> bool {
    Entry::parse(line).is_some()
}

pub fn has(field: &str) -> bool {
    find(field).is_some()
}

fn find(field: &str) -> Option<Field> {
    let named = FIELDS.iter().find(|(name, _)| name.eq_ignore_ascii_case(field.trim()));
    named.map(|&(_, get)| Field::Named(get)).or(Position::parse(field).map(Field::Numbered))
}

pub fn read(mut stream: Stream, request: &Request) -> Result<Report> {
    let plan =
        request.plan(Schema { time: Some("time"), ..Schema::new(&has, &|| overview(has, &[])) })?;
    let column = |column: &Column| match *column {
        Column::Whole => Ok(Field::Numbered(Position::Line)),
        Column::Field(field) => find(field).ok_or_else(|| {
            anyhow!(
                "a log has no field {}; its fields are {}",
                quoted(field),
                listed(FIELDS.map(|(name, _)| name))
            )
        }),
    };
    let fields = plan.columns.iter().map(column).collect::<Result<_>>()?;
    let wants_client = plan.fields().any(|field| field.trim().eq_ignore_ascii_case("ip"));
    let note = wants_client.then(|| two_addresses(stream.head().text, request)).flatten();
    let mut report = request.job(&plan).run_text(
        stream,
        LineEnds::RECORDS,
        0,
        Fields { fields, wants_client, prefix: None },
    )?;
    report.notes.extend(note);
    Ok(report)
}

/// A note if lines start with two addresses, since either could be the client's.
fn two_addresses(head: &[u8], request: &Request) -> Option<String> {
    head.lines().filter(|line| usual_client(line).is_none()).filter_map(Entry::parse).find_map(|entry| {
        let prefix = Prefix::new();
        let (first, rest) = split_at(b' ', prefix.strip(entry.client))?;
        address::parse(first_host(first)).filter(|_| !first.contains(&b',')).and(address::parse(first_host(rest.fields().next()?)))?;
        let (source, ip, option) = (request.source, quoted(client(entry.client, &prefix)?), request.options.spell("log_format"));
        Some(format!("{source}: lines start with two addresses, of which {ip} was taken as ip; if that is wrong, give the log's format with {option}"))
    })
}

#[derive(Clone, Copy)]
enum Field {
    Numbered(Position),
    Named(Getter),
}

#[derive(Clone)]
struct Fields {
    fields: Vec<Field>,
    wants_client: bool,
    /// The matcher for loggers' prefixes, which is built when a line first needs it.
    prefix: Option<Prefix>,
}

impl Parser<Block> for Fields {
    fn parse(&mut self, block: &mut Block, out: &mut Output) -> Result<()> {
        let has_names = self.fields.iter().any(|field| matches!(field, Field::Named(_)));
        byte_search::for_each_line(&block.bytes, |start, end| {
            let (line, place) = (&block.bytes[start..end], || block.place(start));
            let Some(mut entry) =
                (if has_names { Entry::parse(line) } else { Some(Entry::default()) })
            else {
                return out.skip(
                    format_mismatch(
                        "it is not in the Common or Combined log format",
                        out.plan.options,
                    ),
                    place,
                );
            };
            if self.wants_client {
                match usual_client(line)
                    .or_else(|| client(entry.client, self.prefix.get_or_insert_with(Prefix::new)))
                {
                    Some(client) => entry.client = client,
                    None => {
                        return out.skip(
                            format_mismatch(
                                "no client address was found before its time",
                                out.plan.options,
                            ),
                            place,
                        );
                    }
                }
            }
            let value = |column: usize| match self.fields[column] {
                Field::Numbered(position) => position.of(line),
                Field::Named(get) => get(&entry),
            };
            out.record(value, None, place)
        })
    }
}

/// The fast path for a line that starts like `203.0.113.9 - user`, as nearly all do.
#[inline(always)]
fn usual_client(line: &[u8]) -> Option<&[u8]> {
    let start = *line.first_chunk()?;
    let len =
        (byte_search::digits(start) | byte_search::mask(start, [b'.'])).trailing_ones() as usize;
    (len >= 7 && line[len..].starts_with(b" - ")).then(|| &line[..len])
}

/// Finds the client among the words before the time. The last are the user's name, which the client chooses.
#[inline(never)]
fn client<'a>(text: &'a [u8], prefix: &Prefix) -> Option<&'a [u8]> {
    let is_address = |word: &[u8]| address::parse(first_host(word)).is_some();
    let words = || prefix.strip(text).split(|&byte| byte == b' ').filter(|word| !word.is_empty());
    let mut start = words();
    let [first, second, third, fourth] = [(); 4].map(|()| start.next().unwrap_or_default());
    let word = if is_address(first) && (second == b"-" || first.contains(&b',')) {
        first
    } else if is_address(second)
        && !second.starts_with(b"(")
        && (!fourth.is_empty() || !is_address(first))
    {
        // Apache's formats for virtual hosts put `host` or `host:port` first.
        second
    } else if is_address(first) && (second.starts_with(b"(") || !words().skip(1).any(is_address)) {
        first
    } else {
        // The client, or the last of a list, is two words from the end unless the user's name has blanks.
        let words: Vec<_> = words().collect();
        let last = words.len().saturating_sub(3);
        let list = words[..last].iter().rev().take_while(|word| word.ends_with(b",")).count();
        match words.iter().position(|word| is_address(word)) {
            Some(_) => Some(words[last - list])
                .filter(|word| is_address(word) && words.get(last + 1) == Some(&&b"-"[..]))?,
            None if second == b"-" || fourth.is_empty() => first,
            None => Some(second).filter(|_| third == b"-")?,
        }
    };
    Some(first_host(word)).filter(|host| is_host(host))
}

/// Values are as the server wrote them, escapes included.
#[derive(Default)]
struct Entry<'a> {
    /// All the text before the time, until the parser replaces it with the client that it finds
    /// there.
    client: &'a [u8],
    time: &'a [u8],
    request: &'a [u8],
    status: &'a [u8],
    bytes: &'a [u8],
    rest: &'a [u8],
}

impl<'a> Entry<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        // The client chooses its user's name, which may have brackets but no bare quote.
        // A logger's prefix may end with one too, before a list of clients in quotes.
        let closes = memchr_iter(b']', line).filter(|&at| line[at..].starts_with(b"] \""));
        closes.take(2).find_map(|close| Self::with_time_before(line, close))
    }

    #[inline(always)]
    fn with_time_before(line: &'a [u8], close: usize) -> Option<Self> {
        let open = memrchr(b'[', &line[..close])?;
        let (client, time) = (&line[..open], &line[open + 1..close]);
        let (request, rest) = split_quoted(&line[close + 3..]);
        let (status, rest) = split_at(b' ', rest.strip_prefix(b" ")?)?;
        let (bytes, rest) = split_at(b' ', rest).unwrap_or((rest, b""));
        let is_number =
            |text: &[u8]| text == b"-" || !text.is_empty() && text.iter().all(u8::is_ascii_digit);
        let valid =
            !matches!(client, [] | [b'{' | b' ', ..]) && is_number(status) && is_number(bytes);
        // In `[prefix] "clients" - - [time]`, the time is still to come.
        let is_prefix = status == b"-" && bytes == b"-" && rest.starts_with(b"[");
        (valid && !is_prefix).then_some(Self { client, time, request, status, bytes, rest })
    }

    fn path(&self) -> &'a [u8] {
        let url = method_and_url(self.request).1;
        split_at(b'?', url).map_or(url, |(path, _)| path)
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
}
