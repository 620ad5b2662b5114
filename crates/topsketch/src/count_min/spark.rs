//! Apache Spark's `CountMinSketch`: its sizing, its hashes and its bytes.

use super::grid::{Grid, Shape};
use super::rows::Rows;
use crate::error::{Error, Result};
use crate::key::View;

const VERSION: i32 = 1;
const HEADER_BYTES: usize = 20;
const PRIME: i64 = (1 << 31) - 1;

/// Spark's width and depth. The form of the expression is Spark's, for its rounding.
pub fn dimensions(epsilon: f64, delta: f64) -> (f64, f64) {
    let confidence = 1.0 - delta;
    ((2.0 / epsilon).ceil(), (-(-confidence).ln_1p() / 2f64.ln()).ceil())
}

/// One a row. They place integers; strings ignore them.
#[derive(Clone, Debug)]
pub struct Multipliers(pub Box<[i64]>);

impl Multipliers {
    /// Draws them as `java.util.Random` does.
    pub fn new(seed: i32, depth: usize) -> Self {
        const FACTOR: u64 = 0x5_deec_e66d;
        let mut state = i64::from(seed) as u64 ^ FACTOR;
        let draws = std::iter::repeat_with(|| {
            state = state.wrapping_mul(FACTOR).wrapping_add(11) & ((1 << 48) - 1);
            (state >> 17) as i64
        });
        Self(draws.filter(|&draw| draw != PRIME).take(depth).collect())
    }

    #[inline]
    pub fn column(&self, key: View, digest: u64, row: usize, width: usize) -> usize {
        match key {
            View::Integer(_) => {
                let product = self.0[row].wrapping_mul(digest as i64);
                (product.wrapping_add(product >> 32) & PRIME) as usize % width
            }
            View::Bytes(_) => {
                let (first, second) = (digest as i32, (digest >> 32) as i32);
                first.wrapping_add(second.wrapping_mul(row as i32)).unsigned_abs() as usize % width
            }
        }
    }
}

/// All that the rows need of a key: the integer itself, or a string's two hashes.
#[inline]
pub fn digest(key: View) -> u64 {
    match key {
        View::Integer(integer) => integer,
        View::Bytes(bytes) => {
            let first = murmur(bytes, 0);
            u64::from(first) | u64::from(murmur(bytes, first)) << 32
        }
    }
}

/// MurmurHash3, except that each leftover byte is sign-extended and gets a whole round.
fn murmur(bytes: &[u8], seed: u32) -> u32 {
    let (words, leftovers) = bytes.as_chunks();
    let words = words.iter().map(|&word| u32::from_le_bytes(word));
    let hash =
        words.chain(leftovers.iter().map(|&byte| byte as i8 as u32)).fold(seed, |hash, word| {
            let word = word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
            (hash ^ word).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
        });
    let hash = hash ^ bytes.len() as u32;
    let hash = (hash ^ hash >> 16).wrapping_mul(0x85eb_ca6b);
    let hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
    hash ^ hash >> 16
}

pub fn write(grid: &Grid) -> Result<Vec<u8>> {
    let Rows::Spark(multipliers) = &grid.rows else {
        return Err(Error::parameter("layout", "must be Spark's to write Spark's bytes"));
    };
    let Ok(total) = i64::try_from(grid.total) else {
        return Err(Error::parameter(
            "total",
            format_args!("must be at most {} for Spark", i64::MAX),
        ));
    };
    let mut out = VERSION.to_be_bytes().to_vec();
    out.extend(total.to_be_bytes());
    out.extend(
        [grid.shape.depth, grid.shape.width].into_iter().flat_map(|n| (n as u32).to_be_bytes()),
    );
    out.extend(multipliers.0.iter().flat_map(|multiplier| multiplier.to_be_bytes()));
    out.extend(grid.cells.iter().flat_map(u64::to_be_bytes));
    Ok(out)
}

pub fn read(bytes: &[u8]) -> Result<Grid> {
    if !bytes.starts_with(&VERSION.to_be_bytes()) {
        return Err(Error::Foreign);
    }
    let Some((header, body)) = bytes.split_first_chunk::<HEADER_BYTES>() else {
        return Err(Error::damaged("it is cut short"));
    };
    let total = i64::from_be_bytes(std::array::from_fn(|byte| header[4 + byte]));
    let size =
        |at: usize| u32::from_be_bytes(std::array::from_fn(|byte| header[at + byte])) as usize;
    let shape = Shape::new(size(16), size(12)).map_err(Error::damaged)?;
    let (found, length) = (bytes.len() as u64, (shape.depth + shape.cells()) as u64 * 8 + 20);
    if found != length {
        let fault = if found < length { "it is cut short" } else { "more follows its end" };
        return Err(Error::damaged(format_args!("{fault}, at {found} bytes of {length}")));
    }
    let mut words = body.as_chunks().0.iter().map(|&word| i64::from_be_bytes(word));
    let multipliers: Box<[i64]> = words.by_ref().take(shape.depth).collect();
    if multipliers.iter().any(|multiplier| !(0..PRIME).contains(multiplier)) {
        return Err(Error::damaged("a row's multiplier is out of range"));
    }
    if total < 0 || words.clone().any(|cell| cell < 0) {
        return Err(Error::damaged("a count is negative"));
    }
    let grid = Grid::new(Rows::Spark(Multipliers(multipliers)), shape, false);
    grid.filled(total as u64, &words.map(|cell| cell as u64).collect::<Vec<_>>())
}
