//! The x86-64 kernels.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::mask::Bits;
use super::{Job, Lanes, Tags};

pub const BASELINE: Sse2 = Sse2;
pub type Wide = Avx2;

#[derive(Clone, Copy, Debug)]
pub struct Sse2;

impl Lanes for Sse2 {
    type Mask = Bits<u32, 1>;

    #[inline(always)]
    fn matches(self, tags: &Tags, tag: u16) -> Self::Mask {
        let halves = std::ptr::from_ref(tags).cast::<__m128i>();
        // SAFETY: every x86-64 CPU has SSE2, and `Tags` is two aligned vectors of 16 bytes.
        unsafe {
            let tag = _mm_set1_epi16(tag as i16);
            let low = _mm_cmpeq_epi16(_mm_load_si128(halves), tag);
            let high = _mm_cmpeq_epi16(_mm_load_si128(halves.add(1)), tag);
            Bits(_mm_movemask_epi8(_mm_packs_epi16(low, high)) as u32)
        }
    }
}

#[inline(always)]
pub fn prefetch<T>(item: *const T) {
    // SAFETY: every x86-64 CPU has SSE, and a prefetch reads nothing, so any address will do.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(item.cast()) }
}

/// Proof that the CPU has AVX2, BMI1 and BMI2: only [`Avx2::detect`] makes one.
#[derive(Clone, Copy, Debug)]
pub struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2");
        present.then_some(Self(()))
    }

    #[inline]
    pub fn run(self, job: impl Job) {
        #[target_feature(enable = "avx2,bmi1,bmi2")]
        fn compiled(job: impl Job, lanes: Avx2) {
            job.run(lanes);
        }

        // SAFETY: `self` proves that the CPU has these features.
        unsafe { compiled(job, self) }
    }
}

impl Lanes for Avx2 {
    type Mask = Bits<u32, 2>;

    #[inline(always)]
    fn matches(self, tags: &Tags, tag: u16) -> Self::Mask {
        // SAFETY: `self` proves that the CPU has AVX2, and `Tags` is 32 aligned bytes.
        let mask = unsafe {
            let tags = _mm256_load_si256(std::ptr::from_ref(tags).cast());
            _mm256_movemask_epi8(_mm256_cmpeq_epi16(tags, _mm256_set1_epi16(tag as i16)))
        };
        Bits(mask as u32)
    }

    #[inline(always)]
    fn mix(self, x: [u32; 8], a: u32, y: [u32; 8], b: u32) -> [u32; 8] {
        // SAFETY: `self` proves that the CPU has AVX2, and any 32 bytes are valid as either type.
        unsafe {
            let x =
                _mm256_mullo_epi32(transmute::<[u32; 8], __m256i>(x), _mm256_set1_epi32(a as i32));
            let y =
                _mm256_mullo_epi32(transmute::<[u32; 8], __m256i>(y), _mm256_set1_epi32(b as i32));
            transmute::<__m256i, [u32; 8]>(_mm256_add_epi32(x, y))
        }
    }

    #[inline(always)]
    fn empties(self, masks: [Self::Mask; 8]) -> u8 {
        // SAFETY: `self` proves that the CPU has AVX2, and any 32 bytes are a valid vector.
        unsafe {
            let values = transmute::<[Self::Mask; 8], __m256i>(masks);
            _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(
                values,
                _mm256_setzero_si256(),
            ))) as u8
        }
    }

    #[inline(always)]
    fn spread(self, positions: [u32; 8], len: usize) -> [u32; 8] {
        // SAFETY: `self` proves that the CPU has AVX2, and any 32 bytes are valid as either type.
        unsafe {
            let positions = transmute::<[u32; 8], __m256i>(positions);
            let len = _mm256_set1_epi32(len as i32);
            let even = _mm256_srli_epi64::<32>(_mm256_mul_epu32(positions, len));
            let odd = _mm256_mul_epu32(_mm256_srli_epi64::<32>(positions), len);
            transmute::<__m256i, [u32; 8]>(_mm256_blend_epi32::<0b1010_1010>(even, odd))
        }
    }
}
