//! Finds a key's counter by its hash.
//!
//! Keys come and go with almost every event, so neither may cost a branch that is hard to predict.
//! Here a lookup compares a bucket's 16 tags at once, and a removal clears one. A key whose bucket
//! is full goes to the next, and each bucket counts the keys that have so passed it.
//! `bench/run library index` times it beside `hashbrown::HashTable`.

use crate::hash::{halves, spread};
use crate::kernel::{BASELINE, LANES, Lanes, Mask, Tags, tag};

/// With 7 keys to 16 lanes, one bucket in a thousand overflows.
const KEYS_A_BUCKET: usize = 7;

/// Where a key is filed: its own bucket, and the lane that it got, counted from the first bucket's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    home: u32,
    lane: u32,
}

/// Maps the hashes of keys to the numbers of their slots.
#[derive(Clone, Debug)]
pub struct Index {
    tags: Box<[Tags]>,
    slots: Box<[u32]>,
    passed: Box<[u32]>,
}

impl Index {
    /// It takes at most this for each slot, and [`Self::SPARE_BYTES`] more.
    pub const SLOT_BYTES: usize = 16;
    /// Fewer than three slots do not pay for their bucket.
    pub const SPARE_BYTES: usize = 24;

    /// An empty index with room for this many slots.
    pub fn new(slots: usize) -> Self {
        let buckets = (slots / KEYS_A_BUCKET).max(1);
        Self {
            tags: vec![Tags::default(); buckets].into(),
            slots: vec![0; if buckets == 1 { slots } else { buckets * LANES }].into(),
            passed: vec![0; buckets].into(),
        }
    }

    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        spread(halves(hash)[1], self.tags.len())
    }

    fn after(&self, bucket: usize) -> usize {
        (bucket + 1) % self.tags.len()
    }

    /// The slot that was filed under `hash` and `holds` the key.
    #[inline(always)]
    pub fn find(&self, hash: u64, holds: impl Fn(usize) -> bool) -> Option<usize> {
        let home = self.home(hash);
        let mut bucket = home;
        loop {
            for lane in BASELINE.matches(&self.tags[bucket], tag(hash)).lanes() {
                let slot = self.slots[bucket * LANES + lane] as usize;
                if holds(slot) {
                    return Some(slot);
                }
            }
            if self.passed[bucket] == 0 {
                return None;
            }
            std::hint::cold_path();
            bucket = Some(self.after(bucket)).filter(|&next| next != home)?;
        }
    }

    /// It takes the first free lane. There are at least as many as slots.
    #[inline(always)]
    pub fn insert(&mut self, hash: u64, slot: u32) -> Place {
        let home = self.home(hash);
        let mut bucket = home;
        loop {
            if let Some(free) = BASELINE.matches(&self.tags[bucket], 0).lanes().next() {
                self.tags[bucket].0[free] = tag(hash);
                let lane = bucket * LANES + free;
                self.slots[lane] = slot;
                return Place { home: home as u32, lane: lane as u32 };
            }
            std::hint::cold_path();
            self.passed[bucket] += 1;
            bucket = self.after(bucket);
        }
    }

    /// Frees the place that `insert` gave.
    #[inline(always)]
    pub fn remove(&mut self, Place { home, lane }: Place) {
        let (mut bucket, lane) = (home as usize, lane as usize);
        self.tags[lane / LANES].0[lane % LANES] = 0;
        while bucket != lane / LANES {
            std::hint::cold_path();
            self.passed[bucket] -= 1;
            bucket = self.after(bucket);
        }
    }

    /// The bytes that it has allocated.
    pub fn heap_bytes(&self) -> usize {
        size_of_val(&*self.tags) + size_of_val(&*self.slots) + size_of_val(&*self.passed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_with_the_same_hash_stay_apart_past_their_bucket() {
        let mut index = Index::new(40);
        let find = |index: &Index, wanted| index.find(u64::MAX, |slot| slot == wanted);
        let places: Vec<_> = (0..40).map(|slot| index.insert(u64::MAX, slot)).collect();
        for (gone, place) in places.into_iter().enumerate() {
            index.remove(place);
            assert!((0..40).all(|slot| find(&index, slot) == (slot > gone).then_some(slot)));
        }
        assert!(index.passed.iter().all(|&keys| keys == 0));
    }

    #[test]
    fn a_search_ends_when_every_bucket_has_been_passed() {
        let mut index = Index::new(2 * KEYS_A_BUCKET);
        index.passed.fill(1);
        assert_eq!(index.find(0, |_| true), None);
    }
}
