//! Events sorted by group and slice, so that each summary gets them in batches.
//!
//! Counting an event at a time into hundreds of summaries misses the cache on nearly every event. Here
//! all keys go to the end of one buffer, and each *stage* only notes where its own are. Copying keys to
//! a buffer for each stage took twice as long, since a CPU overlaps scattered loads far better than
//! scattered stores.

use std::hash::BuildHasher;

use anyhow::Result;
use hashbrown::{DefaultHashBuilder, HashTable};

use crate::answer::Bytes;
use crate::events::{Batch, append};
use crate::slicing::Slice;

/// What a stage takes beside its events, and what an event takes beside its key.
const STAGE_BYTES: usize = 256;
const EVENT_BYTES: usize = 16;

/// The events of one group in one slice that are not yet counted. What each event changes comes first,
/// to share a line of the cache.
#[repr(C, align(64))]
pub struct Stage {
    spans: Vec<[u32; 2]>,
    /// Empty while all are 1.
    weights: Vec<u64>,
    /// The total that its summary will have with them.
    pub(super) total: u64,
    /// Its total when the last round ended.
    pub(super) seen_total: u64,
    pub slice: Slice,
    /// Events with no group go under the empty name, which no group has.
    pub group: Bytes,
}

impl Stage {
    pub(super) fn len(&self) -> usize {
        self.spans.len()
    }

    /// Its first `len` events, whose keys are in `bytes`.
    pub(super) fn first<'a>(&'a self, len: usize, bytes: &'a [u8]) -> Batch<'a> {
        Batch { bytes, spans: &self.spans[..len], weights: self.weights.get(..len) }
    }

    pub(super) fn drop_first(&mut self, len: usize) {
        // The space of one burst must not stay for good.
        let space = 2 * self.len();
        self.spans.drain(..len);
        self.spans.shrink_to(space);
        self.weights.drain(..len.min(self.weights.len()));
        self.weights.shrink_to(space);
    }
}

/// Where to find a stage. It is small, so that hundreds stay in the first-level cache.
#[derive(Clone, Copy)]
struct Place {
    start: i64,
    code: u64,
    at: u32,
}

#[derive(Default)]
pub struct Staging {
    /// In the order of their first events.
    pub(super) stages: Vec<Stage>,
    pub(super) keys: Vec<u8>,
    /// Space for packing `keys`.
    spare: Vec<u8>,
    places: HashTable<Place>,
    hasher: DefaultHashBuilder,
    bytes: usize,
}

impl Staging {
    /// Stages an event. If it is the first of its stage, `open` gives the total of the stage's summary.
    /// An event that would make that overflow is refused, so counting a stage cannot fail for it.
    #[inline(always)]
    pub fn push(
        &mut self,
        slice: Slice,
        group: &[u8],
        (key, weight): (&[u8], u64),
        open: impl FnOnce() -> Result<u64>,
    ) -> Result<()> {
        let at = match self.find(slice, group) {
            Some(at) => at,
            None => self.open(slice, group, open()?),
        };
        let stage = &mut self.stages[at];
        let Some(total) = stage.total.checked_add(weight) else {
            return Err(topsketch::Error::Overflow.into());
        };
        stage.total = total;
        if weight != 1 || !stage.weights.is_empty() {
            stage.weights.resize(stage.spans.len(), 1);
            stage.weights.push(weight);
        }
        stage.spans.push(append(&mut self.keys, key));
        self.bytes += key.len() + EVENT_BYTES;
        Ok(())
    }

    /// Each stage, with its events.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Stage, Batch<'_>)> {
        self.stages.iter().map(|stage| (stage, stage.first(stage.len(), &self.keys)))
    }

    pub fn get(&self, slice: Slice, group: &[u8]) -> Option<(&Stage, Batch<'_>)> {
        let stage = &self.stages[self.find(slice, group)?];
        Some((stage, stage.first(stage.len(), &self.keys)))
    }

    /// About what it holds in memory.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// A name of up to 7 bytes is its own code. A longer one's is a hash, which others may share.
    #[inline(always)]
    fn code(&self, name: &[u8]) -> u64 {
        let (len, byte) = (name.len(), |at: usize| u64::from(name[at]));
        let word = |bytes: Option<&[u8; 4]>| {
            bytes.map_or(0, |&bytes| u64::from(u32::from_le_bytes(bytes)))
        };
        (len.min(8) as u64) << 56
            | match len {
                0 => 0,
                1..4 => byte(0) | byte(len / 2) << 8 | byte(len - 1) << 16,
                4..8 => word(name.first_chunk()) | word(name.last_chunk()) << (8 * (len - 4)),
                _ => self.hasher.hash_one(name) >> 8,
            }
    }

    #[inline(always)]
    fn find(&self, (start, _): Slice, group: &[u8]) -> Option<usize> {
        let code = self.code(group);
        let is_it = |place: &Place| {
            (place.start, place.code) == (start, code)
                && (group.len() < 8 || self.stages[place.at as usize].group[..] == *group)
        };
        self.places.find(self.hasher.hash_one((start, code)), is_it).map(|place| place.at as usize)
    }

    #[cold]
    fn open(&mut self, slice: Slice, group: &[u8], total: u64) -> usize {
        let (spans, weights) = (Vec::with_capacity(16), Vec::new());
        self.stages.push(Stage {
            spans,
            weights,
            total,
            seen_total: total,
            slice,
            group: group.into(),
        });
        self.index(self.stages.len() - 1);
        self.stages.len() - 1
    }

    fn index(&mut self, at: usize) {
        let stage = &self.stages[at];
        let place = Place { start: stage.slice.0, code: self.code(&stage.group), at: at as u32 };
        let hash = |place: &Place| self.hasher.hash_one((place.start, place.code));
        self.places.insert_unique(hash(&place), place, hash);
        self.bytes += STAGE_BYTES + stage.group.len() + EVENT_BYTES * stage.len();
    }

    /// Drops the stages that `keep` refuses. It must follow any change to the stages.
    pub(super) fn retain(&mut self, keep: impl FnMut(&Stage) -> bool) {
        self.stages.retain(keep);
        self.places.clear();
        self.bytes = self.keys.len();
        (0..self.stages.len()).for_each(|at| self.index(at));
    }

    /// Gives back the bytes of the keys that were counted.
    pub(super) fn pack(&mut self) {
        for span in self.stages.iter_mut().flat_map(|stage| &mut stage.spans) {
            *span = append(&mut self.spare, &self.keys[span[0] as usize..span[1] as usize]);
        }
        self.bytes -= self.keys.len() - self.spare.len();
        self.keys.clear();
        self.keys.append(&mut self.spare);
    }
}
