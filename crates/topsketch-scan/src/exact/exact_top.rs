//! Keeps the rows of a chart as exact counts are offered, each key once.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use topsketch::Label;
use topsketch_engine::answer::Bytes;
use topsketch_engine::{Answer, Limit, Row};

pub struct ExactTop {
    limit: Limit,
    total: u64,
    /// The weakest row is on top of the heap.
    rows: BinaryHeap<(Reverse<u64>, Bytes)>,
    unlisted_max: u64,
}

impl ExactTop {
    pub fn new(limit: Limit, total: u64) -> Self {
        Self { limit, total, rows: BinaryHeap::new(), unlisted_max: 0 }
    }

    pub fn offer(&mut self, key: &[u8], count: u64) {
        let is_full = matches!(self.limit, Limit::Top(k) if self.rows.len() == k);
        let loses = |(last, last_key): &(Reverse<u64>, Bytes)| {
            (Reverse(count), key) > (*last, &last_key[..])
        };
        if self.limit.threshold(self.total).is_some_and(|bar| count <= bar)
            || is_full && self.rows.peek().is_some_and(loses)
        {
            return self.leave_out(count);
        }
        if is_full && let Some((Reverse(last), _)) = self.rows.pop() {
            self.leave_out(last);
        }
        self.rows.push((Reverse(count), key.into()));
    }

    /// Notes that an unlisted key may have `count`.
    pub fn leave_out(&mut self, count: u64) {
        self.unlisted_max = self.unlisted_max.max(count);
    }

    pub fn answer(self, label: Label) -> Answer {
        let row =
            |(Reverse(count), key)| Row { key, count, lower: count, upper: count, certain: true };
        Answer {
            label,
            total: self.total,
            unlisted_max: self.unlisted_max,
            threshold: self.limit.threshold(self.total),
            rows: self.rows.into_sorted_vec().into_iter().map(row).collect(),
            ..Answer::default()
        }
    }
}
