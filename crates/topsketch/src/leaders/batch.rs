//! Counting a batch.
//!
//! Whether an event hits the table is a coin toss that a CPU cannot predict. So the batch is sorted
//! into hits and misses without a branch, and each kind gets a tight loop. Those loops move no key;
//! the few events that might are left for a last pass, which counts them one at a time.
//!
//! Each step is a loop of its own. Short loops keep many events in flight, and some vectorize.

use std::cell::Cell as Shared;

use super::table::Table;
use super::{Leaders, tail};
use crate::batch::{BATCH, Batch, Hashes};
use crate::cells::{Cell, with_cells};
use crate::engine::Engine;
use crate::kernel::{Indexes, Job, LANES, Lanes, Mask, Tags, tag};
use crate::key::Raw;
use crate::store::Store;

/// A set of a batch's events, a bit each.
#[derive(Clone, Copy, Default)]
struct Events([u64; BATCH / 64]);

impl Events {
    /// Those of the first `len` events that are not in `self`, and those that are.
    #[inline(always)]
    fn split(self, len: usize) -> (Self, Self) {
        let (mut outside, mut inside) = (self, self);
        for word in 0..BATCH / 64 {
            let present = !u64::MAX.unbounded_shl(len.saturating_sub(64 * word) as u32);
            outside.0[word] = present & !self.0[word];
            inside.0[word] = present & self.0[word];
        }
        (outside, inside)
    }

    fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline(always)]
    fn for_each(&self, mut visit: impl FnMut(usize)) {
        for word in 0..BATCH / 64 {
            let mut bits = self.0[word];
            while bits != 0 {
                visit(64 * word + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }
    }

    /// Removes the events that `count` says it has counted.
    #[inline(always)]
    fn drain(&mut self, mut count: impl FnMut(usize) -> bool) {
        std::mem::take(self).for_each(
            #[inline(always)]
            |event| {
                if !count(event) {
                    std::hint::cold_path();
                    self.0[event / 64] |= 1 << (event % 64);
                }
            },
        );
    }
}

pub struct Count<'a, S, B> {
    pub leaders: &'a mut Leaders<S>,
    pub batch: &'a B,
}

impl<S: Store, B: Batch<S::Key>> Job for Count<'_, S, B> {
    #[inline(always)]
    fn run(self, lanes: impl Lanes) {
        let Self { leaders, batch } = self;
        let mut hashes = Hashes::new();
        hashes.fill(leaders.hasher, batch);
        let table = &mut leaders.table;
        let mut buckets = Indexes::below(table.buckets());
        buckets.spread(lanes, &hashes, |_, high| high);

        let mut masks = [Default::default(); BATCH];
        let (mut hits, mut misses) = probe(lanes, &table.tags, &buckets, &hashes, &mut masks);
        count_hits(table, &buckets, &masks, batch, &mut hits);
        with_cells!(&mut leaders.tail, tail => if !tail.is_empty() {
            count_misses(lanes, tail, buckets.pick(&table.bars), &hashes, batch, &mut misses);
        });
        if leaders.is_exact() && misses.len() > leaders.table.uppers.len() {
            let (keys, key_bytes) = distinct::<S>(&misses, &hashes, batch);
            leaders.reserve(keys, key_bytes);
        }
        for rest in [hits, misses] {
            rest.for_each(|event| {
                leaders.add_hashed(batch.key(event), hashes.get(event), batch.weight(event))
            });
        }
    }
}

/// About how many different keys `events` have, and what those cost. Keys that share 12 bits of their
/// hashes pass for one, which makes both too low by a few percent.
#[inline(never)]
fn distinct<S: Store>(
    events: &Events,
    hashes: &Hashes,
    batch: &impl Batch<S::Key>,
) -> (usize, usize) {
    let (mut seen, mut keys, mut key_bytes) = ([false; 4096], 0, 0);
    events.for_each(|event| {
        let is_new = !std::mem::replace(&mut seen[hashes.get(event) as usize % 4096], true);
        keys += usize::from(is_new);
        key_bytes += usize::from(is_new) * S::cost(batch.key(event));
    });
    (keys, key_bytes)
}

/// Notes which lanes have each event's tag. Gives the events that have such a lane, and the others.
#[inline(always)]
fn probe<L: Lanes>(
    lanes: L,
    tags: &[Tags],
    buckets: &Indexes,
    hashes: &Hashes,
    masks: &mut [L::Mask; BATCH],
) -> (Events, Events) {
    let tags_of = buckets.pick(tags);
    let mut wanted = [0; BATCH];
    for (event, wanted) in wanted[..hashes.len()].iter_mut().enumerate() {
        *wanted = tag(hashes.get(event));
    }
    let eights = &mut masks.as_chunks_mut::<8>().0[..hashes.len().div_ceil(8)];
    for (eighth, masks) in eights.iter_mut().enumerate() {
        for (lane, mask) in masks.iter_mut().enumerate() {
            let event = (8 * eighth) % BATCH + lane;
            *mask = lanes.matches(tags_of(event), wanted[event]);
        }
    }
    let mut missed = [0; BATCH / 8];
    for (missed, masks) in missed.iter_mut().zip(eights) {
        *missed = lanes.empties(*masks);
    }
    Events(std::array::from_fn(|word| u64::from_le_bytes(missed.as_chunks().0[word])))
        .split(hashes.len())
}

/// Counts the hits whose first matching lane holds their key, and leaves the others.
#[inline(always)]
fn count_hits<S: Store>(
    table: &mut Table<S>,
    buckets: &Indexes,
    masks: &[impl Mask; BATCH],
    batch: &impl Batch<S::Key>,
    hits: &mut Events,
) {
    let (mut slots, mut events, mut len) = ([0; BATCH], [0; BATCH], 0);
    hits.drain(
        #[inline(always)]
        |event| {
            let slot = buckets.get(event) * LANES + masks[event].first();
            let held = table.keys.holds(slot, batch.key(event));
            if held {
                (slots[len % BATCH], events[len % BATCH]) = (slot as u32, event as u16);
                len += 1;
            }
            held
        },
    );
    // Hot keys repeat, so the CPU holds loads back until it knows where earlier stores go. In a loop
    // of its own, it knows at once.
    let uppers = &mut *table.uppers;
    for (&slot, &event) in slots[..len].iter().zip(&events) {
        uppers[slot as usize] += batch.weight(event.into());
    }
}

/// Counts in the tail the misses that stay within their bucket's bar, and leaves the others.
#[inline(always)]
fn count_misses<'a, R: Raw + ?Sized>(
    lanes: impl Lanes,
    tail: &mut [impl Cell],
    bar_of: impl Fn(usize) -> &'a u64,
    hashes: &Hashes,
    batch: &impl Batch<R>,
    misses: &mut Events,
) {
    let (mut first, mut second) = (Indexes::below(tail.len()), Indexes::below(tail.len()));
    first.spread(lanes, hashes, |low, _| low);
    second.spread(lanes, hashes, |low, high| lanes.middle(low, high));
    let tail = Shared::from_mut(tail).as_slice_of_cells();
    let (first, second) = (first.pick(tail), second.pick(tail));
    misses.drain(
        #[inline(always)]
        |event| {
            tail::add_within([first(event), second(event)], batch.weight(event), *bar_of(event))
        },
    );
}
