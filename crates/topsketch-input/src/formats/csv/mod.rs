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
use topsketch_engine::text::listed;

use crate::blocks::count_lines;
use crate::names::position;
use crate::number::Separators;
use crate::options::{Format, Options};
use crate::parallel::Request;
use crate::plan::{Column, Plan, Schema};
use crate::report::Report;
use crate::stream::Stream;

pub fn looks_like(head: &[u8]) -> bool {
    separator_line(head).is_some()
        || Table::readings(head, &Options::default(), b'\t')[0].is_convincing()
}

pub fn has_column(head: &[u8], name: &str) -> bool {
    Table::readings(head, &Options::default(), b'\t').iter().any(|table| table.has(name, true))
}

/// The `format` is `guessed` if only the first lines tell it.
pub fn read(
    mut stream: Stream,
    request: &Request,
    format: Format,
    guessed: bool,
) -> Result<Report> {
    let (options, source) = (request.options, request.source);
    let head = stream.head().text;
    if !head.contains(&b'\n') && head.contains(&b'\r') {
        stream = stream.through(|stream| Ok(CarriageReturns(stream)))?;
    }
    let preferred = if format == Format::Tsv || guessed { b'\t' } else { b',' };
    let (plan, found) = find_layout(&mut stream, request, preferred, guessed)?;
    let job = request.job(&plan);
    let Some((layout, lines)) = found else {
        // Nothing but empty rows came, so any layout will do for finding how the input ends.
        let syntax = Syntax::new(preferred, options);
        return job.run_text(
            stream,
            syntax,
            0,
            Rows::new(syntax, None, vec![None; plan.columns.len()]),
        );
    };
    let Layout { syntax, start, names, columns, titles, header } = layout;
    let mut notes = Vec::new();
    if titles > 0 {
        notes.push(format!(
            "{source}: the header is on line {lines}; what is above it was not counted"
        ));
    } else if let Some(names) = names.as_ref().filter(|_| {
        plan.fields().next().is_some() && plan.fields().all(|field| position(field).is_some())
    }) {
        let (names, fill) = (listed(names), |text| options.times.spelling.fill(text));
        notes.push(match guessed {
            true => format!(
                "{source} was read as a table with the header {names}; {}",
                fill("see {no_header} and {format} lines")
            ),
            false => format!(
                "{source}: the first row was taken as the header {names}; {}",
                fill("if it is data, give {no_header}")
            ),
        });
    }
    let mut columns = columns.into_iter();
    let columns = plan
        .columns
        .iter()
        .map(|&column| if column == Column::Whole { None } else { columns.next() });
    let rows = Rows::new(syntax, names.map(|names| names.len()), columns.collect());
    let rows = rows.skipping(header.map(|line| &stream.peek(0)[line]));
    stream.skip(start);
    let mut report = job.run_text(stream, syntax, lines, rows)?;
    // Several threads may have made the same note.
    notes.extend(report.notes.drain(..).take(1));
    Ok(Report { notes, ..report })
}

/// What to read from a table whose first lines are `head`, with `tables` as its readings.
fn plan<'a>(
    request: &Request<'a>,
    head: &[u8],
    tables: &[Table],
    delimiter: u8,
) -> Result<Plan<'a>> {
    let has = |field: &str| tables.iter().any(|table| table.has(field, request.options.header));
    let separators = match delimiter {
        b',' => Separators::CommaTable,
        b';' => Separators::SemicolonTable,
        _ => Separators::Unknown,
    };
    request.plan(Schema {
        holds_json: memchr::memchr2(b'{', b'[', head).is_some(),
        separators,
        ..Schema::new(&has, &|| tables[0].fields(request.options.header))
    })
}

/// The plan, and unless the input is empty, the layout and the number of lines before the data.
fn find_layout<'a>(
    stream: &mut Stream,
    request: &Request<'a>,
    preferred: u8,
    guessed: bool,
) -> Result<(Plan<'a>, Option<(Layout, u64)>)> {
    let options = request.options;
    let mut is_first = true;
    loop {
        let head = if std::mem::take(&mut is_first) { stream.head() } else { stream.longer_head() };
        let tables = Table::readings(head.text, options, preferred);
        let (likeliest, plan_for) =
            (&tables[0], |table: &Table| plan(request, head.text, &tables, table.syntax.delimiter));
        let plan = plan_for(likeliest)?;
        let fields = &Vec::from_iter(plan.fields());
        let by_number = fields.iter().all(|field| position(field).is_some());
        if likeliest.is_empty() {
            match head.may_grow {
                true => continue,
                false if count_lines(head.text) < 100 => return Ok((plan, None)),
                false => bail!("its first 100 lines are empty"),
            }
        }
        if options.reads_no_field() {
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
                return Ok((plan_for(table)?, Some((layout, lines))));
            }
        }
        // On a slow pipe, all that has come may be a title.
        if !(head.may_grow && count_lines(head.text) < 3) {
            return likeliest.fail_on_unknown_field(fields, has_header, guessed, options);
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
