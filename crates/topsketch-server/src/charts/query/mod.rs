//! What a client can ask of a snapshot. Each kind of query is a module that implements [`Query`].

mod key;
mod metrics;
mod rising;
mod top;

use std::fmt::Debug;
use std::sync::atomic::AtomicBool;

pub use key::{KeyAnswer, KeyCount};
pub use metrics::TopMetrics;
pub use rising::RisingKeys;
pub use top::TopKeys;
use topsketch::internal::looked_up;
use topsketch::{Label, Sum};
use topsketch_engine::table::within;
use topsketch_engine::{MAX_ROWS, Top};

use super::Snapshot;
use crate::error::{Result, invalid};

/// Each row costs a lookup in each slice. This allows 10,000 rows of the most slices.
const MAX_LOOKUPS: usize = 100_800_000;

/// Answers are cached by the query's `Debug` output, so that must show all of its parameters.
pub trait Query: Debug + Send + Sync {
    /// The rows that it asks for, or `None` if a threshold decides that.
    fn rows(&self) -> Option<usize>;

    /// Roughly the number of keys that the answer has to read or look up.
    fn cost(&self, snapshot: &Snapshot) -> usize;

    /// Once `stop` is set this ends early, and its result must be discarded.
    fn answer(&self, snapshot: &Snapshot, stop: &AtomicBool) -> Result<Vec<u8>>;

    fn content_type(&self) -> &'static str {
        "application/json"
    }

    /// The key that it asks about, if any. A client without a token may not ask about a blocked one.
    fn key(&self) -> Option<&[u8]> {
        None
    }
}

impl Snapshot {
    /// The [cost](Query::cost) of a list from the slices since `start`. `rows` gets their total.
    fn list_cost(&self, start: i64, rows: impl FnOnce(u64) -> usize) -> usize {
        let slices = within(&self.slices, start..self.end).map(|(_, top)| top);
        let count = slices.clone().count();
        let keys = slices.clone().map(|top| top.memory_used() / 64).sum::<usize>();
        let total = slices.map(|top| top.total()).sum();
        keys + looked_up(rows(total)).min(keys) * count
    }

    fn refused_since(&self, time: i64) -> Option<u64> {
        let weights =
            self.refused.iter().filter(|&&(start, _)| start >= time).map(|&(_, weight)| weight);
        Some(weights.fold(0, u64::saturating_add)).filter(|&weight| weight > 0)
    }

    fn sum(&self, start: i64, end: i64) -> Result<Sum<'_, Top>> {
        Ok(Sum::new(within(&self.slices, start..end).map(|(_, top)| &**top))?)
    }

    /// The most rows of an answer from the slices since `start`. Fails if `k` is greater.
    fn max_rows(&self, start: i64, k: Option<usize>) -> Result<usize> {
        let most = (MAX_LOOKUPS / ((self.end - start) / self.every) as usize).min(MAX_ROWS);
        if k.is_some_and(|k| k > most) {
            return Err(invalid(format!(
                "k must be at most {most} for so many slices; ask for fewer rows or a shorter window"
            )));
        }
        Ok(most)
    }

    fn label(&self) -> Label {
        Label::new(Some((self.start, self.end)), self.group.clone())
    }
}
