//! A single summary that counts events in batches of a fixed size.

use std::ops::Range;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use topsketch_engine::Events;
use topsketch_engine::table::{BATCH, Counter, LEAST_BUDGET, TableLimits};
use topsketch_input::Sink;

use crate::{into_inner, lock};

/// Long keys need not wait for a whole batch.
const MAX_WAITING_BYTES: usize = 1 << 20;

/// A summary's bounds depend a little on where its batches are cut, and a pipe cuts them by chance.
/// So events wait here until they make whole batches.
pub struct BatchedSummary<S> {
    summary: S,
    waiting: Events,
    /// The `memory` of these limits is this summary's share.
    limits: TableLimits,
}

impl<S: Counter> BatchedSummary<S> {
    pub fn new(summary: S) -> Self {
        Self { summary, waiting: Events::default(), limits: TableLimits::NONE }
    }

    /// A sink for each of `threads`, with an equal share of the memory, or one sink if those shares
    /// would be too small.
    pub(crate) fn each(empty: &S, threads: usize, limits: TableLimits) -> Result<Vec<Mutex<Self>>> {
        let least = if empty.budget().is_some() { LEAST_BUDGET } else { 2 * empty.memory_used() };
        let threads = if limits.memory / threads < least { 1 } else { threads };
        let (mut summary, limits) =
            (empty.clone(), TableLimits { memory: limits.memory / threads, ..limits });
        if summary.budget().is_some() {
            summary.shrink(limits.memory)?;
        }
        Ok((0..threads).map(|_| Self { limits, ..Self::new(summary.clone()) }.into()).collect())
    }

    /// All that has been counted so far.
    pub fn snapshot(&self) -> Result<S> {
        let mut summary = self.summary.clone();
        summary.count(self.waiting.batch(0..self.waiting.len()))?;
        Ok(summary)
    }

    /// The merge of what `sinks` have counted so far, in their order.
    pub(crate) fn merged_so_far(sinks: &[Mutex<Self>]) -> Result<S> {
        merge(sinks.iter().map(|sink| lock(sink).snapshot()))
    }

    /// Like [`BatchedSummary::merged_so_far`], at the end of the input and without copying.
    pub(crate) fn merged(sinks: Vec<Mutex<Self>>) -> Result<S> {
        merge(sinks.into_iter().map(|sink| into_inner(sink).finish()))
    }

    pub(crate) fn finish(mut self) -> Result<S> {
        self.count_waiting().map(|()| self.summary)
    }

    /// Takes a `range` of `events`.
    #[inline]
    pub(crate) fn take(&mut self, events: &Events, range: Range<usize>) -> Result<()> {
        let Range { start: mut at, end } = range;
        // Only a batch with few bytes is sure to be cut as it would be after waiting.
        let is_small = events.keys.byte_len() < MAX_WAITING_BYTES;
        while at < end {
            let len = (end - at) / BATCH * BATCH;
            if is_small && len > 0 && self.waiting.is_empty() {
                self.summary.count(events.batch(at..at + len))?;
                at += len;
                continue;
            }
            self.waiting.push(events.keys.get(at), events.weight(at));
            at += 1;
            if self.waiting.len() == BATCH || self.waiting.keys.byte_len() >= MAX_WAITING_BYTES {
                self.count_waiting()?;
            }
        }
        Ok(())
    }

    fn count_waiting(&mut self) -> Result<()> {
        self.summary.count(self.waiting.batch(0..self.waiting.len()))?;
        self.waiting.clear();
        Ok(())
    }
}

fn merge<S: Counter>(mut summaries: impl Iterator<Item = Result<S>>) -> Result<S> {
    let mut all = summaries.next().expect("there is a sink")?;
    summaries.try_for_each(|summary| all.merge(&summary?))?;
    Ok(all)
}

impl<S: Counter> Sink for BatchedSummary<S> {
    fn accept(&mut self, events: &Events) -> Result<()> {
        self.take(events, 0..events.len())?;
        ensure!(
            self.summary.memory_used() <= self.limits.memory,
            self.limits
                .spelling
                .fill("the summary does not fit in {max_memory}, and it cannot shrink")
        );
        Ok(())
    }
}
