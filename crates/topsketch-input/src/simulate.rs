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

/// ISO 3166 codes. The first ten play the most.
const COUNTRIES: &str = "US BR DE GB MX IN JP FR ES ID \
    AD AE AF AG AL AM AO AR AT AU AW AZ BA BB BD BE BF BG BH BI BJ BN BO BS BT BW BY BZ CA CD CF CG CH CI CL CM CN \
    CO CR CU CV CW CY CZ DJ DK DM DO DZ EC EE EG ER ET FI FJ FM GA GD GE GH GM GN GQ GR GT GW GY HK HN HR HT HU IE \
    IL IQ IR IS IT JM JO KE KG KH KI KM KN KR KW KZ LA LB LC LI LK LR LS LT LU LV LY MA MC MD ME MG MH MK ML MM MN \
    MO MR MT MU MV MW MY MZ NA NE NG NI NL NO NP NR NZ OM PA PE PG PH PK PL PR PS PT PW PY QA RO RS RU RW SA SB SC \
    SD SE SG SI SK SL SM SN SO SR SS ST SV SY SZ TD TG TH TJ TL TM TN TO TR TT TV TW TZ UA UG UY UZ VC VE VN VU WS \
    YE ZA ZM ZW GL";

/// The country of a rank from 1. Past the 200 real codes come `G201` and so on.
pub fn country(rank: u32) -> std::borrow::Cow<'static, str> {
    let at = 3 * (rank as usize - 1);
    COUNTRIES.get(at..at + 2).map_or_else(|| format!("G{rank}").into(), Into::into)
}

/// An endless stream of ranks from 1, where rank `r` comes up in proportion to `r^-skew`.
#[derive(Clone, Debug)]
pub struct Ranks {
    zipf: Zipf<f64>,
    random: Pcg64Mcg,
}

impl Ranks {
    /// `None` unless there is a key and the skew is from 0 to 100.
    pub fn new(keys: u32, skew: f64, seed: u64) -> Option<Self> {
        let zipf = Zipf::new(keys.into(), skew).ok().filter(|_| skew <= 100.0)?;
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

/// Appends a title and a band, such as `Night Drive · Paper Lantern`. Each of 160,000 tracks in a row
/// has its own.
pub fn push_title(track: u32, out: &mut Vec<u8>) {
    // The factor shares none with 160,000, and parts neighbours in every word.
    let id = (track as usize % 160_000 * 61_813 + 3_388) % 160_000;
    let words =
        [ADJECTIVES[id % 20], NOUNS[id / 20 % 20], ADJECTIVES[id / 400 % 20], NOUNS[id / 8000]];
    for (word, after) in words.into_iter().zip([" ", " · ", " ", ""]) {
        out.push(word.as_bytes()[0].to_ascii_uppercase());
        out.extend_from_slice(&word.as_bytes()[1..]);
        out.extend_from_slice(after.as_bytes());
    }
}

pub fn title(track: u32) -> String {
    let mut title = Vec::new();
    push_title(track, &mut title);
    String::from_utf8_lossy(&title).into()
}
