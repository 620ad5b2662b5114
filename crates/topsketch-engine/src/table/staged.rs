//! A table that takes a stream of events, within limits.
//!
//! Events are staged for a *round*, and then all threads count the stages side by side. A summary's
//! bounds depend a little on where its batches are cut. So a round ends after a number of events, never
//! after a time, and a busy stage gives up only whole batches: the same input gives the same answers,
//! from a file or a pipe and on any number of threads.

use std::borrow::Cow;

use anyhow::{Result, bail, ensure};

use super::{Counter, Stage, Staging, Table};
use crate::Events;
use crate::slicing::{Slice, Slicer};
use crate::spec::Spelling;
use crate::text::grouped;

/// The library counts this many keys at a time.
pub const BATCH: usize = 512;

pub const LEAST_BUDGET: usize = 1 << 10;
pub const DEFAULT_MAX_MEMORY: usize = 2 << 30;
pub const DEFAULT_MAX_SUMMARIES: usize = 100_000;

/// A round has this many events for each stage, within these bounds.
const ROUND_A_STAGE: usize = 4 * BATCH;
const LEAST_ROUND: usize = 8 << 10;
const MOST_ROUND: usize = 400 << 10;

const MOST_STAGED_BYTES: usize = 32 << 20;

/// Fewer events are not worth starting a thread for.
const LEAST_SHARED: usize = 16 << 10;

#[derive(Clone, Copy)]
pub struct TableLimits {
    pub summaries: usize,
    /// For all summaries and staged events together.
    pub memory: usize,
    /// The most that staged events may take.
    pub staged: usize,
    pub spelling: Spelling,
}

impl TableLimits {
    pub const NONE: Self = Self::new(usize::MAX, usize::MAX, Spelling::Flags);

    pub const fn new(summaries: usize, memory: usize, spelling: Spelling) -> Self {
        let staged = if memory / 32 < MOST_STAGED_BYTES { memory / 32 } else { MOST_STAGED_BYTES };
        Self { summaries, memory, staged, spelling }
    }

    /// What summaries may take between rounds. The rest is for a round's events, and for what they add
    /// to the summaries before those can shrink. The allocator also keeps what summaries free as they
    /// grow and shrink, which with thousands of them is up to half as much again.
    fn for_summaries(&self) -> usize {
        self.memory - 4 * self.staged - self.memory.saturating_sub(16 << 20) / 3
    }
}

pub struct StagedTable<S> {
    table: Table<S>,
    staging: Staging,
    limits: TableLimits,
    threads: usize,
    /// The events of this round so far, and how many it is to have.
    round: usize,
    due: usize,
    /// An empty summary with the full budget.
    full: S,
    /// The least budget that summaries were ever shrunk to.
    shrunk_to: Option<usize>,
}

impl<S: Counter> StagedTable<S> {
    pub fn new(empty: S, limits: TableLimits, threads: usize) -> Self {
        let (table, staging) = (Table::new(empty.clone()), Staging::default());
        Self {
            table,
            staging,
            limits,
            threads,
            round: 0,
            due: LEAST_ROUND,
            full: empty,
            shrunk_to: None,
        }
    }

    /// It has a summary for every event, but has counted only those before a [flush](Self::flush).
    pub fn table(&self) -> &Table<S> {
        &self.table
    }

    /// What the summaries and the staged events take.
    pub fn bytes(&self) -> usize {
        self.table.bytes() + self.staging.bytes()
    }

    /// The least budget that summaries were shrunk to, if memory was ever short.
    pub fn shrunk_to(&self) -> Option<usize> {
        self.shrunk_to
    }

    /// Takes an event: a key and its weight. Before summaries shrink, `release` must drop the caller's
    /// clones of them.
    #[inline(always)]
    pub fn push(
        &mut self,
        slice: Slice,
        group: &[u8],
        event: (&[u8], u64),
        release: impl FnOnce(),
    ) -> Result<()> {
        let (table, limits, due) = (&mut self.table, &self.limits, &mut self.due);
        self.staging.push(slice, group, event, || open(table, slice, group, limits, due))?;
        self.round += 1;
        if self.round >= self.due || self.staging.bytes() > self.limits.staged {
            self.end_round(release)?;
        }
        Ok(())
    }

    /// Takes each of `events` in the slice of its time.
    pub fn push_all(&mut self, events: &Events, slicer: &mut Slicer) -> Result<()> {
        for (at, key) in events.keys.iter().enumerate() {
            self.push(
                slicer.slice(events.time(at))?,
                events.group(at),
                (key, events.weight(at)),
                || (),
            )?;
        }
        Ok(())
    }

    #[inline(never)]
    fn end_round(&mut self, release: impl FnOnce()) -> Result<()> {
        // A stage that got nothing for a whole round is probably of a slice that has ended.
        self.count(|stage| stage.total == stage.seen_total, true)?;
        self.staging.pack();
        if self.staging.bytes() > self.limits.staged / 2 {
            self.count(|_| true, false)?;
            self.staging.pack();
        }
        self.staging.stages.iter_mut().for_each(|stage| stage.seen_total = stage.total);
        (self.round, self.due) =
            (0, (ROUND_A_STAGE * self.staging.stages.len()).clamp(LEAST_ROUND, MOST_ROUND));
        self.fit(release)
    }

    /// Counts the staged events of every slice that starts before `time`.
    pub fn flush(&mut self, time: i64, release: impl FnOnce()) -> Result<()> {
        self.count(|stage| stage.slice.0 < time, false)?;
        self.fit(release)
    }

    /// Counts everything and gives the table, with an empty one left in its place.
    pub fn take(&mut self) -> Result<Table<S>> {
        self.flush(i64::MAX, || ())?;
        Ok(std::mem::replace(&mut self.table, Table::new(self.full.clone())))
    }

    /// Counts everything, and lowers the budget of all summaries until the table is next taken.
    pub fn shrink(&mut self, budget: usize) -> Result<()> {
        self.count(|_| true, false)?;
        self.table.shrink(budget)
    }

    /// Drops the slices that start before `time`, which have been flushed.
    pub fn retire(&mut self, time: i64) {
        self.table.retire(time, |_, _, _| ());
    }

    /// A summary's total with its staged events.
    pub fn total(&self, slice: Slice, group: &[u8]) -> u64 {
        let counted = || self.table.get(slice, group).map_or(0, S::total);
        self.staging.get(slice, group).map_or_else(counted, |(stage, _)| stage.total)
    }

    /// A summary with its staged events. Counting those in a copy leaves later answers as they would
    /// have been.
    pub fn current(&self, slice: Slice, group: &[u8]) -> Result<Cow<'_, S>> {
        let mut summary = Cow::Borrowed(self.table.get(slice, group).unwrap_or(self.table.empty()));
        if let Some((_, batch)) = self.staging.get(slice, group) {
            summary.to_mut().count(batch)?;
        }
        Ok(summary)
    }

    /// Counts and drops each stage that `is_done`, and if asked, the others' `whole_batches`.
    fn count(&mut self, is_done: impl Fn(&Stage) -> bool, whole_batches: bool) -> Result<()> {
        let due = self.staging.stages.iter_mut().filter_map(|stage| {
            let len = stage.len();
            let len =
                if is_done(stage) { len } else { usize::from(whole_batches) * (len - len % BATCH) };
            (len > 0).then_some((stage, len))
        });
        let due: Vec<_> = due.collect();
        let events: usize = due.iter().map(|(_, len)| len).sum();
        let counted =
            self.table.count(due, &self.staging.keys, self.threads.min(1 + events / LEAST_SHARED));
        self.staging.retain(|stage| !(is_done(stage) && stage.len() == 0));
        counted
    }

    /// Halves the budget of all summaries until they fit, which changes only the largest of them. New
    /// summaries get it back as room returns.
    fn fit(&mut self, release: impl FnOnce()) -> Result<()> {
        let (room, held) = (self.limits.for_summaries(), self.table.bytes());
        let budget = self.table.empty().budget();
        if held > room {
            let Some(mut budget) = budget else { return self.refuse("and they cannot shrink") };
            budget = (budget / 2).max(LEAST_BUDGET);
            while budget > LEAST_BUDGET && self.table.bytes_within(budget) > room - room / 8 {
                budget = (budget / 2).max(LEAST_BUDGET);
            }
            release();
            self.table.shrink(budget)?;
            self.shrunk_to = Some(budget.min(self.shrunk_to.unwrap_or(budget)));
            if self.table.bytes() > room {
                return self.refuse("even at the least budget of 1 KiB");
            }
        } else if let Some(budget) = budget
            .filter(|_| self.shrunk_to.is_some() && held < room / 4 && budget < self.full.budget())
        {
            let mut empty = self.full.clone();
            empty.shrink(2 * budget)?;
            self.table.empty = empty.into();
        }
        Ok(())
    }

    fn refuse(&self, why: &str) -> Result<()> {
        bail!(
            "the summaries do not fit in {}, {why}: the first {} take {:.0}. Use fewer groups, longer slices or smaller summaries, or raise that limit",
            self.limits.spelling.of("max_memory"),
            grouped(self.table.summaries() as u64),
            bytesize::ByteSize(self.table.bytes() as u64),
        )
    }
}

/// Makes a stage's summary if need be, and gives its total. The round gets longer for it, or ends at
/// once if memory is short.
#[cold]
fn open<S: Counter>(
    table: &mut Table<S>,
    slice: Slice,
    group: &[u8],
    limits: &TableLimits,
    due: &mut usize,
) -> Result<u64> {
    let total = table.open(slice, group).1.total();
    ensure!(
        table.summaries() <= limits.summaries,
        "the input needs over {} summaries, one for each group in each slice; use fewer groups or longer slices, or raise {}",
        grouped(limits.summaries as u64),
        limits.spelling.of("max_summaries")
    );
    *due = if table.bytes() > limits.for_summaries() {
        0
    } else {
        MOST_ROUND.min(*due + ROUND_A_STAGE)
    };
    Ok(total)
}
