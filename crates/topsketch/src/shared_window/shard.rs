//! One lock's part of a shared window: the slices of some of the keys, and the sum of those that have closed.
//!
//! The engine's running sum has the same arithmetic, but also ranks its keys and takes late events. Here a key
//! of any type costs one lookup in one map.

use std::borrow::Borrow;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use rapidhash::fast::RandomState;

use crate::batch::Sink;
use crate::chart::{Bounds, Entry};
use crate::key::{Key, RawOf};
use crate::store::Store;
use crate::top_k::TopK;

pub struct Shard<K: Key + ?Sized> {
    current: TopK<K>,
    /// The end of the current slice.
    end: i64,
    /// Each with its end, from the oldest.
    closed: VecDeque<(i64, Arc<TopK<K>>)>,
    /// The weight of all slices.
    pub total: u64,
    /// The sum of the closed slices' `untracked_max`.
    ceiling: u64,
    /// For each key that a closed slice tracks: the sum of its `lower`, and that of its `upper` less the slice's
    /// `untracked_max`. The second may be negative and wraps, and with `ceiling` it gives the key's upper bound.
    sums: HashMap<<RawOf<K> as ToOwned>::Owned, [u64; 2], RandomState>,
}

impl<K: Key + ?Sized> Shard<K> {
    pub fn new(empty: TopK<K>, end: i64) -> Self {
        Self {
            current: empty,
            end,
            closed: VecDeque::new(),
            total: 0,
            ceiling: 0,
            sums: HashMap::default(),
        }
    }

    /// Moves on to a window of `length` that ends at `end`, if that is later.
    #[inline(always)]
    pub fn advance(&mut self, end: i64, length: i64, empty: &TopK<K>) {
        if end > self.end {
            self.close_slice(end, length, empty);
        }
    }

    #[cold]
    fn close_slice(&mut self, end: i64, length: i64, empty: &TopK<K>) {
        let (ended, slice) = (
            std::mem::replace(&mut self.end, end),
            std::mem::replace(&mut self.current, empty.clone()),
        );
        while let Some((_, oldest)) =
            self.closed.pop_front_if(|(its_end, _)| *its_end <= end - length)
        {
            self.total -= oldest.total();
            self.change_sums(&oldest, u64::wrapping_sub);
        }
        if ended <= end - length {
            self.total -= slice.total();
        } else if slice.total() > 0 {
            self.change_sums(&slice, u64::wrapping_add);
            self.closed.push_back((ended, slice.into()));
        }
        // The space of a burst of keys must not stay for good.
        self.sums.shrink_to(2 * self.sums.len());
    }

    fn change_sums(&mut self, slice: &TopK<K>, with: fn(u64, u64) -> u64) {
        let ceiling = slice.untracked_max();
        self.ceiling = with(self.ceiling, ceiling);
        for Entry { key, lower, upper, .. } in slice.entries() {
            let own = [lower, upper.wrapping_sub(ceiling)];
            match self.sums.get_mut(key) {
                None => _ = self.sums.insert(key.to_owned(), own),
                Some(sums) => {
                    *sums = [with(sums[0], own[0]), with(sums[1], own[1])];
                    if sums[0] == 0 {
                        self.sums.remove(key);
                    }
                }
            }
        }
    }

    /// The total must have room for `weight`.
    #[inline(always)]
    pub fn add(&mut self, key: &RawOf<K>, weight: u64) {
        self.total += weight;
        self.current.add_one(key, weight);
    }

    #[inline(always)]
    pub fn bounds(&self, key: &RawOf<K>) -> Bounds {
        let (now, [lower, excess]) =
            (self.current.entry(key), self.sums.get(key).copied().unwrap_or_default());
        Bounds { lower: now.lower + lower, upper: now.upper + self.ceiling.wrapping_add(excess) }
    }

    /// Its slices as they are now, to read with no lock held.
    pub fn slices(&self) -> Vec<Arc<TopK<K>>> {
        let closed = self.closed.iter().map(|(_, slice)| slice.clone());
        closed.chain([self.current.clone().into()]).collect()
    }

    pub fn memory_used(&self) -> usize {
        let slices = self.closed.iter().map(|(_, slice)| slice.memory_used()).sum::<usize>();
        let places =
            self.sums.capacity() * (size_of::<(<RawOf<K> as ToOwned>::Owned, [u64; 2])>() + 1) * 8
                / 7;
        let keys =
            self.sums.keys().map(|key| <K::Store as Store>::cost(key.borrow())).sum::<usize>();
        self.current.memory_used() + slices + places + keys
    }
}
