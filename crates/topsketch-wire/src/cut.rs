//! Which keys a chart lists.

use anyhow::{Context, Result};
use topsketch::{Chart, Key, Sum, TopK};

#[derive(Clone, Copy, Debug)]
pub enum Cut {
    Top(usize),
    Above(u64),
    /// A fraction of the total. It is kept whole so that 29% of 100 is 29.
    AboveShare {
        parts: u64,
        of: u64,
    },
}

impl Cut {
    /// The count to exceed, unless this is a top k.
    pub fn threshold(self, total: u64) -> Option<u64> {
        match self {
            Self::Top(_) => None,
            Self::Above(count) => Some(count),
            Self::AboveShare { parts, of } => {
                Some((u128::from(total) * u128::from(parts) / u128::from(of)) as u64)
            }
        }
    }

    /// How many rows a summary should have space for.
    pub fn rows(self) -> usize {
        match self {
            Self::Top(k) => k,
            Self::Above(_) => 1000,
            Self::AboveShare { parts, of } => (of / parts.max(1)).min(10_000) as usize,
        }
    }

    pub fn chart<K: Key + ?Sized>(self, sum: &Sum<TopK<K>>) -> Chart<K::Owned> {
        self.threshold(sum.total())
            .map_or_else(|| sum.chart(self.rows()), |threshold| sum.above(threshold))
    }

    /// Reads a count such as `1000`, or a share such as `0.5%`.
    pub fn above(text: &str) -> Result<Self> {
        let share = |percent: &str| {
            let (whole, decimals) = percent.trim().split_once('.').unwrap_or((percent.trim(), ""));
            let (parts, of) = (
                format!("{whole}{decimals}").parse().ok()?,
                10u64.checked_pow(decimals.len() as u32 + 2)?,
            );
            (parts <= of).then_some(Self::AboveShare { parts, of })
        };
        let cut = text.strip_suffix('%').map_or_else(|| text.parse().ok().map(Self::Above), share);
        cut.context("give a whole count such as 1000, or a share from 0% to 100% such as 0.5%")
    }
}
