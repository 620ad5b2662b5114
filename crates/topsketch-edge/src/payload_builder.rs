//! Counts one chart's events in summaries, and seals those into payloads.

use anyhow::Result;
use topsketch::internal::write_bundle;
use topsketch_engine::slicing::{Arrival, LiveWindow, Slice};
use topsketch_engine::spec::Spelling;
use topsketch_engine::table::{Group, StagedTable, TableLimits, label};
use topsketch_engine::text::quoted;
use topsketch_engine::{Events, Top, time};
use topsketch_scan::{Distinct, MOST_PAIR_BYTES};
use topsketch_wire::{
    ChartInfo, MAX_BODY_BYTES, MAX_GROUP_BYTES, MAX_PARTS, MAX_SUMMARY_BYTES, RunInfo,
};

use crate::client::gzipped;
use crate::cursor::Cursor;
use crate::queue::{ABSURD_WEIGHT, Payload};
use crate::{Reading, Settings, Tally, add};

/// A summary's saved form is at most half as large again as it is in memory.
const MAX_PAYLOAD_BYTES: usize = MAX_BODY_BYTES / 2;

/// Each summary that has forgotten keys adds its floors to the slice's, so many small ones would leave few
/// rows certain. An edge therefore counts in this many times the chart's budget, and sends exact counts
/// if they fit in that.
const EXACT_FACTOR: usize = 8;

/// Where a payload cannot end after any event, the events up to its end may bring half of its summaries.
const MAX_SUMMARIES: usize = MAX_PARTS / 2;

/// Staged events take more once they are counted, so few of them may wait.
const MAX_STAGED_BYTES: usize = 2 << 20;

/// A deferred event adds at most so many times its size to a summary.
const GROWTH: u64 = 12;

/// The future starts this much sooner here, to allow for what is not known of the server's clock.
const CLOCK_ERROR_MS: i64 = 5_000;

pub struct PayloadBuilder {
    pub chart: ChartInfo,
    /// What the server had of this edge's runs at the start.
    runs: Vec<RunInfo>,
    /// What the server has of the present run, until the input has been read that far.
    pub known: Option<RunInfo>,
    /// The weight that was skipped because the server has it.
    passed: u64,
    /// The run's number at the start, and at the last payload.
    first: u64,
    pub sealed: u64,
    /// The weight that the run had at the start.
    first_weight: u64,
    table: StagedTable<Top>,
    /// What a summary may take until the next payload.
    budget: usize,
    distinct: Option<Distinct>,
    /// Whether huge weights are refused. An edge that resumes from positions would hit the same
    /// overflow after each restart.
    refuses_absurd: bool,
    /// The server's time, and the chart's window at that time.
    now: i64,
    window: LiveWindow,
    late: u64,
    /// The weight of the run's late events, of its refused ones and of repeated values, which its mark keeps.
    run_left_out: [u64; 3],
    /// The tally of the events that no payload accounts for.
    pub tally: Tally,
}

impl PayloadBuilder {
    pub fn new(chart: ChartInfo, runs: Vec<RunInfo>, settings: &Settings) -> Result<Self> {
        anyhow::ensure!(
            (1..=chart.window_seconds).contains(&chart.every_seconds)
                && chart.window_seconds < 1 << 40
                && (1 << 10..=MAX_SUMMARY_BYTES).contains(&chart.memory_bytes),
            "the server gives impossible settings for chart {}",
            quoted(&chart.name)
        );
        let limits = TableLimits { staged: MAX_STAGED_BYTES, ..TableLimits::NONE };
        Ok(Self {
            table: StagedTable::new(Top::with_memory(large_budget(&chart))?, limits, 1),
            budget: large_budget(&chart),
            refuses_absurd: settings.reading != Reading::Whole,
            distinct: settings
                .is_distinct
                .then(|| Distinct::new(MOST_PAIR_BYTES, 1, Spelling::Flags)),
            now: 0,
            window: window_at(&chart, 0),
            chart,
            runs,
            known: None,
            passed: 0,
            first: 0,
            sealed: 0,
            first_weight: 0,
            late: 0,
            run_left_out: [0; 3],
            tally: Tally::default(),
        })
    }

    pub fn start(&mut self, run: &str) {
        self.known = self.runs.iter().find(|known| known.run == run).cloned();
        self.first = self.known.as_ref().map_or(0, |known| known.number);
        (self.sealed, self.first_weight, self.run_left_out) = (self.first, 0, [0; 3]);
    }

    /// Skips an event that the server should already have. Returns false if the server's digest
    /// shows that it has other events.
    pub fn pass_known(&mut self, weight: u64, cursor: &Cursor) -> bool {
        self.passed = self.passed.saturating_add(weight);
        let Some(known) = self.known.as_ref().filter(|known| known.number <= cursor.number) else {
            return true;
        };
        let mut mark = known.mark.as_deref().unwrap_or_default().split('.');
        let is_same = mark.next() == cursor.digest().as_deref();
        if is_same {
            // What the earlier push left out is still not counted, so it is reported again.
            self.run_left_out =
                [(); 3].map(|()| mark.next().and_then(|weight| weight.parse().ok()).unwrap_or(0));
            let [late, refused, _] = self.run_left_out;
            let counted = self
                .run_left_out
                .into_iter()
                .fold(std::mem::take(&mut self.passed), u64::saturating_sub);
            self.tally.add(Tally { late, refused, duplicate: counted, ..Tally::default() });
            (self.known, self.first_weight) = (None, counted);
        }
        is_same
    }

    /// Keeps the value of an event that the server has, so that its repeats do not count.
    pub fn remember(&mut self, events: &Events, at: usize, time: i64) -> Result<()> {
        match (&mut self.distinct, self.window.place(time)) {
            (Some(distinct), Arrival::Timely(slice)) => distinct.remember(slice, events, at),
            _ => Ok(()),
        }
    }

    /// Takes the server's time for the events that follow.
    pub fn set_time(&mut self, now: i64) {
        (self.now, self.window) = (now, window_at(&self.chart, now));
    }

    /// Counts an event. If it is the first to be refused, returns the cause.
    #[inline]
    pub fn count(&mut self, events: &Events, at: usize, time: i64) -> Result<Option<String>> {
        let (group, weight) = (events.group(at), events.weight(at));
        match self.window.place(time) {
            Arrival::Late => {
                add(&mut self.late, weight);
                add(&mut self.run_left_out[0], weight);
            }
            Arrival::Future => {
                let now = self.now;
                let cause = || {
                    format!(
                        "its time, {}, is in the future; the server's is {}",
                        time::show(time),
                        time::show(now)
                    )
                };
                return Ok(self.refuse(weight, cause));
            }
            Arrival::Timely(_) if group.len() > MAX_GROUP_BYTES => {
                let cause =
                    || format!("its group, {}, is over {MAX_GROUP_BYTES} bytes", quoted(group));
                return Ok(self.refuse(weight, cause));
            }
            Arrival::Timely(_) if weight >= ABSURD_WEIGHT && self.refuses_absurd => {
                return Ok(self.refuse(weight, || format!("its weight, {weight}, is 2^56 or more")));
            }
            Arrival::Timely(slice) => self.push(slice, events, at)?,
        }
        Ok(None)
    }

    #[inline]
    fn push(&mut self, slice: Slice, events: &Events, at: usize) -> Result<()> {
        let (key, group) = (events.keys.get(at), events.group(at));
        let Some(distinct) = &mut self.distinct else {
            return self.table.push(slice, group, (key, events.weight(at)), || ());
        };
        let deferred = distinct.deferred_bytes();
        self.run_left_out[2] += 1;
        distinct.push(slice, events, at, counter(&mut self.table, &mut self.run_left_out[2]))?;
        if distinct.deferred_bytes() > deferred && self.table.table().get(slice, group).is_none() {
            // Its summary must count towards the payload's limits from now on.
            self.table.push(slice, group, (key, 0), || ())?;
        }
        Ok(())
    }

    /// Counts the new values among the deferred events, and forgets those from before the window.
    pub fn settle(&mut self) -> Result<()> {
        let Some(distinct) = &mut self.distinct else { return Ok(()) };
        distinct.settle(counter(&mut self.table, &mut self.run_left_out[2]))?;
        distinct.retire(self.window.start - self.window.every);
        Ok(())
    }

    #[cold]
    fn refuse(&mut self, weight: u64, cause: impl FnOnce() -> String) -> Option<String> {
        let is_first = self.tally.refused == 0;
        add(&mut self.tally.refused, weight);
        add(&mut self.run_left_out[1], weight);
        is_first.then(cause)
    }

    /// Whether the payload is full, even after its summaries are shrunk to the chart's own budget.
    #[inline]
    pub fn is_full(&mut self) -> Result<bool> {
        if self.is_large() && self.budget > self.chart.memory_bytes {
            self.budget = self.chart.memory_bytes;
            self.table.shrink(self.budget)?;
        }
        Ok(self.is_large())
    }

    #[inline]
    fn is_large(&self) -> bool {
        let summaries = self.table.table().summaries();
        let deferred = self.distinct.as_ref().map_or(0, Distinct::deferred_bytes);
        let growth = ((GROWTH * deferred) as usize).min(summaries * self.budget);
        self.table.bytes() + growth >= MAX_PAYLOAD_BYTES || summaries >= MAX_SUMMARIES
    }

    /// Makes a payload of everything counted since the last one. Call [`Self::settle`] first. The
    /// body starts with `positions`, if there are any.
    pub fn seal(&mut self, cursor: &Cursor, positions: Option<Vec<u8>>) -> Result<Payload> {
        let (table, memory) = (self.table.take()?, self.chart.memory_bytes);
        let (positions, mut body) =
            (positions.as_ref().map(Vec::len), positions.unwrap_or_default());
        let save = |&(slice, group, top): &(Slice, &Group, &Top)| {
            let mut top = top.clone();
            if top.untracked_max() > 0 {
                top.shrink(memory).expect("leaders shrink to any chart's budget");
            }
            (label(slice, group), top.to_bytes())
        };
        write_bundle::<_, anyhow::Error>(
            &Top::with_memory(memory)?.to_bytes(),
            &table.sorted(),
            save,
            &mut body,
        )?;
        self.budget = large_budget(&self.chart);
        // The bundle has checked that this does not overflow.
        let weight = table.sorted().iter().map(|(.., top)| top.total()).sum();
        self.sealed = cursor.number;
        let [late, refused, repeats] = self.run_left_out;
        let repeats = if repeats > 0 { format!(".{repeats}") } else { String::new() };
        Ok(Payload {
            run: cursor.run.clone(),
            first: self.first,
            first_weight: self.first_weight,
            number: cursor.number,
            remembered_until: topsketch_input::now() + 1000 * self.chart.window_seconds,
            mark: cursor.digest().map(|digest| format!("{digest}.{late}.{refused}{repeats}")),
            weight,
            late: std::mem::take(&mut self.late),
            positions,
            gzipped: gzipped(&body)?,
        })
    }
}

/// Counts each event that turns out to be no repeat.
fn counter(
    table: &mut StagedTable<Top>,
    repeats: &mut u64,
) -> impl FnMut(Slice, &[u8], &[u8]) -> Result<()> {
    |slice, group, key| {
        *repeats -= 1;
        table.push(slice, group, (key, 1), || ())
    }
}

fn large_budget(chart: &ChartInfo) -> usize {
    chart.memory_bytes.saturating_mul(EXACT_FACTOR).min(MAX_SUMMARY_BYTES)
}

fn window_at(chart: &ChartInfo, now: i64) -> LiveWindow {
    let mut window = LiveWindow::new(1000 * chart.window_seconds, 1000 * chart.every_seconds, now);
    window.future -= CLOCK_ERROR_MS;
    window
}
