//! What each top-K algorithm provides. [`TopK`](crate::TopK) adds the total, the checks and the
//! chart.

use crate::batch::{Batch, Hashes};
use crate::chart::{Bounds, Entry};
use crate::error::Result;
use crate::hash::Hasher;
use crate::key::Raw;
use crate::saved::Writer;

/// Callers have checked that the total stays within a `u64`. No bound exceeds the total, so no sum
/// in an engine can overflow.
pub trait Engine<R: Raw + ?Sized> {
    fn hasher(&self) -> Hasher;

    /// A weight of 0 changes nothing.
    fn add_hashed(&mut self, key: &R, hash: u64, weight: u64);

    #[inline(always)]
    fn add(&mut self, key: &R, weight: u64) {
        self.add_hashed(key, key.hashed(self.hasher()), weight);
    }

    /// Keeps an algorithm's code out of the caller's loop.
    #[inline(never)]
    fn add_out_of_line(&mut self, key: &R, weight: u64) {
        self.add(key, weight);
    }

    fn add_batch(&mut self, batch: &impl Batch<R>) {
        let mut hashes = Hashes::new();
        hashes.fill(self.hasher(), batch);
        for (event, key) in batch.keys().enumerate() {
            self.add_hashed(key, hashes.get(event), batch.weight(event));
        }
    }

    /// What is known of any key. In an engine that merges, `lower` is above 0 just for the keys of
    /// [`Engine::entries`].
    fn entry<'a>(&self, key: &'a R) -> Entry<'a, R>;

    /// The tracked keys, in no particular order.
    fn entries(&self) -> impl Iterator<Item = Entry<'_, R>>;

    /// No untracked key's true count is above this.
    fn ceiling(&self) -> u64;

    /// Refuses an engine with the same seed that this one cannot merge.
    fn check_merges(&self, _other: &Self) -> Result<()> {
        Ok(())
    }

    /// Adds an engine that [`Engine::check_merges`] accepts.
    fn merge(&mut self, other: &Self) -> Result<()>;

    fn clear(&mut self);

    fn heap_bytes(&self) -> usize;

    /// The most that [`Engine::heap_bytes`] can become.
    fn most_heap_bytes(&self) -> usize;

    fn save(&self, out: &mut Writer);
}

/// Each key that either side tracks, with the sum of its bounds on both.
pub fn joined<'a, R: Raw + ?Sized, E: Engine<R>>(ours: &'a E, theirs: &'a E) -> Vec<Entry<'a, R>> {
    let sum = |(a, b): (Entry<'a, R>, Entry<'a, R>)| {
        Entry::new(a.key, Bounds { lower: a.lower + b.lower, upper: a.upper + b.upper })
    };
    let in_ours = ours.entries().map(|entry| (theirs.entry(entry.key), entry));
    let in_theirs = theirs.entries().map(|entry| (ours.entry(entry.key), entry));
    in_ours.chain(in_theirs.filter(|(ours, _)| ours.lower == 0)).map(sum).collect()
}
