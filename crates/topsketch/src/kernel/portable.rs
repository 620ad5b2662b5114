//! The plain twin: what other CPUs run, and what the vector kernels are tested against.

use super::mask::Bits;
use super::{Job, Lanes, Tags};

pub const BASELINE: Portable = Portable;

/// There is no wider kernel.
#[derive(Clone, Copy, Debug)]
pub enum Wide {}

impl Wide {
    pub fn detect() -> Option<Self> {
        None
    }

    pub fn run(self, _job: impl Job) {}
}

#[derive(Clone, Copy, Debug)]
pub struct Portable;

impl Lanes for Portable {
    type Mask = Bits<u32, 1>;

    /// Compares four tags at a time in an ordinary word.
    #[inline(always)]
    fn matches(self, tags: &Tags, tag: u16) -> Self::Mask {
        const EACH: u64 = 0x0001_0001_0001_0001;
        const LOW: u64 = 0x7fff * EACH;
        // Bit `16 * lane + 4 * word` is set where the tags differ.
        let differing = tags.0.as_chunks::<4>().0.iter().zip(0..).fold(0, |differing, (four, word)| {
            let held = four.iter().rev().fold(0, |held, &tag| held << 16 | u64::from(tag));
            let difference = held ^ (u64::from(tag) * EACH);
            differing | ((((difference & LOW) + LOW) | difference) & !LOW) >> (15 - 4 * word)
        });
        // The product has that bit at `48 + 4 * word + lane`, and none of its other terms reaches so far.
        Bits((!differing.wrapping_mul(1 << 48 | 1 << 33 | 1 << 18 | 1 << 3) >> 48) as u32)
    }
}
