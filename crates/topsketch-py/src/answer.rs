//! Answers, on their way to Python and back.

use pyo3::prelude::*;
use topsketch::{KeyType, Label};
use topsketch_engine::answer::{Columns, json as as_json, table as as_table};
use topsketch_engine::{Answer, Limit, Row};

use crate::error::{Error, Result};

/// Which keys to list: the top so many, or those above a count or a share.
#[derive(FromPyObject)]
pub enum Rows {
    Top(usize),
    Above(String),
}

impl Rows {
    pub fn limit(self) -> Result<Limit> {
        Ok(match self {
            Self::Top(k) => Limit::Top(k),
            Self::Above(threshold) => Limit::above(&threshold)?,
        })
    }
}

#[derive(IntoPyObject)]
pub enum Value {
    Text(String),
    Bytes(Vec<u8>),
    Integer(i128),
}

impl Value {
    /// What is not UTF-8 stays bytes.
    pub fn new(bytes: Vec<u8>, key_type: KeyType) -> Self {
        match (key_type, String::from_utf8(bytes)) {
            (KeyType::Bytes, Ok(text)) => Self::Bytes(text.into()),
            (KeyType::Text, Ok(text)) => Self::Text(text),
            (_, Ok(digits)) => digits.parse().map_or(Self::Text(digits), Self::Integer),
            (_, Err(other)) => Self::Bytes(other.into_bytes()),
        }
    }
}

/// An answer as a dict. Its keys go to Python as values, and come back as the bytes that print them.
#[derive(IntoPyObject, FromPyObject)]
#[pyo3(from_item_all)]
pub struct AnswerDict<K = Value> {
    rows: Vec<(K, u64, u64, u64, bool)>,
    total: u64,
    unlisted_max: u64,
    threshold: Option<u64>,
    group: Option<K>,
    times: Option<(i64, i64)>,
    skipped: u64,
    late: u64,
    partial: bool,
}

impl AnswerDict {
    pub fn new(answer: Answer, key_type: KeyType) -> Self {
        let Answer { label, total, unlisted_max, threshold, rows, skipped, late, partial, .. } =
            answer;
        let row = |Row { key, count, lower, upper, certain }| {
            (Value::new(key.into_vec(), key_type), count, lower, upper, certain)
        };
        let (rows, times) = (rows.into_iter().map(row).collect(), label.slice);
        let group = label.group.map(|group| Value::new(group, KeyType::Text));
        Self { rows, total, unlisted_max, threshold, group, times, skipped, late, partial }
    }
}

impl From<AnswerDict<Vec<u8>>> for Answer {
    fn from(chart: AnswerDict<Vec<u8>>) -> Self {
        let AnswerDict {
            rows,
            total,
            unlisted_max,
            threshold,
            group,
            times,
            skipped,
            late,
            partial,
        } = chart;
        let row = |(key, count, lower, upper, certain): (Vec<u8>, _, _, _, _)| Row {
            key: key.into(),
            count,
            lower,
            upper,
            certain,
        };
        let (label, rows) = (Label::new(times, group), rows.into_iter().map(row).collect());
        let most_left_out = (skipped > total).then_some(skipped);
        Self { label, total, unlisted_max, threshold, rows, skipped, late, most_left_out, partial }
    }
}

/// The names of the fields of a chart's group, and of its keys.
#[derive(FromPyObject)]
pub struct Headings(Vec<String>, Vec<String>);

impl From<Headings> for Columns {
    fn from(Headings(groups, keys): Headings) -> Self {
        Self { groups, keys, ..Self::default() }
    }
}

/// The command line's table.
#[pyfunction]
pub fn table(chart: AnswerDict<Vec<u8>>, headings: Headings) -> String {
    as_table::render(&chart.into(), &headings.into(), None)
}

/// The lines under that table.
#[pyfunction]
pub fn closing(chart: AnswerDict<Vec<u8>>) -> String {
    as_table::closing(&chart.into())
}

#[pyfunction]
pub fn json(chart: AnswerDict<Vec<u8>>) -> Result<String> {
    serde_json::to_string(&as_json::Chart::from(&chart.into())).map_err(Error::of_value)
}
