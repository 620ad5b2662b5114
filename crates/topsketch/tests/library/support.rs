//! Streams, and the exact counts that summaries are held against.

use std::collections::BTreeMap;
use std::fmt::Debug;

use rand::{Rng, SeedableRng};
use rand_distr::Zipf;
use rand_pcg::Pcg64Mcg;
use topsketch::{Algorithm, AsKey, Chart, Key, Summary, TopK};

pub fn zipf(keys: u32, skew: f64, seed: u64) -> impl Iterator<Item = u64> {
    let ranks =
        Pcg64Mcg::seed_from_u64(seed).sample_iter(Zipf::new(f64::from(keys), skew).unwrap());
    ranks.map(|rank| rank as u64)
}

pub fn top<K: Key + ?Sized>(algorithm: Algorithm, memory: usize) -> TopK<K> {
    TopK::builder().algorithm(algorithm).memory(memory).build().unwrap()
}

/// The algorithms that merge and prove their counts.
pub fn proving() -> impl Iterator<Item = Algorithm> {
    Algorithm::ALL.iter().copied().filter(|algorithm| algorithm.merges())
}

/// Each row's key, bounds and certainty.
pub fn rows<K: Clone>(chart: &Chart<K>) -> Vec<(K, u64, u64, bool)> {
    chart.rows().iter().map(|row| (row.key.clone(), row.lower, row.upper, row.certain)).collect()
}

#[derive(Clone, Debug)]
pub struct Exact<T>(pub BTreeMap<T, u64>);

impl<T: Ord + Clone + Debug> Exact<T> {
    pub fn of(keys: impl IntoIterator<Item = T>) -> Self {
        let mut exact = Self(BTreeMap::new());
        keys.into_iter().for_each(|key| exact.add(key, 1));
        exact
    }

    pub fn add(&mut self, key: T, weight: u64) {
        *self.0.entry(key).or_default() += weight;
    }

    pub fn count(&self, key: &T) -> u64 {
        self.0.get(key).copied().unwrap_or(0)
    }

    pub fn total(&self) -> u64 {
        self.0.values().sum()
    }

    pub fn check_bounds<S: Summary>(&self, summary: &S)
    where
        T: AsKey<S::Key>,
    {
        assert_eq!(summary.total(), self.total());
        for (key, &count) in &self.0 {
            let (bounds, estimate) = (summary.bounds(key.clone()), summary.estimate(key.clone()));
            let range = bounds.lower..=bounds.upper;
            assert!(range.contains(&count), "{key:?} has {count}, outside {bounds:?}");
            assert!(range.contains(&estimate), "{key:?} is estimated outside {bounds:?}");
            assert!(bounds.upper <= summary.total());
        }
    }

    /// Everything that a chart claims.
    pub fn check_chart(&self, chart: &Chart<T>) {
        assert_eq!(chart.total(), self.total());
        let mut unlisted = self.0.clone();
        for row in chart.rows() {
            let count = unlisted.remove(&row.key).expect("a row is a key that was added, once");
            assert!(count > 0 && (row.lower..=row.upper).contains(&count), "{row:?} has {count}");
            assert!((row.lower..=row.upper).contains(&row.count), "{row:?}");
        }
        let best_unlisted = unlisted.values().copied().max().unwrap_or(0);
        assert!(best_unlisted <= chart.unlisted_max(), "an unlisted key has {best_unlisted}");
        for row in chart.rows() {
            match chart.threshold() {
                Some(threshold) => assert_eq!(row.certain, row.lower > threshold),
                None => assert_eq!(row.certain, row.lower >= chart.unlisted_max()),
            }
        }
        if let Some(threshold) = chart.threshold().filter(|_| chart.is_complete()) {
            assert!(best_unlisted <= threshold);
        }
        assert!(chart.rows().is_sorted_by(|a, b| (b.count, &a.key) < (a.count, &b.key)));
    }

    pub fn check<K: Key<Owned = T> + ?Sized>(&self, top: &TopK<K>)
    where
        T: AsKey<K>,
    {
        self.check_bounds(top);
        for k in [0, 1, 10, usize::MAX] {
            self.check_chart(&top.chart(k));
        }
        for threshold in [0, 3, top.total() / 50] {
            self.check_chart(&top.above(threshold));
        }
        assert!(
            top.memory().is_none_or(|budget| top.memory_used() <= budget),
            "the budget is passed"
        );
    }
}
