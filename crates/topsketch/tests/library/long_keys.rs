//! Keys that are so long that bytes run out before slots do.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use topsketch::TopK;

use crate::support::{Exact, zipf};

/// Counts a stream whose keys have these lengths, checks every claim, and gives the rows that are certain of the top `k`.
fn certain(top: &mut TopK<str>, k: usize, seed: u64, length: fn(&mut Pcg64Mcg) -> usize) -> usize {
    let key = |rank: u64| {
        let length = length(&mut Pcg64Mcg::seed_from_u64(rank * 1000 + seed));
        rank.to_string() + &"x".repeat(length)
    };
    let (keys, ranks) =
        (Vec::from_iter((0..=5000).map(key)), Vec::from_iter(zipf(5000, 1.0, seed).take(100_000)));
    let (first, second) = ranks.split_at(70_000);
    let mut other = top.clone();
    top.add_all(first.iter().map(|&rank| &keys[rank as usize])).unwrap();
    second.iter().for_each(|&rank| other.add(&keys[rank as usize], 1).unwrap());
    let loaded = TopK::<str>::from_bytes(&top.to_bytes()).unwrap();
    assert!(loaded.to_bytes() == top.to_bytes() && loaded.chart(k) == top.chart(k));
    top.merge(&other).unwrap();
    let counts =
        Exact::of(ranks).0.into_iter().map(|(rank, count)| (keys[rank as usize].clone(), count));
    let exact = Exact(counts.collect());
    exact.check(top);
    let mut shrunk = top.clone();
    shrunk.shrink(4 << 10).unwrap();
    exact.check_bounds(&shrunk);
    top.chart(k).rows().iter().filter(|row| row.certain).count()
}

#[test]
fn a_few_very_long_keys_leave_room_for_the_others() {
    let length = |random: &mut Pcg64Mcg| {
        if random.random_bool(0.03) { random.random_range(1000..10_000) } else { 20 }
    };
    let found = [0, 1, 2, 3]
        .map(|seed| certain(&mut TopK::with_memory(32 << 10).unwrap(), 50, seed, length));
    assert!(
        found.iter().all(|&rows| rows >= 30) && found.iter().sum::<usize>() >= 160,
        "{found:?}"
    );
}

#[test]
fn long_keys_get_most_of_the_budget() {
    for seed in 0..3 {
        let mut top = TopK::with_memory(64 << 10).unwrap();
        assert!(certain(&mut top, 20, seed, |random| random.random_range(10..1500)) >= 18);
        let held = top.chart(usize::MAX).into_rows();
        assert!(
            held.len() >= 48 && held.iter().map(|row| row.key.len()).sum::<usize>() > 36 << 10,
            "{}",
            held.len()
        );
    }
}

#[test]
fn the_tail_gets_its_bytes_back_once_keys_are_short() {
    let (mut mixed, mut short) =
        (TopK::<str>::with_memory(32 << 10).unwrap(), TopK::<str>::with_memory(32 << 10).unwrap());
    mixed.add_all((0..200).map(|n| format!("{n:900}"))).unwrap();
    for top in [&mut mixed, &mut short] {
        top.add_all(zipf(50_000, 0.8, 1).take(200_000).map(|rank| rank.to_string())).unwrap();
    }
    assert!(
        mixed.untracked_max() < short.untracked_max() * 3 / 2,
        "{} {}",
        mixed.untracked_max(),
        short.untracked_max()
    );
}

#[test]
fn long_keys_that_start_to_repeat_only_later_get_it_too() {
    let mut top = TopK::<str>::with_memory(64 << 10).unwrap();
    top.add_all(
        (10_000..11_000).chain(zipf(5000, 1.0, 1).take(20_000)).map(|n| format!("{n:1200}")),
    )
    .unwrap();
    assert!(top.chart(usize::MAX).rows().len() >= 32);
}

/// Long keys leave a small tail, short ones then fill the slots, and heavy weights widen every slot.
#[test]
fn heavy_weights_after_long_keys_stay_within_the_budget() {
    for (seed, memory) in (0..).zip((1024..6000).step_by(16)) {
        let mut top = TopK::<[u8]>::builder().memory(memory).seed(seed).build().unwrap();
        for at in 0..250u8 {
            let length = if at < 20 { 700 } else { [2, 8, 16][usize::from(at / 100)] };
            top.add(vec![at; length], u64::from(at % 5) << 29).unwrap();
            assert!(top.memory_used() <= memory, "{} of {memory}", top.memory_used());
            if seed % 2 == 1 && at == 25 {
                top = TopK::from_bytes(&top.to_bytes()).unwrap();
            }
        }
    }
}
