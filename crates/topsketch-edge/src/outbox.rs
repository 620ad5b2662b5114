//! The thread that sends the queue's payloads, one at a time and in order, and the waits for it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::{Condvar, Mutex};
use topsketch_input::{Progress, now};
use topsketch_wire::Stamp;

use crate::client::{Client, Failure, back_off};
use crate::queue::{Payload, Queue};
use crate::{Settings, Tally};

const POLL: Duration = Duration::from_millis(100);

pub struct Outbox {
    pub client: Client,
    pub settings: Settings,
    queue: Mutex<Queue>,
    changed: Condvar,
}

impl Outbox {
    pub fn open(client: Client, settings: Settings) -> Arc<Self> {
        let queue = Queue::new(settings.clone(), client.url(), Instant::now()).into();
        let outbox = Arc::new(Self { client, settings, queue, changed: Condvar::new() });
        let sender = outbox.clone();
        std::thread::spawn(move || sender.send_all());
        outbox
    }

    /// Whether all has been sent. Fails if the rest never will be.
    pub fn is_empty(&self) -> Result<bool> {
        let queue = self.queue.lock();
        queue.check().map(|()| queue.is_empty())
    }

    /// Queues a payload, and waits while too much is unsent.
    pub fn post(&self, payload: Payload, is_pipe: bool, progress: &Progress) -> Result<()> {
        let mut queue = self.queue.lock();
        queue.push(payload, is_pipe, Instant::now());
        self.changed.notify_all();
        while !progress.is_stopped() && !queue.make_room(Instant::now())? {
            self.changed.wait_for(&mut queue, POLL);
        }
        queue.check()
    }

    /// Waits until all has been acknowledged.
    pub fn flush(&self) -> Result<()> {
        let (mut queue, start) = (self.queue.lock(), Instant::now());
        while !queue.is_empty() {
            queue.check_timeout(start, Instant::now())?;
            self.changed.wait_for(&mut queue, POLL);
        }
        queue.check()
    }

    /// Stops sending, and gives each chart's tally.
    pub fn close(&self) -> Vec<Tally> {
        let tallies = self.queue.lock().close();
        self.changed.notify_all();
        tallies
    }

    fn next(&self) -> Option<(Arc<Payload>, Stamp)> {
        let mut queue = self.queue.lock();
        self.changed.wait_while(&mut queue, |queue| queue.is_empty() && !queue.is_closed());
        queue.next(now())
    }

    /// Whether the run goes on from where the server says that it is.
    fn step_back(&self, chart: &str, stamp: &Stamp) -> bool {
        let runs = self.client.runs(chart, stamp.edge.as_deref().unwrap_or_default());
        runs.is_ok_and(|runs| {
            let run = runs.iter().find(|run| Some(&run.run) == stamp.run.as_ref());
            self.queue.lock().step_back(run.map_or(0, |run| run.number))
        })
    }

    fn send_all(&self) {
        let mut failures = 0;
        while let Some((payload, stamp)) = self.next() {
            let chart = &self.settings.charts[payload.chart];
            let sent = self.client.send(chart, &stamp, &payload.gzipped);
            if matches!(sent, Err(Failure::Conflict(_))) && self.step_back(chart, &stamp) {
                continue;
            }
            let is_away = matches!(sent, Err(Failure::Away(_) | Failure::NoChart(_)));
            self.queue.lock().record(sent, Instant::now(), now());
            self.changed.notify_all();
            if is_away {
                back_off(failures);
            }
            failures = if is_away { failures + 1 } else { 0 };
        }
    }
}
