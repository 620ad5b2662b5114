//! The records that version 2 of the data folder brought. They are frozen, as those of [`v1`] are.
//!
//! The first four variants of [`Name`] and the first two of [`Entry`] are all that version 1 had, so its
//! rows read as these.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

use super::v1;

/// The name of a stored object. Objects are restored in the order of these variants.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Name {
    /// A chart's [`v1::Head`], after it perhaps its [`Limits`], and after those perhaps its [`Publishing`].
    Head(Arc<str>),
    /// A saved summary, by its chart, its group or `None` for all, and its slice's start.
    Slice(Arc<str>, Option<Arc<[u8]>>, i64),
    /// A [`v1::Receipt`] of a chart.
    Receipt(Arc<str>, v1::ReceiptId),
    /// A [`v1::Key`] of Redis's, in its database. If its dump is empty, the real one comes after it.
    Key(u8, Arc<[u8]>),
    /// The [`Positions`] of a chart's edge.
    Positions(Arc<str>, String),
    /// The weight that a chart [`Refused`] in one slice.
    Refused(Arc<str>, i64),
    /// A key that a chart blocks in a group, or in all if the group is empty. Its object is one byte.
    Blocked(Arc<str>, Vec<u8>, Vec<u8>),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Limits {
    pub max_memory: Option<usize>,
}

/// How far back a chart can be read, and by whom.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Publishing {
    pub keep: Option<i64>,
    pub is_public: bool,
    pub late_before: Option<i64>,
    pub discarded_before: Option<i64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Positions {
    pub run: String,
    /// Each partition, with its offset and its mark.
    pub positions: Vec<(String, u64, Option<String>)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Refused {
    /// The hash of a group, and its weight.
    pub groups: Vec<(u64, u64)>,
    pub others: u64,
}

/// An entry of the journal.
#[derive(Serialize, Deserialize)]
pub enum Entry<'a, E = Vec<v1::Event>> {
    #[serde(borrow)]
    Charts(v1::Change<'a, E>),
    /// Keys expire at `now`, and then these requests run, as Redis's protocol has them.
    Keys {
        database: u8,
        now: i64,
        requests: &'a Bytes,
    },
    Chart {
        chart: &'a str,
        change: Change,
    },
}

/// A summary's group or `None` for all, its slice's start, and its budget.
pub type NewBudget = (Option<Arc<[u8]>>, i64, usize);

/// A change to one chart.
#[derive(Clone, Serialize, Deserialize)]
pub enum Change {
    Limit(Limits),
    /// The run takes the edge's positions over, and moves these.
    Move {
        edge: String,
        to: Positions,
    },
    Shrink(Vec<NewBudget>),
    Refuse {
        start: i64,
        refused: Refused,
    },
    TakeBack {
        group: Arc<[u8]>,
        start: i64,
        key: Vec<u8>,
        weight: u64,
    },
    /// The chart moves on to `now`, and then takes these settings.
    Configure {
        now: i64,
        settings: (v1::Settings, Limits, Publishing),
    },
    /// An empty group stands for all.
    Block {
        group: Vec<u8>,
        key: Vec<u8>,
        is_blocked: bool,
    },
}
