//! The chart as JSON.

use serde::Serialize;
use topsketch_input::time;

use crate::{Line, Sheet};

/// The most frequent keys, with what is proved about them and about all the others.
#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Chart {
    /// Null for all groups together.
    pub group: Option<String>,
    /// The group's true bytes, if they are not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group_hex: Option<String>,
    pub start: Option<String>,
    /// Not included.
    pub end: Option<String>,
    /// The sum of all weights.
    pub total: u64,
    /// No key outside the rows has a greater true count.
    pub unlisted_max: u64,
    /// In a chart of the keys above a count: that count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold: Option<u64>,
    /// Whether no unlisted key can exceed the threshold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub complete: Option<bool>,
    /// The malformed records of a file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped: Option<u64>,
    /// The events of a pipe that came too late.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub late: Option<u64>,
    /// Whether a file was cut or its reading interrupted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partial: Option<bool>,
    /// By count descending, then by key.
    pub rows: Vec<Row>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Row {
    pub key: String,
    /// The key's true bytes, if they are not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_hex: Option<String>,
    /// The best estimate.
    pub count: u64,
    /// The true count is at least this.
    pub lower: u64,
    /// The true count is at most this.
    pub upper: u64,
    /// No unlisted key can beat it or, with a threshold, its true count exceeds that.
    pub certain: bool,
    /// Its rank in the same chart one slice earlier, or null if it was not listed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_rank: Option<Option<usize>>,
}

/// `bytes` as text and, where that loses some, in hexadecimal.
pub fn spelt(bytes: &[u8]) -> (String, Option<String>) {
    let hex = str::from_utf8(bytes).is_err().then(|| hex::encode(bytes));
    (String::from_utf8_lossy(bytes).into(), hex)
}

impl From<&Sheet> for Chart {
    fn from(sheet: &Sheet) -> Self {
        let (group, group_hex) = sheet.label.group.as_deref().map(spelt).unzip();
        let (start, end) =
            sheet.label.slice.map(|(start, end)| (time::show(start), time::show(end))).unzip();
        Self {
            group,
            group_hex: group_hex.flatten(),
            start,
            end,
            total: sheet.total,
            unlisted_max: sheet.unlisted_max,
            threshold: sheet.threshold,
            complete: sheet.is_complete(),
            skipped: Some(sheet.skipped).filter(|&records| records > 0),
            late: Some(sheet.late).filter(|&events| events > 0),
            partial: sheet.partial.then_some(true),
            rows: sheet.rows.iter().map(Row::from).collect(),
        }
    }
}

impl From<&Line> for Row {
    fn from(&Line { ref key, count, lower, upper, certain }: &Line) -> Self {
        let (key, key_hex) = spelt(key);
        Self { key, key_hex, count, lower, upper, certain, previous_rank: None }
    }
}
