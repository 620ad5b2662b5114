//! Computes each group's charts from a table, one time step after another, on all threads.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use topsketch::Sum;
use topsketch_engine::slicing::{Periods, Slice};
use topsketch_engine::table::{Group, Slices, Table, label, within};
use topsketch_engine::{Answer, Limit, Row, RunningSum, Top, parallel};

use crate::Split;

/// Charts are emitted by time and then by group. But a group's sliding charts are fastest to
/// compute one after another, while its running sum is in the cache. So a stretch of steps is
/// computed at once, with up to this many rows. Without sliding, a stretch need only keep the
/// threads busy.
const SLIDING_ROWS: usize = 2 << 20;
const OTHER_ROWS: usize = 64 << 10;

pub struct Charts {
    limit: Limit,
    periods: Option<Periods>,
    is_grouped: bool,
    slides: bool,
    threads: usize,
    /// The most rows that one chart is expected to have, and that a stretch may have.
    chart_rows: usize,
    stretch_rows: usize,
    /// The bytes that running sums may keep between stretches. A sum that does not fit is computed
    /// again.
    pub room: usize,
    /// The groups that may have events in the next chart.
    groups: BTreeMap<Group, RunningSum>,
}

impl Charts {
    pub fn new(limit: Limit, split: &Split, empty: &Top, threads: usize) -> Self {
        let (memory, slides) = (split.limits.memory, split.slides());
        let slices = match split.periods {
            Some(Periods::Sliding { window, every }) => (window / every) as usize,
            _ => 1,
        };
        let tracked = empty.counters().unwrap_or(empty.memory().unwrap_or(0) / 32) * slices;
        let rows = if slides { SLIDING_ROWS } else { OTHER_ROWS };
        Self {
            limit,
            periods: split.periods.clone(),
            is_grouped: split.is_grouped,
            slides,
            threads,
            chart_rows: if let Limit::Top(k) = limit { k.min(tracked) } else { tracked },
            stretch_rows: rows.min(memory / 16 / size_of::<Row>()),
            room: if slides { memory / 2 } else { 0 },
            groups: BTreeMap::new(),
        }
    }

    /// The times of the chart that ends with the slice `last`.
    pub fn span(&self, last: Slice) -> Slice {
        (self.periods.as_ref().map_or(last.0, |periods| periods.chart_start(last)), last.1)
    }

    /// Call this before changing a slice that is in a chart which has been emitted.
    pub fn forget(&mut self, slice: Slice, group: &[u8]) {
        self.groups.entry(group.into()).or_default().forget(slice);
    }

    /// Drops the running sums' references to the summaries, so that the table can change them.
    pub fn release(&mut self) {
        self.groups.values_mut().for_each(|running| *running = RunningSum::default());
    }

    /// Draws the charts that end with each of `steps`, which follow those drawn before. If these are
    /// the `last`, nothing is kept for later ones.
    pub fn draw(
        &mut self,
        table: &Table<Top>,
        mut steps: &[Slice],
        are_last: bool,
        emit: impl Fn(Vec<Answer>) -> Result<()>,
    ) -> Result<()> {
        while !steps.is_empty() {
            let stretch;
            (stretch, steps) = steps.split_at(self.gather(table, steps));
            let room = if are_last && steps.is_empty() { 0 } else { self.room };
            let (kept, none) = (AtomicUsize::new(0), Slices::new());
            let mut jobs: Vec<_> = std::mem::take(&mut self.groups)
                .into_iter()
                .map(|(group, running)| (group, running, Vec::new()))
                .collect();
            parallel::for_each(&mut jobs, self.threads, |(group, running, answers)| {
                let slices = table.groups().get(group).unwrap_or(&none);
                for &step in stretch {
                    answers.push(self.answer(group, slices, running, step)?);
                }
                if kept.fetch_add(running.bytes(), Relaxed) + running.bytes() > room {
                    *running = RunningSum::default();
                }
                Ok(())
            })?;
            let mut each_group = Vec::with_capacity(jobs.len());
            for (group, running, answers) in jobs {
                if self.slides && answers.last().is_some_and(Option::is_some) {
                    self.groups.insert(group, running);
                }
                each_group.push(answers.into_iter());
            }
            for _ in stretch {
                emit(each_group.iter_mut().filter_map(|answers| answers.next()?).collect())?;
            }
        }
        Ok(())
    }

    /// Chooses how many of `steps` make the next stretch, and notes the groups that have events in
    /// those.
    fn gather(&mut self, table: &Table<Top>, steps: &[Slice]) -> usize {
        if !self.is_grouped {
            self.groups.entry(Group::default()).or_default();
        }
        let mut len = 0;
        for &(start, end) in steps {
            for group in within(table.slices(), start..end).flat_map(|(_, groups)| groups) {
                self.groups.entry(group.clone()).or_default();
            }
            len += 1;
            if (len + 1) * self.groups.len() * self.chart_rows > self.stretch_rows {
                break;
            }
        }
        len
    }

    /// A group has no chart where it has no events.
    fn answer(
        &self,
        group: &[u8],
        slices: &Slices<Top>,
        running: &mut RunningSum,
        step: Slice,
    ) -> Result<Option<Answer>> {
        let (start, end) = self.span(step);
        let label = || label((start, end), group);
        if self.slides {
            running.slide(slices, start..end)?;
            let is_shown = !(self.is_grouped && running.is_empty());
            return Ok(is_shown.then(|| running.answer(label(), self.limit)));
        }
        let top = within(slices, start..end).next().map(|(_, top)| &**top);
        let (is_shown, sum) = (!(self.is_grouped && top.is_none()), Sum::new(top)?);
        Ok(is_shown.then(|| self.limit.answer(label(), &sum)))
    }
}
