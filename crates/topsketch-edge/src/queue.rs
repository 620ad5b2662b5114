//! Payloads that wait to be sent, and what became of those that were. The queue makes no request
//! and reads no clock. It measures waits with an `Instant`, and how long the server remembers a
//! payload with the time of day.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use hashbrown::HashMap;
use topsketch_engine::units::{show_duration, show_size};
use topsketch_wire::{Ack, Stamp};

use crate::client::Failure;
use crate::{Reading, Settings, Tally, add};

/// A server that is silent for this long counts as unavailable, even before the request times out.
const SILENCE: Duration = Duration::from_secs(10);

/// A payload of this weight is itself the cause if a chart's total would overflow.
pub const ABSURD_WEIGHT: u64 = 1 << 56;

pub struct Payload {
    pub run: String,
    /// The number and the weight that the run had before this push.
    pub first: u64,
    pub first_weight: u64,
    pub number: u64,
    /// The server keeps its receipt and its events at least until this time, by our clock.
    pub remembered_until: i64,
    pub mark: Option<String>,
    pub weight: u64,
    pub late: u64,
    /// The bytes of positions that the body starts with.
    pub positions: Option<usize>,
    pub gzipped: Vec<u8>,
}

/// What happens once too much is unsent and the server is unavailable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overflow {
    /// A file waits for as long as the timeout.
    Wait,
    /// A pipe's writer must not be held up, so the oldest payloads are dropped.
    Drop,
    /// An input with positions loses nothing by waiting, so reading pauses.
    Pause,
    /// A target that shares such a pipe must not hold up the others, so it fails. It can catch up
    /// after a restart.
    GiveUp,
}

impl Overflow {
    pub fn of(reading: Reading, is_pipe: bool, is_alone: bool) -> Self {
        match reading {
            Reading::Whole | Reading::Queued if !is_pipe => Self::Wait,
            Reading::Whole => Self::Drop,
            Reading::Queued if !is_alone => Self::GiveUp,
            _ => Self::Pause,
        }
    }
}

pub struct Queue {
    settings: Settings,
    name: String,
    url: String,
    chart: String,
    /// The first may have reached the server, so it is never dropped.
    payloads: VecDeque<Arc<Payload>>,
    bytes: usize,
    runs: HashMap<String, Run>,
    tally: Tally,
    /// When the first payload reached the front of the queue.
    waits_since: Instant,
    /// Why the last attempt failed.
    last_error: Option<String>,
    failure: Option<String>,
    overflow: Overflow,
    /// Whether the server can leave out just the groups that are past its limit.
    pub skips_groups: bool,
    is_closed: bool,
}

/// What the server has acknowledged of a run.
struct Run {
    number: u64,
    remembered_until: i64,
    /// The number, the accepted weight and `remembered_until` of each payload that is in the window.
    recent: VecDeque<(u64, u64, i64)>,
}

impl Queue {
    pub fn new(settings: Settings, url: &str, chart: &str, now: Instant) -> Self {
        Self {
            name: settings
                .id
                .clone()
                .unwrap_or_else(|| format!("edge-{:08x}", rand::random::<u32>())),
            url: url.into(),
            chart: chart.into(),
            payloads: VecDeque::new(),
            bytes: 0,
            runs: HashMap::new(),
            tally: Tally::default(),
            waits_since: now,
            last_error: None,
            failure: None,
            overflow: Overflow::Wait,
            skips_groups: false,
            is_closed: false,
            settings,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.payloads.is_empty()
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Fails if nothing more will be sent.
    pub fn check(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), |failure| Err(anyhow!(failure)))
    }

    pub fn push(&mut self, payload: Payload, overflow: Overflow, now: Instant) {
        if self.is_empty() {
            self.waits_since = now;
        }
        self.overflow = overflow;
        self.bytes += payload.gzipped.len();
        self.payloads.push_back(payload.into());
    }

    /// Returns whether reading can go on. Past the limit on unsent bytes, it applies the
    /// [`Overflow`] policy.
    pub fn make_room(&mut self, now: Instant) -> Result<bool> {
        while self.bytes > self.settings.max_unsent && self.payloads.len() > 1 {
            let is_unavailable = self.is_retrying() || now - self.waits_since > SILENCE;
            let cause =
                format!("over {} was unsent (--max-unsent)", show_size(self.settings.max_unsent));
            match self.overflow {
                Overflow::Wait => return self.check_timeout(self.waits_since, now).map(|()| false),
                Overflow::Drop if is_unavailable => self.give_up(1, &cause),
                Overflow::GiveUp if is_unavailable && self.failure.is_none() => {
                    self.fail(format!("{cause}, so {} is left behind; it catches up when the edge reads those offsets again", self.url));
                }
                _ => return self.check().map(|()| false),
            }
        }
        Ok(true)
    }

    /// Whether the last attempt failed, and is to be made again.
    pub fn is_retrying(&self) -> bool {
        self.last_error.is_some()
    }

    pub fn fail(&mut self, cause: String) {
        self.failure = Some(cause);
    }

    fn note_retry(&mut self, error: &anyhow::Error) {
        if self.last_error.replace(format!("{error:#}")).is_none() {
            (self.settings.note)(format!(
                "{error:#}; keeping what is unsent for {}, and trying again",
                self.chart
            ));
        }
    }

    /// Fails for good if the first payload has waited too long since `start`.
    pub fn check_timeout(&mut self, start: Instant, now: Instant) -> Result<()> {
        let timeout = self.settings.timeout;
        if self.failure.is_none() && now - self.waits_since.max(start) > timeout {
            let last_error =
                self.last_error.clone().unwrap_or_else(|| format!("{} does not answer", self.url));
            let timeout = show_duration(timeout.as_millis() as i64);
            self.failure = Some(format!("gave up after {timeout} (--timeout): {last_error}"));
        }
        self.check()
    }

    /// The payload to send at this `time` of day, and the stamp that identifies it.
    pub fn next(&mut self, time: i64) -> Option<(Arc<Payload>, Stamp)> {
        let payload =
            self.payloads.front().filter(|_| !self.is_closed && self.failure.is_none())?.clone();
        let Run { number, remembered_until, .. } = *self.run();
        let stamp = Stamp {
            edge: Some(self.name.clone()),
            run: Some(payload.run.clone()),
            number: Some(payload.number),
            after: (time < remembered_until).then_some(number),
            mark: payload.mark.clone(),
            late: (payload.late > 0).then_some(payload.late),
            positions: payload.positions,
            on_limit: self.skips_groups.then(|| "skip".into()),
        };
        Some((payload, stamp))
    }

    /// The run of the first payload.
    fn run(&mut self) -> &mut Run {
        let Payload { ref run, first, first_weight, remembered_until, .. } = *self.payloads[0];
        self.runs.entry(run.clone()).or_insert_with(|| Run {
            number: first,
            remembered_until: i64::MAX,
            recent: [(first, first_weight, remembered_until)].into(),
        })
    }

    /// A restore or a power cut can set the server's run back to the number `reached`. A file can
    /// be pushed again, but a pipe can only continue from there. Returns whether the run continues.
    pub fn step_back(&mut self, reached: u64) -> bool {
        if self.overflow == Overflow::Wait || reached >= self.run().number {
            return false;
        }
        let run = self.run();
        let kept = run.recent.partition_point(|&(number, ..)| number <= reached);
        let lost =
            run.recent.drain(kept..).map(|(_, weight, _)| weight).fold(0, u64::saturating_add);
        run.number = reached;
        add(&mut self.tally.dropped, lost);
        let chart = &self.chart;
        (self.settings.note)(format!(
            "the server has lost {lost} events of {chart} that it had acknowledged; going on"
        ));
        true
    }

    /// Takes the outcome of sending the first payload, at this `time` of day.
    pub fn record(&mut self, sent: Result<Ack, Failure>, now: Instant, time: i64) {
        match sent {
            Ok(Ack { accepted, late, refused, .. }) => {
                let refused = refused.unwrap_or(0);
                if refused > 0 && self.tally.refused == 0 {
                    (self.settings.note)(format!(
                        "chart {} has reached the server's --max-groups, so the events of new groups are refused",
                        self.chart
                    ));
                }
                let Payload { number, remembered_until, .. } = *self.payloads[0];
                let run = self.run();
                (run.number, run.remembered_until) = (number, remembered_until);
                run.recent.drain(..run.recent.partition_point(|&(.., until)| until <= time));
                run.recent.push_back((number, accepted, remembered_until));
                self.tally.add(Tally { accepted, late, refused, ..Tally::default() });
                self.remove(0);
            }
            Err(
                Failure::Unavailable(error) | Failure::Blocked(error) | Failure::NoChart(error),
            ) => {
                return self.note_retry(&error);
            }
            Err(Failure::OverLimit(error)) if self.overflow != Overflow::Wait => {
                // The server leaves out extra groups by itself, so this is the limit on the total,
                // which an operator can fix.
                if self.skips_groups && self.payloads[0].weight < ABSURD_WEIGHT {
                    return self.note_retry(&error);
                }
                self.give_up(0, &format!("{error:#}"))
            }
            Err(Failure::Conflict(error) | Failure::OverLimit(error) | Failure::Fatal(error)) => {
                return self.fail(format!("{error:#}"));
            }
        }
        if self.last_error.take().is_some() {
            (self.settings.note)(format!("{} answers again for {}", self.url, self.chart));
        }
        self.waits_since = now;
    }

    /// Gives the tally, and sends no more.
    pub fn close(&mut self) -> Tally {
        self.is_closed = true;
        let mut tally = self.tally;
        for payload in &self.payloads {
            tally.add(Tally { unsent: payload.weight, late: payload.late, ..Tally::default() });
        }
        tally
    }

    fn give_up(&mut self, at: usize, cause: &str) {
        let Payload { weight, late, .. } = *self.payloads[at];
        self.remove(at);
        self.tally.add(Tally { dropped: weight, late, ..Tally::default() });
        (self.settings.note)(format!("dropped {weight} events for {}: {cause}", self.chart));
    }

    fn remove(&mut self, at: usize) {
        self.bytes -= self.payloads.remove(at).map_or(0, |payload| payload.gzipped.len());
    }
}

#[cfg(test)]
mod tests;
