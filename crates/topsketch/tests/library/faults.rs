//! The faults that users of other tools report, each in every algorithm.

use topsketch::{Algorithm, CountMin, Error, Summary, TopK};

use crate::support::{Exact, proving, rows, top, zipf};

#[test]
fn counts_pass_32_bits_by_adding_and_by_merging() {
    fn check(mut summary: impl Summary<Key = str>, merges: bool) {
        let mut two = summary.clone();
        summary.add("a", u32::MAX.into()).unwrap();
        if merges {
            two.add("a", 2).unwrap();
            two.merge(&summary).unwrap();
            assert_eq!(two.estimate("a"), 4_294_967_297, "{two:?}");
        }
        summary.add("a", 2).unwrap();
        assert_eq!(summary.estimate("a"), 4_294_967_297, "{summary:?}");
        summary.add("a", 1 << 60).unwrap();
        summary.add("a", 1).unwrap();
        assert_eq!(summary.estimate("a"), (1 << 60) + 4_294_967_298, "{summary:?}");
    }
    Algorithm::ALL.iter().for_each(|&algorithm| check(top(algorithm, 8 << 10), algorithm.merges()));
    check(CountMin::<str>::with_dimensions(8, 2).unwrap(), true);
}

#[test]
fn a_total_past_64_bits_is_an_error_that_changes_nothing() {
    fn check(mut summary: impl Summary<Key = u64>) {
        summary.add(1, u64::MAX - 1000).unwrap();
        let before = summary.to_bytes();
        assert_eq!(summary.add(2, 1001), Err(Error::Overflow));
        assert_eq!(summary.add_all(0..1001u64), Err(Error::Overflow));
        assert_eq!(summary.add_weighted(&[2, 3], &[1000, 1]), Err(Error::Overflow));
        assert!(summary.merge(&summary.clone()).is_err());
        assert_eq!(summary.to_bytes(), before);
        summary.add_all(0..1000u64).unwrap();
        assert_eq!(summary.total(), u64::MAX);
    }
    Algorithm::ALL.iter().for_each(|&algorithm| check(top(algorithm, 2 << 10)));
    check(CountMin::<u64>::with_dimensions(8, 2).unwrap());
}

/// A loop over the weight would never end.
#[test]
fn a_huge_weight_takes_over_a_full_summary_at_once() {
    for &algorithm in Algorithm::ALL {
        let mut top = top::<u64>(algorithm, 4 << 10);
        top.add_all(zipf(10_000, 0.5, 1).take(20_000)).unwrap();
        top.add(0, 1_000_000_000_000).unwrap();
        assert_eq!(top.chart(1).rows()[0].key, 0, "{algorithm}");
    }
}

#[test]
fn a_key_that_is_eleventh_everywhere_is_first_overall() {
    for algorithm in proving() {
        for memory in [1 << 10, 16 << 10] {
            let mut all = top::<str>(algorithm, memory);
            for part in 0..20 {
                let mut one = top::<str>(algorithm, memory);
                (0..10).for_each(|own| one.add(format!("{part}-{own}"), 100).unwrap());
                one.add("x", 99).unwrap();
                all.merge(&one).unwrap();
            }
            let chart = all.chart(10);
            match chart.rows().iter().find(|row| row.key == "x") {
                Some(row) => assert!((row.lower..=row.upper).contains(&1980), "{algorithm}"),
                None => assert!(memory == 1 << 10 && chart.unlisted_max() >= 1980, "{algorithm}"),
            }
            assert!(memory == 1 << 10 || chart.rows()[0].key == "x", "{algorithm}");
        }
    }
}

#[test]
fn unlike_summaries_are_refused_by_name_and_change_nothing() {
    let build = |algorithm, seed, memory| {
        TopK::<u64>::builder().algorithm(algorithm).seed(seed).memory(memory)
    };
    let mut ours = build(Algorithm::CountMin, 1, 8192).build().unwrap();
    ours.add(1, 5).unwrap();
    let before = ours.to_bytes();
    for (theirs, difference) in [
        (build(Algorithm::CountMin, 2, 8192), "seed: 1 and 2"),
        (build(Algorithm::CountMin, 1, 9000), "width"),
        (build(Algorithm::CountMin, 1, 8192).conservative(true), "update: plain and conservative"),
        (build(Algorithm::Leaders, 1, 8192), "algorithm: count-min and leaders"),
    ] {
        let error = ours.merge(&theirs.build().unwrap()).unwrap_err().to_string();
        assert!(error.contains(difference), "{error}");
        assert_eq!(ours.to_bytes(), before);
    }
    let mut keeper = top::<u64>(Algorithm::HeavyKeeper, 8192);
    assert_eq!(keeper.merge(&keeper.clone()), Err(Error::Unmergeable));
}

#[test]
fn flat_data_gives_rows_and_claims_none() {
    for algorithm in
        [Algorithm::Leaders, Algorithm::SpaceSaving, Algorithm::CountMin, Algorithm::HeavyKeeper]
    {
        let mut top = top::<u64>(algorithm, 16 << 10);
        top.add_all(0..1_000_000u64).unwrap();
        let chart = top.chart(10);
        assert_eq!(chart.rows().len(), 10, "{algorithm}");
        assert!(chart.rows().iter().all(|row| !row.certain) && !chart.is_complete(), "{algorithm}");
    }
}

#[test]
fn few_keys_give_exact_rows_and_ties_go_by_key() {
    for algorithm in proving() {
        let mut few = top::<str>(algorithm, 64 << 10);
        few.add_all(["b", "c", "a", "c"]).unwrap();
        let exact = [("c", 2), ("a", 1), ("b", 1)].map(|(key, n)| (key.to_owned(), n, n, true));
        assert_eq!(rows(&few.chart(10)), exact, "{algorithm}");

        let mut equal = top::<i64>(algorithm, 64 << 10);
        equal.add_all((-5..6i64).rev()).unwrap();
        assert_eq!(
            rows(&equal.chart(10)),
            (-5..5).map(|key| (key, 1, 1, true)).collect::<Vec<_>>()
        );
    }
}

#[test]
fn a_clear_leader_is_found_in_any_order() {
    let late: Vec<u64> = (1..99_000).chain([0; 1000]).collect();
    let sorted: Vec<u64> = [0; 3000].into_iter().chain((0..60_000).map(|n| 1 + n / 20)).collect();
    let round_robin: Vec<u64> =
        (0..100_000).map(|n| if n % 30 == 0 { 0 } else { 1 + n % 1201 }).collect();
    for algorithm in proving() {
        for stream in [&late, &sorted, &round_robin] {
            let mut top = top::<u64>(algorithm, 32 << 10);
            top.add_all(stream).unwrap();
            Exact::of(stream.iter().copied()).check(&top);
            let leader = top.chart(1).into_rows().remove(0);
            assert!(leader.key == 0 && leader.certain, "{algorithm}: {leader:?}");
        }
    }
}

#[test]
fn odd_keys_come_back_unchanged() {
    let keys: [&[u8]; 6] = [b"", b"\t\n", b"a\0b", b"a\0c", b"\xff", b"\xff\xfe"];
    for &algorithm in Algorithm::ALL {
        let mut top = top::<[u8]>(algorithm, 64 << 10);
        top.add_all(keys.iter().chain(&keys)).unwrap();
        let loaded = TopK::<[u8]>::from_bytes(&top.to_bytes()).unwrap();
        let found: Vec<_> =
            loaded.chart(10).into_rows().into_iter().map(|row| (row.key, row.count)).collect();
        assert_eq!(found, keys.map(|key| (key.to_vec(), 2)), "{algorithm}");
    }
}

#[test]
fn a_key_too_long_for_the_budget_raises_the_ceiling() {
    for algorithm in proving() {
        let mut top = top::<[u8]>(algorithm, 8 << 10);
        top.add(b"short", 5).unwrap();
        top.add(vec![0; 10_000], 9).unwrap();
        let chart = top.chart(10);
        assert!(
            chart.unlisted_max() >= 9 && chart.rows().iter().all(|row| !row.certain),
            "{algorithm}"
        );
    }
}

#[test]
fn absurd_parameters_are_errors() {
    let sketch = CountMin::<u64>::builder;
    let top = |algorithm| TopK::<u64>::builder().algorithm(algorithm);
    let errors = [
        (sketch().dimensions(1 << 62, 4).build().err(), "width"),
        (sketch().dimensions(0, 4).build().err(), "width"),
        (sketch().dimensions(4, 0).build().err(), "depth"),
        (sketch().error(0.0, 0.1).build().err(), "epsilon"),
        (sketch().error(1.0, 0.1).build().err(), "epsilon"),
        (sketch().error(f64::NAN, 0.1).build().err(), "epsilon"),
        (sketch().error(1e-300, 0.1).build().err(), "epsilon"),
        (sketch().error(0.1, 1e-300).build().err(), "delta"),
        (sketch().error(0.1, 1e-300).spark(1).build().err(), "delta"),
        (top(Algorithm::Leaders).memory(1023).build().err(), "memory"),
        (top(Algorithm::Leaders).memory(usize::MAX).build().err(), "memory"),
        (top(Algorithm::Leaders).counters(5).build().err(), "counters"),
        (top(Algorithm::MisraGries).counters(0).build().err(), "counters"),
        (top(Algorithm::SpaceSaving).counters(1 << 40).build().err(), "counters"),
        (top(Algorithm::SpaceSaving).counters(5).memory(4096).build().err(), "memory"),
        (top(Algorithm::CountMin).candidates(1 << 40).build().err(), "candidates"),
        (top(Algorithm::HeavyKeeper).decay(1.0).build().err(), "decay"),
        (TopK::<u64>::new().add_weighted(&[1, 2], &[1]).err(), "weights"),
    ];
    for (error, name) in errors {
        assert!(
            error.as_ref().is_some_and(|error| error.to_string().starts_with(name)),
            "{name}: {error:?}"
        );
    }
    assert!(TopK::<u64>::new().chart(1 << 40).rows().is_empty());
}
