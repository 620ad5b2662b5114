//! Answers as JSON.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;
use topsketch::Label;

use super::Answer;
use crate::{RisingAnswer, rising, time};

/// The most frequent keys, with what is proved about them and about all the others.
#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Chart<'a> {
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
    /// In the service: the weight that the range lacks at most, since it was refused for lack of room.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<u64>,
    /// By count descending, then by key.
    pub rows: Vec<Row<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Row<'a> {
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub key: Cow<'a, str>,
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

/// The keys that are proved to have risen in share, from a baseline to now.
#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Rising<'a> {
    /// Null for all groups together.
    pub group: Option<String>,
    /// The group's true bytes, if they are not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group_hex: Option<String>,
    /// The start of now, and the end of the baseline.
    pub start: Option<String>,
    /// Not included.
    pub end: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline_start: Option<String>,
    /// `gain` is `now − expected`, and `relative` is `√now − √expected`.
    pub rank: &'static str,
    /// The sum of all weights now.
    pub total: u64,
    pub baseline_total: u64,
    /// No key outside the rows has a greater true rise.
    pub unlisted_max: f64,
    /// If the rows are the keys that may have risen by more than a number: that number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f64>,
    /// Whether no unlisted key can exceed the threshold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub complete: Option<bool>,
    /// Why there are no rows, if a side has no events.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<&'static str>,
    /// The malformed records of a file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped: Option<u64>,
    /// Whether a file was cut or its reading interrupted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partial: Option<bool>,
    /// In the service: the weight that either side lacks at most, since it was refused for lack of room.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<u64>,
    /// By `rise_lower` descending, then by key.
    pub rows: Vec<RisingRow<'a>>,
}

/// A key, with the bounds of its true count now, of that in the baseline, and of its true rise.
#[derive(Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RisingRow<'a> {
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub key: Cow<'a, str>,
    /// The key's true bytes, if they are not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_hex: Option<String>,
    pub lower: u64,
    pub upper: u64,
    pub baseline_lower: u64,
    /// At 0, the key is new.
    pub baseline_upper: u64,
    pub rise_lower: f64,
    pub rise_upper: f64,
    /// No unlisted key can have risen more or, with a threshold, its true rise exceeds that.
    pub certain: bool,
    /// On request: its proved share, from 0 to 1, of each of up to 60 steps from the baseline's start to `end`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sparkline: Option<Vec<f32>>,
}

/// `bytes` as text and, where that loses some, in hexadecimal.
pub fn text_and_hex(bytes: &[u8]) -> (Cow<'_, str>, Option<String>) {
    match str::from_utf8(bytes) {
        Ok(text) => (text.into(), None),
        Err(_) => (String::from_utf8_lossy(bytes), Some(hex::encode(bytes))),
    }
}

/// Writes an object and a line end. JSON leaves the control characters from U+007F to U+009F as they
/// are, and terminals act on them, so they are escaped too.
pub fn write_line(out: &mut impl Write, object: &impl Serialize) -> io::Result<()> {
    let (line, mut start) = (serde_json::to_vec(object)?, 0);
    for at in memchr::memchr2_iter(0x7f, 0xc2, &line) {
        let last = at + usize::from(line[at] == 0xc2);
        if line[last] < 0xa0 {
            out.write_all(&line[start..at])?;
            write!(out, "\\u{:04x}", line[last])?;
            start = last + 1;
        }
    }
    out.write_all(&line[start..])?;
    out.write_all(b"\n")
}

/// A label's group, that group in hexadecimal, its start and its end.
fn spelt(label: &Label) -> [Option<String>; 4] {
    let (group, group_hex) = label.group.as_deref().map(text_and_hex).unzip();
    let (start, end) = label.slice.map(|(start, end)| (time::show(start), time::show(end))).unzip();
    [group.map(Cow::into_owned), group_hex.flatten(), start, end]
}

impl<'a> From<&'a Answer> for Chart<'a> {
    fn from(answer: &'a Answer) -> Self {
        let [group, group_hex, start, end] = spelt(&answer.label);
        Self {
            group,
            group_hex,
            start,
            end,
            total: answer.total,
            unlisted_max: answer.unlisted_max,
            threshold: answer.threshold,
            complete: answer.is_complete(),
            skipped: Some(answer.skipped).filter(|&records| records > 0),
            late: Some(answer.late).filter(|&events| events > 0),
            partial: answer.partial.then_some(true),
            refused: None,
            rows: answer.rows.iter().map(Row::from).collect(),
        }
    }
}

impl<'a> From<&'a super::Row> for Row<'a> {
    fn from(&super::Row { ref key, count, lower, upper, certain }: &'a super::Row) -> Self {
        let (key, key_hex) = text_and_hex(key);
        Self { key, key_hex, count, lower, upper, certain, previous_rank: None }
    }
}

impl<'a> From<&'a RisingAnswer> for Rising<'a> {
    fn from(answer: &'a RisingAnswer) -> Self {
        let [group, group_hex, start, end] = spelt(&answer.label);
        Self {
            group,
            group_hex,
            start,
            end,
            baseline_start: answer.baseline_start.map(time::show),
            rank: answer.rank.name(),
            total: answer.total,
            baseline_total: answer.baseline_total,
            unlisted_max: answer.unlisted_max,
            threshold: answer.threshold,
            complete: answer.is_complete(),
            note: answer.note(),
            skipped: Some(answer.skipped).filter(|&records| records > 0),
            partial: answer.partial.then_some(true),
            refused: None,
            rows: answer.rows.iter().map(RisingRow::from).collect(),
        }
    }
}

impl<'a> From<&'a rising::RisingRow> for RisingRow<'a> {
    fn from(row: &'a rising::RisingRow) -> Self {
        let (key, key_hex) = text_and_hex(&row.key);
        Self {
            key,
            key_hex,
            lower: row.lower,
            upper: row.upper,
            baseline_lower: row.baseline_lower,
            baseline_upper: row.baseline_upper,
            rise_lower: row.rise_lower,
            rise_upper: row.rise_upper,
            certain: row.certain,
            sparkline: None,
        }
    }
}
