//! Small cases whose whole answer is known. The properties show that bounds are sound; these show
//! that they are no looser than they need be.

use std::collections::BTreeSet;
use std::time::Duration;

use topsketch::{Algorithm, Bundle, CountMin, Error, Label, Sum, TopK, Window};

use crate::support::{Exact, proving, rows, top, zipf};

const SECOND: Duration = Duration::from_secs(1);

fn counted(mut top: TopK<u64>, events: &[(u64, u64)]) -> TopK<u64> {
    events.iter().for_each(|&(key, weight)| top.add(key, weight).unwrap());
    top
}

fn with_counters(algorithm: Algorithm, counters: usize, events: &[(u64, u64)]) -> TopK<u64> {
    counted(TopK::builder().algorithm(algorithm).counters(counters).build().unwrap(), events)
}

/// Summaries that have had to forget, each with its own stream.
fn crowded(algorithm: Algorithm, parts: u64) -> (Vec<TopK<u64>>, Exact<u64>) {
    let stream = |seed| zipf(3000, 0.9, seed).take(2000);
    let part = |seed| {
        let mut top = top(algorithm, 4 << 10);
        top.add_all(stream(seed)).unwrap();
        top
    };
    ((0..parts).map(part).collect(), Exact::of((0..parts).flat_map(stream)))
}

#[test]
fn a_tie_with_an_unlisted_key_is_certain_and_a_tie_with_a_threshold_is_not() {
    let top = counted(TopK::new(), &[(1, 5), (2, 3), (3, 3)]);
    let two = top.chart(2);
    assert_eq!(rows(&two), [(1, 5, 5, true), (2, 3, 3, true)]);
    assert_eq!((two.unlisted_max(), two.threshold(), two.is_complete()), (3, None, true));
    assert_eq!(top.chart(3).unlisted_max(), 0);
    assert!(!top.chart(0).is_complete());

    let above = top.above(3);
    assert_eq!(rows(&above), [(1, 5, 5, true)]);
    assert_eq!((above.unlisted_max(), above.threshold(), above.is_complete()), (3, Some(3), true));

    let unsure = with_counters(Algorithm::SpaceSaving, 1, &[(1, 4), (2, 3)]);
    assert_eq!(rows(&unsure.above(3)), [(2, 3, 7, false)]);
    assert_eq!((unsure.above(3).is_complete(), unsure.above(4).is_complete()), (false, true));
}

#[test]
fn the_counter_algorithms_merge_as_their_papers_say() {
    let merged = |algorithm| {
        let mut ours = with_counters(algorithm, 2, &[(1, 9), (2, 2), (3, 5)]);
        ours.merge(&with_counters(algorithm, 2, &[(4, 3), (1, 8), (5, 10)])).unwrap();
        (rows(&ours.chart(9)), ours.untracked_max())
    };
    let space_saving = vec![(1, 17, 17, true), (5, 10, 15, true)];
    assert_eq!(merged(Algorithm::SpaceSaving), (space_saving, 10));
    assert_eq!(merged(Algorithm::MisraGries), (vec![(1, 9, 17, true), (5, 4, 12, false)], 8));
}

#[test]
fn a_sum_gives_each_key_the_sum_of_its_bounds() {
    for algorithm in proving() {
        let (parts, exact) = crowded(algorithm, 4);
        let sum = Sum::new(&parts).unwrap();
        let added = |of: &dyn Fn(&TopK<u64>) -> u64| parts.iter().map(of).sum::<u64>();
        let whole = sum.chart(usize::MAX);
        exact.check_chart(&whole);
        for row in whole.rows() {
            let lower = added(&|part| part.bounds(row.key).lower);
            let upper = added(&|part| part.bounds(row.key).upper);
            let count = added(&|part| part.estimate(row.key));
            assert_eq!((row.lower, row.upper, row.count), (lower, upper, count));
            let bounds = sum.bounds(row.key);
            assert_eq!((bounds.lower, bounds.upper, sum.estimate(row.key)), (lower, upper, count));
        }
        let tracked = parts.iter().flat_map(|part| part.chart(usize::MAX).into_rows());
        assert_eq!(whole.rows().len(), BTreeSet::from_iter(tracked.map(|row| row.key)).len());
        assert!(whole.unlisted_max() <= added(&TopK::untracked_max));

        let five = sum.chart(5);
        exact.check_chart(&five);
        let keys = |rows: &[topsketch::Row<u64>]| Vec::from_iter(rows.iter().map(|row| row.key));
        assert_eq!(keys(five.rows()), keys(&whole.rows()[..5]), "{algorithm}");
        for threshold in [0, 60, whole.rows()[3].upper] {
            let above = sum.above(threshold);
            exact.check_chart(&above);
            let expected = whole.rows().iter().filter(|row| row.upper > threshold);
            assert_eq!(keys(above.rows()), keys(&Vec::from_iter(expected.cloned())));
        }
    }
}

#[test]
fn a_sum_of_exact_parts_is_exact_however_many_keys_it_passes_over() {
    let part = |from| counted(TopK::new(), &Vec::from_iter((from..from + 300).map(|n| (n, n))));
    let parts = [part(1), part(101)];
    let sum = Sum::new(&parts).unwrap();
    assert_eq!(rows(&sum.chart(1)), [(300, 600, 600, true)]);
    assert_eq!((sum.chart(1).unlisted_max(), sum.above(598).unlisted_max()), (598, 598));
    assert_eq!(sum.chart(200).rows().len(), 200);
}

#[test]
fn merges_and_a_new_shape_keep_the_bounds_tight() {
    let (parts, exact) = crowded(Algorithm::Leaders, 4);
    let sum = Sum::new(&parts).unwrap();
    for memory in [3 << 10, 4 << 10, 9 << 10] {
        let mut merged = top(Algorithm::Leaders, memory);
        parts.iter().for_each(|part| merged.merge(part).unwrap());
        exact.check(&merged);
        assert_eq!(merged.bounds(1), sum.bounds(1));
        assert!(merged.chart(10).is_complete(), "{memory}");
        assert!(merged.untracked_max() <= 2 * sum.chart(usize::MAX).unlisted_max(), "{memory}");
    }
}

#[test]
fn a_window_files_each_event_in_its_own_slice() {
    let like = counted(TopK::new(), &[(9, 9)]);
    let mut window = Window::new(like, 3 * SECOND, SECOND, 999).unwrap();
    let empty = window.memory_used();
    assert_eq!((window.span(), empty), (-2000..1000, TopK::<u64>::new().memory_used()));
    assert_eq!(window.add(-2001, 1, 1), Err(Error::Late));
    assert_eq!(window.add(1000, 1, 1), Err(Error::Early));
    for (time, weight) in [(-2000, 1), (-1001, 2), (0, 4), (999, 8)] {
        window.add(time, 1, weight).unwrap();
    }
    let totals = |window: &Window<TopK<u64>>| {
        Vec::from_iter(window.slices().map(|(times, slice)| (times, slice.total())))
    };
    assert_eq!(totals(&window), [(-2000..-1000, 3), (0..1000, 12)]);
    assert_eq!(window.memory_used(), 3 * empty);
    let slices = [-2001, -1500, -1, 5, 1000].map(|time| window.slice(time).map(TopK::total));
    assert_eq!(slices, [None, Some(3), None, Some(12), None]);
    let sums = [window.sum(..), window.sum(..0), window.sum(-1999..)];
    assert_eq!(sums.map(|sum| sum.unwrap().total()), [15, 3, 12]);

    let before = window.clone();
    window.advance(1000);
    window.advance(0);
    window.add(1, 1, 16).unwrap();
    assert_eq!((window.span(), totals(&window)), (-1000..2000, vec![(0..1000, 28)]));
    assert_eq!(totals(&before), [(-2000..-1000, 3), (0..1000, 12)]);
}

#[test]
fn a_window_reaches_as_far_before_1970_as_after() {
    let step = Duration::from_millis(1);
    let at = |now| Window::new(TopK::<u64>::new(), step, step, now).unwrap().span().start;
    assert_eq!((at(i64::MIN), at(i64::MAX)), (-1 << 60, 1 << 60));
}

#[test]
fn a_bundle_adds_up_its_parts_and_hands_them_back() {
    let sketch = |weight| {
        let mut sketch = CountMin::<u64>::with_dimensions(4, 2).unwrap();
        sketch.add(1, weight).unwrap();
        sketch
    };
    let label = |group: &str| Label::new(Some((0, 1)), Some(group.into()));
    let mut bundle = Bundle::new(sketch(0));
    for (group, weight) in [("b", 2), ("a", 3), ("b", 5)] {
        bundle.add(label(group), sketch(weight)).unwrap();
    }
    let saved = bundle.to_bytes();
    let parts = topsketch::saved_parts(&saved).unwrap().map(Result::unwrap);
    let parts = parts.map(|(label, bytes)| (label, CountMin::<u64>::from_bytes(bytes).unwrap()));
    let expected = [(label("a"), 3), (label("b"), 7)];
    assert!(parts.map(|(label, part)| (label, part.total())).eq(expected.clone()));

    let loaded = Bundle::<CountMin<u64>>::from_bytes(&saved).unwrap();
    assert_eq!((loaded.total(), loaded.iter().len()), (10, 2));
    assert!(loaded.into_summaries().map(|(label, part)| (label, part.total())).eq(expected));
}

#[test]
fn a_bundle_holds_summaries_that_do_not_merge_under_different_labels() {
    let keeper = |weight| counted(top(Algorithm::HeavyKeeper, 4 << 10), &[(1, weight)]);
    let label = |group: &str| Label::new(None, Some(group.into()));
    let mut bundle = Bundle::new(keeper(0));
    let added = [("a", 1), ("b", 2), ("a", 4)].map(|(at, n)| bundle.add(label(at), keeper(n)));
    assert_eq!((added, bundle.total()), ([Ok(()), Ok(()), Err(Error::Unmergeable)], 3));
}

#[test]
fn clearing_leaves_a_new_summary() {
    for &algorithm in Algorithm::ALL {
        let mut cleared = counted(crowded(algorithm, 1).0.remove(0), &[(1, 1 << 40)]);
        cleared.clear();
        assert!(cleared.to_bytes() == top::<u64>(algorithm, 4 << 10).to_bytes(), "{algorithm}");
    }
}

#[test]
fn a_newcomer_that_is_no_stronger_takes_no_keys_place() {
    let mut leaders = top::<u64>(Algorithm::Leaders, 1 << 10);
    leaders.add_weighted(&Vec::from_iter(0..16), &[1000; 16]).unwrap();
    (100..300).for_each(|key| leaders.add(key, 1).unwrap());
    assert_eq!(
        rows(&leaders.chart(99)),
        Vec::from_iter((0..16).map(|key| (key, 1000, 1000, true)))
    );

    let heap = TopK::builder().algorithm(Algorithm::CountMin).candidates(1).build().unwrap();
    let tied = counted(heap, &[(1, 5), (2, 5), (3, 4)]);
    assert_eq!((rows(&tied.chart(9)), tied.untracked_max()), (vec![(1, 5, 5, true)], 5));
}

#[test]
fn a_merge_widens_a_tail_whose_sums_need_it() {
    let (mut leaders, unlisted) = (top::<[u8]>(Algorithm::Leaders, 1 << 10), vec![0; 2000]);
    leaders.add(&unlisted, 40_000).unwrap();
    leaders.merge(&leaders.clone()).unwrap();
    assert_eq!((leaders.bounds(&unlisted).upper, leaders.untracked_max()), (80_000, 80_000));
}

#[test]
fn a_sum_passes_over_keys_with_no_looser_a_ceiling_than_their_bounds() {
    let events = Vec::from_iter((1..=100).map(|key| (key, 1000 + key)).chain([(500, 500)]));
    let part = with_counters(Algorithm::MisraGries, 100, &events);
    let parts = [part.clone(), part];
    assert_eq!(Sum::new(&parts).unwrap().chart(1).unlisted_max(), 2 * 1099);
}

#[test]
fn a_count_min_heap_halves_its_width_just_when_its_total_passes_32_bits() {
    let mut top = counted(top(Algorithm::CountMin, 4 << 10), &[(1, u32::MAX.into())]);
    let new = crate::support::top::<u64>(Algorithm::CountMin, 4 << 10);
    let mut lengths = Vec::new();
    for _ in 0..2 {
        let loaded = TopK::<u64>::from_bytes(&top.to_bytes()).unwrap();
        assert_eq!((loaded.dimensions(), loaded.is_conservative()), (new.dimensions(), false));
        lengths.push(top.to_bytes().len());
        top.add(1, 1).unwrap();
    }
    assert!(lengths[0] > new.to_bytes().len() && lengths[1] < new.to_bytes().len());
    let conservative = TopK::<u64>::builder().algorithm(Algorithm::CountMin).conservative(true);
    assert!(conservative.build().unwrap().is_conservative());
}

#[test]
fn a_sum_refuses_count_min_heaps_of_different_widths() {
    let parts = [4 << 10, 8 << 10].map(|memory| top::<u64>(Algorithm::CountMin, memory));
    assert!(matches!(Sum::new(&parts), Err(Error::Mismatch { what: "width", .. })));
}

#[test]
fn a_weight_of_nothing_or_a_key_that_cannot_fit_costs_no_key_its_place() {
    for algorithm in proving() {
        let mut full = crowded(algorithm, 1).0.remove(0);
        let mut few = counted(top(algorithm, 4 << 10), &[(1, 1)]);
        for top in [&mut full, &mut few] {
            let before = top.to_bytes();
            (5000..6000).for_each(|key| top.add(key, 0).unwrap());
            assert!(top.to_bytes() == before, "{algorithm}");
        }
        let mut short = top::<[u8]>(algorithm, 4 << 10);
        short.add(b"short", 9).unwrap();
        short.add(vec![0; 9000], 1).unwrap();
        assert!(short.bounds(b"short").lower >= 8, "{algorithm}");
    }
}

#[test]
fn a_merge_keeps_narrow_cells_while_they_suffice() {
    let mut leaders = top::<[u8]>(Algorithm::Leaders, 4 << 10);
    leaders.add(b"exact", 1 << 20).unwrap();
    leaders.add(vec![0; 9000], 30_000).unwrap();
    // Wider cells would be fewer, and each takes a byte when it is saved.
    let before = leaders.to_bytes().len();
    leaders.merge(&leaders.clone()).unwrap();
    assert!(leaders.to_bytes().len() >= before);
}

#[test]
fn leaders_spends_its_budget_on_strings_before_and_after_it_forgets() {
    let keys = |range: std::ops::Range<u32>| range.map(|n| format!("{n:016}"));
    let mut leaders = top::<str>(Algorithm::Leaders, 16 << 10);
    leaders.add_all(keys(0..200)).unwrap();
    assert_eq!(leaders.untracked_max(), 0);
    leaders.add_all(keys(200..900)).unwrap();
    leaders.merge(&leaders.clone()).unwrap();
    assert!(leaders.chart(usize::MAX).rows().len() > 120);
}

#[test]
fn a_summary_large_enough_to_prefetch_keeps_its_bounds() {
    let keys = Vec::from_iter(zipf(5_000_000, 0.7, 1).take(400_000));
    let mut leaders = top::<u64>(Algorithm::Leaders, 9 << 20);
    leaders.add_all(&keys[..350_000]).unwrap();
    keys[350_000..].iter().for_each(|key| leaders.add(key, 1).unwrap());
    assert!(leaders.untracked_max() > 0);
    let exact = Exact::of(keys);
    exact.check_bounds(&leaders);
    exact.check_chart(&leaders.chart(100));
}

#[test]
fn taking_a_weight_back_leaves_the_bounds_of_the_other_events() {
    for memory in [1 << 10, 1 << 20] {
        let keys =
            Vec::from_iter(zipf(300, 1.0, 1).take(3000).map(|key| key.to_string().into_bytes()));
        let (mut top, exact) =
            (TopK::<[u8]>::with_memory(memory).unwrap(), Exact::of(keys.clone()));
        top.add_all(&keys).unwrap();
        for key in [&b"1"[..], b"299", b"never"] {
            top.add(key, 1 << 40).unwrap();
            topsketch::internal::take_back(&mut top, key, 1 << 40).unwrap();
            exact.check_bounds(&top);
            assert_eq!(top.total(), 3000);
        }
        assert!(top.chart(1).rows()[0].upper <= 3000);
        assert!(topsketch::internal::take_back(&mut top, b"1", 3000).is_err());
    }
}

#[test]
fn an_exact_summary_shrinks_to_any_budget_and_stays_exact_while_it_fits() {
    let mut whole = TopK::<str>::new();
    whole.add_all((0..300).map(|key| format!("{key:24}"))).unwrap();
    for memory in (1024..40_000).step_by(256) {
        let mut top = whole.clone();
        top.shrink(memory).unwrap();
        assert!(top.memory_used() <= memory);
        assert!(memory < whole.memory_used() + 256 || top.untracked_max() == 0, "{memory}");
    }
}
