//! Where events go.

use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use topsketch_engine::Events;

use crate::source::Source;

/// A consumer of events.
pub trait Sink: Send {
    /// Comes before each source's events, and after all of the last one's.
    fn begin(&mut self, _source: &Source) -> Result<()> {
        Ok(())
    }

    fn accept(&mut self, events: &Events) -> Result<()>;

    /// Called in a scan on one thread, once the events so far are exactly those of the source's
    /// first `lines` lines.
    fn reached(&mut self, _lines: u64) -> Result<()> {
        Ok(())
    }
}

pub(crate) trait SharedSink: Sync {
    fn begin(&self, source: &Source) -> Result<()>;
    fn accept(&self, events: &Events) -> Result<()>;
    fn reached(&self, lines: u64) -> Result<()>;
}

impl<S: Sink> SharedSink for Mutex<S> {
    fn begin(&self, source: &Source) -> Result<()> {
        self.lock().unwrap_or_else(PoisonError::into_inner).begin(source)
    }

    fn accept(&self, events: &Events) -> Result<()> {
        self.lock().unwrap_or_else(PoisonError::into_inner).accept(events)
    }

    fn reached(&self, lines: u64) -> Result<()> {
        self.lock().unwrap_or_else(PoisonError::into_inner).reached(lines)
    }
}
