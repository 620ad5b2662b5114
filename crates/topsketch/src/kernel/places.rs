//! Where a batch's hashes fall in the table and in the tail of Leaders, known to be in range.
//!
//! An event's two numbers are the halves of one word. So the compiler works them out in a vector's
//! lanes, with no shuffle, and for any CPU.

use std::hint::assert_unchecked;

use super::{Lanes, List, Tags, tag};
use crate::hash::{halves, spread};

const LOW: usize = cfg!(target_endian = "big") as usize;
const HIGH: usize = 1 - LOW;

/// Each half is then a load of its own, which is quicker than a shift.
#[inline(always)]
fn as_halves(words: &[u64]) -> &[[u32; 2]] {
    // SAFETY: the two types have one size, any bytes are valid as either, and the first is the more aligned.
    unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), words.len()) }
}

/// Each event's tag and bucket.
#[derive(Clone, Copy)]
pub struct Homes<'a> {
    /// Every bucket is below `buckets`.
    pairs: &'a [[u32; 2]],
    buckets: usize,
}

impl<'a> Homes<'a> {
    #[inline(always)]
    pub fn new(space: &'a mut List<u64>, hashes: &[u64], buckets: usize) -> Self {
        assert!(buckets > 0);
        let pair = |at: usize| {
            (spread(halves(hashes[at])[1], buckets) as u64) << 32 | u64::from(tag(hashes[at]))
        };
        Self { pairs: as_halves(space.fill(hashes.len(), pair)), buckets }
    }

    #[inline(always)]
    pub fn bucket(self, event: usize) -> usize {
        self.bucket_of(&self.pairs[event])
    }

    #[inline(always)]
    fn bucket_of(self, pair: &[u32; 2]) -> usize {
        // SAFETY: `spread` gives less than `buckets`, which is not 0.
        unsafe { assert_unchecked((pair[HIGH] as usize) < self.buckets) };
        pair[HIGH] as usize
    }

    /// The lanes of each event's bucket that have its tag.
    #[inline(always)]
    pub fn probe<'m, L: Lanes>(
        self,
        lanes: L,
        tags: &[Tags],
        masks: &'m mut List<L::Mask>,
    ) -> &'m [L::Mask] {
        let tags = &tags[..self.buckets];
        let places = &mut masks.items[..self.pairs.len()];
        let ((eights, rest), (places, last_places)) =
            (self.pairs.as_chunks::<8>(), places.as_chunks_mut::<8>());
        for (places, pairs) in places.iter_mut().zip(eights) {
            for (place, pair) in places.iter_mut().zip(pairs) {
                place.write(lanes.matches(&tags[self.bucket_of(pair)], pair[LOW] as u16));
            }
        }
        for (place, pair) in last_places.iter_mut().zip(rest) {
            place.write(lanes.matches(&tags[self.bucket_of(pair)], pair[LOW] as u16));
        }
        masks.len = self.pairs.len();
        masks
    }
}

/// Each event's two `cells`: those that `positions` of its hash fall in.
#[inline(always)]
pub fn cell_pairs<'a, C>(
    space: &'a mut List<u64>,
    hashes: &[u64],
    positions: impl Fn(u64) -> [u32; 2],
    cells: &'a [C],
) -> impl Fn(usize) -> [&'a C; 2] {
    assert!(!cells.is_empty());
    let pair = |at: usize| {
        let [low, high] = positions(hashes[at]);
        spread(low, cells.len()) as u64 | (spread(high, cells.len()) as u64) << 32
    };
    let pairs = as_halves(space.fill(hashes.len(), pair));
    #[inline(always)]
    // SAFETY: `spread` gives less than the number of cells, which is not 0.
    move |event| [LOW, HIGH].map(|half| unsafe { cells.get_unchecked(pairs[event][half] as usize) })
}
