//! Events sorted by group and slice, so that each summary gets them in batches.
//!
//! Counting an event at a time into hundreds of summaries misses the cache on nearly every event.
//! Staging only appends to the end of a buffer, and a batch then finds its summary in the cache.

use std::hash::BuildHasher;

use anyhow::Result;
use hashbrown::{DefaultHashBuilder, HashTable};

use crate::Events;
use crate::answer::Bytes;
use crate::slicing::Slice;

/// What a stage takes beside its events, and what an event takes beside its key.
const STAGE_BYTES: usize = 512;
const EVENT_BYTES: usize = 16;

/// The events of one group in one slice that are not yet counted.
pub struct Stage {
    pub slice: Slice,
    /// Events with no group go under the empty name, which no group has.
    pub group: Bytes,
    pub events: Events,
    /// The total that its summary will have with them.
    pub total: u64,
    /// Its total when the last round ended.
    pub(super) seen_total: u64,
}

impl Stage {
    /// Drops the first `len` events.
    pub(super) fn drop_first(&mut self, len: usize) {
        let Events { keys, weights, .. } = &mut self.events;
        let (held, held_bytes) = (keys.len(), keys.bytes.len());
        let start = keys.spans.get(len).map_or(held_bytes as u32, |[start, _]| *start);
        keys.bytes.drain(..start as usize);
        keys.spans.drain(..len);
        keys.spans.iter_mut().flatten().for_each(|offset| *offset -= start);
        weights.drain(..len.min(weights.len()));
        // The space of one burst must not stay for good.
        keys.bytes.shrink_to(2 * held_bytes);
        keys.spans.shrink_to(2 * held);
        weights.shrink_to(2 * held);
    }

    fn bytes(&self) -> usize {
        STAGE_BYTES
            + self.group.len()
            + self.events.keys.byte_len()
            + EVENT_BYTES * self.events.len()
    }
}

#[derive(Default)]
pub struct Staging {
    /// In the order of their first events.
    pub(super) stages: Vec<Stage>,
    places: HashTable<u32>,
    hasher: DefaultHashBuilder,
    bytes: usize,
}

impl Staging {
    /// Stages an event. If it is the first of its stage, `open` gives the total of the stage's summary.
    /// An event that would make that overflow is refused, so counting a stage cannot fail for it.
    #[inline]
    pub fn push(
        &mut self,
        slice: Slice,
        group: &[u8],
        (key, weight): (&[u8], u64),
        open: impl FnOnce() -> Result<u64>,
    ) -> Result<()> {
        let at = match self.place(slice, group) {
            Some(at) => at,
            None => self.open(slice, group, open()?),
        };
        let stage = &mut self.stages[at];
        let Some(total) = stage.total.checked_add(weight) else {
            return Err(topsketch::Error::Overflow.into());
        };
        stage.total = total;
        stage.events.push(key, weight);
        self.bytes += key.len() + EVENT_BYTES;
        Ok(())
    }

    pub fn stages(&self) -> &[Stage] {
        &self.stages
    }

    pub fn get(&self, slice: Slice, group: &[u8]) -> Option<&Stage> {
        self.place(slice, group).map(|at| &self.stages[at])
    }

    /// About what it holds in memory.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    #[inline]
    fn place(&self, slice: Slice, group: &[u8]) -> Option<usize> {
        let is_it = |&at: &u32| {
            let stage = &self.stages[at as usize];
            // Names are mostly too short to be worth a call to `memcmp`.
            stage.slice.0 == slice.0
                && stage.group.len() == group.len()
                && stage.group.iter().zip(group).all(|(a, b)| a == b)
        };
        self.places.find(hash(&self.hasher, slice, group), is_it).map(|&at| at as usize)
    }

    #[cold]
    fn open(&mut self, slice: Slice, group: &[u8], total: u64) -> usize {
        let mut events = Events::default();
        events.keys.bytes.reserve(192);
        events.keys.spans.reserve(8);
        let stage = Stage { slice, group: group.into(), events, total, seen_total: total };
        self.bytes += stage.bytes();
        self.stages.push(stage);
        self.index(self.stages.len() - 1);
        self.stages.len() - 1
    }

    fn index(&mut self, at: usize) {
        let hash_of = |&at: &u32| {
            let stage = &self.stages[at as usize];
            hash(&self.hasher, stage.slice, &stage.group)
        };
        self.places.insert_unique(hash_of(&(at as u32)), at as u32, hash_of);
    }

    /// Drops the stages that `keep` refuses. It must follow any change to the stages.
    pub(super) fn retain(&mut self, keep: impl FnMut(&mut Stage) -> bool) {
        self.stages.retain_mut(keep);
        self.places.clear();
        (0..self.stages.len()).for_each(|at| self.index(at));
        self.bytes = self.stages.iter().map(Stage::bytes).sum();
    }
}

#[inline]
fn hash(hasher: &DefaultHashBuilder, (start, _): Slice, group: &[u8]) -> u64 {
    hasher.hash_one((start, group))
}
