//! Takes each input's events to every chart's feed.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Error, Result, anyhow, ensure};
use topsketch_engine::Events;
use topsketch_input::{Progress, Sink, Source};

use crate::client::Client;
use crate::feed::Feed;
use crate::outbox::Outbox;
use crate::position::Position;
use crate::{Settings, Tally};

pub struct Edge {
    outbox: Arc<Outbox>,
    feeds: Vec<Feed>,
    progress: Progress,
    position: Position,
    /// The name of the input, if none of its events has come yet.
    starting: Option<String>,
    is_pipe: bool,
    /// What the names of this push's runs were made from.
    named: Vec<u64>,
    sent: Instant,
}

impl Edge {
    /// Asks the server for each chart's settings. `progress` is that of the scan that will feed it.
    pub fn connect(client: Client, settings: Settings, progress: Progress) -> Result<Self> {
        let ask = |chart: &str| {
            let info = client.chart(chart)?;
            Ok((info, settings.id.as_ref().map_or(Ok(Vec::new()), |id| client.runs(chart, id))?))
        };
        let (mut feeds, start) = (Vec::new(), Instant::now());
        let goes_on = |error: &Error, failures| {
            let is_patient = start.elapsed() < settings.timeout && !progress.is_stopped();
            if is_patient && failures == 0 {
                (settings.note)(format!("{error:#}; trying again"));
            }
            is_patient
        };
        for chart in &settings.charts {
            let (info, runs) = client.retry(chart, || ask(chart), goes_on)?;
            feeds.push(Feed::new(info, runs, settings.is_distinct)?);
        }
        let (outbox, position, sent) =
            (Outbox::open(client, settings), Position::unique(), Instant::now());
        Ok(Self {
            outbox,
            feeds,
            progress,
            position,
            starting: None,
            is_pipe: true,
            named: Vec::new(),
            sent,
        })
    }

    /// Sends what has been counted, if that is due. While the server is behind, the summaries stay
    /// open and take in more.
    pub fn tick(&mut self) -> Result<()> {
        if self.outbox.is_empty()? && self.sent.elapsed() >= self.outbox.settings.interval {
            self.seal_all()?;
        }
        Ok(())
    }

    /// Sends the rest and waits for the server. Gives each chart's tally, however that went.
    pub fn finish(&mut self) -> (Vec<Tally>, Result<()>) {
        let ended = self.check_known_were_read();
        // Reading is over, so nothing needs to wait for space.
        self.progress.stop();
        let flushed = self.seal_all().and_then(|()| self.outbox.flush());
        let mut tallies = self.outbox.close();
        tallies.iter_mut().zip(&self.feeds).for_each(|(tally, feed)| tally.add(feed.tally));
        (tallies, flushed.and(ended))
    }

    fn seal_all(&mut self) -> Result<()> {
        let start = Instant::now();
        let settled = self.feeds.iter_mut().try_for_each(Feed::settle);
        // Settling reads the temporary files, and must leave most of the time for the input.
        self.sent = start + 4 * start.elapsed();
        settled.and_then(|()| {
            (0..self.feeds.len()).map(|index| self.seal(index)).fold(Ok(()), Result::and)
        })
    }

    fn seal(&mut self, index: usize) -> Result<()> {
        let feed = &mut self.feeds[index];
        if self.position.number <= feed.sealed || feed.known.is_some() {
            return Ok(());
        }
        self.outbox.post(feed.seal(index, &self.position)?, self.is_pipe, &self.progress)
    }

    fn start_run(&mut self, input: &str, events: &Events) -> Result<()> {
        let has_own_times = !self.progress.has_arrival_times();
        // Nothing tells one pipe's events with no times from another's.
        let is_named = self.outbox.settings.id.is_some() && (has_own_times || !self.is_pipe);
        if is_named || self.position.is_named() {
            self.seal_all()?;
            let named =
                || Position::named(events, Some(input).filter(|_| !has_own_times), &mut self.named);
            self.position = is_named.then(named).unwrap_or_else(Position::unique);
            self.feeds.iter_mut().for_each(|feed| feed.start(&self.position.run));
        }
        Ok(())
    }

    fn check_known_were_read(&self) -> Result<()> {
        let is_short = self.feeds.iter().any(|feed| feed.known.is_some());
        ensure!(!is_short || self.progress.is_stopped(), differs("is shorter"));
        Ok(())
    }
}

fn differs(how: &str) -> anyhow::Error {
    anyhow!(
        "an input starts like one that was pushed under this --id, but {how}; none of it was counted now. Another --id would count all of it, also what the two share"
    )
}

impl Sink for Edge {
    fn begin(&mut self, source: &Source) -> Result<()> {
        self.check_known_were_read()?;
        (self.starting, self.is_pipe) = (Some(source.file_name()), source.size().is_none());
        Ok(())
    }

    fn accept(&mut self, events: &Events) -> Result<()> {
        if let Some(input) = self.starting.take() {
            self.start_run(&input, events)?;
        }
        let (now, by_arrival) = (self.outbox.client.now(), self.progress.has_arrival_times());
        self.feeds.iter_mut().for_each(|feed| feed.set_time(now));
        for at in 0..events.len() {
            let time = if by_arrival { now } else { events.times[at] };
            self.position.pass(events, at);
            for index in 0..self.feeds.len() {
                let feed = &mut self.feeds[index];
                if feed.known.is_some() {
                    feed.remember(events, at, time)?;
                    ensure!(
                        feed.pass_known(events.weight(at), &self.position),
                        differs("then differs")
                    );
                    continue;
                }
                if let Some(cause) = feed.count(events, at, time)? {
                    (self.outbox.settings.note)(format!(
                        "an event is refused for {}: {cause}",
                        feed.chart.name
                    ));
                }
                if feed.is_full() {
                    self.seal(index)?;
                }
            }
        }
        Ok(())
    }
}
