//! Exact charts in bounded memory. The first pass's proof decides how much is left to do:
//!
//! - nothing, if every key that could be a row has an exact count;
//! - a recount of those few keys, if no untracked key could be a row;
//! - otherwise, a count of every key, part by part from temporary files.

mod exact_top;
mod spill;

use std::collections::BTreeMap;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use exact_top::ExactTop;
use hashbrown::HashMap;
use spill::{Buffers, Spill};
use topsketch::Label;
use topsketch_engine::slicing::{Slice, Slicer};
use topsketch_engine::spec::Spelling;
use topsketch_engine::table::{Table, label};
use topsketch_engine::{Answer, Events, Limit, Top};
use topsketch_input::Sink;

use crate::{Control, Input, Split, lock};

pub type Answers = BTreeMap<Label, Answer>;

/// What the second pass does for one chart.
enum Task {
    Nothing,
    /// Each candidate's place among all the counts.
    Recount(HashMap<Vec<u8>, usize>),
    Spill,
}

/// Each summary's exact chart, or `None` if Ctrl-C came first. The sources are pinned.
pub fn charts(
    table: &Table<Top>,
    limit: Limit,
    split: &Split,
    input: &Input,
    control: &Control,
) -> Result<Option<Answers>> {
    let (first, spelling, mut candidates) = (table.sorted(), input.options.times.spelling, 0);
    let (tasks, mut tops): (Vec<_>, Vec<_>) =
        first.iter().map(|(.., top)| plan(top, limit, &mut candidates)).unzip();
    if !tasks.iter().all(|task| matches!(task, Task::Nothing)) {
        let spill = Spill::new(spelling);
        let charts = first
            .iter()
            .zip(0..)
            .map(|(&(slice, group, _), at)| ((slice, &group[..]), at))
            .collect();
        let sink = |_| Recount {
            tasks: &tasks,
            charts: &charts,
            slicer: Slicer::new(split.periods.clone()),
            counts: vec![0; candidates],
            totals: vec![0; tasks.len()],
            buffers: spill.buffers(),
            spelling,
        };
        let sinks: Vec<_> = (0..input.options.threads.get()).map(sink).map(Mutex::new).collect();
        control.scan(input, &sinks)?;
        let mut sinks: Vec<_> = sinks.iter().map(lock).collect();
        if control.progress.is_stopped() {
            return Ok(None);
        }
        for (chart, (.., top)) in first.iter().enumerate() {
            let total: u128 = sinks.iter().map(|sink| u128::from(sink.totals[chart])).sum();
            ensure!(total == top.total().into(), spelling.fill(CHANGED));
            if let Task::Recount(keys) = &tasks[chart] {
                for (key, &at) in keys {
                    tops[chart].offer(key, sinks.iter().map(|sink| sink.counts[at]).sum());
                }
            }
        }
        sinks.iter_mut().try_for_each(|sink| sink.buffers.flush())?;
        spill.count(&control.progress, &mut |chart, key, count| tops[chart].offer(key, count))?;
    }
    let answers = first
        .iter()
        .zip(tops)
        .map(|(&(slice, group, _), top)| (label(slice, group), top.answer(label(slice, group))));
    Ok((!control.progress.is_stopped()).then(|| answers.collect()))
}

const CHANGED: &str = "the input changed between the two passes of {exact}, or its times are those of arrival; see {time}";

/// The task for one chart, and its rows with all that is known already.
fn plan(top: &Top, limit: Limit, candidates: &mut usize) -> (Task, ExactTop) {
    let mut exact = ExactTop::new(limit, top.total());
    // A key whose count is at most this cannot be a row, even by a tie.
    let bar = limit.threshold(top.total()).unwrap_or_else(|| {
        let mut lowers: Vec<_> = top.chart(usize::MAX).rows().iter().map(|row| row.lower).collect();
        lowers.sort_unstable();
        lowers.iter().rev().nth(limit.rows() - 1).map_or(0, |kth| kth - 1)
    });
    let chart = top.above(bar);
    if !chart.is_complete() {
        return (Task::Spill, exact);
    }
    exact.leave_out(chart.unlisted_max());
    if chart.rows().iter().all(|row| row.lower == row.upper) {
        chart.rows().iter().for_each(|row| exact.offer(&row.key, row.count));
        return (Task::Nothing, exact);
    }
    let keys: HashMap<_, _> =
        chart.into_rows().into_iter().map(|row| row.key).zip(*candidates..).collect();
    *candidates += keys.len();
    (Task::Recount(keys), exact)
}

struct Recount<'a> {
    tasks: &'a [Task],
    /// Each chart's number, by slice and group.
    charts: &'a HashMap<(Slice, &'a [u8]), usize>,
    slicer: Slicer,
    counts: Vec<u64>,
    totals: Vec<u64>,
    buffers: Buffers<'a>,
    spelling: Spelling,
}

impl Sink for Recount<'_> {
    fn accept(&mut self, events: &Events) -> Result<()> {
        let changed = || self.spelling.fill(CHANGED);
        for (at, key) in events.keys.iter().enumerate() {
            let chart = if self.tasks.len() == 1 {
                0
            } else {
                let slice = self.slicer.slice(events.time(at))?;
                *self.charts.get(&(slice, events.group(at))).with_context(changed)?
            };
            let weight = events.weight(at);
            self.totals[chart] = self.totals[chart].checked_add(weight).with_context(changed)?;
            match &self.tasks[chart] {
                Task::Nothing => {}
                Task::Recount(keys) => {
                    if let Some(&at) = keys.get(key) {
                        self.counts[at] += weight;
                    }
                }
                Task::Spill => self.buffers.push(chart, key, weight)?,
            }
        }
        Ok(())
    }
}
