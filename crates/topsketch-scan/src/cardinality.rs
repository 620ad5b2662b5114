//! Estimates how many different values a field has, from those whose hash starts with enough zeros.

use hashbrown::HashTable;
use rapidhash::v3::rapidhash_v3;

/// Up to this many different values are counted exactly. Beyond that, the error is about 2%.
const MAX_HASHES: usize = 4096;

#[derive(Default)]
pub struct Cardinality {
    /// The number of values, including repeats.
    pub values: u64,
    zeros: u32,
    hashes: HashTable<u64>,
}

impl Cardinality {
    #[inline]
    pub fn add(&mut self, value: &[u8]) {
        self.values += 1;
        self.sample(rapidhash_v3(value));
    }

    pub fn merge(&mut self, other: Self) {
        self.values += other.values;
        self.narrow(self.zeros.max(other.zeros));
        other.hashes.into_iter().for_each(|hash| self.sample(hash));
    }

    pub fn estimate(&self) -> f64 {
        self.hashes.len() as f64 * f64::from(self.zeros).exp2()
    }

    #[inline]
    fn sample(&mut self, hash: u64) {
        // The table goes by a hash's first bits too, which here are zeros.
        let spread = |hash: &u64| hash.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        if hash.leading_zeros() >= self.zeros
            && self.hashes.find(spread(&hash), |&held| held == hash).is_none()
        {
            self.hashes.insert_unique(spread(&hash), hash, spread);
            if self.hashes.len() > MAX_HASHES {
                self.narrow(self.zeros + 1);
            }
        }
    }

    fn narrow(&mut self, zeros: u32) {
        self.zeros = zeros;
        self.hashes.retain(|hash| hash.leading_zeros() >= zeros);
    }
}
