//! Windows, sums and bundles.

use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use topsketch::{Algorithm, Bundle, CountMin, Error, Label, Sum, Summary, TopK, Window};

use crate::saved::fixture;
use crate::support::{Exact, proving, top, zipf};

const SECOND: Duration = Duration::from_secs(1);

/// Moves a window of ten slices at random, with events in and around it, and calls `check` with a
/// part of it and that part's exact counts.
fn wander<S: Summary<Key = u64>>(like: S, check: impl Fn(&Sum<S>, &Exact<u64>)) {
    let mut random = Pcg64Mcg::seed_from_u64(1);
    let mut now = -20_000;
    let mut window = Window::new(like, 10 * SECOND, SECOND, now).unwrap();
    let mut events = Vec::new();
    for step in 0..40 {
        now += if step == 25 { 60_000 } else { random.random_range(0..2500) };
        window.advance(now);
        window.advance(now - 5000);
        let end = now - now.rem_euclid(1000) + 1000;
        assert_eq!(window.span(), end - 10_000..end);
        for key in zipf(2000, 0.9, step).take(random.random_range(0..3000)) {
            let (time, weight) =
                (now + random.random_range(-11_000..2000), random.random_range(1..4));
            match window.add(time, key, weight) {
                Ok(()) => events.push((time, key, weight)),
                Err(error) => {
                    assert_eq!(error, if time < end - 10_000 { Error::Late } else { Error::Early })
                }
            }
        }
        for start in [end - 10_000, end - 1000 * random.random_range(0..10)] {
            let mut exact = Exact::of([]);
            events
                .iter()
                .filter(|event| event.0 >= start)
                .for_each(|&(_, key, weight)| exact.add(key, weight));
            let sum =
                if start == end - 10_000 { window.sum(..) } else { window.sum(start..) }.unwrap();
            assert_eq!(sum.total(), exact.total());
            for (key, count) in &exact.0 {
                let bounds = sum.bounds(key);
                assert!(
                    [*count, sum.estimate(key)]
                        .iter()
                        .all(|n| (bounds.lower..=bounds.upper).contains(n))
                );
            }
            check(&sum, &exact);
        }
    }
}

#[test]
fn any_part_of_a_window_keeps_the_guarantee() {
    for algorithm in proving() {
        for memory in [2 << 10, 6 << 10, 1 << 20] {
            wander(top::<u64>(algorithm, memory), |sum, exact| {
                for chart in [
                    sum.chart(0),
                    sum.chart(5),
                    sum.chart(usize::MAX),
                    sum.above(sum.total() / 100),
                ] {
                    exact.check_chart(&chart);
                }
            });
        }
    }
    wander(CountMin::<u64>::with_dimensions(100, 3).unwrap(), |_, _| ());
}

#[test]
fn a_sum_of_unequal_parts_finds_the_key_that_is_eleventh_in_each() {
    let parts = (0..20u64).map(|part| {
        let mut top = TopK::<u64>::with_memory((2 + part as usize) << 10).unwrap();
        top.add_all((0..3000).map(|n| 1000 + 3000 * part + n)).unwrap();
        (0..10).for_each(|own| top.add(1 + 10 * part + own, 100).unwrap());
        top.add(0, 99).unwrap();
        top
    });
    let parts: Vec<_> = parts.collect();
    let first = Sum::new(&parts).unwrap().chart(1).into_rows().remove(0);
    assert_eq!((first.key, first.lower, first.certain), (0, 1980, true));
}

#[test]
fn bad_windows_and_sums_are_errors() {
    let window = |length, slice| Window::new(TopK::<u64>::new(), length, slice, 0);
    assert!(window(SECOND, Duration::ZERO).is_err() && window(3 * SECOND, 2 * SECOND).is_err());
    assert!(
        window(Duration::MAX, SECOND).is_err()
            && window(SECOND, Duration::from_micros(1500)).is_err()
    );
    let keeper = top::<u64>(Algorithm::HeavyKeeper, 4096);
    assert_eq!(Window::new(keeper, SECOND, SECOND, 0).err(), Some(Error::Unmergeable));

    let mut far = window(SECOND, SECOND).unwrap();
    assert_eq!(
        (far.add(i64::MIN, 1, 1), far.add(i64::MAX, 1, 1)),
        (Err(Error::Late), Err(Error::Early))
    );
    far.advance(i64::MAX);
    assert!(far.sum(..).unwrap().chart(3).rows().is_empty());

    let seeded = TopK::<u64>::builder().seed(1).build().unwrap();
    assert!(matches!(Sum::new([&TopK::new(), &seeded]), Err(Error::Mismatch { what: "seed", .. })));
}

fn bundle(parts: &[(i64, &str, u64)]) -> Bundle<TopK<str>> {
    let mut bundle = Bundle::new(TopK::new());
    for &(minute, group, weight) in parts {
        let mut plays = bundle.like().clone();
        plays.add("track", weight).unwrap();
        bundle
            .add(
                Label::new(Some((60_000 * minute, 60_000 * (minute + 1))), Some(group.into())),
                plays,
            )
            .unwrap();
    }
    bundle
}

#[test]
fn a_version_1_bundle_opens_and_merges_slice_by_slice() {
    let mut saved = Bundle::<TopK<str>>::from_bytes(&fixture("bundle")).unwrap();
    saved.merge(bundle(&[(0, "DE", 8), (1, "FR", 16)])).unwrap();
    assert_eq!(
        saved.to_bytes(),
        bundle(&[(-1, "DE", 1), (0, "", 4), (0, "DE", 10), (1, "FR", 16)]).to_bytes()
    );
    assert!(
        TopK::<str>::from_bytes(&fixture("bundle")).unwrap_err().to_string().contains("a bundle")
    );
}

#[test]
fn a_refused_bundle_changes_nothing() {
    let mut ours = bundle(&[(0, "DE", 5)]);
    assert_eq!(ours.merge(bundle(&[(0, "DE", 1), (1, "DE", u64::MAX - 1)])), Err(Error::Overflow));
    assert!(ours.add(Label::default(), top(Algorithm::MisraGries, 4096)).is_err());
    assert!(ours.add(Label::new(Some((5, 5)), None), TopK::new()).is_err());
    assert_eq!(ours.to_bytes(), bundle(&[(0, "DE", 5)]).to_bytes());
}

#[test]
fn a_single_summary_is_a_bundle_of_one_and_an_empty_bundle_keeps_its_kind() {
    let bytes = fixture("plain");
    assert_eq!(Bundle::<CountMin<str>>::from_bytes(&bytes).unwrap().to_bytes(), bytes);
    let empty = Bundle::new(top::<str>(Algorithm::MisraGries, 4096)).to_bytes();
    let empty = Bundle::<TopK<str>>::from_bytes(&empty).unwrap();
    assert_eq!((empty.iter().len(), empty.like().algorithm()), (0, Algorithm::MisraGries));
}

#[test]
fn windows_are_saved_and_merged() {
    let second = std::time::Duration::from_secs(1);
    let window = |slices, now, events: &[(i64, u64)]| {
        let mut window = Window::new(TopK::<str>::new(), second * slices, second, now).unwrap();
        events.iter().for_each(|&(time, weight)| window.add(time, "rain", weight).unwrap());
        window
    };
    let totals = |window: &Window<TopK<str>>| {
        (
            window.span(),
            Vec::from_iter(window.slices().map(|(times, top)| (times.start, top.total()))),
        )
    };
    let (early, late) =
        (window(4, 0, &[(-3000, 1), (-1000, 2)]), window(4, 1000, &[(-500, 10), (1000, 20)]));
    for one in [&early, &late, &window(1, -5, &[(-5, 1)]), &window(9, 0, &[])] {
        assert_eq!(totals(&Window::from_bytes(&one.to_bytes().unwrap()).unwrap()), totals(one));
    }
    for (mut ours, theirs) in [(early.clone(), &late), (late.clone(), &early)] {
        ours.merge(theirs).unwrap();
        assert_eq!(totals(&ours), (-2000..2000, vec![(-1000, 12), (1000, 20)]));
    }

    let mut ours = late.clone();
    for other in [window(5, 9000, &[]), window(4, 2000, &[(0, 1), (1000, u64::MAX)])] {
        assert!(ours.merge(&other).is_err());
        assert_eq!(totals(&ours), totals(&late));
    }
    for labels in [
        &[(None, None)][..],
        &[(Some((0, 10)), Some(vec![1]))],
        &[(Some((0, 10)), None), (Some((10, 30)), None)],
        &[(Some((5, 15)), None)],
        &[(Some((i64::MIN, i64::MAX)), None)],
    ] {
        let mut bundle = topsketch::Bundle::new(TopK::<str>::new());
        labels.iter().cloned().for_each(|(slice, group)| {
            bundle.add(topsketch::Label::new(slice, group), TopK::new()).unwrap()
        });
        assert!(matches!(
            Window::<TopK<str>>::from_bytes(&bundle.to_bytes()),
            Err(Error::WrongKind { .. })
        ));
    }
}
