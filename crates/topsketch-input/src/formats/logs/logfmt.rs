//! logfmt: `level=info msg="request done" path=/cart`. Words that are not `name=value` pairs are
//! ignored.

use std::collections::BTreeSet;

use anyhow::Result;
use bstr::ByteSlice;
use topsketch_engine::Strings;

use super::MinLines;
use super::standard_fields::split_quoted;
use crate::blocks::Block;
use crate::byte_search;
use crate::extract::{Output, Parser};
use crate::formats::lines::{LineEnds, Position};
use crate::missing_fields::MissingFields;
use crate::parallel::Request;
use crate::plan::Schema;
use crate::report::Report;
use crate::stream::Stream;

/// Whether enough lines have several pairs, or start with a pair that is one of `fields`.
pub fn looks_like(head: &[u8], fields: &[&str], min_lines: MinLines) -> bool {
    let is_wanted = |name: &[u8]| fields.iter().any(|field| field.as_bytes() == name);
    min_lines.fits(head, |line| {
        pairs(line).nth(1).is_some()
            || pairs(line).any(|(name, ..)| is_wanted(name) && line.starts_with(name))
    })
}

/// Each name and value, and whether that is in quotes.
fn pairs(mut rest: &[u8]) -> impl Iterator<Item = (&[u8], &[u8], bool)> {
    std::iter::from_fn(move || {
        loop {
            let at = byte_search::find(rest, 0, [b'=', b' ', b'\t', b'"']);
            let (name, sign, after) = (&rest[..at], *rest.get(at)?, &rest[at + 1..]);
            let is_quoted = after.starts_with(b"\"");
            let value;
            (value, rest) = match sign {
                b'"' => split_quoted(after),
                b'=' if is_quoted => split_quoted(&after[1..]),
                b'=' => after.split_at(byte_search::find(after, 0, [b' ', b'\t'])),
                _ => (name, after),
            };
            if sign == b'=' && !name.is_empty() && !name.iter().any(|byte| b",;|?&{".contains(byte))
            {
                return Some((name, value, is_quoted));
            }
        }
    })
}

pub fn read(mut stream: Stream, request: &Request, missing: &mut MissingFields) -> Result<Report> {
    let known: BTreeSet<_> = stream
        .head()
        .text
        .lines()
        .flat_map(pairs)
        .map(|(name, ..)| name.to_str_lossy().into_owned())
        .collect();
    let has = |field: &str| known.contains(field);
    let time = ["time", "ts", "timestamp"].into_iter().find(|name| has(name));
    let plan = request.plan(Schema {
        time,
        holds_json: true,
        ..Schema::new(&has, &|| known.iter().cloned().collect())
    })?;
    missing.expect(&plan, &known, "");
    let names = plan.columns.iter().map(|column| column.name().unwrap_or("0"));
    let fields =
        names.map(|name| (name.into(), Position::parse(name).filter(|_| !has(name)))).collect();
    request.job(&plan).run_text(stream, LineEnds::RECORDS, 0, Fields(fields))
}

#[derive(Clone)]
struct Fields(Vec<(Vec<u8>, Option<Position>)>);

impl Parser<Block> for Fields {
    fn parse(&mut self, block: &mut Block, out: &mut Output) -> Result<()> {
        let (mut found, mut values) = (Vec::new(), Strings::default());
        byte_search::for_each_line(&block.bytes, |start, end| {
            let line = &block.bytes[start..end];
            found.clear();
            found.extend(pairs(line));
            values.clear();
            for (column, (field, position)) in self.0.iter().enumerate() {
                let named = || {
                    found
                        .iter()
                        .rfind(|(name, ..)| name == field)
                        .map(|&(_, value, is_quoted)| (value, is_quoted))
                };
                let value = position.map(|position| (position.of(line), false)).or_else(named);
                out.report.columns_seen |= u64::from(value.is_some()) << column;
                match value.unwrap_or_default() {
                    (value, true) if value.contains(&b'\\') => values.push(&unescaped(value)),
                    (value, _) => values.push(value),
                }
            }
            out.record(|column| values.get(column), None, || block.place(start))
        })
    }
}

/// Loggers escape as JSON does. A value with any other escape stays as it is written.
fn unescaped(value: &[u8]) -> Vec<u8> {
    serde_json::from_slice::<String>(&[b"\"", value, b"\""].concat())
        .map_or_else(|_| value.into(), String::into_bytes)
}
