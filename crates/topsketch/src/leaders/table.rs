//! The keys that Leaders tracks, in buckets, and each bucket's floor.

use std::hint::select_unpredictable;

use crate::cells::{Cells, Size, with_cells};
use crate::chart::{Bounds, Entry};
use crate::hash::{halves, spread};
use crate::kernel::{BASELINE, LANES, Lanes, Mask, Tags, prefetch, tag};
use crate::store::Store;

/// A table of so many buckets takes about 3 MB.
const LARGE_BUCKETS: usize = 8192;

/// Slot `s` is lane `s % LANES` of bucket `s / LANES`. A free slot has a tag and an upper of 0.
#[derive(Clone, Debug)]
pub struct Table<S> {
    pub tags: Box<[Tags]>,
    pub keys: S,
    pub uppers: Box<[u64]>,
    /// `upper - lower`, which a hit leaves as it is.
    pub slack: Cells,
    /// The greatest upper that each bucket has turned away or evicted.
    pub floors: Box<[u64]>,
    /// For each bucket, at most its floor, its least upper and what a tail cell holds. A newcomer
    /// whose upper stays within the bar changes nothing but its tail cells.
    pub bars: Box<[u64]>,
}

impl<S: Store> Table<S> {
    /// What a bucket costs, apart from its keys' own bytes.
    pub fn bucket_bytes(size: Size) -> usize {
        size_of::<Tags>() + LANES * (S::SLOT_BYTES + 8 + size.bytes()) + 2 * 8
    }

    /// A table of at most `bytes`. What the buckets leave of that is for the keys.
    pub fn new(buckets: usize, size: Size, bytes: usize) -> Self {
        let slots = buckets * LANES;
        Self {
            tags: vec![Tags::default(); buckets].into(),
            keys: S::new(slots, bytes.saturating_sub(buckets * Self::bucket_bytes(size))),
            uppers: vec![0; slots].into(),
            slack: Cells::zeroed(size, slots),
            floors: vec![0; buckets].into(),
            bars: vec![0; buckets].into(),
        }
    }

    #[inline(always)]
    pub fn buckets(&self) -> usize {
        self.tags.len()
    }

    /// The high half of a hash picks its bucket.
    #[inline(always)]
    pub fn bucket(&self, hash: u64) -> usize {
        spread(halves(hash)[1], self.buckets())
    }

    #[inline(always)]
    pub fn find(&self, key: &S::Key, hash: u64) -> Option<usize> {
        let bucket = self.bucket(hash);
        for lane in BASELINE.matches(&self.tags[bucket], tag(hash)).lanes() {
            let slot = bucket * LANES + lane;
            if self.keys.holds(slot, key) {
                return Some(slot);
            }
        }
        None
    }

    /// Whether it is too large for the CPU's nearer caches, so that prefetching pays.
    #[inline(always)]
    pub fn is_large(&self) -> bool {
        self.buckets() >= LARGE_BUCKETS
    }

    /// Prefetches all that a newcomer to `bucket` may read or write, so that the waits for memory overlap.
    #[inline(always)]
    pub fn prefetch(&self, bucket: usize) {
        for slot in [0, LANES / 2, LANES - 1].map(|lane| bucket * LANES + lane) {
            prefetch(&self.uppers[slot]);
            self.keys.prefetch(slot);
        }
        prefetch(&self.floors[bucket]);
        with_cells!(&self.slack, slack => prefetch(&slack[bucket * LANES]));
    }

    /// The bucket's first slot with the least upper, and that upper.
    #[inline]
    pub fn weakest(&self, bucket: usize) -> (usize, u64) {
        let uppers = &self.uppers[bucket * LANES..][..LANES];
        let mut weakest = (0, uppers[0]);
        for (lane, &upper) in uppers.iter().enumerate().skip(1) {
            weakest = select_unpredictable(upper < weakest.1, (lane, upper), weakest);
        }
        (bucket * LANES + weakest.0, weakest.1)
    }

    /// Gives `slot` to `entry`. Returns false, with nothing changed, if bytes are short.
    #[inline]
    #[must_use]
    pub fn put(&mut self, slot: usize, entry: &Entry<S::Key>, hash: u64) -> bool {
        if !self.keys.put(slot, entry.key) {
            return false;
        }
        let was_taken =
            std::mem::replace(&mut self.tags[slot / LANES].0[slot % LANES], tag(hash)) != 0;
        self.uppers[slot] = entry.upper;
        // Without the test, an exact table would touch pages of memory that it has no use for.
        if was_taken || entry.upper > entry.lower {
            self.slack.set(slot, entry.upper - entry.lower);
        }
        true
    }

    /// Gives `entry` a free slot, if there are a slot and bytes for it.
    #[must_use]
    pub fn insert(&mut self, entry: &Entry<S::Key>, hash: u64) -> bool {
        let bucket = self.bucket(hash);
        let free = BASELINE.matches(&self.tags[bucket], 0);
        !free.is_empty() && self.put(bucket * LANES + free.first(), entry, hash)
    }

    #[inline]
    pub fn bounds(&self, slot: usize) -> Bounds {
        let upper = self.uppers[slot];
        Bounds { lower: upper - self.slack.get(slot), upper }
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_, S::Key>> {
        let taken = (0..self.uppers.len()).filter(|&slot| self.uppers[slot] > 0);
        taken.map(|slot| Entry::new(self.keys.get(slot), self.bounds(slot)))
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&*self.tags)
            + self.keys.heap_bytes()
            + size_of_val(&*self.uppers)
            + self.slack.heap_bytes()
            + size_of_val(&*self.floors)
            + size_of_val(&*self.bars)
    }
}
