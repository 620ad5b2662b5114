//! A rate limiter's call, from two threads: count a key, and read its count in the window.

use std::hint::black_box;
use std::time::Duration;

use anyhow::Result;
use topsketch::{SharedWindow, TopK};

use crate::hour::{EVENTS, Item, ranks};
use crate::race::{Contender, Lap, race, timed};

const SECOND: Duration = Duration::from_secs(1);

/// The budget of all slices together.
const MEMORY: usize = 60 * (64 << 10);

/// Gives each of two threads every other event, with its time in a window of `milliseconds`.
fn lap(keys: &[u64], milliseconds: usize, call: impl Fn(i64, u64) -> u64 + Sync) -> Lap {
    let send = |first| {
        for (at, &key) in keys.iter().enumerate().skip(first).step_by(2) {
            black_box(call((at * milliseconds / EVENTS) as i64, key));
        }
    };
    let time = timed(|| {
        std::thread::scope(|scope| _ = [0, 1].map(|first| scope.spawn(move || send(first))))
    });
    Lap { time, remark: String::new(), counts: true }
}

pub fn run() -> Result<()> {
    let keys = u64::with_events(&ranks(1_000_000, 1.0), <[u64]>::to_vec);
    let (keys, truth) = (&keys, keys.iter().filter(|&&key| key == keys[0]).count() as u64);
    let ours = [6, 60, 600].map(|slices: u32| {
        let run = move || {
            let like =
                TopK::<u64>::with_memory(MEMORY / slices as usize).expect("the budget is in range");
            let window =
                SharedWindow::new(like, slices * SECOND, SECOND, 0).expect("the slices fit");
            let lap = lap(keys, 1000 * slices as usize, |now, key| {
                window.add(now, key, 1).map_or(0, |sent| sent.lower)
            });
            let bounds = window.bounds(0, keys[0]);
            assert!((bounds.lower..=bounds.upper).contains(&truth), "a bound does not hold");
            lap
        };
        (Contender::new(format!("SharedWindow, {slices} slices"), run), Some(0.5))
    });
    let rate = Contender::new("pingora-limits Rate", || {
        let rate = pingora_limits::rate::Rate::new(60 * SECOND);
        lap(keys, 0, |_, key| rate.observe(&key, 1) as u64)
    });
    race("Add and read a key's count, on two threads", ours.into(), vec![rate]);
    Ok(())
}
