//! Charts, on their way to Python and back.

use pyo3::prelude::*;
use topsketch::{KeyType, Label};
use topsketch_cli::embedded;
use topsketch_wire::{Cut, Line, Sheet};

use crate::fault::{Fault, Result};

/// Which keys to list: the top so many, or those above a count or a share.
#[derive(FromPyObject)]
pub enum Rows {
    Top(usize),
    Above(String),
}

impl Rows {
    pub fn cut(self) -> Result<Cut> {
        Ok(match self {
            Self::Top(k) => Cut::Top(k),
            Self::Above(threshold) => Cut::above(&threshold)?,
        })
    }
}

#[derive(IntoPyObject)]
enum Value {
    Text(String),
    Bytes(Vec<u8>),
    Integer(i128),
}

impl Value {
    /// What is not UTF-8 stays bytes.
    fn new(spelt: Vec<u8>, key_type: KeyType) -> Self {
        match (key_type, String::from_utf8(spelt)) {
            (KeyType::Bytes, Ok(text)) => Self::Bytes(text.into()),
            (KeyType::Text, Ok(text)) => Self::Text(text),
            (_, Ok(digits)) => digits.parse().map_or(Self::Text(digits), Self::Integer),
            (_, Err(other)) => Self::Bytes(other.into_bytes()),
        }
    }
}

#[derive(IntoPyObject)]
pub struct Drawn {
    rows: Vec<(Value, u64, u64, u64, bool)>,
    total: u64,
    unlisted_max: u64,
    threshold: Option<u64>,
    group: Option<Value>,
    times: Option<(i64, i64)>,
    skipped: u64,
    late: u64,
    partial: bool,
}

impl Drawn {
    pub fn new(sheet: Sheet, key_type: KeyType) -> Self {
        let Sheet { label, total, unlisted_max, threshold, rows, skipped, late, partial } = sheet;
        let row = |Line { key, count, lower, upper, certain }| {
            (Value::new(key, key_type), count, lower, upper, certain)
        };
        let (rows, times) = (rows.into_iter().map(row).collect(), label.slice);
        let group = label.group.map(|group| Value::new(group, KeyType::Text));
        Self { rows, total, unlisted_max, threshold, group, times, skipped, late, partial }
    }
}

/// A chart that Python hands back, with its keys as the command line spells them.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Spelt {
    rows: Vec<(Vec<u8>, u64, u64, u64, bool)>,
    total: u64,
    unlisted_max: u64,
    threshold: Option<u64>,
    group: Option<Vec<u8>>,
    times: Option<(i64, i64)>,
    skipped: u64,
    late: u64,
    partial: bool,
}

impl From<Spelt> for Sheet {
    fn from(chart: Spelt) -> Self {
        let Spelt { rows, total, unlisted_max, threshold, group, times, skipped, late, partial } =
            chart;
        let line = |(key, count, lower, upper, certain)| Line { key, count, lower, upper, certain };
        let (label, rows) = (Label::new(times, group), rows.into_iter().map(line).collect());
        Self { label, total, unlisted_max, threshold, rows, skipped, late, partial }
    }
}

/// The command line's table.
#[pyfunction]
pub fn table(chart: Spelt) -> String {
    embedded::render(&chart.into(), &["key".into()])
}

/// The lines under that table.
#[pyfunction]
pub fn closing(chart: Spelt) -> String {
    embedded::closing(&chart.into())
}

#[pyfunction]
pub fn json(chart: Spelt) -> Result<String> {
    serde_json::to_string(&topsketch_wire::json::Chart::from(&chart.into()))
        .map_err(Fault::of_value)
}
