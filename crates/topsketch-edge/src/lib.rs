//! An edge: it summarises events by group and slice, and sends the summaries to a server, where each
//! counts once. This crate is internal to topsketch: its API may change.
//!
//! Each chart has a `feed`, which seals its summaries into payloads. A payload never changes, and is
//! numbered by its `position` in the input. They wait in a `queue`, and the `outbox` sends them in
//! order until each is acknowledged.

mod client;
mod edge;
mod feed;
mod outbox;
mod position;
mod queue;

use std::time::Duration;

pub use client::Client;
pub use edge::Edge;

#[derive(Clone)]
pub struct Settings {
    pub charts: Vec<String>,
    /// Under a name, an input that was pushed before is taken up where it stopped.
    pub id: Option<String>,
    /// Whether events carry values, and each different one counts once in a slice.
    pub is_distinct: bool,
    /// How often summaries are sent.
    pub interval: Duration,
    /// How long to wait for a server that is away: at the start, at the end, and while reading a file.
    pub timeout: Duration,
    /// The bytes of payloads that may wait.
    pub max_unsent: usize,
    /// Tells the user of trouble as it happens.
    pub note: fn(String),
}

/// What became of the events for one chart. Each counts by its weight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub accepted: u64,
    /// Before the window.
    pub late: u64,
    /// Counted by an earlier push under the same id.
    pub duplicate: u64,
    /// With a time in the future, or a group that is too long.
    pub refused: u64,
    /// Given up, as the server was away for too long or at a limit.
    pub dropped: u64,
    /// Not acknowledged. The server may have the first payload of these.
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
