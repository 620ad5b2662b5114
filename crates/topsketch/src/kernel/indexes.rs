//! A batch's indexes into an array, known to be in range. Without a bounds check on each, the hot
//! loops are shorter and keep their values in registers.

use super::Lanes;
use crate::batch::{BATCH, Hashes};

/// An index for each event. Every one is 0 or below `len`.
pub struct Indexes {
    at: [u32; BATCH],
    len: usize,
}

impl Indexes {
    #[inline(always)]
    pub fn below(len: usize) -> Self {
        Self { at: [0; BATCH], len }
    }

    /// Sets each event's index to where its hash falls: `position` takes the halves of eight.
    #[inline(always)]
    pub fn spread(
        &mut self,
        lanes: impl Lanes,
        hashes: &Hashes,
        position: impl Fn([u32; 8], [u32; 8]) -> [u32; 8],
    ) {
        for (at, (&low, &high)) in self.at.as_chunks_mut().0.iter_mut().zip(hashes.eights()) {
            *at = lanes.spread(position(low, high), self.len);
        }
    }

    #[inline(always)]
    pub fn get(&self, event: usize) -> usize {
        self.at[event] as usize
    }

    /// Each event's item of `items`, which must not be empty and must cover the indexes.
    #[inline(always)]
    pub fn pick<'a, T>(&'a self, items: &'a [T]) -> impl Fn(usize) -> &'a T {
        assert!(self.len.max(1) <= items.len());
        #[inline(always)]
        // SAFETY: `Lanes::spread` gives 0 or less than `len`, and both are within `items`.
        move |event| unsafe { items.get_unchecked(self.get(event)) }
    }
}
