//! The choice of instruction set, made at run time so that a default build gets the fastest.
//!
//! A hot loop is written once, as a [`Job`], and compiled for each [`Kernel`]. Every kernel leaves
//! the same state as the portable one. All of the crate's `unsafe` is in this folder.
//! `--cfg portable_kernel` builds it as for another CPU, which lets the benchmark time that.

#[allow(unsafe_code)]
mod events;
#[allow(unsafe_code)]
mod indexes;
#[allow(unsafe_code)]
mod list;
mod mask;
#[allow(unsafe_code)]
mod places;
#[cfg(test)]
mod tests;

std::cfg_select! {
    all(target_arch = "x86_64", not(portable_kernel)) => {
        #[cfg(test)]
        #[allow(dead_code)]
        mod portable;
        #[allow(unsafe_code)]
        mod x86;
        use x86 as native;
    }
    all(target_arch = "aarch64", target_feature = "neon", target_endian = "little", not(portable_kernel)) => {
        #[allow(unsafe_code)]
        mod neon;
        #[allow(dead_code)]
        mod portable;
        use neon as native;
    }
    _ => {
        mod portable;
        use portable as native;
    }
}

pub use events::Events;
pub use indexes::Indexes;
pub use list::List;
pub use mask::Mask;
/// Single updates use this kernel, as they are too short to dispatch.
pub use native::BASELINE;
/// Starts to bring an item into the cache, on the CPUs where that was measured to help.
pub use native::prefetch;
pub use places::{Homes, cell_pairs};

use crate::hash::spread;

/// The slots of a bucket: as many 16-bit tags as one AVX2 instruction compares.
pub const LANES: usize = 16;

/// A bucket's tags, aligned so that they never span two cache lines.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub struct Tags(pub [u16; LANES]);

/// Never 0, which marks a free slot.
#[inline(always)]
pub fn tag(hash: u64) -> u16 {
    hash as u16 | 1
}

/// The vector operations that jobs need.
pub trait Lanes: Copy {
    type Mask: Mask;

    /// The lanes that hold `tag`.
    fn matches(self, tags: &Tags, tag: u16) -> Self::Mask;

    /// [`spread`] of eight positions. [`Indexes`] relies on each being 0 or below `len`.
    #[inline(always)]
    fn spread(self, positions: [u32; 8], len: usize) -> [u32; 8] {
        positions.map(|position| spread(position, len) as u32)
    }

    /// `x * a + y * b` in each lane, wrapping.
    #[inline(always)]
    fn mix(self, x: [u32; 8], a: u32, y: [u32; 8], b: u32) -> [u32; 8] {
        std::array::from_fn(|lane| x[lane].wrapping_mul(a).wrapping_add(y[lane].wrapping_mul(b)))
    }

    /// A byte with bit `i` set if `masks[i]` is empty.
    #[inline(always)]
    fn empties(self, masks: [Self::Mask; 8]) -> u8 {
        masks.iter().enumerate().fold(0, |byte, (at, mask)| byte | u8::from(mask.is_empty()) << at)
    }
}

/// A loop to compile for each kernel. `run` and all that it calls must be `#[inline(always)]`.
pub trait Job {
    fn run(self, lanes: impl Lanes);
}

/// An instruction set that this CPU has.
#[derive(Clone, Copy, Debug)]
pub enum Kernel {
    /// What every CPU of the target has.
    Baseline,
    Wide(native::Wide),
    #[cfg(test)]
    Portable,
}

impl Kernel {
    pub fn fastest() -> Self {
        native::Wide::detect().map_or(Self::Baseline, Self::Wide)
    }

    #[inline]
    pub fn run(self, job: impl Job) {
        match self {
            Self::Baseline => job.run(BASELINE),
            Self::Wide(wide) => wide.run(job),
            #[cfg(test)]
            Self::Portable => job.run(portable::BASELINE),
        }
    }
}
