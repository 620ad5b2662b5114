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
use crate::batch::Batch;
use crate::cells::with_cells;
use crate::engine::Engine;
use crate::kernel::{Events, Homes, Job, LANES, Lanes, List, Mask, cell_pairs, prefetch};
use crate::key::Raw;
use crate::store::Store;

pub struct Count<'a, S, B> {
    pub leaders: &'a mut Leaders<S>,
    pub batch: &'a B,
}

impl<S: Store, B: Batch<S::Key>> Job for Count<'_, S, B> {
    #[inline(always)]
    fn run(self, lanes: impl Lanes) {
        let Self { leaders, batch } = self;
        let Leaders { table, tail, hasher, .. } = leaders;
        let (mut hashes, mut homes, mut masks) = (List::new(), List::new(), List::new());
        let (len, buckets) = (batch.keys().len(), table.buckets());
        let hashes = batch.hash_into(&mut hashes, *hasher);
        let homes = Homes::new(&mut homes, hashes, buckets);
        let masks = homes.probe(lanes, &table.tags, &mut masks);

        let (mut hits, mut misses) = (Events::new(), Events::new());
        Events::partition(lanes, masks, &mut hits, &mut misses);
        count_hits(table, homes, masks, batch, &mut hits);
        let (bars, mut space) = (&table.bars[..buckets], List::new());
        with_cells!(tail, tail => if !tail.is_empty() {
            let tail = Shared::from_mut(&mut **tail).as_slice_of_cells();
            let cells_of = cell_pairs(&mut space, hashes, tail::positions, tail);
            misses.drain(
                len,
                #[inline(always)]
                |_, event| tail::add_within(cells_of(event), batch.weight(event), bars[homes.bucket(event)]),
            );
        });
        if hits.len() + misses.len() > 0 {
            count_rest(leaders, hashes, batch, &hits, &misses);
        }
    }
}

/// Counts the hits whose first matching lane holds their key, and leaves the others.
#[inline(always)]
fn count_hits<S: Store>(
    table: &mut Table<S>,
    homes: Homes,
    masks: &[impl Mask],
    batch: &impl Batch<S::Key>,
    hits: &mut Events,
) {
    const NO_SLOT: u32 = u32::MAX;
    let (mut slots, keys) = (List::new(), &table.keys);
    let slots = slots.fill(
        hits.len(),
        #[inline(always)]
        |at| {
            let event = hits.get(at, masks.len());
            let slot = homes.bucket(event) * LANES + masks[event].first();
            if keys.holds(slot, batch.key(event)) {
                return slot as u32;
            }
            std::hint::cold_path();
            NO_SLOT
        },
    );
    // Hot keys repeat, so the CPU holds loads back until it knows where earlier stores go. In a loop
    // of its own, it knows at once.
    let uppers = &mut *table.uppers;
    hits.drain(
        masks.len(),
        #[inline(always)]
        |at, event| {
            let upper = uppers.get_mut(slots[at] as usize);
            upper.map(|upper| *upper += batch.weight(event)).is_some()
        },
    );
}

/// Counts one at a time the events that might move a key.
#[inline(never)]
fn count_rest<S: Store>(
    leaders: &mut Leaders<S>,
    hashes: &[u64],
    batch: &impl Batch<S::Key>,
    hits: &Events,
    misses: &Events,
) {
    if leaders.is_exact() && misses.len() > leaders.table.uppers.len() {
        let (keys, key_bytes) = distinct::<S>(misses, hashes, batch);
        leaders.reserve(keys, key_bytes);
    }
    if leaders.table.is_large() {
        prefetch_evictions(leaders, hashes, misses);
    }
    for event in hits.iter().chain(misses.iter()) {
        leaders.add_hashed(batch.key(event), hashes[event], batch.weight(event));
    }
}

/// In a large summary, each of these `events` would wait for memory several times: for its bucket, and
/// for the tail's cells of the key that it evicts. In loops of their own, all wait at once.
fn prefetch_evictions<S: Store>(leaders: &mut Leaders<S>, hashes: &[u64], events: &Events) {
    let Leaders { table, tail, hasher, .. } = leaders;
    let buckets = || events.iter().map(|event| table.bucket(hashes[event]));
    buckets().for_each(|bucket| table.prefetch(bucket));
    with_cells!(tail, tail => if !tail.is_empty() {
        let mut weakest = List::new();
        let bucket = |at| table.bucket(hashes[events.get(at, hashes.len())]);
        for &slot in weakest.fill(events.len(), |at| table.weakest(bucket(at)).0) {
            let evicted = table.keys.get(slot).hashed(*hasher);
            tail::cells_of(tail, evicted).into_iter().for_each(|cell| prefetch(cell));
        }
    });
}

/// About how many different keys `events` have, and what those cost. Keys that share 12 bits of their
/// hashes pass for one, which makes both too low by a few percent.
#[inline(never)]
fn distinct<S: Store>(
    events: &Events,
    hashes: &[u64],
    batch: &impl Batch<S::Key>,
) -> (usize, usize) {
    let (mut seen, mut keys, mut key_bytes) = ([false; 4096], 0, 0);
    for event in events.iter() {
        let is_new = !std::mem::replace(&mut seen[hashes[event] as usize % 4096], true);
        keys += usize::from(is_new);
        key_bytes += usize::from(is_new) * S::cost(batch.key(event));
    }
    (keys, key_bytes)
}
