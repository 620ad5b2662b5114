//! Space-Saving (Metwally, Agrawal and El Abbadi, 2005).
//!
//! With `m` counters, a count is too high by at most the smallest counter, which is at most `N/m`.
//! A newcomer always takes the smallest counter, and starts from the ceiling. That inherited part
//! is its possible overcount, `upper - lower`.

use super::counters::{Capacity, Counters};
use crate::chart::{Bounds, Entry};
use crate::engine::{Engine, joined};
use crate::error::Result;
use crate::hash::Hasher;
use crate::saved::{Reader, Writer};
use crate::store::Store;

#[derive(Clone, Debug)]
pub struct SpaceSaving<S>(Counters<S>);

impl<S: Store> SpaceSaving<S> {
    pub fn new(capacity: Capacity, hasher: Hasher) -> Self {
        Self(Counters::new(capacity, hasher))
    }

    pub fn load(reader: &mut Reader) -> Result<Self> {
        Counters::load(reader).map(Self)
    }

    pub fn capacity(&self) -> Capacity {
        self.0.capacity
    }

    /// Long keys can take the bytes of several counters.
    fn admit(&mut self, key: &S::Key, hash: u64, weight: u64) {
        let counters = &mut self.0;
        loop {
            let upper = counters.ceiling() + weight;
            if counters.insert(&Entry::new(key, Bounds { lower: weight, upper }), hash) {
                return;
            }
            if !(counters.could_hold(key) && counters.evict_up_to(u64::MAX)) {
                return counters.forget(upper);
            }
        }
    }
}

impl<S: Store> Engine<S::Key> for SpaceSaving<S> {
    fn hasher(&self) -> Hasher {
        self.0.hasher
    }

    #[inline(always)]
    fn add_hashed(&mut self, key: &S::Key, hash: u64, weight: u64) {
        if let Some(bounds) = self.0.get_mut(key, hash) {
            bounds.lower += weight;
            bounds.upper += weight;
        } else if weight > 0 {
            self.admit(key, hash, weight);
        }
    }

    fn entry<'a>(&self, key: &'a S::Key) -> Entry<'a, S::Key> {
        Entry::new(key, self.0.get(key).unwrap_or(Bounds { lower: 0, upper: self.ceiling() }))
    }

    fn entries(&self) -> impl Iterator<Item = Entry<'_, S::Key>> {
        self.0.entries()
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
