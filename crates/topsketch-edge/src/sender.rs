//! Sends events to one chart of a server that has answered, and skips those that the server already
//! has.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use topsketch_engine::Events;
use topsketch_input::{Bookmark, Progress};
use topsketch_wire::{ChartInfo, Positions, RunInfo};

use crate::client::Failure;
use crate::cursor::Cursor;
use crate::outbox::Outbox;
use crate::partitions::Partitions;
use crate::payload_builder::PayloadBuilder;
use crate::queue::Overflow;
use crate::{Reading, Settings, Tally, Target, add};

/// What a server says before anything is sent to it.
pub struct Handshake {
    chart: ChartInfo,
    runs: Vec<RunInfo>,
    positions: Positions,
}

impl Handshake {
    pub fn ask(Target { client, chart }: &Target, settings: &Settings) -> Result<Self, Failure> {
        let mut start =
            Self { chart: client.chart(chart)?, runs: Vec::new(), positions: Positions::default() };
        match &settings.id {
            Some(_) if settings.keeps_positions() && !client.has_protocol_2() => {
                let option =
                    if settings.reading == Reading::Followed { "--follow" } else { "--offset" };
                return Err(Failure::Fatal(anyhow!(
                    "{} is too old to keep the positions that {option} needs with --id; upgrade it",
                    client.url()
                )));
            }
            Some(id) if settings.keeps_positions() => {
                let run = format!("{:012x}-{:016x}", client.now(), rand::random::<u64>());
                start.positions = client.take_over(chart, id, &run)?;
                // Only the runs of plain pushes have marks.
                let has_mark = |run: &RunInfo| run.mark.is_some();
                if !has_moved(&start.positions) && client.runs(chart, id)?.iter().any(has_mark) {
                    return Err(used_the_other_way(id, chart, "without"));
                }
            }
            Some(id) => {
                if client.has_protocol_2() && has_moved(&client.positions(chart, id)?) {
                    return Err(used_the_other_way(id, chart, "with"));
                }
                start.runs = client.runs(chart, id)?;
            }
            None => {}
        }
        Ok(start)
    }
}

fn has_moved(held: &Positions) -> bool {
    held.positions.iter().any(|position| position.offset > 0)
}

/// Positions and runs are two records of what was counted, and neither can be read as the other.
fn used_the_other_way(id: &str, chart: &str, with: &str) -> Failure {
    Failure::Fatal(anyhow!(
        "--id {id} has pushed to {chart} {with} --follow or --offset, so this push cannot tell which events were counted. If these are other events, give another --id; to count them afresh, delete the chart and create it again"
    ))
}

/// What an edge tells each destination, in order.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    /// An input starts.
    Begin { name: &'a str, is_pipe: bool },
    /// Events, and if they have no times of their own, when they arrived.
    Events(&'a Events, Option<Instant>),
    /// The events so far are those of a followed file up to here.
    Reach(&'a str, &'a Bookmark),
}

pub struct Sender {
    pub outbox: Arc<Outbox>,
    builder: PayloadBuilder,
    progress: Progress,
    cursor: Cursor,
    pub partitions: Partitions,
    /// The name of the input, if none of its events has come yet.
    starting: Option<String>,
    is_pipe: bool,
    is_alone: bool,
    /// Whether a followed file has given events that no bookmark covers yet.
    is_ahead: bool,
    /// What the names of this push's runs were made from.
    named: Vec<u64>,
    sent: Instant,
}

impl Sender {
    /// `is_alone` says that no other sender gets its events.
    pub fn new(
        target: Target,
        settings: Settings,
        start: Handshake,
        is_alone: bool,
        progress: Progress,
    ) -> Result<Self> {
        let Handshake { chart, runs, positions: Positions { run, positions } } = start;
        Ok(Self {
            builder: PayloadBuilder::new(chart, runs, &settings)?,
            outbox: Outbox::open(target, settings),
            progress,
            cursor: run.map_or_else(Cursor::unique, Cursor::called),
            partitions: Partitions::new(positions),
            starting: None,
            is_pipe: true,
            is_alone,
            is_ahead: false,
            named: Vec::new(),
            sent: Instant::now(),
        })
    }

    pub fn take(&mut self, step: Step) -> Result<()> {
        match step {
            Step::Begin { name, is_pipe } => {
                self.check_known_were_read()?;
                (self.starting, self.is_pipe) = (Some(name.into()), is_pipe);
                Ok(())
            }
            Step::Events(events, arrived) => self.accept(events, arrived),
            Step::Reach(file, bookmark) => {
                // A file's first bookmark goes at once, so that a rotation before the first payload loses nothing.
                let is_first = self.partitions.bookmark(file).is_none();
                self.partitions.move_bookmark(file, bookmark)?;
                self.cursor.number += 1;
                self.is_ahead = false;
                if is_first || self.builder.is_full()? { self.seal() } else { Ok(()) }
            }
        }
    }

    /// Sends what has been counted, if that is due. While the server is behind, the summaries stay
    /// open and take in more.
    pub fn tick(&mut self) -> Result<()> {
        if self.outbox.is_empty()? && self.sent.elapsed() >= self.outbox.settings.interval {
            self.seal()?;
        }
        Ok(())
    }

    pub fn check_known_were_read(&self) -> Result<()> {
        ensure!(self.builder.known.is_none() || self.progress.is_stopped(), differs("is shorter"));
        Ok(())
    }

    pub fn seal(&mut self) -> Result<()> {
        let start = Instant::now();
        self.builder.settle()?;
        // Settling reads the temporary files, and must leave most of the time for the input.
        self.sent = start + 4 * start.elapsed();
        if self.cursor.number <= self.builder.sealed
            || self.builder.known.is_some()
            || self.is_ahead
        {
            return Ok(());
        }
        let settings = &self.outbox.settings;
        let positions =
            settings.keeps_positions().then(|| self.partitions.to_json()).transpose()?;
        let overflow = Overflow::of(settings.reading, self.is_pipe, self.is_alone);
        self.outbox.post(self.builder.seal(&self.cursor, positions)?, overflow, &self.progress)
    }

    pub fn close(&self) -> Tally {
        let mut tally = self.outbox.close();
        tally.add(self.builder.tally);
        tally
    }

    fn start_run(&mut self, input: &str, events: &Events, has_own_times: bool) -> Result<()> {
        let Settings { id, reading, .. } = &self.outbox.settings;
        // Nothing tells one pipe's events with no times from another's.
        let is_named =
            id.is_some() && *reading == Reading::Whole && (has_own_times || !self.is_pipe);
        if is_named || self.cursor.is_named() {
            self.seal()?;
            let named =
                || Cursor::named(events, Some(input).filter(|_| !has_own_times), &mut self.named);
            self.cursor = is_named.then(named).unwrap_or_else(Cursor::unique);
            self.builder.start(&self.cursor.run);
        }
        Ok(())
    }

    fn accept(&mut self, events: &Events, arrived: Option<Instant>) -> Result<()> {
        if let Some(input) = self.starting.take() {
            self.start_run(&input, events, arrived.is_none())?;
        }
        let now = self.outbox.target.client.now();
        let arrival = arrived.map(|arrived| now - arrived.elapsed().as_millis() as i64);
        self.builder.set_time(now);
        let reading = self.outbox.settings.reading;
        // Until its position is sure to match its events, nothing may be sealed.
        self.is_ahead = reading != Reading::Whole;
        if reading != Reading::Queued {
            return (0..events.len()).try_for_each(|at| self.count(events, at, arrival));
        }
        for (record, partition) in events.offsets.iter().zip(events.partitions.iter()) {
            self.is_ahead = false;
            if !self.partitions.pass(partition, record)? {
                record
                    .events
                    .clone()
                    .for_each(|at| add(&mut self.builder.tally.duplicate, events.weight(at)));
                continue;
            }
            self.is_ahead = true;
            record.events.clone().try_for_each(|at| self.count(events, at, arrival))?;
            self.is_ahead = false;
            if self.builder.is_full()? {
                self.seal()?;
            }
        }
        Ok(())
    }

    #[inline]
    fn count(&mut self, events: &Events, at: usize, arrival: Option<i64>) -> Result<()> {
        let time = arrival.unwrap_or_else(|| events.times[at]);
        self.cursor.pass(events, at);
        if self.builder.known.is_some() {
            self.builder.remember(events, at, time)?;
            ensure!(
                self.builder.pass_known(events.weight(at), &self.cursor),
                differs("then differs")
            );
            return Ok(());
        }
        if let Some(cause) = self.builder.count(events, at, time)? {
            (self.outbox.settings.note)(format!(
                "an event is refused for {}: {cause}",
                self.builder.chart.name
            ));
        }
        if !self.is_ahead && self.builder.is_full()? { self.seal() } else { Ok(()) }
    }
}

fn differs(how: &str) -> anyhow::Error {
    anyhow!(
        "an input starts like one that was pushed under this --id, but {how}; none of it was counted now. Another --id would count all of it, also what the two share"
    )
}
