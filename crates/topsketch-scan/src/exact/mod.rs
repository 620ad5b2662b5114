//! Exact charts in bounded memory. The bounds from the first pass decide how much is left to do:
//!
//! - nothing, if every key that could be a row has an exact count;
//! - a recount of those few keys, if no untracked key could be a row;
//! - otherwise, a count of every key, part by part from temporary files.

mod exact_top;

use std::collections::BTreeMap;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use exact_top::ExactTop;
use hashbrown::HashMap;
use topsketch::Label;
use topsketch_engine::slicing::{Slice, Slicer};
use topsketch_engine::spec::Spelling;
use topsketch_engine::table::{Table, label};
use topsketch_engine::{Answer, Events, Limit, Top};
use topsketch_input::Sink;

use crate::spill::{ALTERED, Buffers, Resources, Spill, push_number, take_number};
use crate::{Control, Distinct, Input, Split, lock};

const RESOURCES: Resources = Resources { threads: 2, bytes: 6 << 20 };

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
        let spill = Spill::new(spelling.of("exact"));
        let charts = first
            .iter()
            .zip(0..)
            .map(|(&(slice, group, _), at)| ((slice, &group[..]), at))
            .collect();
        let recount = || Recount {
            tasks: &tasks,
            charts: &charts,
            counts: vec![0; candidates],
            totals: vec![0; tasks.len()],
            spill: &spill,
            buffers: Buffers::default(),
            name: Vec::new(),
            spelling,
        };
        let sink = |_| SecondPass {
            recount: recount(),
            slicer: Slicer::new(split.periods.clone()),
            distinct: split.distinct(),
        };
        let shares = if input.options.distinct.is_some() { 1 } else { input.options.threads.get() };
        let sinks: Vec<_> = (0..shares).map(sink).map(Mutex::new).collect();
        control.scan(input, &sinks)?;
        if control.progress.is_stopped() {
            return Ok(None);
        }
        let mut sinks: Vec<_> = sinks.iter().map(lock).collect();
        sinks.iter_mut().try_for_each(|sink| sink.finish())?;
        for (chart, (.., top)) in first.iter().enumerate() {
            let total: u128 = sinks.iter().map(|sink| u128::from(sink.recount.totals[chart])).sum();
            ensure!(total == top.total().into(), spelling.fill(CHANGED));
            if let Task::Recount(keys) = &tasks[chart] {
                for (key, &at) in keys {
                    tops[chart].offer(key, sinks.iter().map(|sink| sink.recount.counts[at]).sum());
                }
            }
        }
        spill.count(RESOURCES, &control.progress, &mut |mut name, count| {
            let chart = take_number(&mut name).context(ALTERED)?;
            tops[chart as usize].offer(name, count);
            Ok(())
        })?;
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
    counts: Vec<u64>,
    totals: Vec<u64>,
    spill: &'a Spill,
    buffers: Buffers,
    /// In the spill, a key's name starts with its chart's number.
    name: Vec<u8>,
    spelling: Spelling,
}

impl Recount<'_> {
    #[inline]
    fn add(&mut self, slice: Slice, group: &[u8], key: &[u8], weight: u64) -> Result<()> {
        let changed = || self.spelling.fill(CHANGED);
        let chart = if self.tasks.len() == 1 {
            0
        } else {
            *self.charts.get(&(slice, group)).with_context(changed)?
        };
        self.totals[chart] = self.totals[chart].checked_add(weight).with_context(changed)?;
        match &self.tasks[chart] {
            Task::Nothing => {}
            Task::Recount(keys) => {
                if let Some(&at) = keys.get(key) {
                    self.counts[at] += weight;
                }
            }
            Task::Spill => {
                self.name.clear();
                push_number(chart as u64, &mut self.name);
                self.name.extend_from_slice(key);
                self.spill.push(&mut self.buffers, &self.name, weight)?;
            }
        }
        Ok(())
    }
}

struct SecondPass<'a> {
    recount: Recount<'a>,
    slicer: Slicer,
    distinct: Option<Distinct>,
}

impl SecondPass<'_> {
    fn finish(&mut self) -> Result<()> {
        let recount = &mut self.recount;
        if let Some(distinct) = self.distinct.take() {
            distinct.finish(|slice, group: &[u8], key: &[u8]| recount.add(slice, group, key, 1))?;
        }
        recount.spill.flush(&mut recount.buffers)
    }
}

impl Sink for SecondPass<'_> {
    fn accept(&mut self, events: &Events) -> Result<()> {
        let recount = &mut self.recount;
        for (at, key) in events.keys.iter().enumerate() {
            let slice = self.slicer.slice(events.time(at))?;
            match &mut self.distinct {
                Some(distinct) => {
                    distinct.push(slice, events, at, |slice, group: &[u8], key: &[u8]| {
                        recount.add(slice, group, key, 1)
                    })?
                }
                None => recount.add(slice, events.group(at), key, events.weight(at))?,
            }
        }
        Ok(())
    }
}
