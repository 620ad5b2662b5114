//! The chart of the most frequent keys.

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use hashbrown::HashMap;
use topsketch::internal::stoppable;
use topsketch_engine::answer::json;
use topsketch_engine::{Answer, Limit};

use super::Query;
use crate::charts::Snapshot;
use crate::error::{Result, invalid};

#[derive(Debug)]
pub struct TopKeys(pub Limit);

impl Query for TopKeys {
    fn rows(&self) -> Option<usize> {
        matches!(self.0, Limit::Top(_)).then(|| self.0.rows())
    }

    fn cost(&self, snapshot: &Snapshot) -> usize {
        snapshot.list_cost(snapshot.start, |total| {
            self.0.threshold(total).map_or(self.0.rows(), |bar| (total / bar.max(1)) as usize)
        })
    }

    /// Each row also has its rank in the same chart one slice earlier.
    fn answer(&self, snapshot: &Snapshot, stop: &AtomicBool) -> Result<Vec<u8>> {
        let Snapshot { start, end, every, first, since, .. } = *snapshot;
        let answer = self.chart(snapshot, start..end, stop)?;
        let before = since.max(start - every)..end - every;
        let earlier =
            if start > first { self.chart(snapshot, before, stop)?.rows } else { Vec::new() };
        let ranks: HashMap<_, _> = earlier.iter().map(|row| &row.key).zip(1..).collect();
        let mut chart = json::Chart { refused: snapshot.refused_since(start), ..(&answer).into() };
        for (written, row) in chart.rows.iter_mut().zip(&answer.rows) {
            written.previous_rank = Some(ranks.get(&row.key).copied());
        }
        serde_json::to_vec(&chart).map_err(invalid)
    }
}

impl TopKeys {
    /// The chart of the keys that are not blocked.
    pub(super) fn chart(
        &self,
        snapshot: &Snapshot,
        times: Range<i64>,
        stop: &AtomicBool,
    ) -> Result<Answer> {
        let (limit, max_rows) = (self.0, snapshot.max_rows(snapshot.start, self.rows())?);
        let sum = stoppable(snapshot.sum(times.start, times.end)?, Some(stop));
        let top =
            |k| Limit::Top(k).answer_among(snapshot.label(), &sum, |key| !snapshot.is_blocked(key));
        let Some(threshold) = limit.threshold(sum.total()) else { return Ok(top(limit.rows())) };
        // A low threshold must not ask for every key, so the list grows only as far as it needs to.
        let mut k = 100;
        loop {
            let answer = top(k);
            if answer.unlisted_max <= threshold || answer.rows.len() < k || k == max_rows {
                return Ok(answer.above(threshold));
            }
            k = max_rows.min(10 * k);
        }
    }
}
