//! What a chart remembers of past requests, so that a repeated one counts once.

use std::collections::BTreeMap;

use serde::Serialize;
use topsketch_engine::time;
use topsketch_wire::RunInfo;

use super::Counts;
use crate::error::{Reason, RequestError, Result};
use crate::store::ReceiptId;

/// What a receipt costs in memory, apart from its strings.
const OVERHEAD: usize = 224;

/// What identifies a request, so that a retry can be recognised. With an `Idempotency-Key`,
/// `number` is 0 and `mark` is the digest of the body.
#[derive(Clone)]
pub struct Claim {
    pub id: ReceiptId,
    pub number: u64,
    pub after: Option<u64>,
    pub mark: Option<String>,
}

/// The last request that was counted under an id.
#[derive(Clone)]
pub struct Receipt {
    pub number: u64,
    pub mark: Option<String>,
    pub counts: Counts,
    pub time: i64,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct EdgeInfo {
    pub edge: String,
    /// When the edge's last payload was counted.
    pub reported: String,
}

#[derive(Default)]
pub struct Receipts {
    held: BTreeMap<ReceiptId, Receipt>,
    used: usize,
}

impl Receipts {
    pub fn used(&self) -> usize {
        self.used
    }

    pub fn get(&self, id: &ReceiptId) -> Option<&Receipt> {
        self.held.get(id)
    }

    pub fn ids(&self) -> impl Iterator<Item = &ReceiptId> {
        self.held.keys()
    }

    /// The counts of the earlier reply, if `claim` repeats a request.
    pub fn repeated(&self, claim: &Claim) -> Result<Option<Counts>> {
        let Some(last) = self.held.get(&claim.id) else {
            return if claim.after > Some(0) { Err(conflict(claim, 0)) } else { Ok(None) };
        };
        if (claim.number, &claim.mark) == (last.number, &last.mark) {
            return Ok(Some(last.counts));
        }
        if claim.number < last.number && claim.mark.is_none() {
            return Ok(Some(Counts::default()));
        }
        if claim.number > last.number && claim.after.is_none_or(|after| after == last.number) {
            return Ok(None);
        }
        Err(conflict(claim, last.number))
    }

    /// The bytes that keeping `claim` would add.
    pub fn growth(&self, claim: &Claim) -> usize {
        if self.held.contains_key(&claim.id) { 0 } else { bytes(&claim.id) }
    }

    pub fn insert(&mut self, id: ReceiptId, receipt: Receipt) {
        let bytes = bytes(&id);
        if self.held.insert(id, receipt).is_none() {
            self.used += bytes;
        }
    }

    /// Removes the receipts from before `time`, and calls `dropped` for each.
    pub fn expire(&mut self, time: i64, mut dropped: impl FnMut(ReceiptId)) {
        for (id, _) in self.held.extract_if(.., |_, receipt| receipt.time < time) {
            self.used -= bytes(&id);
            dropped(id);
        }
    }

    pub fn edges(&self) -> Vec<EdgeInfo> {
        let mut latest = BTreeMap::new();
        for (edge, _, receipt) in self.runs_from("") {
            let time = latest.entry(edge).or_insert(receipt.time);
            *time = receipt.time.max(*time);
        }
        let info =
            |(edge, time): (&str, _)| EdgeInfo { edge: edge.into(), reported: time::show(time) };
        latest.into_iter().map(info).collect()
    }

    pub fn runs(&self, name: &str) -> Vec<RunInfo> {
        let own = self.runs_from(name).take_while(|(edge, ..)| *edge == name);
        own.map(|(_, run, last)| RunInfo {
            run: run.into(),
            number: last.number,
            mark: last.mark.clone(),
        })
        .collect()
    }

    fn runs_from(&self, edge: &str) -> impl Iterator<Item = (&str, &str, &Receipt)> {
        let first = ReceiptId::Run { edge: edge.into(), run: String::new() };
        self.held.range(first..).filter_map(|(id, receipt)| match id {
            ReceiptId::Run { edge, run } => Some((&edge[..], &run[..], receipt)),
            _ => None,
        })
    }
}

fn conflict(claim: &Claim, reached: u64) -> RequestError {
    let ReceiptId::Run { edge, .. } = &claim.id else {
        return Reason::Conflict.because("this Idempotency-Key came before with another body");
    };
    let cause = if claim.after > Some(reached) {
        "the server has lost writes, as after a restore; push again"
    } else {
        "is another push using the same id?"
    };
    Reason::Conflict.because(format!(
        "this run of edge {edge} has reached {reached}, and the payload does not follow that: {cause}"
    ))
}

fn bytes(id: &ReceiptId) -> usize {
    OVERHEAD
        + match id {
            ReceiptId::Key(key) => key.len(),
            ReceiptId::Content(_) => 0,
            ReceiptId::Run { edge, run } => edge.len() + run.len(),
        }
}
