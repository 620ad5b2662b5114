//! One target of an edge. It holds events until the server has answered, and keeps the error if
//! sending fails.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Instant;

use anyhow::{Error, Result, anyhow};
use parking_lot::Mutex;
use topsketch_engine::Events;
use topsketch_input::Progress;

use crate::sender::{Handshake, Sender, Step};
use crate::{Outcome, Settings, Tally, Target, add};

pub struct Destination {
    pub target: Target,
    settings: Settings,
    is_alone: bool,
    progress: Progress,
    connecting: Option<JoinHandle<Result<Handshake>>>,
    /// Why the server has not answered yet. The handshake's thread stops when this is dropped.
    last_error: Arc<Mutex<Option<String>>>,
    /// A pipe cannot wait for one server among several, so its events wait here.
    waiting: VecDeque<Held>,
    waiting_bytes: usize,
    pub sender: Option<Sender>,
    pub failure: Option<Error>,
    /// The tally of the events that never reached the sender.
    tally: Tally,
}

enum Held {
    Begin { name: String, is_pipe: bool },
    Events(Box<Events>, Option<Instant>),
}

fn weight(events: &Events) -> u64 {
    (0..events.len()).map(|at| events.weight(at)).fold(0, u64::saturating_add)
}

fn bytes(events: &Events) -> usize {
    1024 + events.keys.byte_len()
        + events.groups.byte_len()
        + events.values.byte_len()
        + 40 * events.len()
}

impl Destination {
    /// Starts a thread that asks the server for the chart's settings, and retries while it is
    /// unavailable.
    pub fn new(target: Target, settings: Settings, is_alone: bool, progress: Progress) -> Self {
        let last_error = Arc::<Mutex<Option<String>>>::default();
        let (asked, with, told) = (target.clone(), settings.clone(), Arc::downgrade(&last_error));
        let connecting = std::thread::spawn(move || {
            let should_retry = |error: &Error, failures| {
                if failures == 0 && !with.timeout.is_zero() {
                    (with.note)(format!("{error:#}; trying again"));
                }
                told.upgrade()
                    .map(|last_error| *last_error.lock() = Some(format!("{error:#}")))
                    .is_some()
            };
            asked.client.retry(&asked.chart, || Handshake::ask(&asked, &with), should_retry)
        });
        let (waiting, waiting_bytes, sender, failure, tally) = Default::default();
        Self {
            target,
            settings,
            is_alone,
            progress,
            connecting: Some(connecting),
            last_error,
            waiting,
            waiting_bytes,
            sender,
            failure,
            tally,
        }
    }

    pub fn is_connecting(&self) -> bool {
        self.connecting.is_some() && self.failure.is_none()
    }

    /// Why its server has not answered, once an attempt has failed.
    pub fn last_error(&self) -> Option<Error> {
        self.last_error.lock().clone().filter(|_| self.is_connecting()).map(Error::msg)
    }

    /// Takes the server's answer, if that has come.
    pub fn poll(&mut self) -> Result<()> {
        let Some(connecting) = self.connecting.take_if(|connecting| connecting.is_finished())
        else {
            return Ok(());
        };
        let start = connecting.join().expect("the handshake panicked")?;
        let sender = Sender::new(
            self.target.clone(),
            self.settings.clone(),
            start,
            self.is_alone,
            self.progress.clone(),
        )?;
        let sender = self.sender.insert(sender);
        while let Some(held) = self.waiting.pop_front() {
            sender.take(match &held {
                Held::Begin { name, is_pipe } => Step::Begin { name, is_pipe: *is_pipe },
                Held::Events(events, arrived) => Step::Events(events, *arrived),
            })?;
        }
        Ok(())
    }

    /// Runs `work` unless the destination has failed. A failure is permanent, and is reported at
    /// once if there are other destinations.
    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) {
        if self.failure.is_none()
            && let Err(error) = self.poll().and_then(|()| work(self))
        {
            if !self.is_alone {
                (self.settings.note)(format!(
                    "{} on {} has failed, and gets nothing more: {error:#}",
                    self.target.chart,
                    self.target.client.url()
                ));
            }
            self.failure = Some(error);
        }
    }

    pub fn take(&mut self, step: Step) {
        if let (Some(_), Step::Events(events, _)) = (&self.failure, step) {
            add(&mut self.tally.unsent, weight(events));
        }
        self.attempt(|own| match &mut own.sender {
            Some(sender) => sender.take(step),
            None => own.hold(step),
        });
    }

    pub fn tick(&mut self) {
        self.attempt(|own| own.sender.as_mut().map_or(Ok(()), Sender::tick));
    }

    fn hold(&mut self, step: Step) -> Result<()> {
        let (events, arrived) = match step {
            Step::Events(events, arrived) => (events, arrived),
            Step::Begin { name, is_pipe } => {
                self.waiting.push_back(Held::Begin { name: name.into(), is_pipe });
                return Ok(());
            }
            Step::Reach(..) => unreachable!("a file is followed only once its server has answered"),
        };
        self.waiting.push_back(Held::Events(events.clone().into(), arrived));
        self.waiting_bytes += bytes(events);
        while self.waiting_bytes > self.settings.max_unsent {
            let cause = format!(
                "{} has not answered since the start, and too much is unsent (--max-unsent)",
                self.target.client.url()
            );
            // An input under an id is recognised by its first events, so those must not be dropped.
            anyhow::ensure!(
                !self.settings.keeps_positions()
                    && (self.settings.id.is_none() || arrived.is_some()),
                cause
            );
            let oldest = self.waiting.iter().position(|held| matches!(held, Held::Events(..)));
            let Some(Held::Events(events, _)) = oldest.and_then(|at| self.waiting.remove(at))
            else {
                break;
            };
            if self.tally.dropped == 0 {
                (self.settings.note)(format!(
                    "{cause}; dropping the oldest events for {}",
                    self.target.chart
                ));
            }
            self.waiting_bytes -= bytes(&events);
            add(&mut self.tally.dropped, weight(&events));
        }
        Ok(())
    }

    /// Fails the destination if the input was shorter than what the server has of it. Call this
    /// before the reading is stopped.
    pub fn check_input_was_whole(&mut self) {
        self.attempt(|own| own.sender.as_ref().map_or(Ok(()), Sender::check_known_were_read));
    }

    /// Queues the remaining counts as a payload, if the server has answered.
    pub fn seal(&mut self) {
        self.attempt(|_| Ok(()));
        if let Some(Err(error)) = self.sender.as_mut().map(Sender::seal) {
            self.failure.get_or_insert(error);
        }
    }

    /// Waits for the server to acknowledge everything, until the timeout has passed since `start`.
    pub fn finish(mut self, start: Instant) -> Outcome {
        while self.is_connecting() && start.elapsed() < self.settings.timeout {
            std::thread::sleep(crate::edge::POLL);
            self.seal();
        }
        let flushed = match &self.sender {
            Some(sender) => sender.outbox.flush(start),
            None => Err(self
                .last_error()
                .unwrap_or_else(|| anyhow!("{} does not answer", self.target.client.url()))),
        };
        let mut tally = self.tally;
        if let Some(sender) = &self.sender {
            tally.add(sender.close());
        }
        for held in &self.waiting {
            if let Held::Events(events, _) = held {
                add(&mut tally.unsent, weight(events));
            }
        }
        let has_lost_writes = self.sender.is_some_and(|sender| sender.outbox.has_lost_writes());
        let ended = self.failure.map_or(flushed, Err);
        Outcome {
            target: self.target,
            tally,
            ended: ended
                .map_err(|error| if has_lost_writes { LostWrites(error).into() } else { error }),
        }
    }
}

/// The server has lost positions that it had acknowledged.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub struct LostWrites(Error);
