//! The answer that every top-K gives.

use std::cmp::Ordering;

use crate::key::{Key, RawOf};

/// The range that a key's true count lies in. It always holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Bounds {
    /// The true count is at least this.
    pub lower: u64,
    /// The true count is at most this.
    pub upper: u64,
}

/// One key of a [`Chart`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Row<K> {
    /// The key.
    pub key: K,
    /// The algorithm's estimate, within the bounds. With the default algorithm it equals `upper`, so it
    /// may be too high but never too low.
    pub count: u64,
    /// The true count is at least this.
    pub lower: u64,
    /// The true count is at most this.
    pub upper: u64,
    /// In a top k: no unlisted key can have a greater count. This proves the row's place in the
    /// list. Its rank is proved only if its bounds overlap no other row's.
    ///
    /// In a chart of the keys above a threshold: the true count exceeds the threshold.
    pub certain: bool,
}

/// A ranked list of the most frequent keys, with what is proved about them and about all the others.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Chart<K> {
    rows: Vec<Row<K>>,
    total: u64,
    unlisted_max: u64,
    threshold: Option<u64>,
}

impl<K> Chart<K> {
    /// The rows, by `count` descending, then by key.
    pub fn rows(&self) -> &[Row<K>] {
        &self.rows
    }

    /// Takes the rows out of the chart.
    pub fn into_rows(self) -> Vec<Row<K>> {
        self.rows
    }

    /// The sum of all weights, of unlisted keys too.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// No key outside the rows has a true count above this.
    pub fn unlisted_max(&self) -> u64 {
        self.unlisted_max
    }

    /// The threshold, in a chart of the keys above one.
    pub fn threshold(&self) -> Option<u64> {
        self.threshold
    }

    /// Whether it is proved that no key is missing: none above the threshold, or in a top k none
    /// that beats a row.
    pub fn is_complete(&self) -> bool {
        let least = || self.rows.iter().map(|row| row.lower).min().unwrap_or(0);
        self.unlisted_max <= self.threshold.unwrap_or_else(least)
    }
}

/// The same chart with keys of its own.
pub fn owned<K: Key + ?Sized>(chart: Chart<&RawOf<K>>) -> Chart<K::Owned> {
    let Chart { rows, total, unlisted_max, threshold } = chart;
    let rows = rows.into_iter().map(|Row { key, count, lower, upper, certain }| Row {
        key: K::from_raw(key),
        count,
        lower,
        upper,
        certain,
    });
    Chart { rows: rows.collect(), total, unlisted_max, threshold }
}

/// What a summary knows of a key that it tracks.
#[derive(Debug)]
pub struct Entry<'a, R: ?Sized> {
    /// The key.
    pub key: &'a R,
    /// The best estimate.
    pub count: u64,
    /// The true count is at least this.
    pub lower: u64,
    /// The true count is at most this.
    pub upper: u64,
}

impl<'a, R: Ord + ?Sized> Entry<'a, R> {
    /// An entry whose estimate is its upper bound.
    pub fn new(key: &'a R, Bounds { lower, upper }: Bounds) -> Self {
        Self { key, count: upper, lower, upper }
    }

    /// The order of a chart.
    pub fn rank(&self, other: &Self) -> Ordering {
        other.count.cmp(&self.count).then_with(|| self.key.cmp(other.key))
    }
}

/// Which keys a chart lists.
#[derive(Clone, Copy, Debug)]
pub enum RowLimit {
    /// This many keys, with the greatest counts.
    Top(usize),
    /// Those that may exceed this count.
    Above(u64),
}

/// Charts `entries`, given that no other key's count exceeds `ceiling`.
pub fn draw<R: Ord + ?Sized>(
    mut entries: Vec<Entry<'_, R>>,
    ceiling: u64,
    total: u64,
    limit: RowLimit,
) -> Chart<&R> {
    let (unlisted, threshold) = match limit {
        RowLimit::Top(k) if k < entries.len() => {
            entries.select_nth_unstable_by(k, Entry::rank);
            (entries.split_off(k), None)
        }
        RowLimit::Top(_) => (Vec::new(), None),
        RowLimit::Above(threshold) => {
            (entries.extract_if(.., |entry| entry.upper <= threshold).collect(), Some(threshold))
        }
    };
    let unlisted_max = unlisted.iter().map(|entry| entry.upper).fold(ceiling, u64::max);
    entries.sort_unstable_by(Entry::rank);
    let rows = entries.into_iter().map(|Entry { key, count, lower, upper }| {
        let certain = threshold.map_or(lower >= unlisted_max, |threshold| lower > threshold);
        Row { key, count, lower, upper, certain }
    });
    Chart { rows: rows.collect(), total, unlisted_max, threshold }
}
