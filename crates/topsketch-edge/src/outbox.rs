//! Payloads that wait, and the thread that sends them, one at a time and in order.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use hashbrown::HashMap;
use parking_lot::{Condvar, Mutex, MutexGuard};
use topsketch_input::units::{show_duration, show_size};
use topsketch_input::{Progress, time};
use topsketch_wire::service::Stamp;

use crate::client::{Client, Failure, back_off};
use crate::{Settings, Tally, add};

/// A server that is silent for this long counts as away, even before the request times out.
const SILENCE: Duration = Duration::from_secs(10);

pub struct Payload {
    pub chart: usize,
    pub run: String,
    /// The number that the run had before this push.
    pub first: u64,
    pub number: u64,
    /// The server keeps its receipt at least until this time, by our clock.
    pub remembered_until: i64,
    pub mark: Option<String>,
    pub weight: u64,
    pub late: u64,
    pub gzipped: Vec<u8>,
}

pub struct Outbox {
    pub client: Client,
    pub settings: Settings,
    name: String,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    /// The first may have reached the server, so it is never dropped.
    queue: VecDeque<Arc<Payload>>,
    bytes: usize,
    tallies: Vec<Tally>,
    /// When the first's turn came.
    waits_since: Instant,
    /// Why the last attempt failed.
    trouble: Option<String>,
    failure: Option<String>,
    /// Whether a payload that the server will never take may be given up, as a pipe's may.
    may_drop: bool,
    is_closed: bool,
}

impl Outbox {
    pub fn open(client: Client, settings: Settings) -> Arc<Self> {
        let name =
            settings.id.clone().unwrap_or_else(|| format!("edge-{:08x}", rand::random::<u32>()));
        let state = State {
            queue: VecDeque::new(),
            bytes: 0,
            tallies: vec![Tally::default(); settings.charts.len()],
            waits_since: Instant::now(),
            trouble: None,
            failure: None,
            may_drop: false,
            is_closed: false,
        };
        let outbox =
            Arc::new(Self { client, settings, name, state: state.into(), changed: Condvar::new() });
        let sender = outbox.clone();
        std::thread::spawn(move || sender.send_all());
        outbox
    }

    /// Whether all has been sent. Fails if the rest never will be.
    pub fn is_empty(&self) -> Result<bool> {
        let state = self.state.lock();
        state.check().map(|()| state.queue.is_empty())
    }

    /// Queues a payload. Past the limit, a file waits for the server. So does a pipe, unless the
    /// server is away: its writer must not be held up, so the oldest payloads go.
    pub fn post(&self, payload: Payload, is_pipe: bool, progress: &Progress) -> Result<()> {
        let mut state = self.state.lock();
        if state.queue.is_empty() {
            state.waits_since = Instant::now();
        }
        state.may_drop = is_pipe;
        state.bytes += payload.gzipped.len();
        state.queue.push_back(payload.into());
        self.changed.notify_all();
        while state.bytes > self.settings.max_unsent
            && state.queue.len() > 1
            && !progress.is_stopped()
        {
            let is_away = state.trouble.is_some() || state.waits_since.elapsed() > SILENCE;
            if let Some(oldest) = (is_pipe && is_away).then(|| state.remove(1)).flatten() {
                let most = show_size(self.settings.max_unsent);
                self.give_up(
                    &mut state,
                    &oldest,
                    &format!("over {most} was unsent (--max-unsent)"),
                );
            } else {
                let since = if is_pipe { Instant::now() } else { state.waits_since };
                self.wait(&mut state, since)?;
            }
        }
        state.check()
    }

    /// Waits until all has been acknowledged.
    pub fn flush(&self) -> Result<()> {
        let (mut state, start) = (self.state.lock(), Instant::now());
        while !state.queue.is_empty() {
            let since = state.waits_since.max(start);
            self.wait(&mut state, since)?;
        }
        state.check()
    }

    /// Stops sending, and gives each chart's tally.
    pub fn close(&self) -> Vec<Tally> {
        let mut state = self.state.lock();
        state.is_closed = true;
        self.changed.notify_all();
        let mut tallies = state.tallies.clone();
        for payload in &state.queue {
            add(&mut tallies[payload.chart].unsent, payload.weight);
            add(&mut tallies[payload.chart].late, payload.late);
        }
        tallies
    }

    fn wait(&self, state: &mut MutexGuard<State>, since: Instant) -> Result<()> {
        state.check()?;
        if since.elapsed() > self.settings.timeout {
            let (timeout, silent) =
                (self.settings.timeout, format!("{} does not answer", self.client.url()));
            let trouble = state.trouble.clone().unwrap_or(silent);
            let failure = format!(
                "gave up after {} (--timeout): {trouble}",
                show_duration(timeout.as_millis() as i64)
            );
            bail!(state.failure.insert(failure).clone());
        }
        self.changed.wait_for(state, Duration::from_millis(100));
        Ok(())
    }

    fn give_up(&self, state: &mut State, payload: &Payload, cause: &str) {
        add(&mut state.tallies[payload.chart].dropped, payload.weight);
        add(&mut state.tallies[payload.chart].late, payload.late);
        let chart = &self.settings.charts[payload.chart];
        (self.settings.note)(format!("dropped {} events for {chart}: {cause}", payload.weight));
    }

    fn next(&self) -> Option<Arc<Payload>> {
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |state| state.queue.is_empty() && !state.is_closed);
        state.queue.front().filter(|_| !state.is_closed && state.failure.is_none()).cloned()
    }

    /// A restore or a power cut can set the server's run back. A file can be pushed again, but a pipe
    /// can only go on from there. Says whether it does.
    fn step_back(&self, payload: &Payload, after: &mut u64) -> bool {
        let chart = &self.settings.charts[payload.chart];
        let Ok(runs) = self.client.runs(chart, &self.name) else { return false };
        let reached = runs.iter().find(|run| run.run == payload.run).map_or(0, |run| run.number);
        let mut state = self.state.lock();
        if reached >= *after || !state.may_drop {
            return false;
        }
        let lost = std::mem::replace(after, reached) - reached;
        add(&mut state.tallies[payload.chart].dropped, lost);
        (self.settings.note)(format!(
            "the server has lost {lost} events of {chart} that it had acknowledged; going on"
        ));
        true
    }

    fn send_all(&self) {
        let (mut reached, mut failures) = (HashMap::new(), 0);
        while let Some(payload) = self.next() {
            let run = (payload.chart, payload.run.clone());
            let (after, remembered_until) = reached.entry(run).or_insert((payload.first, i64::MAX));
            let stamp = Stamp {
                edge: Some(self.name.clone()),
                run: Some(payload.run.clone()),
                number: Some(payload.number),
                after: Some(*after).filter(|_| time::now() < *remembered_until),
                mark: payload.mark.clone(),
                late: Some(payload.late).filter(|&late| late > 0),
            };
            let sent =
                self.client.send(&self.settings.charts[payload.chart], &stamp, &payload.gzipped);
            if matches!(sent, Err(Failure::Conflict(_))) && self.step_back(&payload, after) {
                continue;
            }
            let mut state = self.state.lock();
            match sent {
                Ok(ack) => {
                    (*after, *remembered_until) = (payload.number, payload.remembered_until);
                    add(&mut state.tallies[payload.chart].accepted, ack.accepted);
                    add(&mut state.tallies[payload.chart].late, ack.late);
                }
                Err(Failure::Away(error) | Failure::NoChart(error)) => {
                    if state.trouble.replace(format!("{error:#}")).is_none() {
                        (self.settings.note)(format!(
                            "{error:#}; keeping what is unsent, and trying again"
                        ));
                    }
                    drop(state);
                    back_off(failures);
                    failures += 1;
                    continue;
                }
                Err(Failure::OverLimit(error)) if state.may_drop => {
                    self.give_up(&mut state, &payload, &format!("{error:#}"))
                }
                Err(
                    Failure::Conflict(error) | Failure::OverLimit(error) | Failure::Fatal(error),
                ) => {
                    state.failure = Some(format!("{error:#}"));
                    return;
                }
            }
            if state.trouble.take().is_some() {
                (self.settings.note)("the server answers again".into());
            }
            state.remove(0);
            (state.waits_since, failures) = (Instant::now(), 0);
            self.changed.notify_all();
        }
    }
}

impl State {
    fn check(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), |failure| Err(anyhow!(failure)))
    }

    fn remove(&mut self, at: usize) -> Option<Arc<Payload>> {
        self.queue.remove(at).inspect(|payload| self.bytes -= payload.gzipped.len())
    }
}
