//! The speed of the top-Ks, on one thread in 64 KiB.

use anyhow::Result;
use topsketch::{Algorithm, TopK};

use crate::hour::{Hour, Item, TOP, ranks, with_hour};
use crate::peers::{Outcome, Peer};
use crate::race::{Contender, Lap, race, timed};

const MEMORY: usize = 64 << 10;
const LARGE_MEMORY: usize = 64 << 20;

/// A peer is compared with Leaders if it finds this many of the top 100.
const LEAST_RIGHT: usize = 95;

pub fn leaders() -> Result<()> {
    let targets = match cfg!(portable_kernel) {
        false => [(1.0, Some(5.0), Some(4.1)), (0.7, Some(3.3), Some(3.2))],
        true => [(1.0, Some(2.5), None), (0.7, Some(1.8), None)],
    };
    for (skew, integers, strings) in targets {
        with_hour::<u64, _>(skew, |hour| race_hour(hour, skew, integers));
        with_hour::<str, _>(skew, |hour| race_hour(hour, skew, strings));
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

/// Cases where peers count however few of the top they find.
pub fn unkind() -> Result<()> {
    fn both(title: &str, ranks: &[u32], k: usize, memory: usize) {
        u64::with_events(ranks, |events| case(title, &Hour::<u64>::new(events, k), memory));
        str::with_events(ranks, |events| case(title, &Hour::<str>::new(events, k), memory));
    }

    fn case<K: Item + ?Sized>(title: &str, hour: &Hour<K>, memory: usize) {
        let target = (memory == LARGE_MEMORY).then_some(1.2);
        race_leaders(&format!("{title}, {}", K::NAME), hour, memory, [target; 2], 0);
    }

    let usual = ranks(1_000_000, 1.0);
    both("Flat data", &ranks(1_000_000, 0.0), TOP, MEMORY);
    both("The top 1,000 in 1 MiB", &usual, 1000, 1 << 20);
    both("64 MiB, skew 0.7 over 20 million keys", &ranks(20_000_000, 0.7), TOP, LARGE_MEMORY);
    let urls: Vec<_> = usual.iter().map(|rank| format!("https://{rank:/>192}")).collect();
    let urls: Vec<_> = urls.iter().map(String::as_str).collect();
    case("Keys of 200 bytes in 256 KiB", &Hour::<str>::new(&urls, TOP), 256 << 10);
    Ok(())
}

fn race_hour<K: Item + ?Sized>(hour: &Hour<K>, skew: f64, target: Option<f64>) {
    let title = format!("Top-K, {}, skew {skew:.1}", K::NAME);
    race_leaders(&title, hour, MEMORY, [target, Some(1.3)], LEAST_RIGHT);
}

/// The targets are for batches and for single updates.
fn race_leaders<K: Item + ?Sized>(
    title: &str,
    hour: &Hour<K>,
    memory: usize,
    targets: [Option<f64>; 2],
    least_right: usize,
) {
    let contenders = [true, false].map(|batches| ours(hour, Algorithm::Leaders, memory, batches));
    let peers = Peer::bounded().chain([Peer::Exact]);
    let peers = peers.map(|peer| theirs(hour, peer, memory, least_right));
    race(title, contenders.into_iter().zip(targets).collect(), peers.collect());
}

fn race_classics<K: Item + ?Sized>(hour: &Hour<K>, skew: f64) {
    let heavy_keepers = &[Peer::HeavyKeeper(2), Peer::HeavyKeeper(4)][..];
    for (algorithm, likes) in [
        (Algorithm::SpaceSaving, &[Peer::FilteredSpaceSaving][..]),
        (Algorithm::MisraGries, &[Peer::FrequentItems]),
        (Algorithm::HeavyKeeper, heavy_keepers),
        (Algorithm::CountMin, heavy_keepers),
    ] {
        let contenders =
            [true, false].map(|batches| (ours(hour, algorithm, MEMORY, batches), Some(1.0)));
        let peers = likes.iter().map(|&peer| theirs(hour, peer, MEMORY, 0)).collect();
        race(&format!("{algorithm}, {}, skew {skew:.1}", K::NAME), contenders.into(), peers);
    }
}

fn ours<'a, K: Item + ?Sized>(
    hour: &'a Hour<K>,
    algorithm: Algorithm,
    memory: usize,
    batches: bool,
) -> Contender<'a> {
    let name =
        format!("topsketch {algorithm}, {}", if batches { "batches" } else { "one at a time" });
    Contender::new(name, move || {
        let mut top =
            TopK::<K>::builder().algorithm(algorithm).memory(memory).build().expect("it is valid");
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
            Outcome { time, keys: hour.checked(&top.chart(hour.k)), bytes: top.memory_used() },
            0,
        )
    })
}

/// The exact map is shown for scale. It is no peer, since its memory has no bound.
fn theirs<'a, K: Item + ?Sized>(
    hour: &'a Hour<K>,
    peer: Peer,
    memory: usize,
    least_right: usize,
) -> Contender<'a> {
    let least_right = if matches!(peer, Peer::Exact) { usize::MAX } else { least_right };
    Contender::new(peer.name(), move || lap(hour, peer.run(hour, memory, 1), least_right))
}

fn lap<K: Item + ?Sized>(hour: &Hour<K>, outcome: Outcome<K>, least_right: usize) -> Lap {
    let right = hour.right(&outcome.keys, hour.k);
    let remark = format!("{right:>3} right in {:>5} KiB", outcome.bytes.div_ceil(1024));
    Lap { time: outcome.time, remark, counts: right >= least_right }
}
