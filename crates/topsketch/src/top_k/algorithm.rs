//! The algorithms' names.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};

/// The way that a [`TopK`](crate::TopK) counts. `N` is the sum of all weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Algorithm {
    /// A table of the strongest keys before a sketch of the rest. It is exact until its memory is
    /// full, and for a given memory it is the fastest and has the tightest bounds.
    ///
    /// The *table* holds whole keys, in buckets of 16. The *tail* is a Count-Min of all other keys, two small
    /// cells for each, and each bucket has a *floor*. Two invariants give the guarantee:
    ///
    /// - for a key in the table, `lower ≤ true count ≤ upper`;
    /// - for any other key, `true count ≤ ceiling`, the least of its two cells and its bucket's floor.
    ///
    /// An event of a key in the table raises both its bounds. Any other key has a `lower` of the event's
    /// weight and an `upper` of its ceiling plus that, and takes the place of its bucket's weakest key if
    /// that has less. The key that is left out is *forgotten*: its cells and its floor are raised to its
    /// `upper`. Cells and floors never fall, so nothing that happens to one key breaks the bounds of another.
    ///
    /// Space-Saving lets every rare key into its table, with the error of the one that it evicts. Here a rare
    /// key costs two cells and stays out, so a frequent one mostly enters early and is counted almost exactly:
    ///
    /// ```
    /// let mut top = topsketch::TopK::<u64>::with_memory(4 << 10)?;
    /// top.add_all((0..100_000).map(|n| if n % 100 == 0 { 7 } else { 1000 + n }))?;
    ///
    /// assert_eq!((top.bounds(7).lower, top.bounds(7).upper), (1000, 1000));
    /// assert!(top.untracked_max() < 200);
    /// # Ok::<(), topsketch::Error>(())
    /// ```
    #[default]
    Leaders,
    /// `m` counters, each too high by at most the smallest, which is at most `N/m`.
    SpaceSaving,
    /// `m` counters. Every key above `N/(m+1)` is kept, and is undercounted by at most that.
    MisraGries,
    /// A Count-Min beside a heap of the keys with the greatest estimates.
    CountMin,
    /// Fingerprints whose counters decay. It proves nothing, and does not merge.
    HeavyKeeper,
}

impl Algorithm {
    /// Every algorithm, the default first.
    pub const ALL: &[Self] =
        &[Self::Leaders, Self::SpaceSaving, Self::MisraGries, Self::CountMin, Self::HeavyKeeper];

    /// Its name on the command line, such as `space-saving`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Leaders => "leaders",
            Self::SpaceSaving => "space-saving",
            Self::MisraGries => "misra-gries",
            Self::CountMin => "count-min",
            Self::HeavyKeeper => "heavy-keeper",
        }
    }

    /// Whether two of its summaries can be added.
    pub fn merges(self) -> bool {
        self != Self::HeavyKeeper
    }
}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Algorithm {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|algorithm| algorithm.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|algorithm| algorithm.name()).collect();
            Error::parameter(
                "algorithm",
                format_args!("must be one of {}, not {name:?}", names.join(", ")),
            )
        })
    }
}
