//! The keys whose share rose from a baseline to the range that follows it.

use std::sync::atomic::AtomicBool;

use topsketch_engine::answer::json;
use topsketch_engine::table::within;
use topsketch_engine::units::show_duration;
use topsketch_engine::{RisingAnswer, RisingQuery, time};

use super::Query;
use crate::charts::Snapshot;
use crate::error::{Reason, Result, invalid};

/// The most steps of a sparkline, and the most rows that get one.
const SPARKLINE_STEPS: u64 = 60;
const SPARKLINE_ROWS: usize = 1000;

#[derive(Debug)]
pub struct RisingKeys {
    pub query: RisingQuery,
    /// The length of the baseline. `None` is the rest of the window.
    pub baseline: Option<i64>,
    pub has_sparklines: bool,
    /// Whether a baseline or a range with no events gives a note instead of an error. For a single
    /// group it always does.
    pub allows_empty_side: bool,
}

impl Query for RisingKeys {
    fn rows(&self) -> Option<usize> {
        self.query.above.is_none().then_some(self.query.k)
    }

    fn cost(&self, snapshot: &Snapshot) -> usize {
        let from = snapshot.baseline_start(self.baseline).unwrap_or(snapshot.start);
        snapshot.list_cost(from, |_| self.query.k)
    }

    fn answer(&self, snapshot: &Snapshot, stop: &AtomicBool) -> Result<Vec<u8>> {
        let from = snapshot.baseline_start(self.baseline)?;
        let answer = self.compare(snapshot, from, stop)?;
        let needs_events = snapshot.group.is_none() && !self.allows_empty_side;
        if let Some(note) = answer.note().filter(|_| needs_events) {
            let [from, start, end] = [from, snapshot.start, snapshot.end].map(time::show);
            return Err(Reason::Conflict.because(format!(
                "{note}: the baseline is from {from}, and now is from {start} to {end}"
            )));
        }
        let mut rising = json::Rising { refused: snapshot.refused_since(from), ..(&answer).into() };
        let drawn = if self.has_sparklines { SPARKLINE_ROWS } else { 0 };
        for (written, row) in rising.rows.iter_mut().zip(&answer.rows).take(drawn) {
            written.sparkline = Some(snapshot.sparkline(&row.key, from)?);
        }
        serde_json::to_vec(&rising).map_err(invalid)
    }
}

impl RisingKeys {
    /// Compares the range with the baseline that starts at `from`. If either has no events, the
    /// answer has no rows, and a note.
    fn compare(&self, snapshot: &Snapshot, from: i64, stop: &AtomicBool) -> Result<RisingAnswer> {
        let k = self.query.k.min(snapshot.max_rows(from, self.rows())?);
        let side = |times| Vec::from_iter(within(&snapshot.slices, times).map(|(_, top)| &**top));
        let answer = RisingQuery { k, ..self.query }.answer_among(
            snapshot.label(),
            &side(snapshot.start..snapshot.end),
            &side(from..snapshot.start),
            |key| !snapshot.is_blocked(key),
            Some(stop),
        )?;
        Ok(RisingAnswer { baseline_start: Some(from), ..answer })
    }
}

impl Snapshot {
    /// Where the baseline starts, or where its counts begin if that is later.
    fn baseline_start(&self, baseline: Option<i64>) -> Result<i64> {
        let (every, kept) = (self.every, self.start - self.first);
        let rest = (self.window - (self.end - self.start)).min(kept).max(every);
        let length = baseline.unwrap_or(rest);
        if length <= 0 || length % every > 0 {
            return Err(invalid(format!(
                "baseline must be whole slices of {}",
                show_duration(every)
            )));
        }
        if length > kept {
            let [start, first] = [self.start, self.first].map(time::show);
            return Err(invalid(format!(
                "a baseline of {} before {start} reaches outside what is kept, which starts at {first}",
                show_duration(length)
            )));
        }
        Ok(self.since.max(self.start - length))
    }

    /// A key's proved share in each step since `from`. Steps are whole slices, and only the first
    /// may be shorter than the others.
    fn sparkline(&self, key: &[u8], from: i64) -> Result<Vec<f32>> {
        let slices = ((self.end - from) / self.every) as u64;
        let step = slices.div_ceil(SPARKLINE_STEPS);
        let share = |steps_back: u64| {
            let end = self.end - (steps_back * step) as i64 * self.every;
            let sum = self.sum(from.max(end - step as i64 * self.every), end)?;
            Ok(sum.bounds(key).lower as f32 / sum.total().max(1) as f32)
        };
        (0..slices.div_ceil(step)).rev().map(share).collect()
    }
}
