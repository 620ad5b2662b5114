//! What another thread sees of a scan, and how it stops one.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

/// Clones share their state.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<State>);

#[derive(Debug, Default)]
struct State {
    bytes: AtomicU64,
    events: AtomicU64,
    arrival_times: AtomicBool,
    stopped: Arc<AtomicBool>,
    parent: Option<Progress>,
}

impl Progress {
    /// The progress of another scan, which stops when this one does, and can also be stopped alone.
    pub fn child(&self) -> Self {
        Self(State { parent: Some(self.clone()), ..State::default() }.into())
    }

    /// The bytes read, before any decompression.
    pub fn bytes(&self) -> u64 {
        self.0.bytes.load(Relaxed)
    }

    pub fn events(&self) -> u64 {
        self.0.events.load(Relaxed)
    }

    /// Whether events get the time at which they are read. If so, the clock can close charts while
    /// no event arrives.
    pub fn has_arrival_times(&self) -> bool {
        self.0.arrival_times.load(Relaxed)
    }

    /// Ends the scan soon, also on an idle pipe. What was read is still counted.
    pub fn stop(&self) {
        self.0.stopped.store(true, Relaxed);
    }

    /// What [`Progress::stop`] sets, for a signal handler to set.
    pub fn stop_flag(&self) -> Arc<AtomicBool> {
        self.0.stopped.clone()
    }

    pub fn is_stopped(&self) -> bool {
        self.0.stopped.load(Relaxed) || self.0.parent.as_ref().is_some_and(Self::is_stopped)
    }

    pub(crate) fn set_arrival_times(&self, arrival_times: bool) {
        self.0.arrival_times.store(arrival_times, Relaxed);
    }

    pub(crate) fn add_bytes(&self, bytes: usize) {
        self.0.bytes.fetch_add(bytes as u64, Relaxed);
    }

    pub(crate) fn add_events(&self, events: usize) {
        self.0.events.fetch_add(events as u64, Relaxed);
    }
}
