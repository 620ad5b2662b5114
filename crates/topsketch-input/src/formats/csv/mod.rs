//! CSV and TSV.

mod layout;
mod syntax;

use std::io::{self, Read};

use anyhow::{Result, bail};
use bstr::ByteSlice;
use layout::{Layout, Table, separator_line};
use memchr::memchr;
use syntax::{Field, Syntax};

use super::detect::Found;
use super::position;
use crate::blocks::{Block, count_lines};
use crate::extract::{Column, Fault, Output};
use crate::marks;
use crate::number::Number;
use crate::options::Format;
use crate::parallel::{Job, Parser};
use crate::report::{Report, listed};
use crate::stream::Stream;

pub fn looks_like(head: &[u8]) -> bool {
    separator_line(head).is_some() || Table::readings(head, None, b'\t')[0].is_convincing()
}

pub fn read(found: Found, job: &Job) -> Result<Report> {
    let Found { format, mut stream, guessed, .. } = found;
    let (plan, source) = (job.plan, job.plan.source);
    let head = stream.head().text;
    if !head.contains(&b'\n') && head.contains(&b'\r') {
        stream = stream.through(|stream| Ok(CarriageReturns(stream)))?;
    }
    let fields: Vec<_> = (plan.columns.iter())
        .filter_map(|column| if let Column::Field(field) = *column { Some(field) } else { None })
        .collect();
    let preferred = if format == Format::Tsv || guessed { b'\t' } else { b',' };
    let Some((layout, lines)) = find_layout(&mut stream, &fields, job, preferred, guessed)? else {
        // Nothing but empty rows came, so any layout will do for finding how the input ends.
        let syntax = Syntax { delimiter: preferred, padded: false };
        return job.run_text(
            stream,
            syntax,
            0,
            Rows::new(syntax, None, vec![None; plan.columns.len()]),
        );
    };
    let Layout { syntax, start, names, columns, titles } = layout;
    let mut notes = Vec::new();
    if titles > 0 {
        notes.push(format!(
            "{source}: the header is on line {lines}; what is above it was not counted"
        ));
    } else if let Some(names) =
        names.as_ref().filter(|_| guessed && fields.iter().all(|field| position(field).is_some()))
    {
        let names = listed(names);
        notes.push(format!("{source} was read as a table with the header {names}; see --no-header and --format lines"));
    }
    let mut columns = columns.into_iter();
    let columns = plan
        .columns
        .iter()
        .map(|&column| if column == Column::Whole { None } else { columns.next() });
    let rows = Rows::new(syntax, names.map(|names| names.len()), columns.collect());
    stream.skip(start);
    let mut report = job.run_text(stream, syntax, lines, rows)?;
    // Each thread may have noted the same doubt.
    notes.extend(report.notes.drain(..).take(1));
    Ok(Report { notes, ..report })
}

/// The layout and the number of lines before the data, unless the input is empty.
fn find_layout(
    stream: &mut Stream,
    fields: &[&str],
    job: &Job,
    preferred: u8,
    guessed: bool,
) -> Result<Option<(Layout, u64)>> {
    let options = job.plan.options;
    let by_number = fields.iter().all(|field| position(field).is_some());
    let mut is_first = true;
    loop {
        let head = if std::mem::take(&mut is_first) { stream.head() } else { stream.longer_head() };
        let tables = Table::readings(head.text, options.delimiter, preferred);
        let likeliest = &tables[0];
        if likeliest.is_empty() {
            match head.may_grow {
                true => continue,
                false if count_lines(head.text) < 100 => return Ok(None),
                false => bail!("its first 100 lines are empty"),
            }
        }
        if fields.is_empty() {
            bail!("choose the key's column with -f; the columns are {}", likeliest.names());
        }
        // Tabs in a pipe are mostly other commands' output, which has no header.
        let is_bare = guessed
            && by_number
            && likeliest.syntax.delimiter == b'\t'
            && !likeliest.shows_a_header();
        let has_header = options.header && !is_bare;
        for table in tables
            .iter()
            .take(if by_number { 1 } else { tables.len() })
            .filter(|table| !table.is_empty())
        {
            if let Some(layout) = table.layout(fields, has_header)? {
                let lines = count_lines(&head.text[..layout.start]);
                return Ok(Some((layout, lines)));
            }
        }
        // On a slow pipe, all that has come may be a title.
        if !(head.may_grow && count_lines(head.text) < 3) {
            return likeliest.refuse(fields, has_header, guessed);
        }
    }
}

/// Lines that end in a lone CR, as spreadsheets on a Mac can save them.
struct CarriageReturns(Stream);

impl Read for CarriageReturns {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let len = self.0.read(out)?;
        out[..len].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        Ok(len)
    }
}

#[derive(Clone)]
struct Rows {
    syntax: Syntax,
    /// The header's number of cells.
    width: Option<usize>,
    /// Each column's index, or `None` for the whole record.
    columns: Vec<Option<usize>>,
    /// The fewest cells that hold all the columns.
    needed: usize,
    fields: Vec<Field>,
    unescaped: Vec<Vec<u8>>,
}

impl Rows {
    fn new(syntax: Syntax, width: Option<usize>, columns: Vec<Option<usize>>) -> Self {
        let needed = columns.iter().flatten().max().map_or(0, |last| last + 1);
        Self {
            syntax,
            width,
            needed,
            fields: Vec::new(),
            unescaped: vec![Vec::new(); columns.len()],
            columns,
        }
    }

    /// Most files have no quotes, and then every delimiter and line end is a boundary.
    fn parse_unquoted(&mut self, block: &Block, out: &mut Output) -> Result<()> {
        let text = &block.bytes[..];
        let (mut row, mut start) = (0, 0);
        self.fields.clear();
        marks::for_each(
            text,
            [self.syntax.delimiter, b'\n'],
            #[inline(always)]
            |at| {
                let is_last = text[at] == b'\n';
                self.fields.push(syntax::plain(text, start, at, is_last));
                start = at + 1;
                if is_last {
                    self.row(block, std::mem::replace(&mut row, start), start, out)?;
                    self.fields.clear();
                }
                anyhow::Ok(())
            },
        )?;
        self.parse_from(row, block, out)
    }

    fn parse_from(&mut self, mut start: usize, block: &Block, out: &mut Output) -> Result<()> {
        let text = &block.bytes[..];
        while start < text.len() {
            let (end, has_stray) = self.syntax.record(text, start, &mut self.fields);
            // Many programs write TSV with no quoting at all.
            if has_stray && self.syntax.delimiter != b'\t' {
                let cause = match memchr::memmem::find(&text[start..end], br#"\""#) {
                    Some(_) => "a quote is escaped with a backslash; CSV doubles it instead",
                    None => "a quote is not closed at the end of its field",
                };
                out.skip(Fault::malformed(cause), || block.place(start))?;
            } else {
                if self.syntax.delimiter == b'\t' && out.report.notes.is_empty() {
                    out.report.notes.extend(self.swallowed_rows(block, start, out));
                }
                for (column, unescaped) in self.columns.iter().zip(&mut self.unescaped) {
                    if let Some(field) =
                        column.and_then(|at| self.fields.get(at)).filter(|field| field.escaped)
                    {
                        unescaped.clear();
                        field.unescape(text, unescaped);
                    }
                }
                self.row(block, start, end, out)?;
            }
            start = end;
        }
        Ok(())
    }

    /// In TSV that has no quoting, two lone quotes would make one field of the rows between them.
    fn swallowed_rows(&self, block: &Block, start: usize, out: &Output) -> Option<String> {
        let mut values = self.fields.iter().map(|field| &block.bytes[field.span.clone()]);
        values.any(|value| value.contains(&b'\n') && value.contains(&b'\t')).then(|| {
            let (source, place) = (out.plan.source, block.place(start));
            format!("{source}, {place}: quotes hold tabs and line ends, which count as one field")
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
        let value = |column: usize| match self.columns[column].map(|at| &self.fields[at]) {
            None => text[start..end].trim_end_with(|end| end == '\r' || end == '\n'),
            Some(field) if field.escaped => &self.unescaped[column][..],
            Some(field) => trimmed(&text[field.span.clone()], self.syntax.padded),
        };
        out.record(value, None, || block.place(start))
    }

    #[cold]
    fn wrong_width(&self) -> Fault {
        let found = format!(
            "the row has {} field{}",
            self.fields.len(),
            if self.fields.len() == 1 { "" } else { "s" }
        );
        Fault::Malformed(match self.width {
            Some(width) => format!("{found}, and the header has {width}"),
            None => format!("{found}, and {} are needed", self.needed),
        })
    }
}

/// Blanks are part of a value, unless it is a number or has nothing else.
#[inline(always)]
fn trimmed(value: &[u8], padded: bool) -> &[u8] {
    let bare = value.trim_ascii();
    if bare.len() == value.len() || padded || bare.is_empty() || Number::parse(bare).is_some() {
        bare
    } else {
        value
    }
}

impl Parser<Block> for Rows {
    fn parse(&mut self, block: &mut Block, out: &mut Output) -> Result<()> {
        match memchr(b'"', &block.bytes) {
            None => self.parse_unquoted(block, out),
            Some(_) => self.parse_from(0, block, out),
        }
    }
}
