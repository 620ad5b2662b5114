//! Seeded plays of made-up tracks, whose popularity follows Zipf's law.

use rand::{Rng, SeedableRng};
use rand_distr::Zipf;
use rand_pcg::Pcg64Mcg;

const ADJECTIVES: [&str; 20] = [
    "red", "low", "new", "shy", "blue", "cold", "slow", "wild", "night", "quiet", "paper", "amber",
    "silver", "golden", "hollow", "velvet", "distant", "endless", "crystal", "burning",
];
const NOUNS: [&str; 20] = [
    "sky", "sun", "sea", "fog", "tide", "rain", "moon", "road", "drive", "river", "heart", "storm",
    "garden", "signal", "summer", "window", "harbour", "morning", "thunder", "lantern",
];

/// An endless stream of ranks from 1, where rank `r` comes up in proportion to `r^-skew`.
#[derive(Clone, Debug)]
pub struct Ranks {
    zipf: Zipf<f64>,
    random: Pcg64Mcg,
}

impl Ranks {
    /// `None` unless there is a key and the skew is finite and not negative.
    pub fn new(keys: u32, skew: f64, seed: u64) -> Option<Self> {
        let zipf = Zipf::new(keys.into(), skew).ok().filter(|_| skew.is_finite())?;
        Some(Self { zipf, random: Pcg64Mcg::seed_from_u64(seed) })
    }

    pub fn draw(&mut self) -> u32 {
        self.random.sample(self.zipf) as u32
    }
}

impl Iterator for Ranks {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        Some(self.draw())
    }
}

/// Appends the name of a rank's track, such as `night-drive-9e3779b1`. No two ranks share a name,
/// and names take 16 to 24 bytes.
pub fn push_track(rank: u32, out: &mut Vec<u8>) {
    let id = rank.wrapping_mul(0x9e37_79b1);
    let words = (id ^ id >> 15) as usize;
    for word in [ADJECTIVES[words % 20], NOUNS[words / 20 % 20]] {
        out.extend_from_slice(word.as_bytes());
        out.push(b'-');
    }
    out.extend((0..8).rev().map(|digit| b"0123456789abcdef"[(id >> (4 * digit)) as usize % 16]));
}
