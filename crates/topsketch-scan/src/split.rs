//! Events split by group and time, with a summary for each group in each slice.

use std::sync::Mutex;

use anyhow::Result;
use topsketch_engine::Events;
use topsketch_engine::slicing::{Calendar, Periods, Slicer};
use topsketch_engine::spec::{TopSpec, usage};
use topsketch_engine::table::{
    Counter, DEFAULT_MAX_MEMORY, DEFAULT_MAX_SUMMARIES, LEAST_BUDGET, StagedTable, Table,
    TableLimits,
};
use topsketch_engine::units::show_size;
use topsketch_input::{Report, Sink};

use crate::distinct::into_table;
use crate::{BatchedSummary, Control, Distinct, Input, MOST_PAIR_BYTES, into_inner};

#[derive(Default)]
pub struct SplitOptions {
    pub by: Vec<String>,
    pub window: Option<i64>,
    pub every: Option<i64>,
    pub per: Option<Calendar>,
    pub max_summaries: Option<usize>,
    pub max_memory: Option<usize>,
    /// The field whose different values are counted, in each group and slice.
    pub distinct: Option<String>,
}

impl SplitOptions {
    /// Sets the default limit on memory, unless the user sized the summaries, and so has worked out
    /// what they take together.
    pub(crate) fn limited_for(mut self, summary: &TopSpec) -> Self {
        if summary.memory.is_none() && summary.counters.is_none() && summary.dimensions.is_none() {
            self.max_memory.get_or_insert(DEFAULT_MAX_MEMORY);
        }
        self
    }
}

/// How a job splits its events, if it does.
pub struct Split {
    pub(crate) periods: Option<Periods>,
    pub(crate) is_grouped: bool,
    pub(crate) limits: TableLimits,
    /// If different values are counted: what their pairs may take in memory.
    pair_bytes: Option<usize>,
    threads: usize,
}

impl Split {
    /// Makes `input` read each event's group and time.
    pub fn new(options: SplitOptions, input: &mut Input) -> Result<Self> {
        let SplitOptions { by, window, every, per, max_summaries, max_memory, distinct } = options;
        let pair_bytes =
            distinct.is_some().then(|| MOST_PAIR_BYTES.min(max_memory.unwrap_or(usize::MAX) / 8));
        input.options.count_distinct(distinct)?;
        let times = &input.options.times;
        if max_memory.is_some_and(|memory| memory < LEAST_BUDGET) {
            return Err(usage(times.spelling.fill("{max_memory} must be at least 1KiB")));
        }
        let summaries = max_summaries.unwrap_or(DEFAULT_MAX_SUMMARIES);
        let split = Self {
            periods: Periods::new([window, every], per, &times.zone, times.spelling)?,
            is_grouped: !by.is_empty(),
            limits: TableLimits::new(summaries, max_memory.unwrap_or(usize::MAX), times.spelling),
            pair_bytes,
            threads: input.options.threads.get(),
        };
        if pair_bytes.is_some() && split.slides() {
            return Err(usage(times.spelling.fill("{distinct} cannot slide a window, since a value would count once in each slice; use {per}, or a {window} with no {every}")));
        }
        (input.options.timed, input.options.by) = (split.periods.is_some(), by);
        Ok(split)
    }

    /// Whether all events go straight into one summary.
    pub fn is_whole(&self) -> bool {
        self.periods.is_none() && !self.is_grouped && self.pair_bytes.is_none()
    }

    pub(crate) fn slides(&self) -> bool {
        self.periods.as_ref().is_some_and(Periods::overlap)
    }

    pub(crate) fn distinct(&self) -> Option<Distinct> {
        self.pair_bytes.map(|bytes| Distinct::new(bytes, self.threads, self.limits.spelling))
    }

    /// A table that leaves `room` of the limit on memory to its owner.
    pub(crate) fn table<S: Counter>(&self, empty: &S, room: usize) -> StagedTable<S> {
        let TableLimits { summaries, memory, spelling, .. } = self.limits;
        let memory = memory - room - 2 * self.pair_bytes.unwrap_or(0);
        StagedTable::new(empty.clone(), TableLimits::new(summaries, memory, spelling), self.threads)
    }

    pub(crate) fn shrinking_note(&self, budget: usize) -> String {
        format!(
            "to stay within {} of {}, summaries were shrunk to {} each, which widens their bounds; the bounds still hold",
            self.limits.spelling.of("max_memory"),
            show_size(self.limits.memory),
            show_size(budget),
        )
    }

    /// Counts the input in summaries like `empty`. If all events go in one, each of `shares` threads
    /// counts a share of them, and those are merged.
    pub fn count<S: Counter>(
        &self,
        input: &Input,
        empty: &S,
        shares: usize,
        control: &Control,
    ) -> Result<(Table<S>, Report)> {
        if self.is_whole() {
            let sinks = BatchedSummary::each(empty, shares, self.limits)?;
            let report = control.scan(input, &sinks)?;
            return Ok((Table::of_one(empty.clone(), BatchedSummary::merged(sinks)?), report));
        }
        let (table, slicer) = (self.table(empty, 0), Slicer::new(self.periods.clone()));
        let sinks = [Mutex::new(Splitter { table, slicer, distinct: self.distinct() })];
        let mut report = control.scan(input, &sinks)?;
        let [Splitter { mut table, distinct, .. }] = sinks.map(into_inner);
        distinct.map_or(Ok(()), |distinct| distinct.finish(into_table(&mut table)))?;
        let counted = table.take()?;
        report.notes.extend(table.shrunk_to().map(|budget| self.shrinking_note(budget)));
        Ok((counted, report))
    }
}

struct Splitter<S> {
    table: StagedTable<S>,
    slicer: Slicer,
    distinct: Option<Distinct>,
}

impl<S: Counter> Sink for Splitter<S> {
    fn accept(&mut self, events: &Events) -> Result<()> {
        let Some(distinct) = &mut self.distinct else {
            return self.table.push_all(events, &mut self.slicer);
        };
        (0..events.len()).try_for_each(|at| {
            let slice = self.slicer.slice(events.time(at))?;
            distinct.push(slice, events, at, into_table(&mut self.table))
        })
    }
}
