//! Finds the columns' values in each JSON record.

use anyhow::Result;
use topsketch_engine::Strings;
use topsketch_engine::text::quoted;

use crate::blocks::Block;
use crate::byte_search;
use crate::extract::{Output, Parser};
use crate::json::elements::{Piece, pieces};
use crate::json::path;
use crate::json::scanner::{MAX_DEPTH, Scanner};
use crate::json::tokens::string_end;
use crate::plan::Column;
use crate::prefix::Prefix;
use crate::report::{Place, RecordError};

/// Where a column's value is.
#[derive(Clone, Copy)]
enum Text {
    Written(usize, usize),
    Decoded(usize, usize),
    /// In the column's entry of `followed`.
    Followed,
}

#[derive(Clone)]
pub struct Records {
    scanner: Scanner,
    paths: Vec<String>,
    /// A bit for each path that has `[]`.
    list_paths: u64,
    by_lines: bool,
    prefix: Option<Prefix>,
    values: Vec<Text>,
    decoded: Vec<u8>,
    followed: Vec<Strings>,
}

impl Records {
    pub fn new(paths: Vec<String>, by_lines: bool, prefix: Option<Prefix>) -> Self {
        let scanner = Scanner::new(paths.iter().map(|path| path.clone().into()).collect());
        let (values, followed) =
            (vec![Text::Written(0, 0); paths.len()], vec![Strings::default(); paths.len()]);
        let list_paths =
            paths.iter().rev().fold(0, |bits, path| bits << 1 | u64::from(path.contains("[]")));
        Self { scanner, paths, list_paths, by_lines, prefix, values, decoded: Vec::new(), followed }
    }

    #[inline(always)]
    fn record(&mut self, block: &Block, start: usize, end: usize, out: &mut Output) -> Result<()> {
        let (record, place) = (&block.bytes[start..end], || block.place(start));
        if !self.scanner.scan(&block.bytes[start..], record.len()) {
            return out.skip(not_json(record), place);
        }
        if let Err(error) = self.find_values(record, out) {
            return out.skip(error, place);
        }
        if self.scanner.unfinished != 0 {
            return self.follow_paths(record, &place, out);
        }
        out.record(|column| self.value(record, column, 0), None, place)
    }

    #[inline(always)]
    fn value<'a>(&'a self, record: &'a [u8], column: usize, element: usize) -> &'a [u8] {
        match self.values[column] {
            Text::Written(start, end) => &record[start..end],
            Text::Decoded(start, end) => &self.decoded[start..end],
            Text::Followed => {
                self.followed[column].get(element.min(self.followed[column].len() - 1))
            }
        }
    }

    #[inline(always)]
    fn find_values(&mut self, record: &[u8], out: &mut Output) -> Result<(), RecordError> {
        self.decoded.clear();
        for (column, (span, value)) in self.scanner.found.iter().zip(&mut self.values).enumerate() {
            out.report.columns_seen |= u64::from(!span.is_empty()) << column;
            *value = match (out.plan.columns[column], &record[span.clone()]) {
                (Column::Whole, _) => Text::Written(0, record.len()),
                _ if self.scanner.plain_strings >> column & 1 == 1 => {
                    Text::Written(span.start + 1, span.end - 1)
                }
                (_, [] | [b'n', ..]) => Text::Written(0, 0),
                (_, [b'"', ..])
                    if matches!(string_end(record, span.start + 1), Some((_, false))) =>
                {
                    Text::Written(span.start + 1, span.end - 1)
                }
                (_, written) if written.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'-')) => {
                    Text::Written(span.start, span.end)
                }
                // In an overview, one object or array must not take its record out of the other
                // fields' charts.
                (_, [b'{' | b'[', ..]) if out.plan.options.default_fields.get().is_some() => {
                    Text::Written(0, 0)
                }
                (Column::Field(field), written) => {
                    let start = self.decoded.len();
                    path::decode(field, written, &mut self.decoded)?;
                    Text::Decoded(start, self.decoded.len())
                }
            };
        }
        Ok(())
    }

    /// Finishes the paths that go into arrays or strings, and takes the record once for each element.
    #[inline(never)]
    fn follow_paths(
        &mut self,
        record: &[u8],
        place: &dyn Fn() -> Place,
        out: &mut Output,
    ) -> Result<()> {
        let mut elements = 1;
        for (column, values) in self.followed.iter_mut().enumerate() {
            let is_open =
                self.scanner.unfinished >> column & 1 == 1 && self.scanner.found[column].is_empty();
            let Some(field) = out.plan.columns[column].name().filter(|_| is_open) else { continue };
            values.clear();
            match path::find(record.trim_ascii(), &self.paths[column], field, values) {
                Ok(is_found) => out.report.columns_seen |= u64::from(is_found) << column,
                Err(error) => return out.skip(error, place),
            }
            self.values[column] = Text::Followed;
            elements = if values.len() == 1 { elements } else { values.len() };
        }
        out.report.keyless += u64::from(elements == 0);
        out.is_in_list = self.scanner.unfinished & self.list_paths != 0;
        let taken = (0..elements).try_for_each(|element| {
            out.element = (element, element + 1 < elements);
            out.record(|column| self.value(record, column, element), None, place)
        });
        (out.element, out.is_in_list) = ((0, false), false);
        taken
    }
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
            return byte_search::for_each_line(&block.bytes, |start, end| {
                let skipped =
                    self.prefix.as_ref().map_or(0, |prefix| prefix.len(&block.bytes[start..end]));
                self.record(block, start + skipped, end, out)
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
