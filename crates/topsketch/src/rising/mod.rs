//! The keys whose share rose from a baseline to now, with bounds on each rise.
//!
//! A rise grows with the count now and falls with the count in the baseline. So its least value comes
//! from now's lower bound and the baseline's upper, and its greatest from the other two.

mod rank;
mod rounding;

use std::cmp::Ordering;

pub use rank::Rank;
use rounding::Round;

use crate::chart::Bounds;
use crate::error::{Error, Result};
use crate::key::{Key, RawOf};
use crate::sum::{Sum, looked_up};
use crate::summary::Internals;
use crate::top_k::{Algorithm, TopK};

/// The lookups in summaries that one answer may spend on narrowing bounds, beyond those of its rows.
const MOST_LOOKUPS: usize = 4 << 20;

/// One key of a [`Rising`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct RisingRow<K> {
    /// The key.
    pub key: K,
    /// Its true count now is at least this.
    pub lower: u64,
    /// Its true count now is at most this.
    pub upper: u64,
    /// Its true count in the baseline is at least this.
    pub baseline_lower: u64,
    /// Its true count in the baseline is at most this. At 0, the key is new.
    pub baseline_upper: u64,
    /// Its true rise is at least this, which is above 0.
    pub rise_lower: f64,
    /// Its true rise is at most this.
    pub rise_upper: f64,
    /// No unlisted key can have risen more or, with a threshold, its true rise exceeds that.
    pub certain: bool,
}

impl<K> RisingRow<K> {
    fn with_key<L>(self, change: impl FnOnce(K) -> L) -> RisingRow<L> {
        let Self { lower, upper, baseline_lower, baseline_upper, rise_lower, rise_upper, .. } =
            self;
        let (key, certain) = (change(self.key), self.certain);
        RisingRow {
            key,
            lower,
            upper,
            baseline_lower,
            baseline_upper,
            rise_lower,
            rise_upper,
            certain,
        }
    }
}

/// The keys that are proved to have risen in share, from a baseline to now.
///
/// ```
/// use topsketch::{Rank, TopK};
///
/// let [mut yesterday, mut last_hour] = [TopK::<str>::new(), TopK::new()];
/// yesterday.add_weighted(&["rain", "tide"], &[900, 100])?;
/// last_hour.add_weighted(&["rain", "tide"], &[70, 30])?;
///
/// // At its old share, "tide" would have had 10 of the 100.
/// let rising = last_hour.rising(&yesterday, 10, Rank::Gain)?;
/// let [tide] = rising.rows() else { panic!("only one key rose") };
/// assert_eq!((&*tide.key, tide.rise_lower, tide.certain), ("tide", 20.0, true));
/// # Ok::<(), topsketch::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Rising<K> {
    rows: Vec<RisingRow<K>>,
    rank: Rank,
    total: u64,
    baseline_total: u64,
    unlisted_max: f64,
    threshold: Option<f64>,
}

impl<K> Rising<K> {
    /// The rows, by `rise_lower` descending, then by key.
    pub fn rows(&self) -> &[RisingRow<K>] {
        &self.rows
    }

    /// Takes the rows.
    pub fn into_rows(self) -> Vec<RisingRow<K>> {
        self.rows
    }

    /// How the rises are measured.
    pub fn rank(&self) -> Rank {
        self.rank
    }

    /// The sum of all weights now.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// The sum of all weights in the baseline.
    pub fn baseline_total(&self) -> u64 {
        self.baseline_total
    }

    /// No key outside the rows has a true rise above this.
    pub fn unlisted_max(&self) -> f64 {
        self.unlisted_max
    }

    /// The threshold, if the rows are the keys that may have risen by more than one.
    pub fn threshold(&self) -> Option<f64> {
        self.threshold
    }

    /// Whether it is proved that no key is missing: none above the threshold, or else none that beats
    /// a row.
    pub fn is_complete(&self) -> bool {
        let least = || self.rows.last().map_or(0.0, |row| row.rise_lower);
        self.unlisted_max <= self.threshold.unwrap_or_else(least)
    }
}

impl<K: Key + ?Sized> TopK<K> {
    /// The `k` keys that rose most since `baseline`, as in [`Sum::rising`].
    pub fn rising(&self, baseline: &Self, k: usize, rank: Rank) -> Result<Rising<K::Owned>> {
        Sum::new([self])?.rising(&Sum::new([baseline])?, k, rank)
    }

    /// The keys that rose since `baseline`, and may have risen by more than `threshold`.
    pub fn rising_above(
        &self,
        baseline: &Self,
        threshold: f64,
        rank: Rank,
    ) -> Result<Rising<K::Owned>> {
        Sum::new([self])?.rising_above(&Sum::new([baseline])?, threshold, rank)
    }
}

impl<K: Key + ?Sized> Sum<'_, TopK<K>> {
    /// The `k` keys that rose most since `baseline`. There are fewer if fewer are proved to have risen.
    ///
    /// It fails if either side has no events, if the two sides could not be merged, and under
    /// [`Algorithm::HeavyKeeper`], which proves nothing.
    ///
    /// ```
    /// use std::time::Duration;
    /// use topsketch::{Rank, TopK, Window};
    ///
    /// let minute = Duration::from_secs(60);
    /// let mut hour = Window::new(TopK::<str>::new(), 60 * minute, minute, 3_599_000)?;
    /// hour.add(0, "Night Drive", 500)?;
    /// hour.add(3_500_000, "Night Drive", 80)?;
    /// hour.add(3_500_000, "Low Tide", 20)?;
    ///
    /// let (last_ten_minutes, before) = (hour.sum(3_000_000..)?, hour.sum(..3_000_000)?);
    /// assert_eq!(last_ten_minutes.rising(&before, 5, Rank::Gain)?.rows()[0].key, "Low Tide");
    /// # Ok::<(), topsketch::Error>(())
    /// ```
    pub fn rising(
        &self,
        baseline: &Sum<'_, TopK<K>>,
        k: usize,
        rank: Rank,
    ) -> Result<Rising<K::Owned>> {
        rising(self, baseline, k, None, rank, |_| true)
    }

    /// The keys that rose since `baseline`, and may have risen by more than `threshold`. Some key always
    /// gains by chance, so an alert needs this form. It fails where [`rising`](Self::rising) does.
    pub fn rising_above(
        &self,
        baseline: &Sum<'_, TopK<K>>,
        threshold: f64,
        rank: Rank,
    ) -> Result<Rising<K::Owned>> {
        rising(self, baseline, usize::MAX, Some(threshold), rank, |_| true)
    }
}

/// Refuses two sides whose summaries cannot prove a rise, whatever their counts.
pub fn check_rising<K: Key + ?Sized>(now: &TopK<K>, baseline: &TopK<K>) -> Result<()> {
    if [now, baseline].iter().any(|side| side.algorithm() == Algorithm::HeavyKeeper) {
        let reason = "proves no count, so it cannot prove a rise; every other algorithm can";
        return Err(Error::parameter("heavy-keeper", reason));
    }
    now.check_merges(baseline)
}

/// At most `k` keys that rose, and that may have risen by more than any `threshold`. They are among
/// those that `is_shown` accepts, and so are the proofs. The others stay in both totals.
pub fn rising<K: Key + ?Sized>(
    now: &Sum<TopK<K>>,
    baseline: &Sum<TopK<K>>,
    k: usize,
    threshold: Option<f64>,
    rank: Rank,
    is_shown: impl Fn(&RawOf<K>) -> bool,
) -> Result<Rising<K::Owned>> {
    if let (Some(ours), Some(theirs)) = (now.parts().first(), baseline.parts().first()) {
        check_rising(ours, theirs)?;
    }
    if let Some(wrong) = threshold.filter(|threshold| !(0.0..=f64::MAX).contains(threshold)) {
        return Err(Error::parameter("threshold", format_args!("must be 0 or more, not {wrong}")));
    }
    let (total, baseline_total) = (now.total(), baseline.total());
    if total == 0 || baseline_total == 0 {
        let side = if baseline_total == 0 { "the baseline" } else { "now" };
        return Err(Error::parameter(side, "has no events, so no share can be compared"));
    }
    let rise = |now, before, round| rank.rise([now, total], [before, baseline_total], round);
    let row = |key, now: Bounds, before: Bounds| RisingRow {
        key,
        lower: now.lower,
        upper: now.upper,
        baseline_lower: before.lower,
        baseline_upper: before.upper,
        rise_lower: rise(now.lower, before.upper, Round::Down),
        rise_upper: rise(now.upper, before.lower, Round::Up),
        certain: false,
    };

    let (before, untracked) = baseline.rough_bounds();
    let rough = |(key, now)| row(key, now, before.get(key).copied().unwrap_or(untracked));
    let candidates = now.rough_bounds().0.into_iter().filter(|(key, _)| is_shown(key));
    let mut rows: Vec<RisingRow<&RawOf<K>>> = candidates.map(rough).collect();
    let affordable = MOST_LOOKUPS / (now.parts().len() + baseline.parts().len());
    let most = affordable.max(if threshold.is_none() { looked_up(k) } else { 0 });
    for unsure in worth_looking_up(&mut rows, k, threshold, most)
        .into_iter()
        .take_while(|_| !now.is_stopped())
    {
        *unsure = row(unsure.key, now.raw_bounds(unsure.key), baseline.raw_bounds(unsure.key));
    }

    let least = threshold.unwrap_or(0.0);
    let (mut rows, mut unlisted): (Vec<_>, Vec<_>) =
        rows.into_iter().partition(|row| row.rise_lower > 0.0 && row.rise_upper > least);
    rows.sort_unstable_by(by_lower);
    unlisted.extend(rows.drain(k.min(rows.len())..));
    let untracked = rise(now.untracked_max(), 0, Round::Up);
    let unlisted_max = unlisted.iter().map(|row| row.rise_upper).fold(untracked, f64::max);
    let rows = rows.into_iter().map(|row| RisingRow {
        certain: threshold.map_or(row.rise_lower >= unlisted_max, |least| row.rise_lower > least),
        ..row.with_key(K::from_raw)
    });
    Ok(Rising { rows: rows.collect(), rank, total, baseline_total, unlisted_max, threshold })
}

fn by_lower<K: Ord>(a: &RisingRow<K>, b: &RisingRow<K>) -> Ordering {
    b.rise_lower.total_cmp(&a.rise_lower).then_with(|| a.key.cmp(&b.key))
}

/// The inexact candidates whose narrower bounds could change the answer: the `most` with the best chance.
fn worth_looking_up<K: Ord>(
    rows: &mut [RisingRow<K>],
    k: usize,
    threshold: Option<f64>,
    most: usize,
) -> Vec<&mut RisingRow<K>> {
    let mut bar = threshold.unwrap_or(0.0);
    if k < rows.len() {
        // Of k + 1 keys that reach this, one is unlisted, so a weaker key cannot matter.
        bar = bar.max(rows.select_nth_unstable_by(k, by_lower).1.rise_lower);
    }
    let is_exact =
        |row: &RisingRow<K>| row.lower == row.upper && row.baseline_lower == row.baseline_upper;
    let mut unsure =
        Vec::from_iter(rows.iter_mut().filter(|row| row.rise_upper >= bar && !is_exact(row)));
    if most < unsure.len() {
        unsure.select_nth_unstable_by(most, |a, b| {
            b.rise_upper.total_cmp(&a.rise_upper).then_with(|| a.key.cmp(&b.key))
        });
        unsure.truncate(most);
    }
    unsure
}
