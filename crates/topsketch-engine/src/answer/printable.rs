//! What a printer needs of a chart, whether of the biggest keys or the rising ones.

use serde::Serialize;

use super::delimited::Delimited;
use super::{Answer, Columns, json, rising_table, table};
use crate::RisingAnswer;

/// What some charts leave unproved.
#[derive(Clone, Copy, Default)]
pub struct Doubts {
    pub rows: u64,
    pub uncertain: u64,
    /// The charts that lack rows for keys that exist, and those that may lack keys above their threshold.
    pub short: u64,
    pub incomplete: u64,
}

impl Doubts {
    pub fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.uncertain += other.uncertain;
        self.short += other.short;
        self.incomplete += other.incomplete;
    }
}

pub trait Printable {
    /// The headings of the columns that start each row of TSV or CSV.
    const HEADINGS: &[&str];

    fn json(&self) -> impl Serialize;
    /// Appends a line for each row, under `group` if that is given, and else under its own.
    fn lines(&self, style: Delimited, group: Option<&[u8]>, columns: &Columns, out: &mut Vec<u8>);
    /// `screen` is the width to fit in, if there is one.
    fn table(&self, columns: &Columns, screen: Option<usize>) -> String;
    /// Only the rows, with their keys under `heading`, in about `width`.
    fn panel(&self, heading: &str, width: usize) -> String;
    /// The line under several panels, of which this has the greatest total.
    fn totals(&self) -> String;
    fn total(&self) -> u64;
    /// `k` rows were asked for.
    fn doubts(&self, k: usize) -> Doubts;
}

impl Printable for Answer {
    const HEADINGS: &[&str] = &["count", "lower", "upper", "certain"];

    fn json(&self) -> impl Serialize {
        json::Chart::from(self)
    }

    fn lines(&self, style: Delimited, group: Option<&[u8]>, columns: &Columns, out: &mut Vec<u8>) {
        let label = style.label(&self.label, group, columns);
        for row in &self.rows {
            style.counts([row.count, row.lower, row.upper], out);
            style.end_row(row.certain, &label, &row.key, columns, out);
        }
    }

    fn table(&self, columns: &Columns, screen: Option<usize>) -> String {
        table::render(self, columns, screen)
    }

    fn panel(&self, heading: &str, width: usize) -> String {
        table::rows(self, &[heading.into()], width).render()
    }

    fn totals(&self) -> String {
        table::totals(self)
    }

    fn total(&self) -> u64 {
        self.total
    }

    fn doubts(&self, k: usize) -> Doubts {
        Doubts {
            rows: self.rows.len() as u64,
            uncertain: self.uncertain() as u64,
            short: self.is_short(k).into(),
            incomplete: (self.is_complete() == Some(false)).into(),
        }
    }
}

impl Printable for RisingAnswer {
    const HEADINGS: &[&str] = &[
        "rise_lower",
        "rise_upper",
        "lower",
        "upper",
        "baseline_lower",
        "baseline_upper",
        "certain",
    ];

    fn json(&self) -> impl Serialize {
        json::Rising::from(self)
    }

    fn lines(&self, style: Delimited, group: Option<&[u8]>, columns: &Columns, out: &mut Vec<u8>) {
        let label = style.label(&self.label, group, columns);
        for row in &self.rows {
            style.rises([row.rise_lower, row.rise_upper], out);
            style.counts([row.lower, row.upper, row.baseline_lower, row.baseline_upper], out);
            style.end_row(row.certain, &label, &row.key, columns, out);
        }
    }

    fn table(&self, columns: &Columns, screen: Option<usize>) -> String {
        rising_table::render(self, columns, screen)
    }

    fn panel(&self, heading: &str, width: usize) -> String {
        if self.rows.is_empty() {
            let why = self.note().unwrap_or("no key is proved to have risen");
            return format!(
                "   {}\n   ({why})\n",
                crate::text::key_for_terminal(heading.as_bytes())
            );
        }
        rising_table::rows(self, &[heading.into()], width).render()
    }

    fn totals(&self) -> String {
        rising_table::totals(self)
    }

    fn total(&self) -> u64 {
        self.total.saturating_add(self.baseline_total)
    }

    fn doubts(&self, _k: usize) -> Doubts {
        Doubts {
            rows: self.rows.len() as u64,
            uncertain: self.uncertain() as u64,
            short: 0,
            incomplete: (self.note().is_none() && self.is_complete() == Some(false)).into(),
        }
    }
}
