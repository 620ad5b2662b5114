//! The seeded hash. Saved summaries depend on every bit of it, so it never changes.

use std::hint::select_unpredictable;

use rapidhash::v3::{RapidSecrets, rapidhash_v3_inline, rapidhash_v3_nano_inline};

/// The seed of a summary that was given none, so that summaries from different machines merge.
pub const DEFAULT_SEED: u64 = 0;

const SECRETS: RapidSecrets = RapidSecrets::seed_cpp(0);

/// Hashes keys under one seed.
#[derive(Clone, Copy, Debug)]
pub struct Hasher {
    seed: u64,
    mixed: u64,
}

impl Hasher {
    pub fn new(seed: u64) -> Self {
        Self { seed, mixed: RapidSecrets::seed_cpp(seed).seed }
    }

    pub fn seed(self) -> u64 {
        self.seed
    }

    /// Version 3 of rapidhash, in its `nano` form. Up to 48 bytes that equals the full form, which
    /// is inlined for the shortest keys.
    #[inline(always)]
    pub fn bytes(self, key: &[u8]) -> u64 {
        let secrets = || RapidSecrets { seed: self.mixed, ..SECRETS };
        match key.len() {
            8..=32 => self.usual_bytes(key),
            0..8 => rapidhash_v3_inline::<true, false, false>(key, &secrets()),
            _ => rapidhash_v3_nano_inline::<true, false>(key, &secrets()),
        }
    }

    /// The same hash of 8 to 32 bytes. The library branches at 16 and makes a call beyond it, and
    /// real keys fall on both sides at random. This works out both cases and selects one.
    #[inline(always)]
    fn usual_bytes(self, key: &[u8]) -> u64 {
        let word = |at: usize| key[at..].first_chunk().map_or(0, |&word| u64::from_le_bytes(word));
        let (len, last) = (key.len() as u64, key.len() - 8);
        let [_, one, two, ..] = SECRETS.secrets;
        let head = folded(word(0) ^ two, word(last.min(8)) ^ self.mixed);
        let (left, right) = select_unpredictable(len > 16, (len, head), (0, self.mixed ^ len));
        let [low, high] = product(word(last.saturating_sub(8)) ^ left ^ one, word(last) ^ right);
        folded(low ^ 0xaaaa_aaaa_aaaa_aaaa, high ^ one ^ len)
    }

    /// Three rounds, after which each bit of the key flips each bit of the hash half the time.
    /// They use only 32-bit factors, so that a vector unit hashes several keys at once.
    #[inline(always)]
    pub fn integer(self, key: u64) -> u64 {
        let mixed = round(key ^ self.mixed, 0x9e37_79b1, 0x85eb_ca77);
        round(round(mixed, 0xc2b2_ae3d, 0xd251_1f53), 0xcd9e_8d57, 0xd256_d193)
    }
}

/// The low and the high word.
#[inline(always)]
fn product(a: u64, b: u64) -> [u64; 2] {
    let whole = u128::from(a) * u128::from(b);
    [whole as u64, (whole >> 64) as u64]
}

#[inline(always)]
fn folded(a: u64, b: u64) -> u64 {
    let [low, high] = product(a, b);
    low ^ high
}

#[inline(always)]
const fn round(value: u64, a: u32, b: u32) -> u64 {
    ((value & 0xffff_ffff) * a as u64) ^ ((value >> 32) * b as u64).rotate_left(32)
}

/// The low half and the high half.
#[inline(always)]
pub fn halves(hash: u64) -> [u32; 2] {
    [hash as u32, (hash >> 32) as u32]
}

/// Which of `len` equal ranges a 32-bit position falls in.
#[inline(always)]
pub fn spread(position: u32, len: usize) -> usize {
    ((u64::from(position) * u64::from(len as u32)) >> 32) as usize
}

/// One step of the SplitMix64 generator.
pub const fn split_mix(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (*state ^ (*state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_of_every_length_get_the_nano_hash() {
        let (key, secrets) = (Vec::from_iter(0..200), RapidSecrets::seed_cpp(7));
        for key in (0..key.len()).map(|len| &key[..len]) {
            let nano = rapidhash_v3_nano_inline::<true, false>(key, &secrets);
            assert_eq!(Hasher::new(7).bytes(key), nano, "{} bytes", key.len());
        }
    }

    #[test]
    fn each_bit_of_an_integer_flips_each_bit_of_its_hash_half_the_time() {
        let hasher = Hasher::new(DEFAULT_SEED);
        for shift in [0, 20, 32, 50] {
            for bit in 0..64 {
                // The keys must differ in more than the bit under test.
                let keys = (0..16_384u64).map(|n| n << shift).filter(|key| key >> bit & 1 == 0);
                let flips: Vec<_> =
                    keys.map(|key| hasher.integer(key) ^ hasher.integer(key | 1 << bit)).collect();
                for out in 0..64 {
                    let share = flips.iter().filter(|&flip| flip >> out & 1 == 1).count() as f64
                        / flips.len() as f64;
                    assert!(
                        (0.46..0.54).contains(&share),
                        "bit {bit} flips bit {out} {share} of the time"
                    );
                }
            }
        }
    }
}
