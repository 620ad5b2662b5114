//! Decides which chart shrinks when memory is short.
//!
//! A write is counted first, and the largest summaries are then shrunk until everything fits again.
//! New summaries always start with the whole budget, so accuracy recovers by itself. A write is
//! refused only if it would not fit even with every summary at the least budget.

use std::cmp::Reverse;

use topsketch_engine::units::show_size;

use super::{StoredChart, StoredCharts};
use crate::error::{Reason, Result};
use crate::store::v2::Change;

/// Writers wait while summaries shrink, so one round frees no more than this.
const ROUND_BYTES: usize = 512 << 10;

/// The largest chart leaves a sixteenth of the memory, so that the others and Redis's keys can go on.
fn allowed(limit: usize, is_largest: bool) -> usize {
    if is_largest { limit - limit / 16 } else { limit }
}

impl StoredCharts {
    /// Fails if `chart` could not grow by `growth` even when fully shrunk. The charts may use
    /// `limit` together. `memory` is the server's whole limit, for the message.
    pub fn check_room(
        &self,
        chart: &StoredChart,
        growth: usize,
        limit: usize,
        memory: usize,
    ) -> Result<()> {
        let least = chart.least() + growth;
        let others = || self.0.values().filter(|other| other.name != chart.name);
        // Another chart is shrunk only until it is as small as this one.
        let needed =
            least + others().map(|other| other.least().max(other.used().min(least))).sum::<usize>();
        let passed = match chart.head.settings.max_memory {
            _ if growth == 0 => return Ok(()),
            Some(own) if least > own => {
                format!("chart {} past its max_memory of {}", chart.name, show_size(own))
            }
            _ if needed <= allowed(limit, others().all(|other| other.least() <= least)) => {
                return Ok(());
            }
            _ => format!("the server past its --max-memory of {}", show_size(memory)),
        };
        Err(Reason::Memory.because(format!(
            "this would take {passed}, even with the least budget for each group in each slice; raise that limit, or use fewer groups or slices"
        )))
    }

    /// The chart to shrink next and the change that does it, or `None` if everything fits in
    /// `limit`.
    pub fn next_shrink(&self, limit: usize) -> Option<(&StoredChart, Change)> {
        let (used, largest) = (self.used(), self.0.values().map(StoredChart::used).max()?);
        let over = |chart: &StoredChart| {
            let own = chart.head.settings.max_memory.unwrap_or(usize::MAX);
            let excess = used
                .saturating_sub(allowed(limit, chart.used() == largest))
                .max(chart.used().saturating_sub(own));
            // A little more is freed, so that the next write need not look at every summary again.
            (excess > 0 && chart.used() > chart.least()).then(|| excess + limit.min(own) / 128)
        };
        let candidates = self.0.values().filter_map(|chart| Some((chart, over(chart)?)));
        let (chart, bytes) = candidates.min_by_key(|(chart, _)| Reverse(chart.used()))?;
        let summaries = chart.tables.to_shrink(bytes.min(ROUND_BYTES));
        (!summaries.is_empty()).then_some((chart, Change::Shrink(summaries)))
    }
}
