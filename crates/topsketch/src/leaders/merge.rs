//! Merging, and taking a weight back. Summaries of any sizes merge, as long as they share a seed.

use super::Leaders;
use crate::cells::{Cells, Size};
use crate::chart::{Bounds, Entry};
use crate::engine::{Engine, joined};
use crate::key::Raw;
use crate::store::Store;

impl<S: Store> Leaders<S> {
    /// An exact summary is a list of weighted events. Keys that both sides track go first, so that
    /// no newcomer evicts one before it has its full count.
    pub(super) fn add_counts(&mut self, other: &Self) {
        let mut newcomers = Vec::new();
        for entry in other.entries() {
            match self.table.find(entry.key, entry.key.hashed(self.hasher)) {
                Some(slot) => self.table.uppers[slot] += entry.upper,
                None => newcomers.push(entry),
            }
        }
        newcomers.sort_unstable_by(Entry::rank);
        for entry in newcomers {
            self.add(entry.key, entry.upper);
        }
    }

    /// A key in either table gets the sum of its bounds on both sides. Any other key lies under
    /// the sum of the tails and the sum of the floors.
    pub(super) fn add_bounds(&mut self, other: &Self) {
        let ours = Self { table: self.take_table(), tail: self.tail.clone(), ..*self };
        let entries = joined(&ours, other);
        let slack = entries.iter().map(|entry| entry.upper - entry.lower).max().unwrap_or(0);
        let size = Size::of(slack.max(ours.tail.greatest() + other.tail.greatest()));
        let len = self.split.tail_cells(self.room, size);
        let sums = (0..len).map(|at| ours.tail.resized(at, len) + other.tail.resized(at, len));
        self.tail = Cells::collect(size, sums);
        self.refill(entries, &[&ours.table.floors, &other.table.floors]);
    }

    /// The key's true count falls by `weight`, and so do its bounds. A ceiling stays as it is.
    pub fn take_back(&mut self, key: &S::Key, weight: u64) {
        let old = Self { table: self.take_table(), tail: self.tail.clone(), ..*self };
        let (mut entries, mut forgotten) = (Vec::from_iter(old.entries()), None);
        if let Some(at) = entries.iter().position(|entry| entry.key == key) {
            let Entry { key, lower, upper, .. } = entries.swap_remove(at);
            match Entry::new(
                key,
                Bounds { lower: lower.saturating_sub(weight), upper: upper - weight },
            ) {
                Entry { lower: 0, upper, .. } => forgotten = Some(upper),
                left => entries.push(left),
            }
        }
        if old.is_exact() {
            self.clear();
            entries.iter().for_each(|entry| self.add(entry.key, entry.upper));
        } else {
            self.refill(entries, &[&old.table.floors]);
            forgotten.into_iter().for_each(|upper| self.forget(key.hashed(self.hasher), upper));
        }
    }
}
