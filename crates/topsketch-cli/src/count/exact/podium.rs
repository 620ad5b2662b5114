//! Keeps the rows of a chart as exact counts are offered, each key once.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use topsketch::Label;
use topsketch_wire::{Cut, Line, Sheet};

pub struct Podium {
    cut: Cut,
    total: u64,
    /// The last in a chart's order is on top.
    rows: BinaryHeap<(Reverse<u64>, Vec<u8>)>,
    unlisted_max: u64,
}

impl Podium {
    pub fn new(cut: Cut, total: u64) -> Self {
        Self { cut, total, rows: BinaryHeap::new(), unlisted_max: 0 }
    }

    pub fn offer(&mut self, key: &[u8], count: u64) {
        let is_full = matches!(self.cut, Cut::Top(k) if self.rows.len() == k);
        let loses =
            |(last, last_key): &(Reverse<u64>, Vec<u8>)| (Reverse(count), key) > (*last, last_key);
        if self.cut.threshold(self.total).is_some_and(|bar| count <= bar)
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

    pub fn sheet(self, label: Label) -> Sheet {
        let line =
            |(Reverse(count), key)| Line { key, count, lower: count, upper: count, certain: true };
        Sheet {
            label,
            total: self.total,
            unlisted_max: self.unlisted_max,
            threshold: self.cut.threshold(self.total),
            rows: self.rows.into_sorted_vec().into_iter().map(line).collect(),
            ..Sheet::default()
        }
    }
}
