//! A summary for each group in each slice, and the charts that close as time passes.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use anyhow::{Result, ensure};
use hashbrown::HashMap;
use topsketch::{Bundle, Label, Sum};
use topsketch_input::{Events, Sink, time};

use super::watermark::Watermark;
use super::{Counter, Periods};
use crate::output::text::{grouped, plural};

/// A longer run of empty charts is left out. It mostly comes of a wrong clock.
const MOST_EMPTY_CHARTS: usize = 1440;

/// The one slice of events that are split by group alone.
const ALL_TIME: (i64, i64) = (i64::MIN, i64::MAX);

#[derive(Clone)]
pub struct Slicing {
    pub periods: Option<Periods>,
    pub max_summaries: usize,
}

/// Takes a chart that is final: its label, its slices' summaries, and the late events so far.
pub type Closed<'a, S> = &'a (dyn Fn(Label, &Sum<S>, u64) -> Result<()> + Sync);

/// Events with no group go under the empty name, which no group has.
type Groups<S> = HashMap<Vec<u8>, S>;

pub struct Sliced<'a, S> {
    empty: S,
    slicing: Slicing,
    is_grouped: bool,
    /// By start and end.
    slices: BTreeMap<(i64, i64), Groups<S>>,
    summaries: usize,
    /// The slice of the last event.
    current: (i64, i64),
    closing: Option<Closing<'a, S>>,
    /// The last slice of the next chart to close, once one has closed.
    next: Option<(i64, i64)>,
    /// Events that came after every chart of theirs had closed, and after some of them had.
    late: u64,
    partly_late: u64,
    notes: Vec<String>,
}

struct Closing<'a, S> {
    closed: Closed<'a, S>,
    /// How long after its end a chart closes. `None` is one step.
    lateness: Option<i64>,
    keeps_slices: bool,
    watermark: Watermark,
    /// When the next chart closes.
    deadline: i64,
}

impl<'a, S: Counter> Sliced<'a, S> {
    pub fn new(empty: S, slicing: Slicing, is_grouped: bool) -> Self {
        let current = if slicing.periods.is_some() { (0, 0) } else { ALL_TIME };
        let (slices, notes) = (BTreeMap::new(), Vec::new());
        Self {
            empty,
            slicing,
            is_grouped,
            slices,
            summaries: 0,
            current,
            closing: None,
            next: None,
            late: 0,
            partly_late: 0,
            notes,
        }
    }

    /// Makes charts close while events still come. Their slices are then freed, unless they are kept.
    pub fn close_early(
        &mut self,
        closed: Closed<'a, S>,
        lateness: Option<i64>,
        keeps_slices: bool,
    ) {
        self.closing = Some(Closing {
            closed,
            lateness,
            keeps_slices,
            watermark: Watermark::default(),
            deadline: i64::MAX,
        });
    }

    /// Closes the charts that are due at `now`.
    pub fn advance(&mut self, now: i64) -> Result<()> {
        let Some(Closing { closed, deadline, keeps_slices, .. }) = self.closing else {
            return Ok(());
        };
        if now < deadline {
            return Ok(());
        }
        self.close_while(closed, |sliced, slice| sliced.deadline(slice) <= now)?;
        while let Some((&oldest, groups)) = self.slices.first_key_value()
            && !keeps_slices
            && self.is_past(oldest)
        {
            self.summaries -= groups.len();
            self.slices.pop_first();
        }
        self.set_deadline();
        Ok(())
    }

    /// Closes every chart that is left, and gives what a user should know of them.
    pub fn finish(&mut self, closed: Closed<S>) -> Result<Vec<String>> {
        match self.slicing.periods {
            Some(_) => self.close_while(closed, |_, _| true)?,
            None => self.close(ALL_TIME, closed)?,
        }
        for (events, fate) in
            [(self.late, "left out"), (self.partly_late, "counted only in later charts")]
        {
            if events > 0 {
                self.notes.push(format!(
                    "{} {fate}, having come after a chart was printed; --lateness waits longer",
                    plural(events, "late event")
                ));
            }
        }
        Ok(std::mem::take(&mut self.notes))
    }

    /// The charts that end with the last event's slice, as they stand.
    pub fn open_charts(&self) -> Result<Vec<(Label, Sum<'_, S>)>> {
        if self.slices.is_empty() { Ok(Vec::new()) } else { self.charts(self.current) }
    }

    /// Every summary that is held.
    pub fn bundle(&self) -> Result<Bundle<S>> {
        let mut bundle = Bundle::new(self.empty.clone());
        for (&slice, groups) in &self.slices {
            groups.iter().try_for_each(|(group, summary)| {
                bundle.add(self.label(slice, group), summary.clone())
            })?;
        }
        Ok(bundle)
    }

    fn label(&self, times: (i64, i64), group: &[u8]) -> Label {
        Label::new(
            self.slicing.periods.is_some().then_some(times),
            self.is_grouped.then(|| group.into()),
        )
    }

    fn chart_start(&self, last: (i64, i64)) -> i64 {
        self.slicing.periods.as_ref().map_or(last.0, |periods| periods.chart_start(last))
    }

    /// The slices in use among those of the chart that ends with `last`.
    fn covered(&self, last: (i64, i64)) -> impl Iterator<Item = &Groups<S>> {
        self.slices.range((self.chart_start(last), i64::MIN)..=last).map(|(_, groups)| groups)
    }

    /// Each group's chart that ends with `last`.
    fn charts(&self, last: (i64, i64)) -> Result<Vec<(Label, Sum<'_, S>)>> {
        let mut parts = BTreeMap::<&[u8], Vec<&S>>::new();
        if !self.is_grouped {
            parts.insert(b"", Vec::new());
        }
        self.covered(last)
            .flatten()
            .for_each(|(group, summary)| parts.entry(group).or_default().push(summary));
        let times = (self.chart_start(last), last.1);
        parts
            .into_iter()
            .map(|(group, parts)| Ok((self.label(times, group), Sum::new(parts)?)))
            .collect()
    }

    fn close(&self, last: (i64, i64), closed: Closed<S>) -> Result<()> {
        self.charts(last)?.into_iter().try_for_each(|(label, sum)| closed(label, &sum, self.late))
    }

    fn upcoming(&self) -> Option<(i64, i64)> {
        self.next.or_else(|| self.slices.keys().next().copied())
    }

    /// Closes charts in order while they are `due`. They run to the last slice that has an event.
    fn close_while(
        &mut self,
        closed: Closed<S>,
        due: impl Fn(&Self, (i64, i64)) -> bool,
    ) -> Result<()> {
        let Some(periods) = self.slicing.periods.clone() else { return Ok(()) };
        while let Some(last) = self.upcoming().filter(|&last| due(self, last)) {
            let resumes = self.slices.range(last..).next().map(|(&slice, _)| slice);
            let is_empty = self.covered(last).next().is_none();
            match resumes {
                // Only a clock that runs on while no event comes has charts past the last event.
                None if is_empty || due(self, ALL_TIME) => break,
                Some(resumes)
                    if is_empty
                        && (resumes.0 - last.0) / (last.1 - last.0) > MOST_EMPTY_CHARTS as i64 =>
                {
                    if !due(self, resumes) {
                        break;
                    }
                    let (from, to) = (time::show(last.0), time::show(resumes.0));
                    if self.notes.len() < 10 {
                        self.notes.push(format!("no event lies from {from} to {to}, so those charts are left out; is a clock wrong?"));
                    }
                    self.next = Some(resumes);
                }
                _ => {
                    self.close(last, closed)?;
                    self.next = Some(periods.slice(last.1)?);
                }
            }
        }
        Ok(())
    }

    fn deadline(&self, (start, end): (i64, i64)) -> i64 {
        let lateness = self.closing.as_ref().and_then(|closing| closing.lateness);
        end.saturating_add(lateness.unwrap_or(end.saturating_sub(start)))
    }

    fn set_deadline(&mut self) {
        let deadline = self.upcoming().map_or(i64::MAX, |last| self.deadline(last));
        self.closing.iter_mut().for_each(|closing| closing.deadline = deadline);
    }

    /// Whether every chart that covers `slice` has closed.
    fn is_past(&self, slice: (i64, i64)) -> bool {
        self.next.is_some_and(|next| slice.0 < self.chart_start(next))
    }

    /// Counts events from `at` on that share a slice, and gives where they end.
    fn count_run(&mut self, events: &Events, mut at: usize) -> Result<usize> {
        let time = |at: usize| events.times.get(at).copied().unwrap_or(0);
        if let Some(periods) = self
            .slicing
            .periods
            .as_ref()
            .filter(|_| !(self.current.0..self.current.1).contains(&time(at)))
        {
            self.current = periods.slice(time(at))?;
        }
        let slice = self.current;
        if self.is_past(slice) {
            self.late += 1;
            return Ok(at + 1);
        }
        if let Entry::Vacant(free) = self.slices.entry(slice) {
            free.insert(Groups::new());
            self.set_deadline();
        }
        let (groups, mut reached) = (self.slices.entry(slice).or_default(), None);
        while at < events.len() && (slice.0..slice.1).contains(&time(at)) && reached.is_none() {
            let summary =
                groups.entry_ref(events.group(at).unwrap_or_default()).or_insert_with(|| {
                    self.summaries += 1;
                    self.empty.clone()
                });
            let most = self.slicing.max_summaries;
            ensure!(
                self.summaries <= most,
                "the input needs over {} summaries, one for each group in each slice; use fewer groups or longer slices, or raise --max-summaries",
                grouped(most as u64)
            );
            summary.count(events.keys.get(at), events.weight(at))?;
            self.partly_late += u64::from(self.next.is_some_and(|next| slice < next));
            reached = self
                .closing
                .as_mut()
                .and_then(|closing| closing.watermark.vote(time(at), closing.deadline));
            at += 1;
        }
        reached.map_or(Ok(()), |time| self.advance(time))?;
        Ok(at)
    }
}

impl<S: Counter> Sink for Sliced<'_, S> {
    fn accept(&mut self, events: &Events) -> Result<()> {
        let mut at = 0;
        while at < events.len() {
            at = self.count_run(events, at)?;
        }
        Ok(())
    }
}
