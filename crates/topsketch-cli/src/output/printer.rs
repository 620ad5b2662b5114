//! Prints charts in the chosen format, and says what to try when they leave doubt.

use std::io::{self, BufWriter, IsTerminal, Stdout, Write};

use topsketch_input::time;
use topsketch_wire::Sheet;
use topsketch_wire::json::Chart;

use super::text::{grouped, plural, split_key};
use super::{Format, delimited, json, table};
use crate::ending::note;

/// The columns that all of a run's charts have.
pub struct Columns {
    pub times: bool,
    pub group: bool,
    /// A heading for each field of the key.
    pub keys: Vec<String>,
}

pub struct Printer {
    format: Format,
    columns: Columns,
    k: usize,
    out: BufWriter<Stdout>,
    is_terminal: bool,
    charts: u64,
    doubts: Doubts,
}

#[derive(Default)]
struct Doubts {
    rows: u64,
    uncertain: u64,
    short: u64,
    incomplete: u64,
}

impl Printer {
    pub fn new(format: Format, columns: Columns, k: usize) -> Self {
        let (out, is_terminal) = (BufWriter::new(io::stdout()), io::stdout().is_terminal());
        Self { format, columns, k, out, is_terminal, charts: 0, doubts: Doubts::default() }
    }

    pub fn print(&mut self, sheet: &Sheet) -> io::Result<()> {
        match self.format {
            Format::Json => json::write(&mut self.out, &Chart::from(sheet))?,
            Format::Table => write!(
                self.out,
                "{}{}",
                if self.charts > 0 { "\n" } else { "" },
                table::render(sheet, &self.columns.keys)
            )?,
            Format::Tsv | Format::Csv => self.print_delimited(sheet)?,
        }
        self.charts += 1;
        self.doubts.rows += sheet.rows.len() as u64;
        self.doubts.uncertain += sheet.uncertain() as u64;
        self.doubts.short += u64::from(sheet.is_short(self.k));
        self.doubts.incomplete += u64::from(sheet.is_complete() == Some(false));
        self.out.flush()
    }

    fn print_delimited(&mut self, sheet: &Sheet) -> io::Result<()> {
        self.print_header()?;
        let times = sheet
            .label
            .slice
            .iter()
            .flat_map(|&(start, end)| [start, end])
            .map(|time| time::show(time).into_bytes());
        let times =
            times.chain([Vec::new(), Vec::new()]).take(if self.columns.times { 2 } else { 0 });
        let label: Vec<_> = times
            .chain(self.columns.group.then(|| sheet.label.group.clone().unwrap_or_default()))
            .collect();
        for row in &sheet.rows {
            let numbers = [row.count, row.lower, row.upper].map(|number| number.to_string());
            let facts =
                numbers.into_iter().chain([row.certain.to_string()]).map(String::into_bytes);
            let fields: Vec<_> = facts
                .chain(label.clone())
                .chain(split_key(&row.key, self.columns.keys.len()))
                .collect();
            let write = if self.format == Format::Csv { delimited::csv } else { delimited::tsv };
            write(&mut self.out, &fields, self.is_terminal)?;
        }
        Ok(())
    }

    fn print_header(&mut self) -> io::Result<()> {
        if self.format != Format::Csv || self.charts > 0 {
            return Ok(());
        }
        let Columns { times, group, keys } = &self.columns;
        let label = [("start", times), ("end", times), ("group", group)]
            .into_iter()
            .filter(|(_, shown)| **shown);
        let names =
            ["count", "lower", "upper", "certain"].into_iter().chain(label.map(|(name, _)| name));
        let names: Vec<_> = names.chain(keys.iter().map(String::as_str)).map(Vec::from).collect();
        delimited::csv(&mut self.out, &names, self.is_terminal)
    }

    /// Ends the output. `remedy` is what would settle any doubt.
    pub fn finish(&mut self, remedy: &str) -> io::Result<()> {
        self.print_header()?;
        if self.format == Format::Table && self.charts == 0 {
            write!(self.out, "{}", table::render(&Sheet::default(), &[]))?;
        }
        let Doubts { rows, uncertain, short, incomplete } = self.doubts;
        let some =
            |charts| if self.charts == 1 { "the chart".into() } else { plural(charts, "chart") };
        let doubts = [
            (
                uncertain,
                format!(
                    "{} of {} may not belong, as the counts are too close for the bounds to tell them apart",
                    grouped(uncertain),
                    plural(rows, "row")
                ),
            ),
            (
                short,
                format!(
                    "{} came short of {}, as the summary had no space for more keys",
                    some(short),
                    plural(self.k as u64, "row")
                ),
            ),
            (
                incomplete,
                format!("{} may lack keys that are above the threshold", some(incomplete)),
            ),
        ];
        let doubts: Vec<_> =
            doubts.into_iter().filter(|(count, _)| *count > 0).map(|(_, doubt)| doubt).collect();
        if self.format == Format::Table && !doubts.is_empty() {
            doubts
                .iter()
                .skip(usize::from(uncertain > 0))
                .try_for_each(|doubt| writeln!(self.out, "Note: {doubt}."))?;
            writeln!(self.out, "{remedy}")?;
        } else if !doubts.is_empty() {
            self.out.flush()?;
            note(format!("not certain: {}. {remedy}", doubts.join("; ")));
        }
        self.out.flush()
    }
}
