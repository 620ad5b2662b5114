//! Misra–Gries (1982), merged as Agarwal and others describe (2012).
//!
//! With `m` counters, every key above `N/(m+1)` is kept, and is undercounted by at most that.
//!
//! The textbook decrements every counter when a newcomer finds none free. Here the ceiling is the
//! sum of all decrements, and each key stores its counter plus the ceiling. So one rise of the
//! ceiling decrements them all, whatever the weight. A key that the ceiling has reached is absent.

use super::counters::{Capacity, Counters};
use crate::chart::{Bounds, Entry};
use crate::engine::{Engine, joined};
use crate::error::Result;
use crate::hash::Hasher;
use crate::saved::{Reader, Writer};
use crate::store::Store;

#[derive(Clone, Debug)]
pub struct MisraGries<S>(Counters<S>);

impl<S: Store> MisraGries<S> {
    pub fn new(capacity: Capacity, hasher: Hasher) -> Self {
        Self(Counters::new(capacity, hasher))
    }

    pub fn load(reader: &mut Reader) -> Result<Self> {
        Counters::load(reader).map(Self)
    }

    pub fn capacity(&self) -> Capacity {
        self.0.capacity
    }

    fn counted<'a>(&self, key: &'a S::Key, stored: u64) -> Entry<'a, S::Key> {
        let upper = stored.max(self.ceiling());
        let counter = upper - self.ceiling();
        Entry { key, count: counter, lower: counter, upper }
    }
}

impl<S: Store> Engine<S::Key> for MisraGries<S> {
    fn hasher(&self) -> Hasher {
        self.0.hasher
    }

    #[inline(always)]
    fn add_hashed(&mut self, key: &S::Key, hash: u64, weight: u64) {
        let ceiling = self.ceiling();
        if let Some(bounds) = self.0.get_mut(key, hash) {
            bounds.upper += weight;
        } else if weight > 0 {
            self.0.offer(&Entry::new(key, Bounds { lower: weight, upper: ceiling + weight }), hash);
        }
    }

    fn entry<'a>(&self, key: &'a S::Key) -> Entry<'a, S::Key> {
        self.counted(key, self.0.get(key).map_or(0, |bounds| bounds.upper))
    }

    fn entries(&self) -> impl Iterator<Item = Entry<'_, S::Key>> {
        let entries = self.0.entries().map(|entry| self.counted(entry.key, entry.upper));
        entries.filter(|entry| entry.count > 0)
    }

    fn ceiling(&self) -> u64 {
        self.0.ceiling()
    }

    fn merge(&mut self, other: &Self) -> Result<()> {
        self.0 = self.0.refilled(joined(self, other), self.ceiling() + other.ceiling());
        Ok(())
    }

    fn clear(&mut self) {
        self.0.clear();
    }

    fn heap_bytes(&self) -> usize {
        self.0.heap_bytes()
    }

    fn most_heap_bytes(&self) -> usize {
        self.0.most_heap_bytes()
    }

    fn save(&self, out: &mut Writer) {
        self.0.save(out);
    }
}
