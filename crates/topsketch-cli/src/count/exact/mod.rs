//! Exact charts in bounded memory. The first pass's proof decides how much is left to do:
//!
//! - nothing, if every key that could be a row has an exact count;
//! - a recount of those few keys, if no untracked key could be a row;
//! - otherwise, a count of every key, part by part from temporary files.

mod podium;
mod spill;

use std::collections::BTreeMap;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use hashbrown::HashMap;
use podium::Podium;
use spill::{Buffers, Spill};
use topsketch::{Bundle, Label, TopK};
use topsketch_input::{Events, Sink};
use topsketch_wire::{Cut, Sheet};

use super::{Periods, lock};
use crate::arguments::Input;
use crate::monitor::Monitor;

/// What the second pass does for one chart.
enum Task {
    Nothing,
    /// Each candidate's place among all the counts.
    Recount(HashMap<Vec<u8>, usize>),
    Spill,
}

/// Each summary's exact chart, or `None` if Ctrl-C came first. The sources are pinned.
pub fn charts(
    first: &Bundle<TopK<[u8]>>,
    cut: Cut,
    periods: Option<&Periods>,
    input: &Input,
    monitor: &Monitor,
) -> Result<Option<BTreeMap<Label, Sheet>>> {
    let mut candidates = 0;
    let (tasks, mut podiums): (Vec<_>, Vec<_>) =
        first.iter().map(|(_, top)| plan(top, cut, &mut candidates)).unzip();
    if !tasks.iter().all(|task| matches!(task, Task::Nothing)) {
        let spill = Spill::default();
        let mut charts = Charts::new();
        for (chart, (label, _)) in first.iter().enumerate() {
            charts
                .entry(label.slice)
                .or_default()
                .insert(label.group.as_deref().unwrap_or_default(), chart);
        }
        let sink = |_| {
            let (counts, totals) = (vec![0; candidates], vec![0; tasks.len()]);
            Recount {
                tasks: &tasks,
                charts: &charts,
                periods,
                slice: None,
                counts,
                totals,
                buffers: spill.buffers(),
            }
            .into()
        };
        let sinks: Vec<Mutex<_>> = (0..input.options.threads.get()).map(sink).collect();
        monitor.scan(&input.sources, &input.options, &sinks, |_| Ok(String::new()))?;
        let mut sinks: Vec<_> = sinks.iter().map(lock).collect();
        if monitor.progress.is_stopped() {
            return Ok(None);
        }
        for (chart, (_, top)) in first.iter().enumerate() {
            ensure!(
                sinks.iter().map(|sink| u128::from(sink.totals[chart])).sum::<u128>()
                    == top.total().into(),
                CHANGED
            );
            if let Task::Recount(keys) = &tasks[chart] {
                keys.iter().for_each(|(key, &at)| {
                    podiums[chart].offer(key, sinks.iter().map(|sink| sink.counts[at]).sum())
                });
            }
        }
        sinks.iter_mut().try_for_each(|sink| sink.buffers.flush())?;
        spill
            .count(&monitor.progress, &mut |chart, key, count| podiums[chart].offer(key, count))?;
    }
    let sheets = first
        .iter()
        .zip(podiums)
        .map(|((label, _), podium)| (label.clone(), podium.sheet(label.clone())));
    Ok((!monitor.progress.is_stopped()).then(|| sheets.collect()))
}

const CHANGED: &str = "the input changed between the two passes of --exact, or its times are those of arrival; see --time";

/// The task for one chart, and its podium with all that is known already.
fn plan(top: &TopK<[u8]>, cut: Cut, candidates: &mut usize) -> (Task, Podium) {
    let mut podium = Podium::new(cut, top.total());
    // A key whose count is at most this cannot be a row, even by a tie.
    let bar = cut.threshold(top.total()).unwrap_or_else(|| {
        let mut lowers: Vec<_> = top.chart(usize::MAX).rows().iter().map(|row| row.lower).collect();
        lowers.sort_unstable();
        lowers.iter().rev().nth(cut.rows() - 1).map_or(0, |kth| kth - 1)
    });
    let chart = top.above(bar);
    if !chart.is_complete() {
        return (Task::Spill, podium);
    }
    podium.leave_out(chart.unlisted_max());
    if chart.rows().iter().all(|row| row.lower == row.upper) {
        chart.rows().iter().for_each(|row| podium.offer(&row.key, row.count));
        return (Task::Nothing, podium);
    }
    let keys: HashMap<_, _> =
        chart.into_rows().into_iter().map(|row| row.key).zip(*candidates..).collect();
    *candidates += keys.len();
    (Task::Recount(keys), podium)
}

/// Each chart's number, by slice and group.
type Charts<'a> = HashMap<Option<(i64, i64)>, HashMap<&'a [u8], usize>>;

struct Recount<'a> {
    tasks: &'a [Task],
    charts: &'a Charts<'a>,
    periods: Option<&'a Periods>,
    /// That of the last event.
    slice: Option<(i64, i64)>,
    counts: Vec<u64>,
    totals: Vec<u64>,
    buffers: Buffers<'a>,
}

impl Recount<'_> {
    #[inline]
    fn chart_of(&mut self, events: &Events, at: usize) -> Result<usize> {
        if self.tasks.len() == 1 {
            return Ok(0);
        }
        if let (Some(periods), Some(time)) = (self.periods, events.times.get(at))
            && !self.slice.is_some_and(|(start, end)| (start..end).contains(time))
        {
            self.slice = Some(periods.slice(*time)?);
        }
        let groups = self.charts.get(&self.slice).context(CHANGED)?;
        groups.get(events.group(at).unwrap_or_default()).copied().context(CHANGED)
    }
}

impl Sink for Recount<'_> {
    fn accept(&mut self, events: &Events) -> Result<()> {
        for (at, key) in events.keys.iter().enumerate() {
            let (chart, weight) = (self.chart_of(events, at)?, events.weight(at));
            self.totals[chart] = self.totals[chart].checked_add(weight).context(CHANGED)?;
            match &self.tasks[chart] {
                Task::Nothing => {}
                Task::Recount(keys) => {
                    keys.get(key).into_iter().for_each(|&at| self.counts[at] += weight)
                }
                Task::Spill => self.buffers.push(chart, key, weight)?,
            }
        }
        Ok(())
    }
}
