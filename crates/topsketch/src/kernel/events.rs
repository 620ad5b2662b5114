//! Some of a batch's events, by number. A loop over them needs no bounds check on the batch's lists.

use std::hint::{assert_unchecked, cold_path};

use super::{Lanes, List, Mask};

/// For each byte: the places of its set bits, from the lowest, and how many there are.
static SET_BITS: ([[u16; 8]; 256], [u8; 256]) = {
    let (mut places, mut counts, mut at) = ([[0; 8]; 256], [0; 256], 0);
    while at < 256 * 8 {
        let (byte, bit) = (at / 8, at % 8);
        if byte >> bit & 1 == 1 {
            places[byte][counts[byte] as usize] = bit as u16;
            counts[byte] += 1;
        }
        at += 1;
    }
    (places, counts)
};

pub struct Events {
    /// Each is below `batch_len`.
    numbers: List<u16>,
    batch_len: usize,
}

impl Events {
    #[inline(always)]
    pub fn new() -> Self {
        Self { numbers: List::new(), batch_len: 0 }
    }

    /// Makes `hits` the events whose mask has a lane, and `misses` the others, with no branch for each.
    #[inline(always)]
    pub fn partition<L: Lanes>(lanes: L, masks: &[L::Mask], hits: &mut Self, misses: &mut Self) {
        let (mut first, mut lens) = ([0; 8], [0; 2]);
        // It writes eight numbers, however many of them count.
        let mut push = |to: &mut Self, side: usize, first: [u16; 8], bits: u8| {
            let (places, count) = (&SET_BITS.0[usize::from(bits)], SET_BITS.1[usize::from(bits)]);
            let numbers: [u16; 8] = std::array::from_fn(|at| first[at] + places[at]);
            to.numbers.items[lens[side]..][..8].write_copy_of_slice(&numbers);
            lens[side] += usize::from(count);
        };
        let (eights, rest) = masks.as_chunks();
        for &masks in eights {
            let empty = lanes.empties(masks);
            push(hits, 0, first, !empty);
            push(misses, 1, first, empty);
            first = first.map(|first| first + 8);
        }
        if !rest.is_empty() {
            let empty = rest.iter().rfold(0, |bits, mask| bits << 1 | u8::from(mask.is_empty()));
            push(hits, 0, first, !empty & ((1 << rest.len()) - 1));
            push(misses, 1, first, empty);
        }
        [hits.numbers.len, misses.numbers.len] = lens;
        (hits.batch_len, misses.batch_len) = (masks.len(), masks.len());
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.numbers.len
    }

    /// The number of the one at a place in this list. The compiler is told that it is below `batch_len`,
    /// which must be that of their batch.
    #[inline(always)]
    pub fn get(&self, at: usize, batch_len: usize) -> usize {
        assert!(self.batch_len == batch_len);
        let event = usize::from(self.numbers[at]);
        // SAFETY: `partition` wrote only indexes of its masks.
        unsafe { assert_unchecked(event < batch_len) };
        event
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.numbers.iter().map(|&event| event.into())
    }

    /// Removes those that `count` says it has counted, as it mostly does. It gets each one's place
    /// in this list, and its number as [`Self::get`] gives it.
    #[inline(always)]
    pub fn drain(&mut self, batch_len: usize, mut count: impl FnMut(usize, usize) -> bool) {
        assert!(self.batch_len == batch_len);
        let (numbers, mut left) = (&mut *self.numbers, 0);
        for at in 0..numbers.len() {
            let event = numbers[at];
            // SAFETY: `partition` wrote only indexes of its masks.
            unsafe { assert_unchecked(usize::from(event) < batch_len) };
            if !count(at, event.into()) {
                cold_path();
                numbers[left] = event;
                left += 1;
            }
        }
        self.numbers.len = left;
    }
}
