//! Where a summary keeps the keys of its numbered slots.

mod bytes;

use std::fmt::Debug;

pub use bytes::ByteStore;

use crate::kernel::prefetch;
use crate::key::Raw;

/// A key for each slot. A store does not know which slots are in use.
pub trait Store: Clone + Debug + Send + Sync + 'static {
    type Key: Raw + ?Sized;

    /// What each slot costs, whatever it holds.
    const SLOT_BYTES: usize = 8;

    /// What a key is taken to cost beyond its slot, before any is seen.
    const USUAL_COST: usize;

    /// A store that spends at most `limit` bytes beyond its slots.
    fn new(slots: usize, limit: usize) -> Self;

    /// Makes space for keys that cost `bytes` in all, as far as the limit allows.
    fn reserve(&mut self, _bytes: usize) {}

    /// What `key` costs beyond its slot.
    fn cost(key: &Self::Key) -> usize;

    fn get(&self, slot: usize) -> &Self::Key;

    fn holds(&self, slot: usize, key: &Self::Key) -> bool;

    fn prefetch(&self, slot: usize);

    /// Replaces a slot's key. Returns false, with nothing changed, if bytes are short.
    #[must_use]
    fn put(&mut self, slot: usize, key: &Self::Key) -> bool;

    /// Gives back the bytes of a slot's key.
    fn release(&mut self, _slot: usize) {}

    /// The summed cost of the keys held.
    fn used(&self) -> usize;

    /// The most that the keys may cost together.
    fn limit(&self) -> usize;

    fn heap_bytes(&self) -> usize;
}

/// Integers fit in their slots.
#[derive(Clone, Debug)]
pub struct IntegerStore<T>(Vec<T>);

impl<T: Raw + Copy + Default + Send + Sync> Store for IntegerStore<T> {
    type Key = T;

    const USUAL_COST: usize = 0;

    fn new(slots: usize, _limit: usize) -> Self {
        Self(vec![T::default(); slots])
    }

    fn cost(_key: &T) -> usize {
        0
    }

    #[inline(always)]
    fn get(&self, slot: usize) -> &T {
        &self.0[slot]
    }

    #[inline(always)]
    fn holds(&self, slot: usize, key: &T) -> bool {
        self.0[slot] == *key
    }

    #[inline(always)]
    fn prefetch(&self, slot: usize) {
        prefetch(&self.0[slot]);
    }

    #[inline(always)]
    fn put(&mut self, slot: usize, key: &T) -> bool {
        self.0[slot] = *key;
        true
    }

    fn used(&self) -> usize {
        0
    }

    fn limit(&self) -> usize {
        0
    }

    fn heap_bytes(&self) -> usize {
        self.0.capacity() * size_of::<T>()
    }
}
