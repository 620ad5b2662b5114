//! CSV and TSV.

mod layout;
mod regular;
mod rows;
mod syntax;

use std::io::{self, Read};

use anyhow::{Result, bail};
use layout::{Layout, Table, separator_line};
use rows::Rows;
use syntax::Syntax;

use crate::blocks::count_lines;
use crate::extract::Column;
use crate::names::position;
use crate::options::Format;
use crate::parallel::Job;
use crate::report::Report;
use crate::stream::Stream;
use topsketch_engine::text::listed;

pub fn looks_like(head: &[u8]) -> bool {
    separator_line(head).is_some() || Table::readings(head, None, b'\t')[0].is_convincing()
}

/// The `format` is `guessed` if only the first lines tell it.
pub fn read(mut stream: Stream, job: &Job, format: Format, guessed: bool) -> Result<Report> {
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
        let remedy = plan.options.times.spelling.fill("see {no_header} and {format} lines");
        notes.push(format!("{source} was read as a table with the header {names}; {remedy}"));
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
            bail!(
                "choose the key's column with {}; the columns are {}",
                options.spell("field"),
                likeliest.names()
            );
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
