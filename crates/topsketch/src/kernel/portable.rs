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

#[inline(always)]
pub fn prefetch<T>(_item: *const T) {}

#[derive(Clone, Copy, Debug)]
pub struct Portable;

impl Lanes for Portable {
    type Mask = Bits<u32, 2>;

    /// The compiler makes vector code of this where it can, which beats comparing four tags in a word.
    #[inline(always)]
    fn matches(self, tags: &Tags, tag: u16) -> Self::Mask {
        let lanes = tags.0.iter().enumerate();
        Bits(lanes.fold(0, |mask, (lane, &held)| mask | (3 * u32::from(held == tag)) << (2 * lane)))
    }
}
