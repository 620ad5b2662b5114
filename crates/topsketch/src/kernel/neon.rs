//! The kernel for 64-bit ARM, all of whose CPUs have NEON.

use std::arch::aarch64::*;
use std::mem::transmute;

use super::mask::Bits;
pub use super::portable::{Wide, prefetch};
use super::{Lanes, Tags};

pub const BASELINE: Neon = Neon;

#[derive(Clone, Copy, Debug)]
pub struct Neon;

impl Lanes for Neon {
    type Mask = Bits<u64, 4>;

    /// NEON has no instruction that gathers a bit from each lane. Narrowing twice leaves four.
    #[inline(always)]
    fn matches(self, tags: &Tags, tag: u16) -> Self::Mask {
        // SAFETY: this is compiled only where NEON is enabled, and any 32 bytes are two valid vectors.
        unsafe {
            let ([low, high], tag) = (transmute::<[u16; 16], [uint16x8_t; 2]>(tags.0), vdupq_n_u16(tag));
            let (low, high) = (vceqq_u16(low, tag), vceqq_u16(high, tag));
            let bytes = vuzp1q_u8(vreinterpretq_u8_u16(low), vreinterpretq_u8_u16(high));
            Bits(vget_lane_u64::<0>(vreinterpret_u64_u8(vshrn_n_u16::<4>(vreinterpretq_u16_u8(bytes)))))
        }
    }

    #[inline(always)]
    fn spread(self, positions: [u32; 8], len: usize) -> [u32; 8] {
        // SAFETY: NEON is enabled, and any 32 bytes are valid as either type.
        unsafe {
            let len = vdupq_n_u32(len as u32);
            let high_halves = |four: uint32x4_t| {
                let (first, last) = (vmull_u32(vget_low_u32(four), vget_low_u32(len)), vmull_high_u32(four, len));
                vuzp2q_u32(vreinterpretq_u32_u64(first), vreinterpretq_u32_u64(last))
            };
            transmute::<[uint32x4_t; 2], [u32; 8]>(transmute::<[u32; 8], [uint32x4_t; 2]>(positions).map(high_halves))
        }
    }

    #[inline(always)]
    fn empties(self, masks: [Self::Mask; 8]) -> u8 {
        // SAFETY: NEON is enabled, a mask is a `u64`, and any bytes are valid as these vectors.
        unsafe {
            let [a, b, c, d] = transmute::<[Self::Mask; 8], [uint64x2_t; 4]>(masks).map(|two| vreinterpretq_u32_u64(vceqzq_u64(two)));
            let [first, last] = [vuzp1q_u32(a, b), vuzp1q_u32(c, d)].map(|four| vreinterpretq_u16_u32(four));
            let bits = transmute::<[u16; 8], uint16x8_t>([1, 2, 4, 8, 16, 32, 64, 128]);
            vaddvq_u16(vandq_u16(vuzp1q_u16(first, last), bits)) as u8
        }
    }
}
