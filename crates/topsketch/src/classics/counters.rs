//! A bounded map from keys to their bounds, which can evict its weakest.
//!
//! It keeps a *ceiling*: the greatest upper of any key that it evicted or turned away. The ceiling
//! never falls, so it bounds every key that has no counter, through merges too.

use super::index::{Index, Place};
use super::radix_heap::{NONE, RadixHeap};
use crate::chart::{Bounds, Entry};
use crate::error::{Result, within};
use crate::hash::Hasher;
use crate::key::Raw;
use crate::saved::{Reader, Writer};
use crate::store::Store;

pub const MAX_COUNTERS: usize = 1 << 26;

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
        let bytes = bytes.saturating_sub(Index::SPARE_BYTES);
        let counters = (bytes / (Counters::<S>::SLOT_BYTES + S::USUAL_COST)).clamp(1, most);
        Self { counters, key_bytes: bytes.saturating_sub(counters * Counters::<S>::SLOT_BYTES) }
    }

    pub fn usual_bytes<S: Store>(counters: usize) -> usize {
        let bytes = counters.saturating_mul(Counters::<S>::SLOT_BYTES + S::USUAL_COST);
        bytes.saturating_add(Index::SPARE_BYTES)
    }
}

/// A free counter has an upper of 0, and its lower is the next free one.
#[derive(Clone, Copy, Debug)]
struct Counter {
    bounds: Bounds,
    place: Place,
}

impl Counter {
    fn free(next: u32) -> Self {
        Self { bounds: Bounds { lower: next.into(), upper: 0 }, place: Place::default() }
    }
}

#[derive(Clone, Debug)]
pub struct Counters<S> {
    keys: S,
    counters: Box<[Counter]>,
    index: Index,
    by_upper: RadixHeap,
    free: u32,
    ceiling: u64,
    pub capacity: Capacity,
    pub hasher: Hasher,
}

impl<S: Store> Counters<S> {
    const SLOT_BYTES: usize =
        S::SLOT_BYTES + size_of::<Counter>() + Index::SLOT_BYTES + RadixHeap::SLOT_BYTES;

    pub fn new(capacity: Capacity, hasher: Hasher) -> Self {
        Self::with_slots(0, capacity, hasher)
    }

    /// Slots are allocated as they are needed, so a large capacity costs nothing until it is used.
    fn with_slots(slots: usize, capacity: Capacity, hasher: Hasher) -> Self {
        let slots = slots.max(16).min(capacity.counters);
        Self {
            keys: S::new(slots, capacity.key_bytes),
            counters: (1..slots as u32).chain([NONE]).map(Counter::free).collect(),
            index: Index::new(slots),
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
        self.index.find(
            hash,
            #[inline(always)]
            |slot| self.keys.holds(slot, key),
        )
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
        let is_full = self.free == NONE && self.counters.len() == self.capacity.counters;
        if is_full && newcomer.upper > self.bar() && self.replace_weakest(newcomer, hash) {
            return;
        }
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

    /// The short way for a key that fits in its slot: it takes the weakest's counter as that is, if it is
    /// the stronger. That saves about 5% of Misra–Gries's time on integers.
    #[inline(always)]
    fn replace_weakest(&mut self, newcomer: &Entry<S::Key>, hash: u64) -> bool {
        let upper = |slot: u32| self.counters[slot as usize].bounds.upper;
        let weakest = (S::cost(newcomer.key) == 0).then(|| self.by_upper.peek(upper)).flatten();
        let Some(slot) = weakest.filter(|_| self.bar() < newcomer.upper) else { return false };
        if !self.keys.put(slot as usize, newcomer.key) {
            return false;
        }
        self.forget(self.bar());
        self.by_upper.pop();
        self.index.remove(self.counters[slot as usize].place);
        let bounds = Bounds { lower: newcomer.lower, upper: newcomer.upper };
        self.counters[slot as usize] = Counter { bounds, place: self.index.insert(hash, slot) };
        self.by_upper.push(slot, newcomer.upper);
        true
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
        let bounds = Bounds { lower: entry.lower, upper: entry.upper };
        let counter = Counter { bounds, place: self.index.insert(hash, self.free) };
        self.by_upper.push(self.free, entry.upper);
        self.free = std::mem::replace(&mut self.counters[slot], counter).bounds.lower as u32;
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
        let evicted =
            std::mem::replace(&mut self.counters[slot as usize], Counter::free(self.free));
        self.index.remove(evicted.place);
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
        let each = size_of::<Counter>() + RadixHeap::SLOT_BYTES;
        self.keys.heap_bytes() + self.index.heap_bytes() + self.counters.len() * each
    }

    pub fn most_heap_bytes(&self) -> usize {
        self.capacity
            .counters
            .saturating_mul(Self::SLOT_BYTES)
            .saturating_add(self.capacity.key_bytes)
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
