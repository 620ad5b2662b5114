//! The window that threads share.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;
use topsketch::{Algorithm, Error, SharedWindow, TopK};

use crate::support::{Exact, top, zipf};

const SECOND: Duration = Duration::from_secs(1);

fn window(memory: usize, slices: u32) -> SharedWindow<u64> {
    SharedWindow::new(TopK::with_memory(memory).unwrap(), slices * SECOND, SECOND, 0).unwrap()
}

#[test]
fn every_reply_and_chart_holds_as_the_window_slides() {
    for (memory, slices) in [(1 << 10, 1), (1 << 10, 5), (8 << 10, 3), (1 << 20, 4)] {
        let (window, mut random) = (window(memory, slices), Pcg64Mcg::seed_from_u64(1));
        let (mut now, mut latest, mut events, mut exact) =
            (0, 0, VecDeque::<(i64, u64, u64)>::new(), Exact::of([]));
        for (at, key) in zipf(3000, 0.8, 2).take(60_000).enumerate() {
            // Time mostly creeps on, and sometimes leaps or goes back.
            now += if at % 7000 == 6999 {
                random.random_range(-1500..7000)
            } else {
                i64::from(at % 3 == 0)
            };
            latest = now.max(latest);
            while let Some((_, key, weight)) =
                events.pop_front_if(|(slice, ..)| *slice <= latest / 1000 - i64::from(slices))
            {
                *exact.0.get_mut(&key).unwrap() -= weight;
            }
            let weight = random.random_range(0..4);
            events.push_back((latest / 1000, key, weight));
            exact.add(key, weight);
            let bounds = window.add(now, key, weight).unwrap();
            assert!((bounds.lower..=bounds.upper).contains(&exact.count(&key)), "{bounds:?}");
            assert!(memory < 1 << 20 || bounds.lower == bounds.upper);
            if at % 1500 == 0 {
                assert_eq!(window.bounds(now, key), bounds);
                exact.check_chart(&window.chart(now, 10));
                exact.check_chart(&window.above(now, 20));
            }
        }
        assert!(window.chart(now, 1).rows()[0].certain);
    }
}

#[test]
fn threads_lose_no_event_and_each_gets_a_count_of_its_own() {
    let window = window(64 << 10, 100);
    let send = || {
        let counts = (0..20_000).map(|n| {
            if n % 5000 == 0 {
                assert!(window.chart(n, 1).total() >= n as u64);
            }
            window.add(n, 1000 + n as u64, 1).and_then(|_| window.add(n, 7, 1000)).unwrap().lower
        });
        counts.collect::<Vec<_>>()
    };
    let replies = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(send)).map(|thread| thread.join().unwrap())
    });
    assert!(BTreeSet::from_iter(replies.concat()).into_iter().eq((1..=80_000).map(|n| 1000 * n)));
    assert_eq!(window.chart(0, 1).total(), 80_000 * 1001);
}

#[test]
fn its_memory_is_bounded_and_returns() {
    let window = window(16 << 10, 4);
    let empty = window.memory_used();
    (0..200_000).for_each(|n| _ = window.add(n / 10, n as u64, 1));
    assert!((64 << 10..=128 << 10).contains(&window.memory_used()), "{}", window.memory_used());
    assert_eq!((window.span(), window.bounds(23_000, 199_999).upper), (16_000..20_000, 0));
    assert_eq!(window.memory_used(), empty);
}

#[test]
fn it_refuses_what_it_cannot_count() {
    let window = window(1 << 20, 2);
    window.add(0, 1, (1 << 58) - 1).unwrap();
    assert_eq!(window.add(1000, 1, 1), Err(Error::Overflow));
    assert_eq!(window.add(2000, 1, 1).unwrap().upper, 1);
    window.add(2000, 1, (1 << 58) - 2).unwrap();
    assert_eq!(window.add(9000, 1, (1 << 58) - 1).unwrap().upper, (1 << 58) - 1);
    assert_eq!(window.add(i64::MAX, 1, 1).unwrap().upper, 1);
    assert!(
        SharedWindow::<u64>::new(top(Algorithm::SpaceSaving, 4096), SECOND, SECOND, 0).is_err()
    );
    assert!(SharedWindow::<u64>::new(TopK::new(), 3 * SECOND, 2 * SECOND, 0).is_err());
}
