//! One chart's summaries, from the last payload to the next.

use anyhow::Result;
use topsketch_engine::slicing::{Arrival, LiveWindow};
use topsketch_engine::table::{StagedTable, TableLimits};
use topsketch_engine::text::quoted;
use topsketch_engine::{Top, time};
use topsketch_wire::{ChartInfo, MAX_BODY_BYTES, MAX_GROUP_BYTES, MAX_PARTS, RunInfo};

use crate::client::gzipped;
use crate::position::Position;
use crate::queue::Payload;
use crate::{Tally, add};

/// A summary's saved form is at most half as large again as it is in memory.
const MOST_BYTES: usize = MAX_BODY_BYTES / 2;

/// Staged events take more once they are counted, so few of them may wait.
const MOST_STAGED_BYTES: usize = 2 << 20;

/// The future starts this much sooner here, to allow for what is not known of the server's clock.
const CLOCK_ERROR_MS: i64 = 5_000;

pub struct Feed {
    pub chart: ChartInfo,
    /// What the server had of this edge's runs at the start.
    runs: Vec<RunInfo>,
    /// That of the present run, until the input has passed it.
    pub known: Option<RunInfo>,
    /// The weight passed over on the way there.
    passed: u64,
    /// The run's number at the start, and at the last payload.
    first: u64,
    pub sealed: u64,
    /// The weight that the run had at the start.
    first_weight: u64,
    table: StagedTable<Top>,
    /// The server's time, and the chart's window at that time.
    now: i64,
    window: LiveWindow,
    late: u64,
    /// The weight of the run's late events and of its refused ones, which its mark keeps.
    run_left_out: [u64; 2],
    /// Of the events that no payload accounts for.
    pub tally: Tally,
}

impl Feed {
    pub fn new(chart: ChartInfo, runs: Vec<RunInfo>) -> Result<Self> {
        anyhow::ensure!(
            (1..=chart.window_seconds).contains(&chart.every_seconds)
                && chart.window_seconds < 1 << 40,
            "the server gives impossible settings for chart {}",
            quoted(&chart.name)
        );
        let limits = TableLimits { staged: MOST_STAGED_BYTES, ..TableLimits::NONE };
        Ok(Self {
            table: StagedTable::new(Top::with_memory(chart.memory_bytes)?, limits, 1),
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
            run_left_out: [0; 2],
            tally: Tally::default(),
        })
    }

    pub fn start(&mut self, run: &str) {
        self.known = self.runs.iter().find(|known| known.run == run).cloned();
        self.first = self.known.as_ref().map_or(0, |known| known.number);
        (self.sealed, self.first_weight, self.run_left_out) = (self.first, 0, [0; 2]);
    }

    /// Passes over an event that the server should have. Gives false if it turns out to have others.
    pub fn pass_known(&mut self, weight: u64, position: &Position) -> bool {
        self.passed = self.passed.saturating_add(weight);
        let Some(known) = self.known.as_ref().filter(|known| known.number <= position.number)
        else {
            return true;
        };
        let mut mark = known.mark.as_deref().unwrap_or_default().split('.');
        let is_same = mark.next() == position.digest().as_deref();
        if is_same {
            // What the earlier push left out is still not counted, and is told again.
            self.run_left_out =
                [(); 2].map(|()| mark.next().and_then(|weight| weight.parse().ok()).unwrap_or(0));
            let [late, refused] = self.run_left_out;
            let counted =
                std::mem::take(&mut self.passed).saturating_sub(late).saturating_sub(refused);
            self.tally.add(Tally { late, refused, duplicate: counted, ..Tally::default() });
            (self.known, self.first_weight) = (None, counted);
        }
        is_same
    }

    /// Takes the server's time for the events that follow.
    pub fn set_time(&mut self, now: i64) {
        (self.now, self.window) = (now, window_at(&self.chart, now));
    }

    /// Counts an event. Gives the cause of the first that is refused.
    #[inline]
    pub fn count(
        &mut self,
        key: &[u8],
        group: &[u8],
        weight: u64,
        time: i64,
    ) -> Result<Option<String>> {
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
            Arrival::Timely(slice) => self.table.push(slice, group, (key, weight), || ())?,
        }
        Ok(None)
    }

    #[cold]
    fn refuse(&mut self, weight: u64, cause: impl FnOnce() -> String) -> Option<String> {
        let is_first = self.tally.refused == 0;
        add(&mut self.tally.refused, weight);
        add(&mut self.run_left_out[1], weight);
        is_first.then(cause)
    }

    /// Whether a payload should take no more.
    pub fn is_full(&self) -> bool {
        self.table.bytes() >= MOST_BYTES || self.table.table().summaries() >= MAX_PARTS
    }

    /// Makes a payload of all since the last, for the chart of this `index`.
    pub fn seal(&mut self, index: usize, position: &Position) -> Result<Payload> {
        let (table, mut bundle) = (self.table.take()?, Vec::new());
        table.save(&mut bundle)?;
        // The bundle has checked that this does not overflow.
        let weight = table.sorted().iter().map(|(.., top)| top.total()).sum();
        self.sealed = position.number;
        let [late, refused] = self.run_left_out;
        Ok(Payload {
            chart: index,
            run: position.run.clone(),
            first: self.first,
            first_weight: self.first_weight,
            number: position.number,
            remembered_until: topsketch_input::now() + 1000 * self.chart.window_seconds,
            mark: position.digest().map(|digest| format!("{digest}.{late}.{refused}")),
            weight,
            late: std::mem::take(&mut self.late),
            gzipped: gzipped(&bundle)?,
        })
    }
}

fn window_at(chart: &ChartInfo, now: i64) -> LiveWindow {
    let mut window = LiveWindow::new(1000 * chart.window_seconds, 1000 * chart.every_seconds, now);
    window.future -= CLOCK_ERROR_MS;
    window
}
