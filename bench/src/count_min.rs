//! The speed of a 2719 × 5 Count-Min, on one thread.

use std::time::Duration;

use anyhow::Result;
use topsketch::{AsKey, CountMin};

use crate::hour::{Hour, Item, with_hour};
use crate::race::{Contender, Lap, race, timed};

const WIDTH: usize = 2719;
const DEPTH: usize = 5;

pub fn run() -> Result<()> {
    with_hour::<u64, _>(1.0, |hour| race_sketches(hour, 4.0));
    with_hour::<str, _>(1.0, |hour| race_sketches(hour, 3.0));
    Ok(())
}

fn race_sketches<K: Item + ?Sized>(hour: &Hour<K>, target: f64)
where
    for<'a> &'a K: AsKey<K>,
{
    let keys = || hour.events.iter().map(AsKey::<K>::as_key);
    let ours = |name, batches| {
        Contender::new(name, move || {
            let mut sketch = CountMin::<K>::with_dimensions(WIDTH, DEPTH).expect("it is valid");
            let mut events = hour.events.iter().copied();
            let time = timed(|| {
                let added = if batches {
                    sketch.add_all(events)
                } else {
                    events.try_for_each(|key| sketch.add(key, 1))
                };
                added.expect("the total is small");
            });
            lap(hour, time, |key| sketch.estimate(key))
        })
    };
    let peers = vec![
        Contender::new("datasketches", || {
            let sketch =
                datasketches::countmin::CountMinSketch::<u32>::new(DEPTH as u8, WIDTH as u32);
            let mut sketch = sketch.expect("it is valid");
            let time = timed(|| keys().for_each(|key| sketch.update(key)));
            lap(hour, time, |key| sketch.estimate(key).into())
        }),
        Contender::new("pingora-limits", || {
            let sketch = pingora_limits::estimator::Estimator::new(DEPTH, WIDTH);
            let time = timed(|| keys().for_each(|key| _ = sketch.incr(key, 1)));
            lap(hour, time, |key| sketch.get(key) as u64)
        }),
        // It takes no dimensions. These parameters give 5 rows, of the next power of two.
        Contender::new("count-min-sketch", || {
            let sketch = count_min_sketch::CountMinSketch32::<K::Owned>::new(WIDTH, 0.98, 2.0);
            let mut sketch = sketch.expect("it is valid");
            let time = timed(|| keys().for_each(|key| sketch.increment(key)));
            lap(hour, time, |key| sketch.estimate(key).into())
        }),
    ];
    let ours = vec![
        (ours("topsketch, batches", true), Some(target)),
        (ours("topsketch, one at a time", false), None),
    ];
    race(&format!("Count-Min {WIDTH} × {DEPTH}, {}", K::NAME), ours, peers);
}

fn lap<K: Item + ?Sized>(hour: &Hour<K>, time: Duration, estimate: impl Fn(&K) -> u64) -> Lap {
    let error = |(&key, &count)| estimate(key).checked_sub(count).expect("no estimate is too low");
    let mean = hour.counts.iter().map(error).sum::<u64>() / hour.counts.len() as u64;
    Lap { time, remark: format!("mean error {mean:>4}"), counts: true }
}
