//! The records that version 1 of the data folder brought, as postcard writes them.
//!
//! Postcard goes by position, not by name. So nothing here may change: no field or variant may be
//! added in between, removed, moved or given another type. The server's own types are free to change,
//! and `records` converts them. Times and lengths are in milliseconds.

use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ReceiptId {
    /// An idempotency key.
    Key(Vec<u8>),
    /// A bundle that came with no name, by its digest.
    Content(u128),
    Run {
        edge: String,
        run: String,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub window: i64,
    pub every: i64,
    pub memory: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Head {
    pub settings: Settings,
    pub now: i64,
    pub accepted: u64,
    pub late: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Receipt {
    pub number: u64,
    pub mark: Option<String>,
    pub accepted: u64,
    pub late: u64,
    pub time: i64,
}

#[derive(Serialize, Deserialize)]
pub struct Key<'a> {
    pub expires: Option<i64>,
    /// A top-K's generator, which a dump has no place for.
    pub random: u64,
    #[serde(borrow)]
    pub dump: &'a Bytes,
}

#[derive(Serialize, Deserialize)]
pub enum Change<'a, E = Vec<Event>> {
    Create { chart: &'a str, settings: Settings, now: i64 },
    Delete { chart: &'a str },
    Add { chart: &'a str, now: i64, claim: Option<Claim>, delivery: Delivery<'a, E> },
}

#[derive(Serialize, Deserialize)]
pub struct Claim {
    pub id: ReceiptId,
    pub number: u64,
    pub after: Option<u64>,
    pub mark: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Delivery<'a, E = Vec<Event>> {
    Events {
        #[serde(borrow)]
        groups: Vec<&'a Bytes>,
        /// The events' keys, concatenated.
        keys: &'a Bytes,
        /// A sequence of [`Event`].
        events: E,
    },
    /// A saved bundle, and the weight that the edge left out as late.
    Summaries { saved: &'a Bytes, late: u64 },
}

#[derive(Serialize, Deserialize)]
pub struct Event {
    pub key_len: u32,
    /// The event's index in `groups`.
    pub group: u32,
    pub weight: u64,
    /// `None` is the time of arrival.
    pub time: Option<i64>,
}
