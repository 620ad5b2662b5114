//! A bounded map from keys to their bounds, which can evict its weakest.
//!
//! It keeps a *ceiling*: the greatest upper of any key that it evicted or turned away. The ceiling
//! never falls, so it bounds every key that has no counter, through merges too.

use super::radix_heap::{NONE, RadixHeap};
use crate::chart::{Bounds, Entry};
use crate::error::{Result, within};
use crate::hash::{Hasher, spread};
use crate::key::Raw;
use crate::saved::{Reader, Writer};
use crate::store::Store;

pub const MAX_COUNTERS: usize = 1 << 26;

/// Hash chains for each counter. With four, most lookups of an absent key meet an empty chain.
const CHAINS: usize = 4;

/// How many counters there may be, and how many bytes their keys may take.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    pub counters: usize,
    pub key_bytes: usize,
}

impl Capacity {
    /// That many counters, however long their keys.
    pub fn of(name: &'static str, counters: usize) -> Result<Self> {
        Ok(Self {
            counters: within(name, counters, 1, MAX_COUNTERS)?,
            key_bytes: u32::MAX as usize,
        })
    }

    /// At most `most` counters in `bytes`, if their keys are of a usual length.
    pub fn within<S: Store>(bytes: usize, most: usize) -> Self {
        let counters = (bytes / Self::usual_bytes::<S>(1)).clamp(1, most);
        Self { counters, key_bytes: bytes.saturating_sub(counters * Counters::<S>::SLOT_BYTES) }
    }

    pub fn usual_bytes<S: Store>(counters: usize) -> usize {
        counters.saturating_mul(Counters::<S>::SLOT_BYTES + S::USUAL_COST)
    }
}

/// A free counter has an upper of 0.
#[derive(Clone, Copy, Debug)]
struct Counter {
    bounds: Bounds,
    position: u32,
    /// The next in its hash chain, or among the free counters.
    next: u32,
}

#[derive(Clone, Debug)]
pub struct Counters<S> {
    keys: S,
    counters: Box<[Counter]>,
    chains: Box<[u32]>,
    by_upper: RadixHeap,
    free: u32,
    ceiling: u64,
    pub capacity: Capacity,
    pub hasher: Hasher,
}

impl<S: Store> Counters<S> {
    const SLOT_BYTES: usize =
        S::SLOT_BYTES + size_of::<Counter>() + CHAINS * size_of::<u32>() + RadixHeap::SLOT_BYTES;

    pub fn new(capacity: Capacity, hasher: Hasher) -> Self {
        Self::with_slots(0, capacity, hasher)
    }

    /// Slots are allocated as they are needed, so a large capacity costs nothing until it is used.
    fn with_slots(slots: usize, capacity: Capacity, hasher: Hasher) -> Self {
        let slots = slots.max(16).min(capacity.counters);
        let free = |next| Counter { bounds: Bounds::default(), position: 0, next };
        Self {
            keys: S::new(slots, capacity.key_bytes),
            counters: (1..slots as u32).chain([NONE]).map(free).collect(),
            chains: vec![NONE; slots * CHAINS].into(),
            by_upper: RadixHeap::new(slots),
            free: 0,
            ceiling: 0,
            capacity,
            hasher,
        }
    }

    /// Counters like these, with the strongest of `entries`. No other key is above `ceiling`.
    pub fn refilled(&self, mut entries: Vec<Entry<S::Key>>, ceiling: u64) -> Self {
        entries.sort_unstable_by(Entry::rank);
        let mut filled = Self::with_slots(entries.len(), self.capacity, self.hasher);
        filled.ceiling = ceiling;
        for entry in entries {
            if !filled.insert(&entry, entry.key.hashed(self.hasher)) {
                filled.forget(entry.upper);
            }
        }
        filled
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.capacity, self.hasher);
    }

    #[inline(always)]
    fn find(&self, key: &S::Key, hash: u64) -> Option<usize> {
        let mut slot = self.chains[spread(hash as u32, self.chains.len())] as usize;
        while let Some(counter) = self.counters.get(slot) {
            if counter.position == hash as u32 && self.keys.holds(slot, key) {
                return Some(slot);
            }
            slot = counter.next as usize;
        }
        None
    }

    pub fn get(&self, key: &S::Key) -> Option<Bounds> {
        self.find(key, key.hashed(self.hasher)).map(|slot| self.counters[slot].bounds)
    }

    /// The caller may raise the upper, and never lowers it.
    #[inline(always)]
    pub fn get_mut(&mut self, key: &S::Key, hash: u64) -> Option<&mut Bounds> {
        self.find(key, hash).map(|slot| &mut self.counters[slot].bounds)
    }

    /// At most the least upper. A key with no more than this would be turned away.
    #[inline(always)]
    pub fn bar(&self) -> u64 {
        self.by_upper.base()
    }

    /// Gives a newcomer a counter if it is stronger than those that it must evict.
    #[inline(always)]
    pub fn offer(&mut self, newcomer: &Entry<S::Key>, hash: u64) {
        while newcomer.upper > self.bar() && self.could_hold(newcomer.key) {
            if self.insert(newcomer, hash) {
                return;
            }
            if !self.evict_up_to(newcomer.upper - 1) {
                break;
            }
        }
        self.forget(newcomer.upper);
    }

    #[inline]
    pub fn could_hold(&self, key: &S::Key) -> bool {
        S::cost(key) <= self.capacity.key_bytes - self.capacity.key_bytes / 8
    }

    /// Gives `entry` a free counter, if there are a counter and bytes for it.
    #[inline(always)]
    #[must_use]
    pub fn insert(&mut self, entry: &Entry<S::Key>, hash: u64) -> bool {
        if self.free == NONE {
            if self.counters.len() == self.capacity.counters {
                return false;
            }
            self.grow();
        }
        let slot = self.free as usize;
        if !self.keys.put(slot, entry.key) {
            self.keys.release(slot);
            return false;
        }
        let chain = &mut self.chains[spread(hash as u32, self.counters.len() * CHAINS)];
        let (bounds, next) = (Bounds { lower: entry.lower, upper: entry.upper }, *chain);
        *chain = self.free;
        self.by_upper.push(self.free, entry.upper);
        self.free = self.counters[slot].next;
        self.counters[slot] = Counter { bounds, position: hash as u32, next };
        true
    }

    #[cold]
    fn grow(&mut self) {
        let mut grown = Self::with_slots(2 * self.counters.len(), self.capacity, self.hasher);
        grown.ceiling = self.ceiling;
        for entry in self.entries() {
            let kept = grown.insert(&entry, entry.key.hashed(self.hasher));
            debug_assert!(kept, "the same keys have the same bytes and more slots");
        }
        *self = grown;
    }

    /// Forgets the key with the least upper, if there is one and that is at most `most`.
    #[inline(always)]
    #[must_use]
    pub fn evict_up_to(&mut self, most: u64) -> bool {
        let upper = |slot: u32| self.counters[slot as usize].bounds.upper;
        if self.by_upper.peek(upper).is_none_or(|slot| upper(slot) > most) {
            return false;
        }
        let slot = self.by_upper.pop();
        let evicted = self.counters[slot as usize];
        let mut link = &mut self.chains[spread(evicted.position, self.counters.len() * CHAINS)];
        while *link != slot {
            let before = *link as usize;
            link = &mut self.counters[before].next;
        }
        *link = evicted.next;
        self.counters[slot as usize] =
            Counter { bounds: Bounds::default(), next: self.free, ..evicted };
        self.free = slot;
        self.forget(evicted.bounds.upper);
        true
    }

    /// Notes that a key without a counter may have had `upper`.
    #[inline(always)]
    pub fn forget(&mut self, upper: u64) {
        self.ceiling = self.ceiling.max(upper);
    }

    #[inline(always)]
    pub fn ceiling(&self) -> u64 {
        self.ceiling
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_, S::Key>> {
        let taken =
            self.counters.iter().enumerate().filter(|(_, counter)| counter.bounds.upper > 0);
        taken.map(|(slot, counter)| Entry::new(self.keys.get(slot), counter.bounds))
    }

    pub fn heap_bytes(&self) -> usize {
        self.keys.heap_bytes() + self.counters.len() * (Self::SLOT_BYTES - S::SLOT_BYTES)
    }

    pub fn save(&self, out: &mut Writer) {
        out.size(self.capacity.counters);
        out.size(self.capacity.key_bytes);
        out.number(self.ceiling);
        out.entries(self.entries());
    }

    pub fn load(reader: &mut Reader) -> Result<Self> {
        let capacity = Capacity::of("counters", reader.size()?)?;
        let capacity = Capacity { key_bytes: reader.size()?.min(capacity.key_bytes), ..capacity };
        let ceiling = reader.count()?;
        let loaded = reader.entries::<S::Key>()?;
        let empty = Self::new(capacity, Hasher::new(reader.header.seed));
        Ok(empty.refilled(loaded.entries().collect(), ceiling))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::IntegerStore;

    #[test]
    fn keys_with_the_same_hash_stay_apart() {
        let capacity = Capacity::of("counters", 4).unwrap();
        let mut counters = Counters::<IntegerStore<u64>>::new(capacity, Hasher::new(0));
        assert!(counters.insert(&Entry::new(&1, Bounds { lower: 1, upper: 1 }), 7));
        assert!(counters.get_mut(&1, 7).is_some() && counters.get_mut(&2, 7).is_none());
    }
}
