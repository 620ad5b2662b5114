//! Passes the events of one reading to each destination. A destination that fails holds up no
//! other.

use std::time::{Duration, Instant};

use anyhow::Result;
use topsketch_engine::Events;
use topsketch_input::{Bookmark, Progress, Sink, Source};

use crate::destination::Destination;
use crate::sender::Step;
use crate::{Outcome, Settings, Target};

pub const POLL: Duration = Duration::from_millis(2);

/// Once one server has answered, the others are waited for only this long.
const HEAD_START: Duration = Duration::from_secs(1);

pub struct Edge {
    destinations: Vec<Destination>,
    progress: Progress,
}

/// No server answered in time.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub struct Unreachable(anyhow::Error);

impl Edge {
    /// Asks each server for its charts' settings, and waits up to `timeout` until one has answered.
    /// `progress` belongs to the scan that will feed the edge, and is stopped if every destination
    /// fails.
    pub fn connect(
        targets: &[Target],
        settings: &Settings,
        timeout: Duration,
        progress: Progress,
    ) -> Result<Self> {
        let new = |target: &Target| {
            Destination::new(target.clone(), settings.clone(), targets.len() == 1, progress.clone())
        };
        let (mut destinations, start) = (Vec::from_iter(targets.iter().map(new)), Instant::now());
        loop {
            destinations.iter_mut().try_for_each(Destination::poll)?;
            let connecting = Vec::from_iter(destinations.iter().filter(|one| one.is_connecting()));
            let is_asked = |url| connecting.iter().any(|one| one.target.client.url() == url);
            let has_server = targets.iter().any(|target| !is_asked(target.client.url()));
            if has_server
                && (connecting.iter().all(|one| one.last_error().is_some())
                    || start.elapsed() > HEAD_START)
            {
                return Ok(Self { destinations, progress });
            }
            let last_error =
                connecting.iter().map(|one| one.last_error()).collect::<Option<Vec<_>>>();
            if let Some(mut errors) =
                last_error.filter(|_| start.elapsed() >= timeout || progress.is_stopped())
            {
                return Err(Unreachable(errors.remove(0)).into());
            }
            std::thread::sleep(if start.elapsed() > HEAD_START { 25 * POLL } else { POLL });
        }
    }

    /// Sends what has been counted, where that is due.
    pub fn tick(&mut self) {
        self.for_each(Destination::tick);
    }

    /// Where the first destination has got to in a followed file.
    pub(crate) fn bookmark(&self, file: &str) -> Option<Bookmark> {
        self.destinations[0].sender.as_ref()?.partitions.bookmark(file)
    }

    /// Takes the events of a followed file up to a bookmark.
    pub(crate) fn accept_up_to(
        &mut self,
        batches: &[Events],
        file: &str,
        bookmark: &Bookmark,
    ) -> Result<()> {
        batches.iter().try_for_each(|events| self.accept(events))?;
        self.for_each(|destination| destination.take(Step::Reach(file, bookmark)));
        Ok(())
    }

    /// Sends the rest and waits for the servers.
    pub fn finish(mut self) -> Vec<Outcome> {
        self.destinations.iter_mut().for_each(Destination::check_input_was_whole);
        // Reading is over, so nothing needs to wait for space.
        self.progress.stop();
        self.destinations.iter_mut().for_each(Destination::seal);
        let start = Instant::now();
        self.destinations.into_iter().map(|destination| destination.finish(start)).collect()
    }

    fn for_each(&mut self, work: impl FnMut(&mut Destination)) {
        self.destinations.iter_mut().for_each(work);
        if self.destinations.iter().all(|destination| destination.failure.is_some()) {
            self.progress.stop();
        }
    }
}

impl Sink for Edge {
    fn begin(&mut self, source: &Source) -> Result<()> {
        let step = Step::Begin { name: &source.file_name(), is_pipe: source.size().is_none() };
        self.for_each(|destination| destination.take(step));
        Ok(())
    }

    fn accept(&mut self, events: &Events) -> Result<()> {
        let step = Step::Events(events, self.progress.has_arrival_times().then(Instant::now));
        self.for_each(|destination| destination.take(step));
        Ok(())
    }
}
