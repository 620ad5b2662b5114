//! Redis's placing of items: 32-bit MurmurHash2, seeded with the row's number.

const M: u32 = 0x5bd1_e995;

/// Rows are hashed this many at a time. They share the mixing of each word, and the CPU overlaps
/// the rest.
const LANES: usize = 8;

#[inline(always)]
pub fn hashes<const N: usize>(item: &[u8], seeds: [u32; N]) -> [u32; N] {
    let mut hashes = seeds.map(|seed| seed ^ item.len() as u32);
    let (words, rest) = item.as_chunks();
    for &word in words {
        let word = u32::from_le_bytes(word).wrapping_mul(M);
        let word = (word ^ word >> 24).wrapping_mul(M);
        hashes = hashes.map(|hash| hash.wrapping_mul(M) ^ word);
    }
    if !rest.is_empty() {
        let rest = rest.iter().rev().fold(0, |sum, &byte| sum << 8 | u32::from(byte));
        hashes = hashes.map(|hash| (hash ^ rest).wrapping_mul(M));
    }
    hashes.map(|hash| (hash ^ hash >> 13).wrapping_mul(M)).map(|hash| hash ^ hash >> 15)
}

/// Visits an item's cell in each row of a grid that is stored row after row.
#[inline(always)]
pub fn for_each_place(item: &[u8], width: u32, depth: u32, mut visit: impl FnMut(usize)) {
    for first in (0..depth).step_by(LANES) {
        let hashes: [u32; LANES] = hashes(item, std::array::from_fn(|lane| first + lane as u32));
        for (row, hash) in (first..depth).zip(hashes) {
            visit(row as usize * width as usize + (hash % width) as usize);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_gives_redis_hashes() {
        assert_eq!(
            [&b""[..], b"foo"].map(|item| super::hashes(item, [1919])),
            [[0x4a85_66e0], [0x4064_c400]]
        );
    }
}
