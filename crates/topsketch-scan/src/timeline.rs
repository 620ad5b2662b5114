//! Counts events by group and slice, and decides when each chart is final.

use std::borrow::Cow;
use std::cmp::Reverse;

use anyhow::Result;
use hashbrown::HashMap;
use topsketch::Sum;
use topsketch_engine::slicing::{ALL_TIME, Slice, Slicer};
use topsketch_engine::spec::Spelling;
use topsketch_engine::table::{StagedTable, Table, label, within};
use topsketch_engine::text::plural;
use topsketch_engine::{Answer, Events, Limit, Top, time};
use topsketch_input::Sink;

use crate::charts::Charts;
use crate::distinct::{Distinct, into_table};
use crate::watermark::{IdleClock, Watermark};
use crate::{Emit, Split};

/// A longer run of empty charts is left out, since it is usually caused by a wrong clock.
const MAX_EMPTY_CHARTS: i64 = 1440;

pub struct Timeline<'a> {
    pub table: StagedTable<Top>,
    slicer: Slicer,
    distinct: Option<Distinct>,
    charts: Charts,
    early: Option<EarlyClosing<'a>>,
    watermark: Watermark,
    idle_clock: IdleClock,
    /// When the next chart closes, if charts close early.
    deadline: i64,
    /// The last slice of the next chart to close, once one has closed.
    next: Option<Slice>,
    /// Events that came after every chart of theirs had closed, and after some of them had.
    late: u64,
    partly_late: u64,
    notes: Vec<String>,
    spelling: Spelling,
}

/// Makes charts close while events still come.
#[derive(Clone, Copy)]
pub struct EarlyClosing<'a> {
    pub emit: Emit<'a>,
    /// The clock, if the input is a pipe, whose events may be arriving as they happen.
    pub clock: Option<fn() -> i64>,
    /// How long after its end a chart closes. `None` is one step.
    pub lateness: Option<i64>,
    /// Whether slices stay after their last chart, to be saved.
    pub keeps_slices: bool,
}

impl EarlyClosing<'_> {
    /// When the chart that ends with this slice closes.
    fn deadline(&self, (start, end): Slice) -> i64 {
        end.saturating_add(self.lateness.unwrap_or(end.saturating_sub(start)))
    }
}

impl<'a> Timeline<'a> {
    pub fn new(
        empty: &Top,
        limit: Limit,
        split: &Split,
        threads: usize,
        early: Option<EarlyClosing<'a>>,
    ) -> Self {
        let charts = Charts::new(limit, split, empty, threads);
        Self {
            table: split.table(empty, charts.room),
            distinct: split.distinct(),
            slicer: Slicer::new(split.periods.clone()),
            charts,
            early,
            watermark: Watermark::default(),
            idle_clock: IdleClock::default(),
            deadline: i64::MAX,
            next: None,
            late: 0,
            partly_late: 0,
            notes: Vec::new(),
            spelling: split.limits.spelling,
        }
    }

    /// Lets the clock close charts while no event comes, if events have been arriving as they happen.
    pub fn tick(&mut self, now: i64, has_arrival_times: bool) -> Result<()> {
        let reached = if has_arrival_times { Some(now) } else { self.idle_clock.reached(now) };
        reached.map_or(Ok(()), |time| self.advance(time))
    }

    /// Closes the charts that are due at `now`.
    fn advance(&mut self, now: i64) -> Result<()> {
        let Some(early) = self.early.filter(|_| now >= self.deadline) else { return Ok(()) };
        let steps = self.due_steps(Some(&|slice| early.deadline(slice) <= now))?;
        if let Some(next) = self.next {
            if let Some(distinct) = self.distinct.as_mut().filter(|_| !steps.is_empty()) {
                distinct.settle(into_table(&mut self.table))?;
                distinct.retire(next.0);
            }
            self.table.flush(next.0, || self.charts.release())?;
            self.draw(&steps, false, early.emit)?;
            if !early.keeps_slices {
                self.table.retire(self.charts.span(next).0);
            }
        }
        self.deadline = self.upcoming().map_or(i64::MAX, |last| early.deadline(last));
        Ok(())
    }

    /// At the end of the input: counts what waits, and gives every summary that is held.
    pub fn flush(&mut self) -> Result<&Table<Top>> {
        if let Some(distinct) = self.distinct.take() {
            distinct.finish(into_table(&mut self.table))?;
        }
        self.table.flush(i64::MAX, || self.charts.release())?;
        Ok(self.table.table())
    }

    /// Closes every chart that is left, and gives what a user should know of them.
    pub fn finish(&mut self, emit: Emit) -> Result<Vec<String>> {
        self.flush()?;
        let steps =
            if self.slicer.periods.is_some() { self.due_steps(None)? } else { vec![ALL_TIME] };
        self.draw(&steps, true, emit)?;
        for (events, fate) in
            [(self.late, "left out"), (self.partly_late, "counted only in later charts")]
        {
            if events > 0 {
                self.notes.push(format!(
                    "{} {fate}, having come after a chart was printed; {} waits longer",
                    plural(events, "late event"),
                    self.spelling.of("lateness")
                ));
            }
        }
        Ok(std::mem::take(&mut self.notes))
    }

    /// The charts of the busiest `groups` that end with the last event's slice, as they stand.
    pub fn open_charts(&self, limit: Limit, groups: usize) -> Result<Vec<Answer>> {
        let (start, end) = self.charts.span(self.slicer.last);
        let mut slices = HashMap::<&[u8], Vec<Slice>>::new();
        for (&slice, groups) in within(self.table.table().slices(), start..end) {
            groups.iter().for_each(|group| slices.entry(group).or_default().push(slice));
        }
        let mut busiest: Vec<_> = slices.into_iter().collect();
        busiest.sort_by_cached_key(|(group, slices)| {
            let totals = slices.iter().map(|&slice| u128::from(self.table.total(slice, group)));
            (Reverse(totals.sum::<u128>()), *group)
        });
        let answer = |(group, slices): (&[u8], Vec<Slice>)| {
            let current = slices.into_iter().map(|slice| self.table.current(slice, group));
            let current = current.collect::<Result<Vec<_>>>()?;
            Ok(limit
                .answer(label((start, end), group), &Sum::new(current.iter().map(Cow::as_ref))?))
        };
        busiest.into_iter().take(groups).map(answer).collect()
    }

    fn draw(&mut self, steps: &[Slice], are_last: bool, emit: Emit) -> Result<()> {
        self.charts.draw(self.table.table(), steps, are_last, |mut answers| {
            answers.iter_mut().for_each(|answer| answer.late = self.late);
            emit(answers)
        })
    }

    fn upcoming(&self) -> Option<Slice> {
        self.next.or_else(|| self.table.table().slices().keys().next().copied())
    }

    /// Moves past the charts that are due, and gives their last slices. At the end of the input there is
    /// no `is_due`, and they run to the last slice that has an event.
    fn due_steps(&mut self, is_due: Option<&dyn Fn(Slice) -> bool>) -> Result<Vec<Slice>> {
        let (mut steps, is_end) = (Vec::new(), is_due.is_none());
        let is_due = |slice| is_due.is_none_or(|is_due| is_due(slice));
        while let Some(last) = self.upcoming().filter(|&last| is_due(last))
            && let Some(periods) = &self.slicer.periods
        {
            let slices = self.table.table().slices();
            let is_empty = within(slices, self.charts.span(last).0..last.1).next().is_none();
            match slices.range(last..).next().map(|(&slice, _)| slice) {
                // Only a clock that runs on while no event comes has charts past the last event.
                None if is_empty || is_end => break,
                Some(resumes)
                    if is_empty && (resumes.0 - last.0) / (last.1 - last.0) > MAX_EMPTY_CHARTS =>
                {
                    if !is_due(resumes) {
                        break;
                    }
                    let (from, to) = (time::show(last.0), time::show(resumes.0));
                    if self.notes.len() < 10 {
                        self.notes.push(format!("no event lies from {from} to {to}, so those charts are left out; is a clock wrong?"));
                    }
                    self.next = Some(resumes);
                }
                _ => {
                    steps.push(last);
                    self.next = Some(periods.slice(last.1)?);
                }
            }
        }
        Ok(steps)
    }
}

impl Sink for Timeline<'_> {
    fn accept(&mut self, events: &Events) -> Result<()> {
        if self.early.is_none() && self.distinct.is_none() {
            return self.table.push_all(events, &mut self.slicer);
        }
        for (at, key) in events.keys.iter().enumerate() {
            let (group, time) = (events.group(at), events.time(at));
            let slice = self.slicer.slice(time)?;
            match self.next {
                Some(next) if slice.0 < self.charts.span(next).0 => {
                    self.late += 1;
                    continue;
                }
                Some(next) if slice < next => {
                    self.partly_late += 1;
                    self.charts.forget(slice, group);
                }
                _ => {}
            }
            match &mut self.distinct {
                Some(distinct) => distinct.push(slice, events, at, into_table(&mut self.table))?,
                None => self
                    .table
                    .push(slice, group, (key, events.weight(at)), || self.charts.release())?,
            }
            let Some(early) = self.early else { continue };
            if self.next.is_none() {
                self.deadline = self.deadline.min(early.deadline(slice));
            }
            if let Some(reached) = self.watermark.vote(time, self.deadline) {
                self.advance(reached)?;
            }
        }
        if let Some(clock) = self.early.and_then(|early| early.clock) {
            self.idle_clock.note(&events.times, clock());
        }
        Ok(())
    }
}
