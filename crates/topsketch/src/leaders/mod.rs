//! Leaders, the default top-K. [`Algorithm::Leaders`](crate::Algorithm::Leaders) gives its two invariants, and
//! explains the *table*, the *tail*, *floors*, *ceilings* and what it is to *forget* a key.
//!
//! Until a key is first forgotten there is no tail, the table grows, and every count is exact.

mod batch;
mod merge;
mod plan;
mod rebuild;
mod saved;
mod table;
mod tail;

pub use rebuild::add_floors;
use table::Table;

use crate::batch::Batch;
use crate::cells::{Cells, Size, with_cells};
use crate::chart::{Bounds, Entry};
use crate::engine::Engine;
use crate::error::Result;
use crate::hash::Hasher;
use crate::kernel::Kernel;
use crate::key::Raw;
use crate::saved::Writer;
use crate::store::Store;

#[derive(Clone, Debug)]
pub struct Leaders<S> {
    table: Table<S>,
    /// Empty while every count is exact. Its cells have the size of the table's slack.
    tail: Cells,
    hasher: Hasher,
    /// The heap bytes that the table and the tail may hold together.
    room: usize,
    /// Evictions since the table was built. They pay for the next rebuild.
    evictions: u32,
    split: plan::Split,
    pub kernel: Kernel,
}

impl<S: Store> Leaders<S> {
    pub fn new(room: usize, hasher: Hasher) -> Self {
        Self {
            table: Table::new(1, Size::U16, room),
            tail: Cells::zeroed(Size::U16, 0),
            hasher,
            room,
            evictions: 0,
            split: plan::Split::default(),
            kernel: Kernel::fastest(),
        }
    }

    pub fn floors(&self) -> &[u64] {
        &self.table.floors
    }

    #[inline(always)]
    fn is_exact(&self) -> bool {
        self.tail.len() == 0
    }

    /// Sets a key that is not in the table against its bucket's weakest.
    #[inline(never)]
    fn challenge(&mut self, key: &S::Key, hash: u64, weight: u64) {
        if weight == 0 {
            return;
        }
        if self.table.is_large() {
            self.table.prefetch(self.table.bucket(hash));
        }
        let bounds = Bounds { lower: weight, upper: self.ceiling_of(hash) + weight };
        let newcomer = Entry::new(key, bounds);
        if self.is_exact() {
            if !self.table.insert(&newcomer, hash) {
                self.grow(newcomer);
            }
            return;
        }
        let bucket = self.table.bucket(hash);
        let (slot, least) = self.table.weakest(bucket);
        if bounds.upper <= least
            || !self.could_hold(key)
            || !self.earns_its_bytes(key, bounds.upper, bucket)
        {
            self.forget(hash, bounds.upper);
        } else {
            let evicted = self.table.keys.get(slot).hashed(self.hasher);
            if !self.table.put(slot, &newcomer, hash) {
                return self.rebuild(Some(newcomer));
            }
            if least > 0 {
                self.forget(evicted, least);
                self.evictions = self.evictions.saturating_add(1);
                if self.needs_new_plan() {
                    return self.rebuild(None);
                }
            }
        }
        self.table.bars[bucket] = least.min(self.table.floors[bucket]).min(self.tail.size().most());
    }

    /// Makes the ceiling of a key that is not in the table at least `upper`.
    #[inline]
    fn forget(&mut self, hash: u64, upper: u64) {
        if upper > self.tail.size().most() {
            self.widen(Size::of(upper));
        }
        with_cells!(&mut self.tail, cells => tail::raise(tail::cells_of(cells, hash), upper));
        let bucket = self.table.bucket(hash);
        self.table.floors[bucket] = upper.max(self.table.floors[bucket]);
    }

    /// The most that a key outside the table can have had.
    #[inline]
    fn ceiling_of(&self, hash: u64) -> u64 {
        if self.is_exact() {
            return 0;
        }
        let floor = self.table.floors[self.table.bucket(hash)];
        with_cells!(&self.tail, tail => tail::estimate(tail, hash)).min(floor)
    }
}

impl<S: Store> Engine<S::Key> for Leaders<S> {
    #[inline(always)]
    fn hasher(&self) -> Hasher {
        self.hasher
    }

    #[inline(always)]
    fn add_hashed(&mut self, key: &S::Key, hash: u64, weight: u64) {
        if let Some(slot) = self.table.find(key, hash) {
            self.table.uppers[slot] += weight;
            return;
        }
        let bar = self.table.bars[self.table.bucket(hash)];
        let counted = with_cells!(&mut self.tail, cells => {
            !cells.is_empty() && tail::add_within(tail::cells_of(cells, hash), weight, bar)
        });
        if !counted {
            self.challenge(key, hash, weight);
        }
    }

    fn add_batch(&mut self, batch: &impl Batch<S::Key>) {
        self.kernel.run(batch::Count { leaders: self, batch });
    }

    fn entry<'a>(&self, key: &'a S::Key) -> Entry<'a, S::Key> {
        let hash = key.hashed(self.hasher);
        let untracked = || Bounds { lower: 0, upper: self.ceiling_of(hash) };
        let tracked = self.table.find(key, hash).map(|slot| self.table.bounds(slot));
        Entry::new(key, tracked.unwrap_or_else(untracked))
    }

    fn entries(&self) -> impl Iterator<Item = Entry<'_, S::Key>> {
        self.table.entries()
    }

    fn ceiling(&self) -> u64 {
        self.table.floors.iter().copied().max().unwrap_or(0)
    }

    fn merge(&mut self, other: &Self) -> Result<()> {
        if other.is_exact() {
            self.add_counts(other)
        } else {
            self.add_bounds(other)
        }
        Ok(())
    }

    fn clear(&mut self) {
        *self = Self::new(self.room, self.hasher);
    }

    fn heap_bytes(&self) -> usize {
        self.table.heap_bytes() + self.tail.heap_bytes()
    }

    fn most_heap_bytes(&self) -> usize {
        self.room
    }

    fn save(&self, out: &mut Writer) {
        saved::save(self, out);
    }
}
