//! JSON Lines, JSON arrays, and JSON values one after another.

mod array;
mod records;

use std::collections::BTreeSet;
use std::io::Read;

use anyhow::{Result, bail};
use array::ArraysAt;
use bstr::ByteSlice;
use records::Records;
use topsketch_engine::text::listed;

use super::lines::LineEnds;
use crate::MAX_DEFAULT_FIELDS;
use crate::json::elements::{Elements, Piece, pieces};
use crate::json::path::members;
use crate::json::scanner::Scanner;
use crate::missing_fields::MissingFields;
use crate::parallel::Request;
use crate::plan::{Column, Schema};
use crate::prefix::Prefix;
use crate::report::Report;
use crate::stream::Stream;

pub fn looks_like(head: &[u8]) -> bool {
    let mut signs = head.iter().filter(|byte| !byte.is_ascii_whitespace());
    let starts = matches!(
        (signs.next(), signs.next()),
        (Some(b'{'), Some(b'"' | b'}') | None) | (Some(b'['), Some(b'{' | b']') | None)
    );
    starts || has_a_record_a_line(head) || prefix(head).is_some()
}

fn is_object(text: &[u8]) -> bool {
    text.starts_with(b"{") && Scanner::is_valid(text)
}

/// What a logger put before the records, if it did. A service mostly prints some plain lines too.
fn prefix(head: &[u8]) -> Option<Prefix> {
    let mut lines = head
        .lines()
        .filter(|line| line.trim_ascii_end().ends_with(b"}") && !line.starts_with(b"{"))
        .peekable();
    let prefix = lines.peek().map(|_| Prefix::new())?;
    lines
        .any(|line| prefix.len(line) > 0 && is_object(prefix.strip(line).trim_ascii()))
        .then_some(prefix)
}

/// A damaged first line must not hide the format, so several are tried.
fn has_a_record_a_line(head: &[u8]) -> bool {
    let mut lines = head.lines().filter(|line| !line.trim_ascii().is_empty()).take(5);
    !head.trim_ascii_start().starts_with(b"[") && lines.any(is_object)
}

/// Whether the text is all valid objects, of which at least one spans lines or shares a line.
fn ignores_lines(head: &[u8]) -> bool {
    let (mut before, mut ignores) = (0, false);
    for (piece, end) in pieces(head) {
        let Piece::Record(span) = piece else { return false };
        let (gap, record) = (&head[before..span.start], &head[span]);
        if !is_object(record) {
            return false;
        }
        ignores |= record.contains(&b'\n') || before > 0 && !gap.contains(&b'\n');
        before = end;
    }
    // An object that stays open across lines may be a damaged one, which must not cost the rest.
    ignores && (head[before..].trim_ascii().lines().count() < 2 || !has_a_record_a_line(head))
}

fn is_by_lines(head: &[u8]) -> bool {
    // Only a record that opens alone on its line, or an array, can be meant to span lines.
    let first = head.trim_ascii_start().lines().next().unwrap_or_default().trim_ascii_end();
    let spans_lines =
        first.starts_with(b"[") || [b"{", b"[", b","].iter().any(|end| first.ends_with(*end));
    (!spans_lines || has_a_record_a_line(head)) && !ignores_lines(head)
}

pub fn read(mut stream: Stream, request: &Request, missing: &mut MissingFields) -> Result<Report> {
    let options = request.options;
    if let Some(path) = &options.records {
        stream = stream.through(|stream| Ok(ArraysAt::new(stream, path)))?;
        if stream.peek(1 << 16).trim_ascii().is_empty() {
            stream.by_ref().take(1 << 16).read_to_end(&mut Vec::new())?;
        }
    }
    let head = stream.head().text;
    let prefix = prefix(head);
    let by_lines = options.records.is_none() && (prefix.is_some() || is_by_lines(head));
    let known = FirstRecords::in_first_records(head, by_lines, prefix.as_ref(), options.each_field);
    if options.reads_no_field() && !known.paths.is_empty() {
        bail!(
            "choose the key's field with {}; the fields are {}",
            options.spell("field"),
            listed(known.paths)
        );
    }
    let has = |field: &str| known.paths.contains(known.path(field));
    let plan = request.plan(Schema::new(&has, &|| known.scalars.clone()))?;
    let hint = known.array_of_objects.as_ref().map(|path| {
        format!(
            ". If the records are the elements of {path}, give {} {path}",
            options.spell("records")
        )
    });
    missing.expect(&plan, &known.paths, &hint.unwrap_or_default());
    let path = |column: &Column| column.name().map_or("", |field| known.path(field)).to_owned();
    let records = Records::new(plan.columns.iter().map(path).collect(), by_lines, prefix);
    match by_lines {
        true => request.job(&plan).run_text(stream, LineEnds::RECORDS, 0, records),
        false => request.job(&plan).run_text(stream, Elements::default(), 0, records),
    }
}

#[derive(Default)]
struct FirstRecords {
    paths: BTreeSet<String>,
    /// The paths that held a single value in some record, in the order in which they first did.
    scalars: Vec<String>,
    array_of_objects: Option<String>,
}

impl FirstRecords {
    fn in_first_records(
        head: &[u8],
        by_lines: bool,
        prefix: Option<&Prefix>,
        takes_all: bool,
    ) -> Self {
        let element =
            |(piece, _)| if let Piece::Record(span) = piece { Some(&head[span]) } else { None };
        let records: Vec<_> = match by_lines {
            true => head
                .lines()
                .map(|line| prefix.map_or(line, |prefix| prefix.strip(line)).trim_ascii())
                .collect(),
            false => pieces(head).filter_map(element).take(100).collect(),
        };
        let mut known = Self::default();
        records
            .into_iter()
            .filter(|record| is_object(record))
            .take(if takes_all { usize::MAX } else { 10 })
            .for_each(|record| known.collect("", record));
        known
    }

    fn collect(&mut self, before: &str, object: &[u8]) {
        // A path repeats the names around it, so very long ones would take far more than their record.
        for (name, value) in members(object).filter(|_| before.len() < 1 << 10) {
            let path = format!("{before}{}", name.as_bstr());
            if let [b'{', ..] = value {
                self.collect(&format!("{path}."), value);
                continue;
            }
            if value
                .strip_prefix(b"[")
                .is_some_and(|rest| rest.trim_ascii_start().starts_with(b"{"))
            {
                self.array_of_objects.get_or_insert(path.clone());
            }
            // One more than are charted shows that there are more.
            let is_wanted = self.scalars.len() <= MAX_DEFAULT_FIELDS && !value.starts_with(b"[");
            if is_wanted && !self.scalars.contains(&path) {
                self.scalars.push(path.clone());
            }
            self.paths.insert(path);
        }
    }

    /// A field without the start that JSONPath or jq would give it, unless that is part of a name.
    fn path<'f>(&self, field: &'f str) -> &'f str {
        let bare = field.strip_prefix("$.").or(field.strip_prefix('.'));
        bare.filter(|_| !self.paths.contains(field)).unwrap_or(field)
    }
}
