//! What each classic promises beyond its bounds.

use std::collections::BTreeMap;

use topsketch::{Algorithm, TopK};

use crate::support::{Exact, zipf};

const M: usize = 50;

/// The stream counted whole, and in seven parts that are merged.
fn whole_and_merged(algorithm: Algorithm, stream: &[u64]) -> [TopK<u64>; 2] {
    let count = |part: &[u64]| {
        let mut top = TopK::builder().algorithm(algorithm).counters(M).build().unwrap();
        top.add_weighted(part, &part.iter().map(|key| 1 + key % 3).collect::<Vec<_>>()).unwrap();
        top
    };
    let mut merged = count(&[]);
    stream.chunks(stream.len() / 7).for_each(|part| merged.merge(&count(part)).unwrap());
    [count(stream), merged]
}

#[test]
fn misra_gries_keeps_every_key_above_its_share() {
    for skew in [0.0, 0.8, 1.3] {
        let stream: Vec<_> = zipf(500, skew, 1).take(20_000).collect();
        let exact = Exact::of(stream.iter().copied());
        for top in whole_and_merged(Algorithm::MisraGries, &stream) {
            let share = top.total() / (M as u64 + 1);
            assert!(top.above(share).is_complete());
            assert!(
                exact
                    .0
                    .iter()
                    .all(|(key, count)| count * (1 + key % 3) - top.estimate(key) <= share)
            );
        }
    }
}

#[test]
fn misra_gries_has_the_textbook_counters() {
    let mut top =
        TopK::<u64>::builder().algorithm(Algorithm::MisraGries).counters(M).build().unwrap();
    let mut textbook = BTreeMap::new();
    for key in zipf(500, 0.9, 1).take(20_000) {
        top.add(key, 1).unwrap();
        if textbook.len() < M || textbook.contains_key(&key) {
            *textbook.entry(key).or_insert(0) += 1;
        } else {
            textbook.values_mut().for_each(|counter| *counter -= 1);
            textbook.retain(|_, counter| *counter > 0);
        }
    }
    assert_eq!(
        top.chart(M).rows().iter().map(|row| (row.key, row.count)).collect::<BTreeMap<_, _>>(),
        textbook
    );
}

#[test]
fn the_smallest_counter_of_space_saving_is_within_its_share() {
    for skew in [0.0, 0.8, 1.3] {
        let stream: Vec<_> = zipf(500, skew, 1).take(20_000).collect();
        let [whole, merged] = whole_and_merged(Algorithm::SpaceSaving, &stream);
        assert_eq!(whole.chart(M).rows().iter().map(|row| row.count).sum::<u64>(), whole.total());
        for top in [whole, merged] {
            let rows = top.chart(usize::MAX).into_rows();
            assert_eq!(rows.len(), M);
            assert!(rows[M - 1].count <= top.total() / M as u64);
            assert!(rows.iter().all(|row| row.upper - row.lower <= rows[M - 1].count));
        }
    }
}

#[test]
fn heavy_keeper_finds_the_leaders_with_or_without_weights() {
    for weight in [1, 3] {
        let mut top = crate::support::top::<u64>(Algorithm::HeavyKeeper, 64 << 10);
        let stream: Vec<_> = zipf(100_000, 1.0, 1).take(300_000).collect();
        top.add_weighted(&stream, &vec![weight; stream.len()]).unwrap();
        let exact = Exact::of(stream);
        for (row, rank) in top.chart(10).rows().iter().zip(1..=10) {
            let truth = weight * exact.count(&rank);
            assert!(
                row.key == rank && !row.certain && row.count.abs_diff(truth) < truth / 50,
                "{row:?}"
            );
        }
    }
}

#[test]
fn heavy_keeper_resumes_its_random_numbers() {
    let mut top = crate::support::top::<u64>(Algorithm::HeavyKeeper, 16 << 10);
    top.add_all(zipf(100_000, 1.0, 1).take(20_000)).unwrap();
    let mut loaded = TopK::<u64>::from_bytes(&top.to_bytes()).unwrap();
    for top in [&mut top, &mut loaded] {
        top.add_all(zipf(100_000, 1.0, 2).take(20_000)).unwrap();
    }
    assert_eq!(top.chart(30), loaded.chart(30));
}
