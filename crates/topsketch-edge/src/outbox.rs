//! The thread that sends the queue's payloads, one at a time and in order, and the waits for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::{Condvar, Mutex};
use topsketch_input::{Progress, now};
use topsketch_wire::Stamp;

use crate::client::{Failure, back_off};
use crate::queue::{Overflow, Payload, Queue};
use crate::{Settings, Tally, Target};

const POLL: Duration = Duration::from_millis(100);

pub struct Outbox {
    pub target: Target,
    pub settings: Settings,
    queue: Mutex<Queue>,
    changed: Condvar,
    /// Whether sending failed because the server has lost positions that it had acknowledged.
    has_lost_writes: AtomicBool,
}

impl Outbox {
    pub fn open(target: Target, settings: Settings) -> Arc<Self> {
        let queue =
            Queue::new(settings.clone(), target.client.url(), &target.chart, Instant::now()).into();
        let outbox = Arc::new(Self {
            target,
            settings,
            queue,
            changed: Condvar::new(),
            has_lost_writes: false.into(),
        });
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
    pub fn post(&self, payload: Payload, overflow: Overflow, progress: &Progress) -> Result<()> {
        let mut queue = self.queue.lock();
        queue.push(payload, overflow, Instant::now());
        self.changed.notify_all();
        while !progress.is_stopped() && !queue.make_room(Instant::now())? {
            self.changed.wait_for(&mut queue, POLL);
        }
        queue.check()
    }

    /// Waits until all has been acknowledged. The timeout runs from `start`.
    pub fn flush(&self, start: Instant) -> Result<()> {
        let mut queue = self.queue.lock();
        while !queue.is_empty() {
            queue.check_timeout(start, Instant::now())?;
            self.changed.wait_for(&mut queue, POLL);
        }
        queue.check()
    }

    /// Stops sending, and gives the tally.
    pub fn close(&self) -> Tally {
        let tally = self.queue.lock().close();
        self.changed.notify_all();
        tally
    }

    pub fn has_lost_writes(&self) -> bool {
        self.has_lost_writes.load(Ordering::Relaxed)
    }

    fn next(&self) -> Option<(Arc<Payload>, Stamp)> {
        let mut queue = self.queue.lock();
        self.changed.wait_while(&mut queue, |queue| queue.is_empty() && !queue.is_closed());
        queue.skips_groups = self.target.client.has_protocol_2();
        queue.next(now())
    }

    /// After a conflict, asks the server how far the run has come. `Ok` means that the run
    /// continues from there.
    fn settle(&self, stamp: &Stamp, conflict: anyhow::Error) -> Result<(), Failure> {
        let (Target { client, chart }, edge) =
            (&self.target, stamp.edge.as_deref().unwrap_or_default());
        if stamp.positions.is_none() {
            let run = client
                .runs(chart, edge)?
                .into_iter()
                .find(|run| Some(&run.run) == stamp.run.as_ref());
            let continues = self.queue.lock().step_back(run.map_or(0, |run| run.number));
            return continues.then_some(()).ok_or(Failure::Conflict(conflict));
        }
        // The names of these runs start with their times, so a greater name is a later push.
        let cause = if client.positions(chart, edge)?.run > stamp.run {
            format!("another push has taken over --id {edge} for {chart} on {}", client.url())
        } else {
            self.has_lost_writes.store(true, Ordering::Relaxed);
            format!(
                "{} has lost writes to {chart}, as after a restore; reading again from its positions sends what is missing",
                client.url()
            )
        };
        Err(Failure::Fatal(anyhow::anyhow!(cause)))
    }

    fn send_all(&self) {
        let mut failures = 0;
        while let Some((payload, stamp)) = self.next() {
            let sent = match self.target.client.send(&self.target.chart, &stamp, &payload.gzipped) {
                Err(Failure::Conflict(error)) => match self.settle(&stamp, error) {
                    Ok(()) => continue,
                    Err(failure) => Err(failure),
                },
                sent => sent,
            };
            let mut queue = self.queue.lock();
            queue.record(sent, Instant::now(), now());
            failures = if queue.is_retrying() { failures + 1 } else { 0 };
            drop(queue);
            self.changed.notify_all();
            if failures > 0 {
                back_off(failures - 1);
            }
        }
    }
}
