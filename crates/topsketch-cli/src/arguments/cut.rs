//! Which keys a chart lists.

use anyhow::{Context, Result};
use clap::{Args, value_parser};
use topsketch::{Chart, Key, Sum, TopK};

#[derive(Args)]
pub struct CutArguments {
    /// How many rows, at most 1000000
    #[arg(short, value_name = "N", default_value_t = 10, value_parser = value_parser!(u32).range(1..=1_000_000))]
    k: u32,

    /// Instead of the top k, every tracked key that may exceed this count, or this share such as 1%
    #[arg(long, value_name = "N|P%", value_parser = parse_above, conflicts_with = "k")]
    above: Option<Cut>,
}

impl CutArguments {
    pub fn cut(&self) -> Cut {
        self.above.unwrap_or(Cut::Top(self.k as usize))
    }
}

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
}

fn parse_above(text: &str) -> Result<Cut> {
    let share = |percent: &str| {
        let (whole, decimals) = percent.trim().split_once('.').unwrap_or((percent.trim(), ""));
        let (parts, of) = (
            format!("{whole}{decimals}").parse().ok()?,
            10u64.checked_pow(decimals.len() as u32 + 2)?,
        );
        (parts <= of).then_some(Cut::AboveShare { parts, of })
    };
    let cut = text.strip_suffix('%').map_or_else(|| text.parse().ok().map(Cut::Above), share);
    cut.context("give a whole count such as 1000, or a share from 0% to 100% such as 0.5%")
}
