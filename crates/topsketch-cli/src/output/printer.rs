//! Prints charts in the chosen format, and says what to try when they leave doubt.

use std::io::{self, Write};

use topsketch_engine::Answer;
use topsketch_engine::answer::{Columns, json, table};
use topsketch_engine::text::{grouped, plural};

use super::{Format, screen_width};
use crate::ending::note;

const BUFFER_BYTES: usize = 64 << 10;

pub struct Printer {
    format: Format,
    columns: Columns,
    k: usize,
    /// What is not yet written.
    out: Vec<u8>,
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
        let mut out = Vec::new();
        if format == Format::Csv {
            format.delimited().header(&columns, &mut out);
        }
        Self { format, columns, k, out, charts: 0, doubts: Doubts::default() }
    }

    pub fn print(&mut self, answers: &[Answer]) -> io::Result<()> {
        let delimited = self.format.delimited();
        for answer in answers {
            match self.format {
                Format::Json => json::write_line(&mut self.out, &json::Chart::from(answer))?,
                Format::Table => self.push_table(answer),
                Format::Tsv | Format::Csv => delimited.rows(answer, &self.columns, &mut self.out),
            }
            self.charts += 1;
            self.doubts.rows += answer.rows.len() as u64;
            self.doubts.uncertain += answer.uncertain() as u64;
            self.doubts.short += u64::from(answer.is_short(self.k));
            self.doubts.incomplete += u64::from(answer.is_complete() == Some(false));
            if self.out.len() >= BUFFER_BYTES {
                self.flush()?;
            }
        }
        self.flush()
    }

    fn push_table(&mut self, answer: &Answer) {
        self.out.extend((self.charts > 0).then_some(b'\n'));
        self.out.extend(table::render(answer, &self.columns, screen_width()).bytes());
    }

    fn flush(&mut self) -> io::Result<()> {
        let written = io::stdout().write_all(&self.out).and_then(|()| io::stdout().flush());
        self.out.clear();
        written
    }

    /// Ends the output. `remedy` is what would settle any doubt.
    pub fn finish(&mut self, remedy: &str) -> io::Result<()> {
        if self.format == Format::Table && self.charts == 0 {
            self.push_table(&Answer::default());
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
            self.flush()?;
            note(format!("not certain: {}. {remedy}", doubts.join("; ")));
        }
        self.flush()
    }
}
