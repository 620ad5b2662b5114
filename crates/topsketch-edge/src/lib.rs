//! An edge: it summarises events by group and slice, and sends the summaries to a server, where each
//! counts once. This crate is internal to topsketch: its API may change.
//!
//! A `push` reads its input into an `edge`, which passes the events to each `destination`: one
//! chart on one server. There a `sender` skips the events that the server already has, and a
//! `payload_builder` seals the others into payloads. A payload never changes, and is numbered by
//! the `cursor` in the input. Payloads wait in a `queue`, and the `outbox` sends them in order
//! until each is acknowledged.

mod client;
mod cursor;
mod destination;
mod edge;
mod outbox;
mod partitions;
mod payload_builder;
mod push;
mod queue;
mod sender;

use std::sync::Arc;
use std::time::Duration;

pub use client::Client;
pub use edge::Edge;
pub use push::push;

/// One chart on one server.
#[derive(Clone)]
pub struct Target {
    pub client: Arc<Client>,
    pub chart: String,
}

/// How an edge knows its place in the input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// Each input is read from its start, and known by its first event.
    Whole,
    /// Files are read as they grow and rotate.
    Followed,
    /// Each record has its partition and offset.
    Queued,
}

#[derive(Clone)]
pub struct Settings {
    pub reading: Reading,
    /// The edge's name. With one, an input that was pushed before resumes where it stopped.
    pub id: Option<String>,
    /// Whether events carry values, and each different one counts once in a slice.
    pub is_distinct: bool,
    /// How often summaries are sent.
    pub interval: Duration,
    /// How long to wait for an unavailable server: at the start, at the end, and while reading a
    /// file.
    pub timeout: Duration,
    /// The most bytes of payloads that may wait to be sent.
    pub max_unsent: usize,
    /// Reports a problem to the user as it happens.
    pub note: fn(String),
}

impl Settings {
    /// Whether the server keeps its positions.
    fn keeps_positions(&self) -> bool {
        self.reading != Reading::Whole && self.id.is_some()
    }
}

/// How a push to one target went.
pub struct Outcome {
    pub target: Target,
    pub tally: Tally,
    pub ended: anyhow::Result<()>,
}

/// What became of the events for one chart. Each counts by its weight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub accepted: u64,
    /// Events from before the window.
    pub late: u64,
    /// Events that an earlier push under the same id counted, or whose offset was read before.
    pub duplicate: u64,
    /// Events with a time in the future, or a group that is too long or past the server's limit.
    pub refused: u64,
    /// Events that were given up, because the server was unavailable for too long or at a limit.
    pub dropped: u64,
    /// Events that were not acknowledged, or were read after the target had failed. The server may
    /// have counted the first payload of these.
    pub unsent: u64,
}

impl Tally {
    fn add(&mut self, other: Self) {
        add(&mut self.accepted, other.accepted);
        add(&mut self.late, other.late);
        add(&mut self.duplicate, other.duplicate);
        add(&mut self.refused, other.refused);
        add(&mut self.dropped, other.dropped);
        add(&mut self.unsent, other.unsent);
    }
}

fn add(sum: &mut u64, weight: u64) {
    *sum = sum.saturating_add(weight);
}
