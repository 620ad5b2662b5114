//! The budget, as an allocator sees it.

use topsketch::{Algorithm, TopK};

use crate::support::{top, zipf};

/// Checks what is held after each of `steps`, which keep nothing but the summary.
fn stays_within(
    algorithm: Algorithm,
    budget: usize,
    steps: usize,
    step: impl Fn(&mut TopK<[u8]>, usize),
) {
    let mut summary = None;
    let mut held = size_of::<TopK<[u8]>>() as i64;
    for at in 0..steps {
        let work = || step(summary.get_or_insert_with(|| top(algorithm, budget)), at);
        held += allocation_counter::measure(work).bytes_current;
        assert!(held <= budget as i64, "{algorithm} holds {held} bytes of {budget} at step {at}");
        assert_eq!(summary.as_ref().unwrap().memory_used() as i64, held, "{algorithm}");
    }
}

fn key(id: u64, length: usize) -> Vec<u8> {
    let mut key = id.to_le_bytes().to_vec();
    key.resize(length, b'x');
    key
}

#[test]
fn growth_widening_changes_of_length_and_merges_stay_within_the_budget() {
    for &algorithm in Algorithm::ALL {
        for budget in [1 << 10, 5000, 64 << 10] {
            stays_within(algorithm, budget, 60, |summary, at| {
                let length = [8, 300, 12, 4000, 3][at / 4 % 5];
                let keys: Vec<_> = zipf(50_000, 0.8, at as u64)
                    .take(10 * at + 1)
                    .map(|id| key(id, length))
                    .collect();
                summary.add_weighted(&keys, &vec![1 << (at * 2 / 3); keys.len()]).unwrap();
                if at % 7 == 6 && algorithm.merges() {
                    let mut other = top(
                        algorithm,
                        if algorithm == Algorithm::CountMin { budget } else { 3 * budget },
                    );
                    other.add_all(zipf(50_000, 0.5, 1).take(20_000).map(|id| key(id, 20))).unwrap();
                    summary.merge(&other).unwrap();
                }
                if at % 11 == 10 {
                    *summary = TopK::from_bytes(&summary.to_bytes()).unwrap();
                }
            });
        }
    }
}

#[test]
fn a_heap_of_a_few_candidates_stays_within_the_least_budgets() {
    for algorithm in [Algorithm::CountMin, Algorithm::HeavyKeeper] {
        for (candidates, budget) in (1..20).flat_map(|few| [(few, 1024), (few, 1500), (few, 4096)])
        {
            let builder = TopK::<u64>::builder().algorithm(algorithm).memory(budget);
            let mut top = builder.candidates(candidates).build().unwrap();
            top.add_all(0..1000u64).unwrap();
            assert!(top.memory_used() <= budget, "{algorithm}, {candidates} in {budget}");
        }
    }
}

#[test]
fn evicted_keys_give_their_bytes_back() {
    for &algorithm in Algorithm::ALL {
        stays_within(algorithm, 64 << 10, 100, |summary, at| {
            summary.add_all((0..1000).map(|id| key(1000 * at as u64 + id, 1024))).unwrap();
        });
    }
}

#[test]
fn leaders_starts_tiny_and_ends_on_its_whole_budget() {
    let mut top = TopK::<u64>::with_memory(100_000).unwrap();
    assert!(top.memory_used() < 1000);
    top.add_all(0..100_000u64).unwrap();
    assert!(top.memory_used() > 99_000);
}

#[test]
fn short_keys_get_the_slots_that_long_ones_leave() {
    let mut top = TopK::<[u8]>::with_memory(64 << 10).unwrap();
    top.add_all((0..1000).map(|id| key(id, 1000))).unwrap();
    assert!(top.chart(usize::MAX).rows().len() < 40);
    top.add_all(zipf(100_000, 0.9, 1).take(200_000).map(|id| key(id, 8))).unwrap();
    assert!(top.chart(100).rows().iter().filter(|row| row.certain).count() >= 95);
}

#[test]
fn shrinking_keeps_exact_counts_while_they_fit_and_then_the_strongest() {
    let mut top = TopK::<u64>::new();
    (1..=200).for_each(|key| top.add(key, key * key).unwrap());
    let exact = top.chart(200);
    top.shrink(16 << 10).unwrap();
    assert_eq!((top.chart(200), top.memory()), (exact.clone(), Some(16 << 10)));
    top.shrink(2 << 10).unwrap();
    assert!(top.untracked_max() > 0 && top.memory_used() <= 2 << 10);
    assert_eq!(top.chart(10).rows(), &exact.rows()[..10]);
    assert!(top.shrink(1023).is_err() && top.memory() == Some(2 << 10));
}
