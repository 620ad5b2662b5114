//! How many of 20 planted rises are found, and proved: the worst of five hash seeds.

use std::time::Duration;

use anyhow::Result;
use hashbrown::HashMap;
use topsketch::{Rank, TopK, Window};

use crate::accuracy::SEEDS;
use crate::hour::{EVENTS, Item, ranks};
use crate::race::verdict;

const PLANTED: usize = 20;
const BASELINE_MINUTES: usize = 50;
const MINUTE_MS: i64 = 60_000;

/// The hour's minutes. In the last ten, keys whose ranks run from 100 to 724,100 gain from 800 to 8,000.
fn minutes() -> Vec<Vec<u32>> {
    let mut minutes =
        Vec::from_iter(ranks(1_000_000, 1.0).chunks(EVENTS.div_ceil(60)).map(Vec::from));
    let planted = (0..PLANTED).flat_map(|at| {
        let gain = 800 + 7200 * (7 * at % PLANTED) / (PLANTED - 1);
        std::iter::repeat_n(100 + 100 * (at as u32).pow(3) + 2000 * at as u32, gain / 10)
    });
    let planted = Vec::from_iter(planted);
    for minute in &mut minutes[BASELINE_MINUTES..] {
        for (at, &rank) in planted.iter().enumerate() {
            // Spread evenly through the minute, and in a mixed order.
            let (place, end) =
                (at * 7919 % planted.len() * (EVENTS / 60 / planted.len()), minute.len());
            minute.push(rank);
            minute.swap(place, end);
        }
    }
    minutes
}

fn true_rises<'k>(minutes: &[&[&'k str]], rank: Rank) -> HashMap<&'k str, f64> {
    let (mut counts, mut totals) = (HashMap::<_, [f64; 2]>::new(), [0.0; 2]);
    for (minute, events) in minutes.iter().enumerate() {
        let side = usize::from(minute >= BASELINE_MINUTES);
        events.iter().for_each(|&key| counts.entry(key).or_default()[side] += 1.0);
        totals[side] += events.len() as f64;
    }
    let rise = |[before, now]: [f64; 2]| {
        let expected = before * totals[1] / totals[0];
        if rank == Rank::Gain { now - expected } else { now.sqrt() - expected.sqrt() }
    };
    counts.into_iter().map(|(key, counts)| (key, rise(counts))).collect()
}

pub fn run() -> Result<()> {
    let minutes = minutes();
    str::with_events(&minutes.concat(), |mut events| {
        let minutes =
            Vec::from_iter(minutes.iter().filter_map(|minute| events.split_off(..minute.len())));
        [Rank::Gain, Rank::Relative].into_iter().try_for_each(|rank| report(&minutes, rank))
    })
}

fn report(minutes: &[&[&str]], rank: Rank) -> Result<()> {
    println!("\n## The top {PLANTED} by {rank}, in the last 10 of 60 slices\n");
    let rises = true_rises(minutes, rank);
    let mut ranked = Vec::from_iter(rises.values().copied());
    let least = *ranked.select_nth_unstable_by(PLANTED - 1, |a, b| b.total_cmp(a)).1;
    let (minute, start) = (Duration::from_secs(60), BASELINE_MINUTES as i64 * MINUTE_MS);
    for kib in [8, 16, 32] {
        let (mut right, mut certain) = (PLANTED, PLANTED);
        for seed in SEEDS {
            let like = TopK::<str>::builder().memory(kib << 10).seed(seed).build()?;
            let mut window = Window::new(like, 60 * minute, minute, 59 * MINUTE_MS)?;
            for (minute, events) in (0..).zip(minutes) {
                window.slice_mut(minute * MINUTE_MS)?.add_all(events.iter().copied())?;
            }
            let rows =
                window.sum(start..)?.rising(&window.sum(..start)?, PLANTED, rank)?.into_rows();
            for row in &rows {
                // The truth is rounded too.
                let bounds = row.rise_lower - 1e-9..=row.rise_upper + 1e-9;
                assert!(bounds.contains(&rises[&row.key[..]]), "a bound is wrong");
            }
            right = right.min(rows.iter().filter(|row| rises[&row.key[..]] >= least).count());
            certain = certain.min(rows.iter().filter(|row| row.certain).count());
        }
        let target = format!("  (target 20 and 18: {})", verdict(right == 20 && certain >= 18));
        let target = if kib == 32 { &target } else { "" };
        println!("{kib:>3} KiB a slice  {right:>3} right, {certain:>3} certain{target}");
    }
    Ok(())
}
