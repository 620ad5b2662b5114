//! Answers from several summaries at once, without merging them.

use std::borrow::Borrow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};

use rapidhash::fast::RandomState;

use crate::chart::{self, Bounds, Chart, Entry, RowLimit};
use crate::error::{Result, grown};
use crate::key::{AsKey, Key, RawOf, Sealed};
use crate::leaders::add_floors;
use crate::summary::Summary;
use crate::top_k::TopK;

/// Several summaries with the same algorithm and seed, read as one. The bounds hold for all their streams together.
///
/// A merge must fit its result in one budget and so may forget keys. A sum forgets nothing.
///
/// ```
/// use topsketch::{Sum, TopK};
///
/// let [mut monday, mut tuesday] = [TopK::<str>::new(), TopK::new()];
/// monday.add("rain", 3)?;
/// tuesday.add("rain", 4)?;
/// assert_eq!(Sum::new([&monday, &tuesday])?.chart(1).rows()[0].count, 7);
/// # Ok::<(), topsketch::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sum<'a, S> {
    parts: Vec<&'a S>,
    total: u64,
    /// Once this is set, long work ends early, with an answer that must be thrown away.
    pub(crate) stop: Option<&'a AtomicBool>,
}

impl<'a, S: Summary> Sum<'a, S> {
    /// It fails where merging the `parts` would.
    pub fn new(parts: impl IntoIterator<Item = &'a S>) -> Result<Self> {
        let parts: Vec<_> = parts.into_iter().collect();
        parts.iter().skip(1).try_for_each(|part| parts[0].check_merges(part))?;
        let total = parts.iter().try_fold(0, |total, part| grown(total, part.total()))?;
        Ok(Self { parts, total, stop: None })
    }

    /// The sum of all weights.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// The range of a key's true count.
    pub fn bounds(&self, key: impl AsKey<S::Key>) -> Bounds {
        let key = key.as_key().raw();
        added(self.parts.iter().map(|part| part.entry_of(key.borrow())))
    }

    /// The best estimate of a key's count.
    pub fn estimate(&self, key: impl AsKey<S::Key>) -> u64 {
        let key = key.as_key().raw();
        self.parts.iter().map(|part| part.entry_of(key.borrow()).count).sum()
    }
}

/// A key that some part tracks.
struct Candidate<'a, R: ?Sized> {
    key: &'a R,
    /// Its upper where it is tracked, plus the other parts' ceilings. No lookup is needed for this.
    at_most: u64,
}

impl<'a, K: Key + ?Sized> Sum<'a, TopK<K>> {
    /// The `k` keys with the greatest counts.
    pub fn chart(&self, k: usize) -> Chart<K::Owned> {
        chart::owned::<K>(self.draw(RowLimit::Top(k)))
    }

    /// Every tracked key whose count may exceed `threshold`.
    pub fn above(&self, threshold: u64) -> Chart<K::Owned> {
        chart::owned::<K>(self.draw(RowLimit::Above(threshold)))
    }

    pub(crate) fn draw(&self, limit: RowLimit) -> Chart<&'a RawOf<K>> {
        self.draw_among(limit, |_| true)
    }

    /// The chart of the keys that `is_shown` accepts. Its proofs hold among those.
    pub(crate) fn draw_among(
        &self,
        limit: RowLimit,
        is_shown: impl Fn(&RawOf<K>) -> bool,
    ) -> Chart<&'a RawOf<K>> {
        if let [part] = self.parts[..] {
            let mut entries = part.entries();
            entries.retain(|entry| is_shown(entry.key));
            return chart::draw(entries, part.untracked_max(), self.total, limit);
        }
        let mut listed = self.candidates();
        listed.retain(|one| is_shown(one.key));
        let rest = match limit {
            RowLimit::Top(k) if looked_up(k) < listed.len() => {
                listed.select_nth_unstable_by_key(looked_up(k), |one| {
                    (Reverse(one.at_most), one.key)
                });
                listed.split_off(looked_up(k))
            }
            RowLimit::Top(_) => Vec::new(),
            RowLimit::Above(threshold) => {
                listed.extract_if(.., |one| one.at_most <= threshold).collect()
            }
        };
        let mut entries =
            Vec::from_iter(listed.iter().map(|one| Entry::new(one.key, Bounds::default())));
        // A part at a time, so that it stays in the cache.
        for part in self.parts.iter().take_while(|_| !self.is_stopped()) {
            for sum in &mut entries {
                let Entry { count, lower, upper, .. } = part.entry(sum.key);
                (sum.count, sum.lower, sum.upper) =
                    (sum.count + count, sum.lower + lower, sum.upper + upper);
            }
        }
        let ceiling = rest.iter().map(|one| one.at_most).fold(self.untracked_max(), u64::max);
        chart::draw(entries, ceiling, self.total, limit)
    }

    fn candidates(&self) -> Vec<Candidate<'a, RawOf<K>>> {
        let tracked = self.rough_bounds().0.into_iter();
        tracked.map(|(key, bounds)| Candidate { key, at_most: bounds.upper }).collect()
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stop.is_some_and(|stop| stop.load(Ordering::Relaxed))
    }

    pub(crate) fn parts(&self) -> &[&'a TopK<K>] {
        &self.parts
    }

    /// Bounds that need no lookup: those of each key that some part tracks, and those of any other key.
    pub(crate) fn rough_bounds(&self) -> (HashMap<&'a RawOf<K>, Bounds, RandomState>, Bounds) {
        let ceilings = self.parts.iter().map(|part| part.untracked_max()).sum();
        let (mut tracked, other) = (HashMap::default(), Bounds { lower: 0, upper: ceilings });
        for part in self.parts.iter().take_while(|_| !self.is_stopped()) {
            let ceiling = part.untracked_max();
            for entry in part.entries() {
                let sum: &mut Bounds = tracked.entry(entry.key).or_insert(other);
                sum.lower += entry.lower;
                sum.upper = sum.upper - ceiling + entry.upper;
            }
        }
        (tracked, other)
    }

    pub(crate) fn raw_bounds(&self, key: &RawOf<K>) -> Bounds {
        added(self.parts.iter().map(|part| part.entry(key)))
    }

    /// No key that none of the parts tracks has a greater count.
    pub(crate) fn untracked_max(&self) -> u64 {
        let mut floors = Floors::default();
        self.parts.iter().for_each(|part| floors.add(part));
        floors.greatest()
    }
}

fn added<'a, R: ?Sized + 'a>(entries: impl Iterator<Item = Entry<'a, R>>) -> Bounds {
    entries.fold(Bounds::default(), |a, b| Bounds {
        lower: a.lower + b.lower,
        upper: a.upper + b.upper,
    })
}

/// How many candidates a top `k` looks up in every part. That is the cost of a sum's chart, so it is
/// spent on the keys with a chance.
pub fn looked_up(k: usize) -> usize {
    k.saturating_mul(2).saturating_add(64)
}

/// The sum of several summaries' floors. A key that none of them tracks lies under one floor of each,
/// so adding floors range by range is tighter than adding each summary's greatest.
#[derive(Debug, Default)]
pub struct Floors {
    /// Summaries with the same number of floors share their ranges, so those add exactly.
    by_len: BTreeMap<usize, Vec<u64>>,
}

impl Floors {
    /// Adds the floors of `top`.
    pub fn add<K: Key + ?Sized>(&mut self, top: &TopK<K>) {
        self.change(&top.floors(), |sum, floor| sum + floor);
    }

    /// Takes away the floors of a summary that was added, and has not changed since.
    pub fn subtract<K: Key + ?Sized>(&mut self, top: &TopK<K>) {
        self.change(&top.floors(), |sum, floor| sum - floor);
    }

    fn change(&mut self, floors: &[u64], with: fn(u64, u64) -> u64) {
        if floors == [0] {
            return;
        }
        let sums = self.by_len.entry(floors.len()).or_insert_with(|| vec![0; floors.len()]);
        sums.iter_mut().zip(floors).for_each(|(sum, &floor)| *sum = with(*sum, floor));
        if sums.iter().all(|&sum| sum == 0) {
            self.by_len.remove(&floors.len());
        }
    }

    /// No key that none of the summaries tracks has a greater count in all of them together.
    pub fn greatest(&self) -> u64 {
        let mut sums = vec![0; self.by_len.last_key_value().map_or(0, |(&len, _)| len)];
        self.by_len.values().for_each(|floors| add_floors(&mut sums, floors));
        sums.into_iter().max().unwrap_or(0)
    }
}
