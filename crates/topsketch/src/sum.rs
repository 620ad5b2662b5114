//! Answers from several summaries at once, without merging them.

use std::cmp::Reverse;
use std::collections::HashMap;

use rapidhash::fast::RandomState;

use crate::chart::{self, Bounds, Chart, Cut, Entry};
use crate::error::{Result, grown};
use crate::key::{AsKey, Key, RawOf};
use crate::leaders::add_floors;
use crate::summary::Summary;
use crate::top_k::TopK;

/// Like summaries, read as one. The bounds hold for all their streams together.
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
}

impl<'a, S: Summary> Sum<'a, S> {
    /// It fails where merging the `parts` would.
    pub fn new(parts: impl IntoIterator<Item = &'a S>) -> Result<Self> {
        let parts: Vec<_> = parts.into_iter().collect();
        parts.iter().skip(1).try_for_each(|part| parts[0].check_merges(part))?;
        let total = parts.iter().try_fold(0, |total, part| grown(total, part.total()))?;
        Ok(Self { parts, total })
    }

    /// The sum of all weights.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// The range of a key's true count.
    pub fn bounds(&self, key: impl AsKey<S::Key>) -> Bounds {
        let each = self.parts.iter().map(|part| part.entry_of(key.as_key()));
        each.fold(Bounds::default(), |a, b| Bounds {
            lower: a.lower + b.lower,
            upper: a.upper + b.upper,
        })
    }

    /// The best estimate of a key's count.
    pub fn estimate(&self, key: impl AsKey<S::Key>) -> u64 {
        self.parts.iter().map(|part| part.entry_of(key.as_key()).count).sum()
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
        if let [part] = self.parts[..] {
            return part.chart(k);
        }
        // Looking a key up in every part is the cost, so it is spent on those with a chance.
        let mut candidates = self.candidates();
        let looked_up = k.saturating_mul(2).saturating_add(64).min(candidates.len());
        if looked_up < candidates.len() {
            candidates.select_nth_unstable_by_key(looked_up, |one| (Reverse(one.at_most), one.key));
        }
        let rest = candidates.split_off(looked_up);
        self.draw(&candidates, &rest, Cut::Top(k))
    }

    /// Every tracked key whose count may exceed `threshold`.
    pub fn above(&self, threshold: u64) -> Chart<K::Owned> {
        let (candidates, rest): (Vec<_>, Vec<_>) =
            self.candidates().into_iter().partition(|one| one.at_most > threshold);
        self.draw(&candidates, &rest, Cut::Above(threshold))
    }

    fn candidates(&self) -> Vec<Candidate<'a, RawOf<K>>> {
        let ceilings: u64 = self.parts.iter().map(|part| part.untracked_max()).sum();
        let mut at_most = HashMap::with_hasher(RandomState::new());
        for part in &self.parts {
            let ceiling = part.untracked_max();
            for entry in part.entries() {
                let sum = at_most.entry(entry.key).or_insert(ceilings);
                *sum = *sum - ceiling + entry.upper;
            }
        }
        at_most.into_iter().map(|(key, at_most)| Candidate { key, at_most }).collect()
    }

    fn draw(
        &self,
        listed: &[Candidate<RawOf<K>>],
        rest: &[Candidate<RawOf<K>>],
        cut: Cut,
    ) -> Chart<K::Owned> {
        let entries = listed.iter().map(|&Candidate { key, .. }| {
            let each = self.parts.iter().map(|part| part.entry(key));
            each.fold(Entry::new(key, Bounds::default()), |a, b| Entry {
                key,
                count: a.count + b.count,
                lower: a.lower + b.lower,
                upper: a.upper + b.upper,
            })
        });
        let ceiling = rest.iter().map(|one| one.at_most).fold(self.untracked_max(), u64::max);
        chart::draw::<K>(entries.collect(), ceiling, self.total, cut)
    }

    /// A key that no part tracks lies under one floor of each. Adding floors range by range is
    /// tighter than adding each part's greatest.
    fn untracked_max(&self) -> u64 {
        let floors: Vec<_> = self.parts.iter().map(|part| part.floors()).collect();
        let mut sums = vec![0; floors.iter().map(|floors| floors.len()).max().unwrap_or(0)];
        floors.iter().for_each(|floors| add_floors(&mut sums, floors));
        sums.into_iter().max().unwrap_or(0)
    }
}
