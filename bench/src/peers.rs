//! Other crates' top-Ks, each given the most that fits in a budget.

use std::cmp::Reverse;
use std::time::Duration;

use datasketches::frequencies::{ErrorType, FrequentItemsSketch};
use hashbrown::HashMap;
use heavykeeper::{BucketedTopK, CuckooTopK};
use topsketch::AsKey;

use crate::hour::{Hour, Item};
use crate::race::timed;

/// What a top-K made of the hour.
pub struct Outcome<K: Item + ?Sized> {
    pub time: Duration,
    /// From the most frequent.
    pub keys: Vec<K::Owned>,
    pub bytes: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Peer {
    /// `heavykeeper`'s three types, each with a depth.
    HeavyKeeper(usize),
    Bucketed(usize),
    Cuckoo(usize),
    FrequentItems,
    FilteredSpaceSaving,
    Exact,
}

impl Peer {
    pub const HEAVY_KEEPERS: [Self; 6] = [
        Self::HeavyKeeper(2),
        Self::HeavyKeeper(4),
        Self::Bucketed(2),
        Self::Bucketed(4),
        Self::Cuckoo(2),
        Self::Cuckoo(4),
    ];

    /// All whose memory has a bound.
    pub fn bounded() -> impl Iterator<Item = Self> {
        Self::HEAVY_KEEPERS.into_iter().chain([Self::FrequentItems, Self::FilteredSpaceSaving])
    }

    pub fn name(self) -> String {
        match self {
            Self::HeavyKeeper(depth) => format!("heavykeeper TopK, depth {depth}"),
            Self::Bucketed(depth) => format!("heavykeeper BucketedTopK, depth {depth}"),
            Self::Cuckoo(depth) => format!("heavykeeper CuckooTopK, depth {depth}"),
            Self::FrequentItems => "datasketches frequent items".into(),
            Self::FilteredSpaceSaving => "topk FilteredSpaceSaving".into(),
            Self::Exact => "exact hashbrown map".into(),
        }
    }

    /// Widths are powers of two, which are the peers' fastest. Only their cells are held to
    /// `memory`, so their heaps and keys come on top.
    pub fn run<K: Item + ?Sized>(self, hour: &Hour<K>, memory: usize, seed: u64) -> Outcome<K> {
        let keys = || hour.events.iter().map(AsKey::as_key);
        let cells = |bytes: usize| 1 << (memory / bytes).ilog2();
        macro_rules! heavy_keeper {
            ($type:ty, $width:expr, $depth:expr) => {{
                let mut top = <$type>::with_seed(hour.k, $width, $depth, 0.9, seed);
                let time = timed(|| keys().for_each(|key: &K| top.add(key, 1)));
                let keys = top.list().into_iter().map(|node| node.item).collect();
                Outcome { time, keys, bytes: top.mem_bytes(K::heap_bytes) }
            }};
        }
        match self {
            Self::HeavyKeeper(depth) => {
                heavy_keeper!(heavykeeper::TopK<K::Owned>, cells(16 * depth), depth)
            }
            Self::Bucketed(depth) => {
                heavy_keeper!(BucketedTopK<K::Owned>, cells(16 * depth), depth)
            }
            Self::Cuckoo(depth) => heavy_keeper!(CuckooTopK<K::Owned>, cells(16 * depth), depth),
            Self::FrequentItems => {
                let slots = cells(size_of::<K::Owned>() + 8);
                let mut top = FrequentItemsSketch::<K::Owned>::new(slots).expect("a power of two");
                let time = timed(|| keys().for_each(|key: &K| top.update_ref(key)));
                let rows = top.frequent_items_with_threshold(ErrorType::NoFalseNegatives, 0);
                let keys: Vec<_> = rows.iter().map(|row| row.item().clone()).collect();
                let bytes = top.estimated_size() + keys.iter().map(K::heap_bytes).sum::<usize>();
                Outcome { time, keys, bytes }
            }
            Self::FilteredSpaceSaving => {
                // A counter takes its key, two counts, an index entry and six filter cells.
                let counter_bytes = size_of::<K::Owned>() + 16 + 32 + 6 * 8;
                let mut top = topk::FilteredSpaceSaving::new(memory / counter_bytes);
                let time = timed(|| keys().for_each(|key: &K| top.insert(key, 1)));
                let keys =
                    top.into_sorted_vec().into_iter().map(|(key, _)| key.to_owned()).collect();
                Outcome { time, keys, bytes: memory }
            }
            Self::Exact => {
                let mut counts = HashMap::<&K, u64>::new();
                let time = timed(|| keys().for_each(|key| *counts.entry(key).or_default() += 1));
                let bytes = counts.allocation_size();
                let mut counts: Vec<_> = counts.into_iter().collect();
                counts.select_nth_unstable_by_key(hour.k, |&(_, count)| Reverse(count));
                Outcome {
                    time,
                    keys: counts[..hour.k].iter().map(|&(key, _)| key.to_owned()).collect(),
                    bytes,
                }
            }
        }
    }
}
