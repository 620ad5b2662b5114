//! Prints charts in the chosen format, and says what to try when they leave doubt.

use std::io::{self, ErrorKind, Write};

use anyhow::{Result, ensure};
use topsketch_engine::answer::{Columns, Doubts, Printable, json};
use topsketch_engine::text::{grouped, plural};

use super::{Format, screen_width};
use crate::ending::{Alert, note};

const BUFFER_BYTES: usize = 64 << 10;

pub struct Printer {
    format: Format,
    columns: Columns,
    k: usize,
    /// Whether a certain row fails the command.
    is_alert: bool,
    /// What is not yet written.
    out: Vec<u8>,
    charts: u64,
    doubts: Doubts,
}

impl Printer {
    /// For charts of the type `A`, of which `k` rows were asked for.
    pub fn new<A: Printable>(format: Format, columns: Columns, k: usize) -> Self {
        let mut out = Vec::new();
        if format == Format::Csv {
            format.delimited().header(A::HEADINGS, &columns, &mut out);
        }
        Self { format, columns, k, is_alert: false, out, charts: 0, doubts: Doubts::default() }
    }

    pub fn alerting(self, is_alert: bool) -> Self {
        Self { is_alert, ..self }
    }

    pub fn print(&mut self, answers: &[impl Printable]) -> Result<()> {
        let delimited = self.format.delimited();
        for answer in answers {
            match self.format {
                Format::Json => json::write_line(&mut self.out, &answer.json())?,
                Format::Table => self.push_table(answer),
                Format::Tsv | Format::Csv => {
                    answer.lines(delimited, None, &self.columns, &mut self.out)
                }
            }
            self.tally(answer);
            if self.out.len() >= BUFFER_BYTES {
                self.flush()?;
            }
        }
        self.flush()
    }

    /// Prints a `table` that shows all of `answers`.
    pub fn print_together(&mut self, table: &str, answers: &[impl Printable]) -> Result<()> {
        answers.iter().for_each(|answer| self.tally(answer));
        self.charts = self.charts.max(1);
        self.out.extend(table.bytes());
        self.flush()
    }

    fn tally(&mut self, answer: &impl Printable) {
        self.charts += 1;
        self.doubts.add(answer.doubts(self.k));
    }

    fn push_table(&mut self, answer: &impl Printable) {
        self.out.extend((self.charts > 0).then_some(b'\n'));
        self.out.extend(answer.table(&self.columns, screen_width()).bytes());
    }

    fn flush(&mut self) -> Result<()> {
        let written = io::stdout().write_all(&self.out).and_then(|()| io::stdout().flush());
        self.out.clear();
        match written {
            // An alert's result is its exit code, so it goes on when nobody reads the output.
            Err(error) if self.is_alert && error.kind() == ErrorKind::BrokenPipe => {
                self.check_alert()
            }
            written => Ok(written?),
        }
    }

    pub fn check_alert(&self) -> Result<()> {
        ensure!(!self.is_alert || self.doubts.rows == self.doubts.uncertain, Alert);
        Ok(())
    }

    /// Ends the output. `remedy` is the advice to print if some rows are not certain.
    pub fn finish(&mut self, remedy: &str) -> Result<()> {
        if self.format == Format::Table && self.charts == 0 {
            self.push_table(&topsketch_engine::Answer::default());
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
