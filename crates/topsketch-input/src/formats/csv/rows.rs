//! Makes records of a table's rows.

use std::ops::Range;

use anyhow::Result;
use bstr::ByteSlice;
use memchr::memmem::Finder;

use super::regular::Regular;
use super::syntax::{Field, Syntax};
use crate::blocks::Block;
use crate::extract::{Output, Parser};
use crate::number::Number;
use crate::report::RecordError;

#[derive(Clone)]
pub struct Rows {
    syntax: Syntax,
    /// The header's number of cells.
    width: Option<usize>,
    /// Each column's index, or `None` for the whole record.
    columns: Vec<Option<usize>>,
    /// The fewest cells that hold all the columns.
    needed: usize,
    fields: Vec<Field>,
    unescaped: Vec<Vec<u8>>,
    regular: Regular,
    /// Finds the header's line, which files joined by `cat` repeat.
    header: Option<Finder<'static>>,
}

impl Rows {
    pub fn new(syntax: Syntax, width: Option<usize>, columns: Vec<Option<usize>>) -> Self {
        let needed = columns.iter().flatten().max().map_or(0, |last| last + 1);
        Self {
            syntax,
            width,
            needed,
            fields: Vec::new(),
            unescaped: vec![Vec::new(); columns.len()],
            columns,
            regular: Regular::default(),
            header: None,
        }
    }

    pub fn skipping(self, header: Option<&[u8]>) -> Self {
        Self { header: header.map(|line| Finder::new(line.trim_ascii_end()).into_owned()), ..self }
    }

    /// Takes the block a column at a time, if the plan is simple and no cell needs trimming.
    fn parse_columns(&self, block: &mut Block, out: &mut Output) -> Result<bool> {
        let text = &block.bytes[..];
        let cells = |column: usize| {
            let cells = self.regular.column(text, self.columns[column]?);
            Some(cells.map(|cell| if is_bare(&text[cell.clone()]) { cell } else { 0..0 }))
        };
        if out.push_columns(text, cells).is_none() {
            out.events.clear();
            return Ok(false);
        }
        out.flush_spans_of(&mut block.bytes).map(|()| true)
    }

    fn parse_regular(&mut self, block: &Block, out: &mut Output) -> Result<()> {
        let (text, regular) = (&block.bytes[..], std::mem::take(&mut self.regular));
        let mut cells = vec![&text[..0]; self.columns.len()];
        for row in regular.rows() {
            let mut are_bare = true;
            for (cell, column) in cells.iter_mut().zip(&self.columns) {
                *cell = column.map_or(b"", |at| &text[row.cell(text, at)]);
                are_bare &= is_bare(cell);
            }
            if are_bare {
                out.record(|column| cells[column], None, || block.place(row.span().start))?;
            } else {
                self.parse_record(row.span().start, false, block, out)?;
            }
        }
        self.regular = regular;
        Ok(())
    }

    /// Parses a record of any form, and returns where the next starts.
    fn parse_record(
        &mut self,
        start: usize,
        has_header: bool,
        block: &Block,
        out: &mut Output,
    ) -> Result<usize> {
        let text = &block.bytes[..];
        let (end, has_stray) = self.syntax.record(text, start, &mut self.fields);
        let line = || {
            text[start..end]
                .strip_prefix(b"\xef\xbb\xbf")
                .unwrap_or(&text[start..end])
                .trim_ascii_end()
        };
        if has_header && self.header.as_ref().is_some_and(|header| header.needle() == line()) {
            return out.skip(RecordError::Header, || block.place(start)).map(|()| end);
        }
        // Many programs write TSV with no quoting at all.
        if has_stray && self.syntax.delimiter != b'\t' {
            let cause = match memchr::memmem::find(&text[start..end], br#"\""#) {
                Some(_) => {
                    r"a quote is escaped with a backslash; CSV doubles it instead, so give {escape} '\'"
                }
                None => {
                    "a quote is not closed at the end of its field; if quotes are ordinary text here, give {no_quotes}"
                }
            };
            return out
                .skip(RecordError::Malformed(out.plan.options.times.spelling.fill(cause)), || {
                    block.place(start)
                })
                .map(|()| end);
        }
        if self.syntax.delimiter == b'\t' && out.report.notes.is_empty() {
            out.report.notes.extend(self.swallowed_rows(block, start, out));
        }
        for (column, unescaped) in self.columns.iter().zip(&mut self.unescaped) {
            if let Some(field) =
                column.and_then(|at| self.fields.get(at)).filter(|field| field.escaped)
            {
                unescaped.clear();
                self.syntax.unescape(text, field, unescaped);
            }
        }
        self.row(block, start, end, out).map(|()| end)
    }

    /// A note for TSV that was written without quoting, where two lone quotes would turn the rows
    /// between them into one field.
    fn swallowed_rows(&self, block: &Block, start: usize, out: &Output) -> Option<String> {
        let is_quoted = |field: &&Field| block.bytes[..field.span.start].ends_with(b"\"");
        let quoted = self.fields.iter().filter(is_quoted);
        let mut values = quoted.map(|field| &block.bytes[field.span.clone()]);
        values.any(|value| value.contains(&b'\n') && value.contains(&b'\t')).then(|| {
            let (source, place) = (out.plan.source, block.place(start));
            format!("{source}, {place}: quotes hold tabs and line ends, which count as one field; if they are ordinary text, give {}", out.plan.options.spell("no_quotes"))
        })
    }

    #[inline(always)]
    fn row(&self, block: &Block, start: usize, end: usize, out: &mut Output) -> Result<()> {
        let text = &block.bytes[..];
        let is_blank = |field: &Field| text[field.span.clone()].trim_ascii().is_empty();
        if self.fields.iter().all(is_blank) {
            return Ok(());
        }
        // A cell too many is mostly an unquoted delimiter, which has shifted the others.
        let extra = self.fields.get(self.width.unwrap_or(usize::MAX)..).unwrap_or_default();
        if self.fields.len() < self.needed || !extra.iter().all(is_blank) {
            return out.skip(self.wrong_width(), || block.place(start));
        }
        out.record(|column| self.value(text, start..end, column), None, || block.place(start))
    }

    #[inline(always)]
    fn value<'a>(&'a self, text: &'a [u8], row: Range<usize>, column: usize) -> &'a [u8] {
        match self.columns[column].map(|at| &self.fields[at]) {
            None => text[row].trim_end_with(|end| end == '\r' || end == '\n'),
            Some(field) if field.escaped => &self.unescaped[column],
            Some(field) => trimmed(&text[field.span.clone()], self.syntax.padded),
        }
    }

    #[cold]
    fn wrong_width(&self) -> RecordError {
        let found = format!(
            "the row has {} field{}",
            self.fields.len(),
            if self.fields.len() == 1 { "" } else { "s" }
        );
        RecordError::Malformed(match self.width {
            Some(width) => format!("{found}, and the header has {width}"),
            None => format!("{found}, and {} are needed", self.needed),
        })
    }
}

/// Whether the cell is not empty, and has no whitespace at either end.
#[inline(always)]
fn is_bare(cell: &[u8]) -> bool {
    cell.first().zip(cell.last()).is_some_and(|(&first, &last)| first.min(last) > b' ')
}

/// Whitespace around a value is kept, unless the table is padded, the value is a number, or it is
/// all whitespace.
#[inline(always)]
fn trimmed(value: &[u8], padded: bool) -> &[u8] {
    let bare = if is_bare(value) { value } else { value.trim_ascii() };
    if bare.len() == value.len() || padded || bare.is_empty() || Number::parse(bare).is_some() {
        bare
    } else {
        value
    }
}

impl Parser<Block> for Rows {
    fn parse(&mut self, block: &mut Block, out: &mut Output) -> Result<()> {
        let widths = self.needed..=self.width.unwrap_or(usize::MAX);
        let has_header =
            self.header.as_ref().is_some_and(|header| header.find(&block.bytes).is_some());
        if !has_header && self.regular.read(block, self.syntax, widths) {
            return if self.parse_columns(block, out)? {
                Ok(())
            } else {
                self.parse_regular(block, out)
            };
        }
        let mut start = 0;
        while start < block.bytes.len() {
            start = self.parse_record(start, has_header, block, out)?;
        }
        Ok(())
    }
}
