//! The workload: an hour of a busy country, 5 million plays of a million tracks.

use std::hash::Hash;

use hashbrown::HashMap;
use topsketch::{AsKey, Key};
use topsketch_input::simulate::{Ranks, push_track};

pub const EVENTS: usize = 5_000_000;
pub const TOP: usize = 100;

/// A type of key that every contender takes.
pub trait Item: Key + Hash + Ord + ToOwned<Owned: Hash + Ord + Clone + AsKey<Self>> {
    const NAME: &str;

    /// A key as a stream holds it.
    type Event<'a>: AsKey<Self> + Copy;

    fn heap_bytes(key: &Self::Owned) -> usize;

    /// Calls `run` with the keys of `ranks`, laid out one after another as a file's are.
    fn with_events<T>(ranks: &[u32], run: impl FnOnce(&[Self::Event<'_>]) -> T) -> T;
}

impl Item for u64 {
    const NAME: &str = "integers";

    type Event<'a> = u64;

    fn heap_bytes(_key: &u64) -> usize {
        0
    }

    fn with_events<T>(ranks: &[u32], run: impl FnOnce(&[u64]) -> T) -> T {
        let scramble = |&rank| u64::from(rank).wrapping_mul(0xd134_2543_de82_ef95).rotate_left(29);
        run(&ranks.iter().map(scramble).collect::<Vec<_>>())
    }
}

impl Item for str {
    const NAME: &str = "strings";

    type Event<'a> = &'a str;

    fn heap_bytes(key: &String) -> usize {
        key.capacity()
    }

    fn with_events<T>(ranks: &[u32], run: impl FnOnce(&[&str]) -> T) -> T {
        let mut text = Vec::new();
        for &rank in ranks {
            push_track(rank, &mut text);
            text.push(b'\n');
        }
        run(&String::from_utf8_lossy(&text).lines().collect::<Vec<_>>())
    }
}

/// The plays, and their exact counts.
pub struct Hour<'a, 'k, K: Item + ?Sized> {
    pub events: &'a [K::Event<'k>],
    pub counts: HashMap<&'a K, u64>,
    /// The rows that are asked for.
    pub k: usize,
    /// The true counts, from the greatest.
    ranked: Vec<u64>,
}

pub fn ranks(keys: u32, skew: f64) -> Vec<u32> {
    Ranks::new(keys, skew, 1).expect("the skew is valid").take(EVENTS).collect()
}

pub fn with_hour<K: Item + ?Sized, T>(skew: f64, run: impl FnOnce(&Hour<K>) -> T) -> T {
    K::with_events(&ranks(1_000_000, skew), |events| run(&Hour::new(events, TOP)))
}

impl<'a, 'k, K: Item + ?Sized> Hour<'a, 'k, K> {
    pub fn new(events: &'a [K::Event<'k>], k: usize) -> Self {
        let mut counts = HashMap::new();
        for event in events {
            *counts.entry(event.as_key()).or_default() += 1;
        }
        let mut ranked: Vec<u64> = counts.values().copied().collect();
        ranked.sort_unstable_by(|a, b| b.cmp(a));
        Self { events, counts, k, ranked }
    }

    pub fn count(&self, key: &K::Owned) -> u64 {
        self.counts.get(key.as_key()).copied().unwrap_or(0)
    }

    /// How many of the first `k` of `keys` belong to a true top `k`.
    pub fn right(&self, keys: &[K::Owned], k: usize) -> usize {
        keys.iter().take(k).filter(|key| self.count(key) >= self.ranked[k - 1]).count()
    }

    /// The chart's keys, once every bound in it is checked against the truth.
    pub fn checked(&self, chart: &topsketch::Chart<K::Owned>) -> Vec<K::Owned> {
        let keys: Vec<_> = chart.rows().iter().map(|row| row.key.clone()).collect();
        for row in chart.rows() {
            assert!((row.lower..=row.upper).contains(&self.count(&row.key)), "a bound is wrong");
        }
        let above = self.ranked.partition_point(|&count| count > chart.unlisted_max());
        let listed = keys.iter().filter(|key| self.count(key) > chart.unlisted_max()).count();
        assert_eq!(listed, above, "an unlisted key is above unlisted_max");
        keys
    }
}
