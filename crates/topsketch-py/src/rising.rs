//! Rising keys, on their way to Python and back.

use pyo3::prelude::*;
use topsketch::{KeyType, Label};
use topsketch_engine::RisingAnswer;
use topsketch_engine::answer::{json, rising_table as as_table};
use topsketch_engine::any::DynSummary;
use topsketch_engine::rising::RisingRow;

use crate::answer::{Headings, Value};
use crate::error::{Error, Result};
use crate::options::Keywords;
use crate::summary::Summary;

type Row<K> = (K, u64, u64, u64, u64, f64, f64, bool);

/// An answer as a dict. Its keys go to Python as values, and come back as the bytes that print them.
#[derive(IntoPyObject, FromPyObject)]
#[pyo3(from_item_all)]
pub struct RisingDict<K = Value> {
    rows: Vec<Row<K>>,
    rank: String,
    total: u64,
    baseline_total: u64,
    unlisted_max: f64,
    threshold: Option<f64>,
    group: Option<K>,
    times: Option<(i64, i64)>,
    baseline_start: Option<i64>,
    skipped: u64,
    partial: bool,
}

impl RisingDict {
    pub fn new(answer: RisingAnswer, key_type: KeyType) -> Self {
        let row = |row: RisingRow| {
            let RisingRow {
                lower,
                upper,
                baseline_lower,
                baseline_upper,
                rise_lower,
                rise_upper,
                ..
            } = row;
            let key = Value::new(row.key.into_vec(), key_type);
            (key, lower, upper, baseline_lower, baseline_upper, rise_lower, rise_upper, row.certain)
        };
        Self {
            rows: answer.rows.into_iter().map(row).collect(),
            rank: answer.rank.name().into(),
            total: answer.total,
            baseline_total: answer.baseline_total,
            unlisted_max: answer.unlisted_max,
            threshold: answer.threshold,
            group: answer.label.group.map(|group| Value::new(group, KeyType::Text)),
            times: answer.label.slice,
            baseline_start: answer.baseline_start,
            skipped: answer.skipped,
            partial: answer.partial,
        }
    }

    /// Compares two sides of summaries `like` this one, which must both have events.
    pub fn between(
        like: &dyn DynSummary,
        [baseline, now]: [&[&dyn DynSummary]; 2],
        label: Label,
        options: &Keywords,
    ) -> Result<Self> {
        let answer = like.rising(now, baseline, label, options.rising_query()?)?;
        answer.note().map_or(Ok(()), |note| Err(Error::of_value(note)))?;
        Ok(Self::new(answer, like.key_type()))
    }
}

impl RisingDict<Vec<u8>> {
    fn answer(self) -> Result<RisingAnswer> {
        let row = |(
            key,
            lower,
            upper,
            baseline_lower,
            baseline_upper,
            rise_lower,
            rise_upper,
            certain,
        ): Row<Vec<u8>>| {
            RisingRow {
                key: key.into(),
                lower,
                upper,
                baseline_lower,
                baseline_upper,
                rise_lower,
                rise_upper,
                certain,
            }
        };
        Ok(RisingAnswer {
            label: Label::new(self.times, self.group),
            baseline_start: self.baseline_start,
            rank: self.rank.parse()?,
            total: self.total,
            baseline_total: self.baseline_total,
            unlisted_max: self.unlisted_max,
            threshold: self.threshold,
            rows: self.rows.into_iter().map(row).collect(),
            skipped: self.skipped,
            partial: self.partial,
        })
    }
}

#[pyfunction]
pub fn compare(
    py: Python,
    now: &Summary,
    baseline: &Summary,
    options: Keywords,
) -> Result<RisingDict> {
    py.detach(|| {
        // One lock at a time, since a summary may be compared with itself.
        let baseline = baseline.0.lock().summary.copy();
        let now = &*now.0.lock().summary;
        RisingDict::between(now, [&[&*baseline], &[now]], Label::default(), &options)
    })
}

/// The command line's table.
#[pyfunction]
pub fn rising_table(rising: RisingDict<Vec<u8>>, headings: Headings) -> Result<String> {
    Ok(as_table::render(&rising.answer()?, &headings.into(), None))
}

/// The lines under that table.
#[pyfunction]
pub fn rising_closing(rising: RisingDict<Vec<u8>>) -> Result<String> {
    Ok(as_table::closing(&rising.answer()?))
}

#[pyfunction]
pub fn rising_json(rising: RisingDict<Vec<u8>>) -> Result<String> {
    serde_json::to_string(&json::Rising::from(&rising.answer()?)).map_err(Error::of_value)
}
