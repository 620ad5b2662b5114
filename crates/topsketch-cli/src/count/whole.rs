//! One summary for all events.

use std::ops::Range;
use std::sync::Mutex;

use anyhow::Result;
use topsketch_input::{Events, Sink};

use super::{Counter, lock};

/// A summary's bounds depend a little on where its batches are cut, and a pipe cuts them by chance.
/// So events reach the summary in multiples of this many, which is a multiple of its own batch.
const STEP: usize = 512;

/// Long keys need not wait for a whole step.
const MOST_WAITING_BYTES: usize = 1 << 20;

pub struct Whole<S> {
    summary: S,
    waiting: Events,
}

impl<S: Counter> Whole<S> {
    pub fn new(summary: S) -> Self {
        Self { summary, waiting: Events::default() }
    }

    /// A sink for each of `threads`.
    pub fn each(empty: &S, threads: usize) -> Vec<Mutex<Self>> {
        (0..threads).map(|_| Self::new(empty.clone()).into()).collect()
    }

    /// All that has been counted so far.
    pub fn summary(&self) -> Result<S> {
        let mut summary = self.summary.clone();
        count(&mut summary, &self.waiting, 0..self.waiting.len())?;
        Ok(summary)
    }

    /// The merge of `sinks`, in their order.
    pub fn merged(sinks: &[Mutex<Self>]) -> Result<S> {
        let mut all = lock(&sinks[0]).summary()?;
        for sink in &sinks[1..] {
            all.merge(&lock(sink).summary()?)?;
        }
        Ok(all)
    }

    /// Takes the event at `at`, and counts the waiting ones once they make a step.
    fn wait(&mut self, events: &Events, at: usize) -> Result<()> {
        let Events { keys, weights, .. } = &mut self.waiting;
        if !(weights.is_empty() && events.weights.is_empty()) {
            weights.resize(keys.len(), 1);
            weights.push(events.weight(at));
        }
        keys.push(events.keys.get(at));
        if self.waiting.len() == STEP || self.waiting.keys.byte_len() >= MOST_WAITING_BYTES {
            count(&mut self.summary, &self.waiting, 0..self.waiting.len())?;
            self.waiting.clear();
        }
        Ok(())
    }
}

impl<S: Counter> Sink for Whole<S> {
    fn accept(&mut self, events: &Events) -> Result<()> {
        let mut at = 0;
        // Only a batch with few bytes is sure to be cut as it would be after waiting.
        let is_small = events.keys.byte_len() < MOST_WAITING_BYTES;
        while at < events.len() {
            let steps = (events.len() - at) / STEP;
            if is_small && steps > 0 && self.waiting.is_empty() {
                count(&mut self.summary, events, at..at + steps * STEP)?;
                at += steps * STEP;
            } else {
                self.wait(events, at)?;
                at += 1;
            }
        }
        Ok(())
    }
}

fn count(summary: &mut impl Counter, events: &Events, range: Range<usize>) -> Result<()> {
    summary.count_all(events.keys.range(range.clone()), events.weights.get(range))
}
