//! JSON Lines, JSON arrays, and JSON values one after another.

mod elements;
mod scanner;

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use bstr::ByteSlice;
use elements::{Elements, Piece, pieces};
use scanner::{MAX_DEPTH, Scanner, string_end};
use serde_json::Value;

use super::lines::LineEnds;
use crate::blocks::Block;
use crate::extract::Parser;
use crate::extract::{Column, Output};
use crate::parallel::Job;
use crate::report::RecordError;
use crate::report::Report;
use crate::stream::Stream;
use crate::{marks, number};
use topsketch_engine::text::{listed, quoted};

pub fn looks_like(head: &[u8]) -> bool {
    let mut signs = head.iter().filter(|byte| !byte.is_ascii_whitespace());
    let starts = matches!(
        (signs.next(), signs.next()),
        (Some(b'{'), Some(b'"' | b'}') | None) | (Some(b'['), Some(b'{' | b']') | None)
    );
    starts || has_a_record_a_line(head)
}

/// A damaged first line must not hide the format, so several are tried.
fn has_a_record_a_line(head: &[u8]) -> bool {
    let mut scanner = Scanner::new(vec![Vec::new()]);
    let mut lines = head.lines().filter(|line| !line.trim_ascii().is_empty()).take(5);
    !head.trim_ascii_start().starts_with(b"[")
        && lines.any(|line| line.starts_with(b"{") && scanner.scan(line, line.len()))
}

/// Whether the text is nothing but sound objects, and one spans lines or shares one.
fn ignores_lines(head: &[u8]) -> bool {
    let (mut scanner, mut before, mut ignores) = (Scanner::new(vec![Vec::new()]), 0, false);
    for (piece, end) in pieces(head) {
        let Piece::Record(span) = piece else { return false };
        let (gap, record) = (&head[before..span.start], &head[span]);
        if !(record.starts_with(b"{") && scanner.scan(record, record.len())) {
            return false;
        }
        ignores |= record.contains(&b'\n') || before > 0 && !gap.contains(&b'\n');
        before = end;
    }
    // An object that stays open across lines may be a damaged one, which must not cost the rest.
    ignores && (head[before..].trim_ascii().lines().count() < 2 || !has_a_record_a_line(head))
}

pub fn read(mut stream: Stream, job: &Job, missing: &mut Missing) -> Result<Report> {
    let head = stream.head().text;
    // Only a record that opens alone on its line, or an array, can be meant to span lines.
    let first = head.trim_ascii_start().lines().next().unwrap_or_default().trim_ascii_end();
    let spans_lines =
        first.starts_with(b"[") || [b"{", b"[", b","].iter().any(|end| first.ends_with(*end));
    let by_lines = (!spans_lines || has_a_record_a_line(head)) && !ignores_lines(head);
    let known = known_paths(head, by_lines);
    if job.plan.options.named_fields().next().is_none() && !known.is_empty() {
        bail!(
            "choose the key's field with {}; the fields are {}",
            job.plan.options.spell("field"),
            listed(known)
        );
    }
    missing.expect(job, known);
    let path = |column: &Column| {
        if let Column::Field(path) = *column {
            path.strip_prefix("$.").unwrap_or(path).into()
        } else {
            Vec::new()
        }
    };
    let scanner = Scanner::new(job.plan.columns.iter().map(path).collect());
    let records = Records {
        scanner,
        by_lines,
        values: vec![Text::Written(0, 0); job.plan.columns.len()],
        decoded: Vec::new(),
    };
    match by_lines {
        true => job.run_text(stream, LineEnds::RECORDS, 0, records),
        false => job.run_text(stream, Elements::default(), 0, records),
    }
}

/// The paths in the first records.
fn known_paths(head: &[u8], by_lines: bool) -> BTreeSet<String> {
    fn collect(prefix: &str, value: &Value, paths: &mut BTreeSet<String>) {
        for (name, inner) in value.as_object().into_iter().flatten() {
            match inner {
                Value::Object(_) => collect(&format!("{prefix}{name}."), inner, paths),
                _ => _ = paths.insert(format!("{prefix}{name}")),
            }
        }
    }
    let element =
        |(piece, _)| if let Piece::Record(span) = piece { Some(&head[span]) } else { None };
    let records: Vec<_> = if by_lines {
        head.lines().take(10).collect()
    } else {
        pieces(head).filter_map(element).take(10).collect()
    };
    let mut paths = BTreeSet::new();
    records
        .into_iter()
        .filter_map(|record| serde_json::from_slice(record).ok())
        .for_each(|value| collect("", &value, &mut paths));
    paths
}

/// Any record may lack any field, so a misspelt one shows only when all the input has been read.
#[derive(Default)]
pub struct Missing {
    /// For each column that is a field, the error if no record has it.
    errors: Vec<(usize, String)>,
}

impl Missing {
    fn expect(&mut self, job: &Job, known: BTreeSet<String>) {
        if !self.errors.is_empty() || known.is_empty() {
            return;
        }
        for (at, column) in job.plan.columns.iter().enumerate() {
            if let Column::Field(path) = column {
                let (source, path, known) = (job.plan.source, quoted(path), listed(&known));
                self.errors.push((
                    at,
                    format!("{source}: no record has a field {path}; the first ones have {known}"),
                ));
            }
        }
    }

    pub fn check(self, columns_seen: u64) -> Result<()> {
        match self.errors.into_iter().find(|(column, _)| columns_seen >> column & 1 == 0) {
            Some((_, error)) => bail!(error),
            None => Ok(()),
        }
    }
}

/// Where a column's value starts and ends.
#[derive(Clone, Copy)]
enum Text {
    Written(usize, usize),
    Decoded(usize, usize),
}

#[derive(Clone)]
struct Records {
    scanner: Scanner,
    by_lines: bool,
    values: Vec<Text>,
    decoded: Vec<u8>,
}

impl Records {
    #[inline(always)]
    fn record(&mut self, block: &Block, start: usize, end: usize, out: &mut Output) -> Result<()> {
        let (record, place) = (&block.bytes[start..end], || block.place(start));
        if !self.scanner.scan(&block.bytes[start..], record.len()) {
            return out.skip(not_json(record), place);
        }
        if let Err(fault) = self.find_values(record, out) {
            return out.skip(fault, place);
        }
        let value = |column: usize| match self.values[column] {
            Text::Written(start, end) => &record[start..end],
            Text::Decoded(start, end) => &self.decoded[start..end],
        };
        out.record(value, None, place)
    }

    #[inline(always)]
    fn find_values(&mut self, record: &[u8], out: &mut Output) -> Result<(), RecordError> {
        self.decoded.clear();
        for (column, (span, value)) in self.scanner.found.iter().zip(&mut self.values).enumerate() {
            out.report.columns_seen |= u64::from(!span.is_empty()) << column;
            *value = match (out.plan.columns[column], &record[span.clone()]) {
                (Column::Whole, _) => Text::Written(0, record.len()),
                (_, [] | [b'n', ..]) => Text::Written(0, 0),
                (_, [b'"', ..])
                    if matches!(string_end(record, span.start + 1), Some((_, false))) =>
                {
                    Text::Written(span.start + 1, span.end - 1)
                }
                (_, [b't' | b'f', ..]) => Text::Written(span.start, span.end),
                (_, written) if written.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'-')) => {
                    Text::Written(span.start, span.end)
                }
                (Column::Field(path), written) => {
                    let start = self.decoded.len();
                    decode(path, written, &mut self.decoded)?;
                    Text::Decoded(start, self.decoded.len())
                }
            };
        }
        Ok(())
    }
}

/// Appends a string that has escapes, or a number that is not plain digits.
fn decode(path: &str, written: &[u8], out: &mut Vec<u8>) -> Result<(), RecordError> {
    let fault = |what: &str| RecordError::Malformed(format!("field {} {what}", quoted(path)));
    match written[0] {
        b'{' => {
            return Err(fault(&format!(
                "is an object; name a field in it, as in {}",
                quoted(format!("{path}.name"))
            )));
        }
        b'[' => return Err(fault("is an array, not a single value")),
        b'"' => out.extend(
            serde_json::from_slice::<String>(written)
                .map_err(|_| fault("has a bad escape"))?
                .bytes(),
        ),
        // As a float, a long number would lose its last digits.
        _ if written.find_byteset("eE").is_none() => {
            out.extend_from_slice(number::without_trailing_zeros(written));
        }
        _ => match written.to_str_lossy().parse::<f64>() {
            Ok(float) if float.is_finite() => number::push_float(float, out),
            _ => out.extend_from_slice(written),
        },
    }
    Ok(())
}

#[cold]
fn not_json(record: &[u8]) -> RecordError {
    let brackets = record.iter().filter(|byte| matches!(byte, b'{' | b'[')).count();
    let depth = if brackets > MAX_DEPTH {
        format!(", or is nested more than {MAX_DEPTH} deep")
    } else {
        String::new()
    };
    RecordError::Malformed(format!("{} is not valid JSON{depth}", quoted(record)))
}

impl Parser<Block> for Records {
    fn parse(&mut self, block: &mut Block, out: &mut Output) -> Result<()> {
        if self.by_lines {
            return marks::for_each_line(&block.bytes, |start, end| {
                self.record(block, start, end, out)
            });
        }
        // A bare value is whole only if something follows it.
        block.bytes.push(b' ');
        pieces(&block.bytes).try_for_each(|(piece, _)| match piece {
            Piece::Record(span) => self.record(block, span.start, span.end, out),
            Piece::Bracket(_) => Ok(()),
        })
    }
}
