//! Times contenders in turn, round after round, so that a noisy moment favours none.

use std::time::{Duration, Instant};

use crate::hour::EVENTS;

const ROUNDS: usize = 7;

/// One timed pass over the events, and a remark on its answer. A peer whose answer is too poor to
/// compare has `counts` false.
pub struct Lap {
    pub time: Duration,
    pub remark: String,
    pub counts: bool,
}

pub struct Contender<'a> {
    pub name: String,
    pub run: Box<dyn Fn() -> Lap + 'a>,
}

impl<'a> Contender<'a> {
    pub fn new(name: impl Into<String>, run: impl Fn() -> Lap + 'a) -> Self {
        Self { name: name.into(), run: Box::new(run) }
    }
}

pub fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// Prints each one's best time, and for `ours` the ratio to the fastest peer that counts, beside
/// the target where there is one.
pub fn race(title: &str, ours: Vec<(Contender, Option<f64>)>, peers: Vec<Contender>) {
    let all: Vec<_> = ours.iter().map(|(contender, _)| contender).chain(&peers).collect();
    let mut best: Vec<Lap> = all.iter().map(|contender| (contender.run)()).collect();
    for _ in 1..ROUNDS {
        for (best, contender) in best.iter_mut().zip(&all) {
            best.time = best.time.min((contender.run)().time);
        }
    }
    let fastest_peer = best[ours.len()..].iter().filter(|lap| lap.counts).map(|lap| lap.time).min();
    println!("\n## {title}\n");
    for (at, (contender, lap)) in all.iter().zip(&best).enumerate() {
        let nanoseconds = lap.time.as_nanos() as f64 / EVENTS as f64;
        print!("{:<40} {nanoseconds:>6.1} ns  {}", contender.name, lap.remark);
        if let (Some((_, target)), Some(peer)) = (ours.get(at), fastest_peer) {
            let ratio = peer.div_duration_f64(lap.time);
            print!("  {ratio:.2}x");
            if let Some(target) = target {
                print!(" (target {target}x: {})", verdict(ratio >= *target));
            }
        }
        println!();
    }
}

pub fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "MISSED" }
}
