//! How much of the top 100 is found, and proved, in little memory: the worst of five hash seeds.

use std::time::Duration;

use anyhow::Result;
use topsketch::{Chart, TopK, Window};

use crate::hour::{EVENTS, Hour, Item, TOP, with_hour};
use crate::peers::Peer;
use crate::race::verdict;

pub const SEEDS: std::ops::Range<u64> = 0..5;

/// So many rows right and certain, in so many KiB.
struct Target {
    right: usize,
    certain: usize,
    kib: usize,
}

pub fn run() -> Result<()> {
    with_hour::<u64, _>(1.0, |hour| {
        compare(hour, 1.0, &Target { right: 100, certain: 99, kib: 16 })
    })?;
    with_hour::<str, _>(1.0, |hour| {
        compare(hour, 1.0, &Target { right: 100, certain: 99, kib: 32 })
    })?;
    with_hour::<str, _>(0.7, |hour| {
        compare(hour, 0.7, &Target { right: 99, certain: 95, kib: 48 })
    })?;
    with_hour::<str, _>(1.0, slices)
}

fn slices(hour: &Hour<str>) -> Result<()> {
    println!("\n## Accuracy, strings, skew 1.0: the top 50 of 60 slices\n");
    let minute = Duration::from_secs(60);
    [8, 16, 32].into_iter().try_for_each(|kib| {
        report(hour, kib, &Target { right: 50, certain: 49, kib: 32 }, 50, |seed| {
            let like = TopK::<str>::builder().memory(kib << 10).seed(seed).build()?;
            let mut window = Window::new(like, 60 * minute, minute, 59 * 60_000)?;
            for (minute, events) in (0..).zip(hour.events.chunks(EVENTS.div_ceil(60))) {
                window.slice_mut(minute * 60_000)?.add_all(events.iter().copied())?;
            }
            Ok(window.sum(..)?.chart(50))
        })
    })
}

fn compare<K: Item + ?Sized>(hour: &Hour<K>, skew: f64, target: &Target) -> Result<()> {
    println!("\n## Accuracy, {}, skew {skew:.1}\n", K::NAME);
    for kib in [8, 16, 32, 48] {
        report(hour, kib, target, TOP, |seed| {
            let mut top = TopK::<K>::builder().memory(kib << 10).seed(seed).build()?;
            top.add_all(hour.events.iter().copied())?;
            assert!(top.memory_used() <= kib << 10);
            Ok(top.chart(TOP))
        })?;
    }
    for peer in Peer::HEAVY_KEEPERS {
        let worst = |kib: usize| {
            let outcomes = SEEDS.map(|seed| peer.run(hour, kib << 10, seed));
            outcomes
                .map(|outcome| (hour.right(&outcome.keys, TOP), outcome.bytes.div_ceil(1024)))
                .min()
        };
        let mut sizes = [8, 16, 32, 64, 128].into_iter().filter_map(worst);
        match sizes.find(|&(right, _)| right >= target.right) {
            Some((right, kib)) => println!("{:<40} {kib:>3} KiB  {right:>3} right", peer.name()),
            None => println!("{:<40} under {} right in 128 KiB", peer.name(), target.right),
        }
    }
    Ok(())
}

fn report<K: Item + ?Sized>(
    hour: &Hour<K>,
    kib: usize,
    target: &Target,
    k: usize,
    chart: impl Fn(u64) -> Result<Chart<K::Owned>>,
) -> Result<()> {
    let (mut right, mut certain) = (k, k);
    for seed in SEEDS {
        let chart = chart(seed)?;
        right = right.min(hour.right(&hour.checked(&chart), k));
        certain = certain.min(chart.rows().iter().filter(|row| row.certain).count());
    }
    print!("{:<40} {kib:>3} KiB  {right:>3} right, {certain:>3} certain", "topsketch");
    if kib == target.kib {
        let met = right >= target.right && certain >= target.certain;
        print!("  (target {} and {}: {})", target.right, target.certain, verdict(met));
    }
    println!();
    Ok(())
}
