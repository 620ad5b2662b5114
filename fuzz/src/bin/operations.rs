//! Any operations on three top-Ks of different sizes, against exact maps.

#![no_main]

use std::collections::BTreeMap;

use libfuzzer_sys::arbitrary::{self, Arbitrary};
use topsketch::{Algorithm, Bounds, Chart, Sum, TopK};

type Exact = BTreeMap<Vec<u8>, u64>;

#[derive(Arbitrary, Debug)]
enum Step {
    Add { key: u16, weight: u8, shift: u8 },
    Batch { first: u16, len: u8, stride: u8, shift: Option<u8> },
    Merge(u8),
    SaveAndLoad,
    Clear,
    Shrink(u8),
}

#[derive(Arbitrary, Debug)]
struct Case {
    algorithm: u8,
    seed: u8,
    sizes: [u8; 3],
    steps: Vec<(u8, Step)>,
}

/// The high bits give its length, which is short for most.
fn key(id: u16) -> Vec<u8> {
    let padding = [0, 0, 0, 5, 14, 30, 100, 700][usize::from(id >> 13)];
    [&id.to_le_bytes()[..], &vec![7; padding]].concat()
}

fn check(exact: &Exact, charts: [Chart<Vec<u8>>; 3], bounds: impl Fn(&[u8]) -> Bounds) {
    for (key, count) in exact {
        let Bounds { lower, upper, .. } = bounds(key);
        assert!((lower..=upper).contains(count));
    }
    for chart in charts {
        assert_eq!(chart.total(), exact.values().sum());
        let is_listed = |key| chart.rows().iter().any(|row| &row.key == key);
        assert!(exact.iter().all(|(key, &count)| count <= chart.unlisted_max() || is_listed(key)));
        for row in chart.rows() {
            assert!((row.lower..=row.upper).contains(&exact[&row.key]));
            let least = chart.threshold().map_or(chart.unlisted_max(), |above| above + 1);
            assert!(!row.certain || exact[&row.key] >= least);
        }
    }
}

fn add_to(exact: &mut Exact, events: impl IntoIterator<Item = (Vec<u8>, u64)>) {
    events.into_iter().for_each(|(key, weight)| *exact.entry(key).or_default() += weight);
}

libfuzzer_sys::fuzz_target!(|case: Case| {
    let algorithm = Algorithm::ALL.get(usize::from(case.algorithm % 8)).copied();
    let builder = || TopK::<[u8]>::builder().algorithm(algorithm.unwrap_or_default());
    let mut all = case.sizes.map(|size| {
        let memory = 1024 + 16 * usize::from(size);
        (
            builder().seed(case.seed.into()).memory(memory).build().expect("it is valid"),
            Exact::new(),
        )
    });
    for (which, step) in case.steps.into_iter().take(40) {
        let other =
            if let Step::Merge(other) = step { all.get(usize::from(other % 3)) } else { None };
        let other = other.cloned();
        let (top, exact) = &mut all[usize::from(which % 3)];
        match step {
            Step::Add { key: id, weight, shift } => {
                let weight = u64::from(weight) << (shift % 64);
                add_to(exact, top.add(key(id), weight).map(|()| (key(id), weight)));
            }
            Step::Batch { first, len, stride, shift } => {
                let ids = (0..u16::from(len)).map(|at| first.wrapping_add(at * u16::from(stride)));
                let keys: Vec<_> = ids.map(key).collect();
                let weight = |at: u64| shift.map_or(1, |shift| (at % 5) << (shift % 62));
                let weights: Vec<u64> = (0..len.into()).map(weight).collect();
                let added = match shift {
                    None if top.total() < u64::MAX - 256 => {
                        top.add_all(keys.iter().map(|key| &key[..]))
                    }
                    _ => top.add_weighted(&keys, &weights),
                };
                add_to(exact, keys.into_iter().zip(weights).filter(|_| added.is_ok()));
            }
            Step::Merge(_) => {
                let merged = other.filter(|(other, _)| top.merge(other).is_ok());
                add_to(exact, merged.into_iter().flat_map(|(_, counts)| counts));
            }
            Step::SaveAndLoad => *top = TopK::from_bytes(&top.to_bytes()).expect("it loads"),
            Step::Shrink(size) => _ = top.shrink(1024 + 16 * usize::from(size)),
            Step::Clear => {
                top.clear();
                exact.clear();
            }
        }
        assert!(Some(top.memory_used()) <= top.memory());
    }
    let mut joined = Exact::new();
    let sum = Sum::new(all.iter().map(|(top, _)| top));
    for (top, exact) in &all {
        check(exact, [top.chart(1), top.chart(9), top.above(2)], |key| top.bounds(key));
        add_to(&mut joined, exact.clone().into_iter().filter(|_| sum.is_ok()));
    }
    if let Ok(sum) = sum {
        check(&joined, [sum.chart(1), sum.chart(9), sum.above(2)], |key| sum.bounds(key));
    }
});
