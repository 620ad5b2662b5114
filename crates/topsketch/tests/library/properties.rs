//! Every summary against an exact map, after any mix of operations.

use std::fmt::Debug;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use topsketch::{Algorithm, AsKey, Conservative, CountMin, Key, Summary, TopK, TopKBuilder};

use crate::support::{Exact, zipf};

/// A run of events. Its weights have up to `weight_bits`, and its strings up to `length` bytes.
#[derive(Clone, Debug)]
struct Stream {
    events: usize,
    keys: u32,
    skew: f64,
    first_key: u64,
    weight_bits: u32,
    length: usize,
    seed: u64,
}

#[derive(Clone, Debug)]
enum Step {
    Add(Stream),
    AddAll(Stream),
    AddWeighted(Stream),
    /// With a summary of another size, after its own steps.
    Merge(usize, Vec<Step>),
    MergeWithCopy,
    SaveAndLoad,
    /// To a budget of so many bytes.
    Shrink(usize),
    Clear,
}

fn stream() -> impl Strategy<Value = Stream> {
    let one_of = |values: &[u32]| proptest::sample::select(values.to_vec());
    let shape = (0..1500usize, one_of(&[3, 40, 400, 100_000]), 0.0..1.5, one_of(&[0, 0, 20, 5000]));
    (shape, one_of(&[0, 0, 3, 15, 31, 44]), one_of(&[0, 0, 24, 100, 3000]), any::<u64>()).prop_map(
        |((events, keys, skew, first_key), weight_bits, length, seed)| {
            let (first_key, length) = (first_key.into(), length as usize);
            Stream { events, keys, skew, first_key, weight_bits, length, seed }
        },
    )
}

fn size() -> impl Strategy<Value = usize> {
    prop_oneof![Just(1), 1..8usize, 8..64usize]
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        4 => stream().prop_map(Step::Add),
        4 => stream().prop_map(Step::AddAll),
        4 => stream().prop_map(Step::AddWeighted),
        1 => Just(Step::MergeWithCopy),
        2 => Just(Step::SaveAndLoad),
        2 => (1024..40_000usize).prop_map(Step::Shrink),
        1 => Just(Step::Clear),
    ];
    let merge = |step| {
        (size(), prop::collection::vec(step, 0..3))
            .prop_map(|(size, steps)| Step::Merge(size, steps))
    };
    prop::collection::vec(step.prop_recursive(2, 6, 2, merge), 1..7)
}

/// A kind of summary under test.
struct Subject<S: Summary> {
    build: Box<dyn Fn(usize) -> S>,
    /// `None` if it does not merge, else whether it merges with other sizes.
    merges: Option<bool>,
    shrink: fn(&mut S, usize),
    check: fn(&Exact<<S::Key as ToOwned>::Owned>, &S),
}

trait TestKey: Key<Owned: Ord + Clone + Debug + AsKey<Self>> {
    fn make(id: u64, length: usize) -> Self::Owned;
}

impl TestKey for i64 {
    fn make(id: u64, _length: usize) -> i64 {
        id as i64 - 10
    }
}

impl TestKey for [u8] {
    fn make(id: u64, length: usize) -> Vec<u8> {
        let padding = (id as usize).wrapping_mul(7919) % (length + 1);
        let digits = id
            .to_le_bytes()
            .into_iter()
            .take((id - 1).checked_ilog2().map_or(0, |bit| bit as usize / 7 + 1));
        digits.chain(std::iter::repeat_n(0xff, padding)).collect()
    }
}

impl<K: TestKey + ?Sized, S: Summary<Key = K>> Subject<S> {
    fn events(stream: &Stream) -> (Vec<K::Owned>, Vec<u64>) {
        let ids = zipf(stream.keys, stream.skew, stream.seed).take(stream.events);
        let weight = |at: usize| {
            let bits = (at as u64 ^ stream.seed).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            if stream.weight_bits == 0 {
                1
            } else {
                bits >> (64 - stream.weight_bits) >> (bits % 4)
            }
        };
        ids.enumerate()
            .map(|(at, id)| (K::make(stream.first_key + id, stream.length), weight(at)))
            .unzip()
    }

    fn run(&self, size: usize, steps: &[Step]) -> (S, Exact<K::Owned>) {
        let (mut summary, mut exact) = ((self.build)(size), Exact::of([]));
        for step in steps {
            match step {
                Step::Add(stream) | Step::AddAll(stream) | Step::AddWeighted(stream) => {
                    let (keys, mut weights) = Self::events(stream);
                    match step {
                        Step::AddWeighted(_) => summary.add_weighted(&keys, &weights),
                        Step::AddAll(_) => {
                            weights.fill(1);
                            summary.add_all(keys.clone())
                        }
                        _ => keys
                            .iter()
                            .zip(&weights)
                            .try_for_each(|(key, &weight)| summary.add(key.clone(), weight)),
                    }
                    .unwrap();
                    keys.into_iter().zip(weights).for_each(|(key, weight)| exact.add(key, weight));
                }
                Step::Merge(..) | Step::MergeWithCopy => {
                    let Some(any_size) = self.merges else { continue };
                    let (other, counts) = match step {
                        Step::Merge(theirs, steps) => {
                            self.run(if any_size { *theirs } else { size }, steps)
                        }
                        _ => (summary.clone(), exact.clone()),
                    };
                    summary.merge(&other).unwrap();
                    counts.0.into_iter().for_each(|(key, count)| exact.add(key, count));
                }
                Step::SaveAndLoad => {
                    let loaded = S::from_bytes(&summary.to_bytes()).unwrap();
                    assert!(
                        loaded.to_bytes() == summary.to_bytes(),
                        "it saves otherwise once loaded"
                    );
                    assert!(
                        exact
                            .0
                            .keys()
                            .all(|key| loaded.bounds(key.clone()) == summary.bounds(key.clone()))
                    );
                    summary = loaded;
                }
                Step::Shrink(memory) => (self.shrink)(&mut summary, *memory),
                Step::Clear => {
                    summary.clear();
                    exact.0.clear();
                }
            }
            (self.check)(&exact, &summary);
        }
        (summary, exact)
    }

    fn holds(self) {
        let config = Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            max_shrink_iters: 200,
            ..Config::default()
        };
        let outcome = TestRunner::new(config).run(&(size(), steps()), |(size, steps)| {
            self.run(size, &steps);
            Ok(())
        });
        outcome.unwrap();
    }
}

fn top_k<K: TestKey + ?Sized>(
    algorithm: Algorithm,
    size: fn(TopKBuilder<K>, usize) -> TopKBuilder<K>,
) -> Subject<TopK<K>> {
    Subject {
        build: Box::new(move |n| size(TopK::builder().algorithm(algorithm), n).build().unwrap()),
        merges: algorithm.merges().then_some(algorithm != Algorithm::CountMin),
        shrink: |top, memory| {
            let (before, can) =
                (top.memory(), top.memory().is_some() && top.dimensions().is_none());
            assert_eq!(top.shrink(memory).is_ok(), can);
            assert_eq!(top.memory(), if can { before.min(Some(memory)) } else { before });
        },
        check: Exact::check,
    }
}

fn sketch<S: Summary<Key: TestKey>>(build: fn(usize, usize) -> topsketch::Result<S>) -> Subject<S> {
    Subject {
        build: Box::new(move |n| build(7 * n, n % 5 + 1).unwrap()),
        merges: Some(false),
        shrink: |_, _| (),
        check: Exact::check_bounds,
    }
}

macro_rules! subjects {
    ($($name:ident: $subject:expr;)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn holds_on_bytes() {
                type K = [u8];
                $subject.holds();
            }

            #[test]
            fn holds_on_integers() {
                type K = i64;
                $subject.holds();
            }
        }
    )*};
}

subjects! {
    leaders: top_k::<K>(Algorithm::Leaders, |top, n| top.memory(n << 10));
    space_saving: top_k::<K>(Algorithm::SpaceSaving, |top, n| top.counters(n));
    space_saving_by_memory: top_k::<K>(Algorithm::SpaceSaving, |top, n| top.memory(n << 10));
    misra_gries: top_k::<K>(Algorithm::MisraGries, |top, n| top.counters(n));
    misra_gries_by_memory: top_k::<K>(Algorithm::MisraGries, |top, n| top.memory(n << 10));
    count_min_heap: top_k::<K>(Algorithm::CountMin, |top, n| top.dimensions(9 * n, 3).candidates(n));
    conservative_heap: top_k::<K>(Algorithm::CountMin, |top, n| top.memory(n << 10).conservative(true));
    heavy_keeper: top_k::<K>(Algorithm::HeavyKeeper, |top, n| top.memory(n << 10));
    count_min: sketch(CountMin::<K>::with_dimensions);
    conservative: sketch(CountMin::<K, Conservative>::with_dimensions);
    spark: sketch(|width, depth| CountMin::<K>::builder().dimensions(width, depth).spark(1).build());
}
