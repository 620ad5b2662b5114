//! Which keys a chart lists.

use anyhow::{Context, Result};
use topsketch::internal::{RowLimit, borrowed_chart};
use topsketch::{Label, Sum};

use crate::Top;
use crate::answer::{Answer, Bytes};

pub const MAX_ROWS: usize = 1_000_000;

#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Top(usize),
    Above(u64),
    /// A fraction of the total. It is kept whole so that 29% of 100 is 29.
    AboveShare {
        parts: u64,
        of: u64,
    },
}

impl Default for Limit {
    fn default() -> Self {
        Self::Top(10)
    }
}

impl Limit {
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

    /// The library's form of it, for a chart with this `total`.
    pub(crate) fn resolve(self, total: u64) -> RowLimit {
        self.threshold(total).map_or(RowLimit::Top(self.rows()), RowLimit::Above)
    }

    /// Draws the chart of `sum`.
    pub fn answer(self, label: Label, sum: &Sum<Top>) -> Answer {
        self.answer_among(label, sum, |_| true)
    }

    /// Draws the chart of the keys that `is_shown` accepts. The others stay in its total.
    pub fn answer_among(
        self,
        label: Label,
        sum: &Sum<Top>,
        is_shown: impl Fn(&[u8]) -> bool,
    ) -> Answer {
        Answer::new(
            label,
            borrowed_chart(sum, self.resolve(sum.total()), is_shown),
            Bytes::from_slice,
        )
    }

    /// Reads the number of rows of a top k.
    pub fn top(text: &str) -> Result<Self> {
        let k = text.parse().ok().filter(|k| (1..=MAX_ROWS).contains(k));
        k.map(Self::Top).with_context(|| format!("{text} is not in 1..={MAX_ROWS}"))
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
        let limit =
            text.strip_suffix('%').map_or_else(|| text.parse().ok().map(Self::Above), share);
        limit.context("give a whole count such as 1000, or a share from 0% to 100% such as 0.5%")
    }
}
