//! One chart's summaries, from the last payload to the next.

use anyhow::Result;
use hashbrown::HashMap;
use topsketch::{Bundle, Label, TopK};
use topsketch_input::{quoted, time};
use topsketch_wire::service::{
    ChartInfo, MAX_AHEAD_MS, MAX_BODY_BYTES, MAX_GROUP_BYTES, MAX_PARTS, RunInfo,
};

use crate::client::gzipped;
use crate::outbox::Payload;
use crate::position::Position;
use crate::{Tally, add};

/// A summary's saved form is at most half as large again as it is in memory.
const MOST_BYTES: usize = MAX_BODY_BYTES / 2;

/// What a summary takes beyond its own bytes and its group's.
const OVERHEAD: usize = 64;

/// Allows for what is not known of the server's clock.
const MOST_AHEAD_MS: i64 = MAX_AHEAD_MS - 5_000;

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
    empty: TopK<[u8]>,
    /// By the slice's start, then by group.
    slices: HashMap<i64, HashMap<Vec<u8>, TopK<[u8]>>>,
    parts: usize,
    bytes: usize,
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
        let (empty, slices) = (TopK::with_memory(chart.memory_bytes)?, HashMap::new());
        Ok(Self {
            chart,
            runs,
            known: None,
            passed: 0,
            first: 0,
            sealed: 0,
            empty,
            slices,
            parts: 0,
            bytes: 0,
            late: 0,
            run_left_out: [0; 2],
            tally: Tally::default(),
        })
    }

    pub fn start(&mut self, run: &str) {
        self.known = self.runs.iter().find(|known| known.run == run).cloned();
        self.first = self.known.as_ref().map_or(0, |known| known.number);
        (self.sealed, self.run_left_out) = (self.first, [0; 2]);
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
            self.known = None;
        }
        is_same
    }

    /// Counts an event at the server's time `now`. Gives the cause of the first that is refused.
    #[inline]
    pub fn count(
        &mut self,
        key: &[u8],
        group: &[u8],
        weight: u64,
        time: i64,
        now: i64,
    ) -> Result<Option<String>> {
        let (every, window) = (1000 * self.chart.every_seconds, 1000 * self.chart.window_seconds);
        let start = time - time.rem_euclid(every);
        if start + window <= now {
            add(&mut self.late, weight);
            add(&mut self.run_left_out[0], weight);
        } else if time >= now + MOST_AHEAD_MS {
            return Ok(self.refuse(weight, || {
                format!(
                    "its time, {}, is in the future; the server's is {}",
                    time::show(time),
                    time::show(now)
                )
            }));
        } else if group.len() > MAX_GROUP_BYTES {
            return Ok(self.refuse(weight, || {
                format!("its group, {}, is over {MAX_GROUP_BYTES} bytes", quoted(group))
            }));
        } else {
            let top = self.slices.entry(start).or_default().entry_ref(group).or_insert_with(|| {
                self.parts += 1;
                self.bytes += self.empty.memory_used() + group.len() + OVERHEAD;
                self.empty.clone()
            });
            let before = top.memory_used();
            top.add(key, weight)?;
            self.bytes = self.bytes + top.memory_used() - before;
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
        self.bytes >= MOST_BYTES || self.parts >= MAX_PARTS
    }

    /// Makes a payload of all since the last, for the chart of this `index`.
    pub fn seal(&mut self, index: usize, position: &Position) -> Result<Payload> {
        let mut bundle = Bundle::new(self.empty.clone());
        for (start, groups) in self.slices.drain() {
            let slice = Some((start, start + 1000 * self.chart.every_seconds));
            for (group, top) in groups {
                bundle
                    .add(Label::new(slice, Some(group).filter(|group| !group.is_empty())), top)?;
            }
        }
        (self.parts, self.bytes, self.sealed) = (0, 0, position.number);
        let [late, refused] = self.run_left_out;
        Ok(Payload {
            chart: index,
            run: position.run.clone(),
            first: self.first,
            number: position.number,
            remembered_until: time::now() + 1000 * self.chart.window_seconds,
            mark: position.digest().map(|digest| format!("{digest}.{late}.{refused}")),
            weight: bundle.total(),
            late: std::mem::take(&mut self.late),
            gzipped: gzipped(&bundle.to_bytes())?,
        })
    }
}
