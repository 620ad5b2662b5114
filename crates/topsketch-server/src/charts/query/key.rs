//! One key's count and bounds, and its history by slice.

use std::sync::atomic::AtomicBool;

use serde::Serialize;
use topsketch::Bounds;
use topsketch_engine::answer::json::text_and_hex;
use topsketch_engine::table::within;
use topsketch_engine::time;
use utoipa::ToSchema;

use super::Query;
use crate::charts::Snapshot;
use crate::error::{Result, invalid};

#[derive(Debug)]
pub struct KeyCount(pub Vec<u8>);

/// One key's count, in the whole range and slice by slice.
#[derive(Serialize, ToSchema)]
pub struct KeyAnswer {
    key: String,
    /// The key's true bytes, if they are not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    key_hex: Option<String>,
    group: Option<String>,
    #[serde(flatten)]
    whole: Reading,
    /// The count in each slice, oldest first.
    history: Vec<Reading>,
    /// The most weight that is missing from the range because a limit refused it.
    #[serde(skip_serializing_if = "Option::is_none")]
    refused: Option<u64>,
    /// Whether the key is blocked in this group's chart. The field is left out if it is not.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    blocked: bool,
}

#[derive(Serialize, ToSchema)]
struct Reading {
    start: String,
    end: String,
    count: u64,
    lower: u64,
    upper: u64,
    /// The weight of all keys.
    total: u64,
}

impl Query for KeyCount {
    fn rows(&self) -> Option<usize> {
        Some(1)
    }

    fn cost(&self, snapshot: &Snapshot) -> usize {
        within(&snapshot.slices, snapshot.start..snapshot.end).count()
    }

    fn answer(&self, snapshot: &Snapshot, _: &AtomicBool) -> Result<Vec<u8>> {
        let (key, &Snapshot { start, end, every, .. }) = (&self.0[..], snapshot);
        let reading = |start, end| {
            let sum = snapshot.sum(start, end)?;
            let (Bounds { lower, upper, .. }, count) = (sum.bounds(key), sum.estimate(key));
            let [start, end] = [start, end].map(time::show);
            Result::<_>::Ok(Reading { start, end, count, lower, upper, total: sum.total() })
        };
        let starts = (start..end).step_by(every as usize);
        let (text, key_hex) = text_and_hex(key);
        let answer = KeyAnswer {
            key: text.into(),
            key_hex,
            group: snapshot.group.as_deref().map(|group| text_and_hex(group).0.into()),
            whole: reading(start, end)?,
            history: starts.map(|start| reading(start, start + every)).collect::<Result<_>>()?,
            refused: snapshot.refused_since(start),
            blocked: snapshot.is_blocked(key),
        };
        serde_json::to_vec(&answer).map_err(invalid)
    }

    fn key(&self) -> Option<&[u8]> {
        Some(&self.0)
    }
}
