//! Which cell a key has in each row.

use super::spark;
use crate::error::{Error, Result, alike};
use crate::hash::{Hasher, halves, split_mix, spread};
use crate::key::Raw;

pub const MAX_DEPTH: usize = 64;

/// Two odd multipliers a row, one for each half of the hash. With `h1 + row * h2` instead, two
/// keys would share every row far more often than δ allows.
static MULTIPLIERS: [[u32; 2]; MAX_DEPTH] = {
    let mut multipliers = [[0; 2]; MAX_DEPTH];
    let (mut state, mut row) = (0, 0);
    while row < MAX_DEPTH {
        let bits = split_mix(&mut state);
        multipliers[row] = [bits as u32 | 1, (bits >> 32) as u32 | 1];
        row += 1;
    }
    multipliers
};

#[inline(always)]
pub fn multipliers(row: usize) -> [u32; 2] {
    MULTIPLIERS[row % MAX_DEPTH]
}

/// A hash's cell in `row`. It needs only 32-bit products, which vector units have.
#[inline(always)]
fn column(hash: u64, row: usize, width: usize) -> usize {
    let ([low, high], [a, b]) = (halves(hash), multipliers(row));
    spread(low.wrapping_mul(a).wrapping_add(high.wrapping_mul(b)), width)
}

/// The index of a hash's cell in each row of a grid that is stored row after row.
#[inline(always)]
pub fn places(hash: u64, width: usize, depth: usize) -> impl Iterator<Item = usize> + Clone {
    (0..depth).map(move |row| row * width + column(hash, row, width))
}

/// The way that keys are placed.
#[derive(Clone, Debug)]
pub enum Rows {
    Native(Hasher),
    Spark(spark::Multipliers),
}

impl Rows {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Native(_) => "native",
            Self::Spark(_) => "spark",
        }
    }

    /// Refuses rows of the same depth that place keys otherwise.
    pub fn check_alike(&self, other: &Self) -> Result<()> {
        match (self, other) {
            (Self::Native(ours), Self::Native(theirs)) => alike("seed", ours.seed(), theirs.seed()),
            (Self::Spark(ours), Self::Spark(theirs)) => (ours.0.iter().zip(&theirs.0))
                .try_for_each(|(ours, theirs)| {
                    alike("seed, and so in a row's multiplier", ours, theirs)
                }),
            _ => Err(Error::Mismatch {
                what: "layout",
                ours: self.name().into(),
                theirs: other.name().into(),
            }),
        }
    }

    /// The index of a key's cell in each row.
    #[inline(always)]
    pub fn places<R: Raw + ?Sized>(
        &self,
        key: &R,
        width: usize,
        depth: usize,
    ) -> impl Iterator<Item = usize> + Clone {
        let digest = match self {
            Self::Native(hasher) => key.hashed(*hasher),
            Self::Spark(_) => spark::digest(key.view()),
        };
        (0..depth).map(move |row| {
            row * width
                + match self {
                    Self::Native(_) => column(digest, row, width),
                    Self::Spark(multipliers) => multipliers.column(key.view(), digest, row, width),
                }
        })
    }
}
