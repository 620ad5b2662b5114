//! The speed of the top-Ks, on one thread in 64 KiB.

use anyhow::Result;
use topsketch::{Algorithm, TopK};

use crate::hour::{Hour, Item, TOP, with_hour};
use crate::peers::{Outcome, Peer};
use crate::race::{Contender, Lap, race, timed};

const MEMORY: usize = 64 << 10;

/// A peer is compared with Leaders if it finds this many of the top 100.
const LEAST_RIGHT: usize = 95;

pub fn leaders() -> Result<()> {
    for (skew, integers, strings) in [(1.0, 4.0, 2.5), (0.7, 2.5, 1.8)] {
        with_hour::<u64, _>(skew, |hour| race_leaders(hour, skew, integers));
        with_hour::<str, _>(skew, |hour| race_leaders(hour, skew, strings));
    }
    Ok(())
}

pub fn classics() -> Result<()> {
    for skew in [1.0, 0.7] {
        with_hour::<u64, _>(skew, |hour| race_classics(hour, skew));
        with_hour::<str, _>(skew, |hour| race_classics(hour, skew));
    }
    Ok(())
}

fn race_leaders<K: Item + ?Sized>(hour: &Hour<K>, skew: f64, target: f64) {
    let contenders = vec![
        (ours(hour, Algorithm::Leaders, true), Some(target)),
        (ours(hour, Algorithm::Leaders, false), Some(1.3)),
    ];
    let others = [Peer::FrequentItems, Peer::FilteredSpaceSaving, Peer::Exact];
    let peers =
        Peer::HEAVY_KEEPERS.into_iter().chain(others).map(|peer| theirs(hour, peer, LEAST_RIGHT));
    race(&format!("Top-K, {}, skew {skew:.1}", K::NAME), contenders, peers.collect());
}

fn race_classics<K: Item + ?Sized>(hour: &Hour<K>, skew: f64) {
    let heavy_keepers = &[Peer::HeavyKeeper(2), Peer::HeavyKeeper(4)][..];
    for (algorithm, likes) in [
        (Algorithm::SpaceSaving, &[Peer::FilteredSpaceSaving][..]),
        (Algorithm::MisraGries, &[Peer::FrequentItems]),
        (Algorithm::HeavyKeeper, heavy_keepers),
        (Algorithm::CountMin, heavy_keepers),
    ] {
        let contenders = [true, false].map(|batches| (ours(hour, algorithm, batches), Some(1.0)));
        let peers = likes.iter().map(|&peer| theirs(hour, peer, 0)).collect();
        race(&format!("{algorithm}, {}, skew {skew:.1}", K::NAME), contenders.into(), peers);
    }
}

fn ours<'a, K: Item + ?Sized>(
    hour: &'a Hour<K>,
    algorithm: Algorithm,
    batches: bool,
) -> Contender<'a> {
    let name =
        format!("topsketch {algorithm}, {}", if batches { "batches" } else { "one at a time" });
    Contender::new(name, move || {
        let mut top =
            TopK::<K>::builder().algorithm(algorithm).memory(MEMORY).build().expect("it is valid");
        let mut events = hour.events.iter().copied();
        let time = timed(|| {
            let added = if batches {
                top.add_all(events)
            } else {
                events.try_for_each(|key| top.add(key, 1))
            };
            added.expect("the total is small");
        });
        lap(
            hour,
            Outcome { time, keys: hour.checked(&top.chart(TOP)), bytes: top.memory_used() },
            0,
        )
    })
}

/// The exact map is shown for scale. It is no peer, since its memory has no bound.
fn theirs<'a, K: Item + ?Sized>(
    hour: &'a Hour<K>,
    peer: Peer,
    least_right: usize,
) -> Contender<'a> {
    let least_right = if matches!(peer, Peer::Exact) { usize::MAX } else { least_right };
    Contender::new(peer.name(), move || lap(hour, peer.run(hour, MEMORY, 1), least_right))
}

fn lap<K: Item + ?Sized>(hour: &Hour<K>, outcome: Outcome<K>, least_right: usize) -> Lap {
    let right = hour.right(&outcome.keys, TOP);
    let remark = format!("{right:>3} right in {:>5} KiB", outcome.bytes.div_ceil(1024));
    Lap { time: outcome.time, remark, counts: right >= least_right }
}
