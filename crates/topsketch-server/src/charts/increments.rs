//! The replies to `CHART.INCR`: each event's bounds, just after it was counted.

use hashbrown::HashMap;
use topsketch_engine::table::within;

use super::running::{Effort, look_up};
use super::{Batch, StoredChart};
use crate::error::Result;

impl StoredChart {
    /// The bounds of each event's key over the latest `window`, and the lookups that they took. The batch has
    /// just been counted, and either all of its events have a group or none has.
    pub fn bounds_after(
        &mut self,
        batch: &Batch,
        window: Option<i64>,
    ) -> Result<(Vec<[u64; 2]>, usize)> {
        let settings = self.head.settings;
        let (end, length) = (settings.end(self.head.now), window.unwrap_or(settings.window));
        let mut effort = Effort { allowance: 1, lookups: 0 };
        let mut later = HashMap::with_capacity(batch.len());
        let mut replies = Vec::with_capacity(batch.len());
        for (key, group, event) in Vec::from_iter(batch.iter()).into_iter().rev() {
            let group = Some(group).filter(|group| !group.is_empty());
            let [lower, upper] = if length == settings.window {
                let closed = end - length..end - settings.every;
                self.tables.running_bounds(group, closed, key, &mut effort)?
            } else {
                let slices = self.tables.slices(group).into_iter();
                let summaries = slices.flat_map(|slices| within(slices, end - length..end));
                look_up([0, 0], summaries.map(|(_, top)| &**top), key, &mut effort)
            };
            // The batch's later events of this key are in those bounds, and its reply must not have them.
            let later: &mut u64 = later.entry((event.group, key)).or_default();
            replies.push([lower.saturating_sub(*later).max(event.weight), upper - *later]);
            *later += event.weight;
        }
        replies.reverse();
        Ok((replies, effort.lookups))
    }
}
