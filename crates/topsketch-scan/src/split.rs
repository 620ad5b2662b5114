//! Events split by group and time, with a summary for each group in each slice.

use std::sync::Mutex;

use anyhow::Result;
use topsketch_engine::Events;
use topsketch_engine::slicing::{Calendar, Periods, Slicer};
use topsketch_engine::spec::usage;
use topsketch_engine::table::{
    Counter, DEFAULT_MAX_SUMMARIES, LEAST_BUDGET, StagedTable, Table, TableLimits,
};
use topsketch_input::{Report, Sink};

use crate::{Control, Input, Whole, lock};

#[derive(Default)]
pub struct SplitOptions {
    pub by: Vec<String>,
    pub window: Option<i64>,
    pub every: Option<i64>,
    pub per: Option<Calendar>,
    pub max_summaries: Option<usize>,
    pub max_memory: Option<usize>,
}

/// How a job splits its events, if it does.
pub struct Split {
    pub periods: Option<Periods>,
    pub is_grouped: bool,
    pub limits: TableLimits,
}

impl Split {
    /// Makes `input` read each event's group and time.
    pub fn new(options: SplitOptions, input: &mut Input) -> Result<Self> {
        let SplitOptions { by, window, every, per, max_summaries, max_memory } = options;
        let times = &input.options.times;
        if max_memory.is_some_and(|memory| memory < LEAST_BUDGET) {
            return Err(usage(times.spelling.fill("{max_memory} must be at least 1KiB")));
        }
        let summaries = max_summaries.unwrap_or(DEFAULT_MAX_SUMMARIES);
        let split = Self {
            periods: Periods::new([window, every], per, &times.zone, times.spelling)?,
            is_grouped: !by.is_empty(),
            limits: TableLimits::new(summaries, max_memory.unwrap_or(usize::MAX), times.spelling),
        };
        (input.options.timed, input.options.by) = (split.periods.is_some(), by);
        Ok(split)
    }

    /// Whether all events go in one summary.
    pub fn is_whole(&self) -> bool {
        self.periods.is_none() && !self.is_grouped
    }

    pub fn slides(&self) -> bool {
        self.periods.as_ref().is_some_and(Periods::overlap)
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
            let sinks = Whole::each(empty, shares, self.limits)?;
            let report = control.scan(input, &sinks)?;
            return Ok((Table::of_one(empty.clone(), Whole::merged(sinks)?), report));
        }
        let table = StagedTable::new(empty.clone(), self.limits, input.options.threads.get());
        let sinks = [Mutex::new(Splitter { table, slicer: Slicer::new(self.periods.clone()) })];
        let report = control.scan(input, &sinks)?;
        Ok((lock(&sinks[0]).table.take()?, report))
    }
}

struct Splitter<S> {
    table: StagedTable<S>,
    slicer: Slicer,
}

impl<S: Counter> Sink for Splitter<S> {
    fn accept(&mut self, events: &Events) -> Result<()> {
        self.table.push_all(events, &mut self.slicer)
    }
}
