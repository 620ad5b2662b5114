//! The two measures of a rise.

use std::fmt;
use std::str::FromStr;

use super::rounding::Round;
use crate::error::{Error, Result};

/// How a key's rise is measured. Both ways compare its count now with what was *expected*: its count in
/// the baseline, times now's total, over the baseline's total.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "lowercase")
)]
pub enum Rank {
    /// `now − expected`, which favours what accounts for the most extra events.
    #[default]
    Gain,
    /// `√now − √expected`, which favours keys that were rare before. Random variation changes it
    /// by about 1, for counts of any size.
    Relative,
}

impl Rank {
    /// `gain` or `relative`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gain => "gain",
            Self::Relative => "relative",
        }
    }

    /// The rise of a key that has `now` of `total`, and had `before` of `baseline_total`.
    pub(super) fn rise(
        self,
        [now, total]: [u64; 2],
        [before, baseline_total]: [u64; 2],
        round: Round,
    ) -> f64 {
        // Times the baseline's total, both counts are whole, so their difference is exact.
        let came = u128::from(now) * u128::from(baseline_total);
        let expected = u128::from(before) * u128::from(total);
        let size = |round: Round| {
            let gain = round.fraction(came.abs_diff(expected), baseline_total);
            if self == Self::Gain || came == expected {
                return gain;
            }
            // √a − √b = (a − b) / (√a + √b), and this form loses no digits when a is near b.
            let other = round.opposite();
            let root = |count| other.root(other.fraction(count, baseline_total));
            round.quotient(gain, other.sum(root(came), root(expected)))
        };
        if came >= expected { size(round) } else { -size(round.opposite()) }
    }
}

impl fmt::Display for Rank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Rank {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut ranks = [Self::Gain, Self::Relative].into_iter();
        ranks.find(|rank| name.eq_ignore_ascii_case(rank.name())).ok_or_else(|| {
            Error::parameter("rank", format_args!("must be gain or relative, not {name:?}"))
        })
    }
}
