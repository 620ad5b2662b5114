//! Changes of shape: a larger table, a first tail, a smaller budget, wider cells, more or fewer bytes for keys.

use std::cmp::Reverse;
use std::mem;

use super::table::Table;
use super::{Leaders, plan};
use crate::cells::{Cells, Size, overlap};
use crate::chart::Entry;
use crate::kernel::LANES;
use crate::key::Raw;
use crate::store::Store;

/// A key is bulky if it takes over this many bytes, and over four times its slot's share.
const LEAST_BULKY: usize = 256;

impl<S: Store> Leaders<S> {
    /// Makes space for a newcomer to an exact table: by growing, or failing that by forgetting.
    #[cold]
    pub(super) fn grow(&mut self, newcomer: Entry<S::Key>) {
        let key_bytes = self.table.keys.used() + S::cost(newcomer.key);
        let mut buckets = self.table.buckets();
        while let Some(more) = plan::more_buckets::<S>(buckets, key_bytes, self.room) {
            buckets = more;
            if let Some(mut table) = self.exact_table(buckets, 2 * key_bytes)
                && table.insert(&newcomer, newcomer.key.hashed(self.hasher))
            {
                self.table = table;
                return;
            }
        }
        self.resize_tail(Size::U16);
        self.rebuild(Some(newcomer));
    }

    /// Grows a small exact table in one step for about so many new `keys`, which cost `key_bytes`.
    /// Doubling up to that size would move every key several times.
    #[cold]
    pub(super) fn reserve(&mut self, keys: usize, key_bytes: usize) {
        let (keys, key_bytes) =
            (keys + self.table.entries().count(), key_bytes + self.table.keys.used());
        let buckets = plan::first_buckets::<S>(keys, key_bytes, self.room);
        if buckets > self.table.buckets()
            && let Some(table) = self.exact_table(buckets, key_bytes + key_bytes / 8)
        {
            self.table = table;
        }
    }

    /// The exact table's keys in one of `buckets`, with space for `key_bytes`, if they all fit.
    fn exact_table(&self, buckets: usize, key_bytes: usize) -> Option<Table<S>> {
        let mut table = Table::<S>::new(buckets, Size::U16, self.room);
        table.keys.reserve(key_bytes);
        let mut entries = self.table.entries();
        entries.all(|entry| table.insert(&entry, entry.key.hashed(self.hasher))).then_some(table)
    }

    /// Fits in less `room`. An exact table stays exact if its buckets and keys still fit.
    pub fn shrink(&mut self, room: usize) {
        self.room = room;
        let (buckets, key_bytes) = (self.table.buckets(), self.table.keys.used());
        if self.is_exact()
            && buckets * Table::<S>::bucket_bytes(Size::U16) + key_bytes <= room
            && let Some(table) = self.exact_table(buckets, key_bytes)
        {
            self.table = table;
        } else {
            self.resize_tail(self.tail.size());
            self.rebuild(None);
        }
    }

    /// Plans the table anew for the keys that it has. The weakest may be forgotten.
    #[cold]
    pub(super) fn rebuild(&mut self, newcomer: Option<Entry<S::Key>>) {
        let old = self.take_table();
        self.refill(old.entries().chain(newcomer).collect(), &[&old.floors]);
    }

    pub(super) fn take_table(&mut self) -> Table<S> {
        mem::replace(&mut self.table, Table::new(0, Size::U16, 0))
    }

    /// Builds a table whose floors are the sum of `floors`, keeps the strongest of `entries` in it,
    /// and forgets the rest. The tail's cells must be wide enough for each entry's slack.
    pub(super) fn refill(&mut self, mut entries: Vec<Entry<S::Key>>, floors: &[&[u64]]) {
        // Most entries tie. Left in the order of their buckets, they fill memory from end to end.
        entries.sort_by_key(|entry| Reverse(entry.upper));
        let size = self.tail.size();
        let split = self.split.suited::<S>(&entries, self.room, size);
        if split != self.split {
            self.split = split;
            self.resize_tail(size);
        }
        let bytes = split.table_bytes(self.room, size);
        let buckets = plan::buckets::<S>(&entries, bytes, split.planned_size(size));
        self.table = split.table(buckets, size, bytes);
        self.evictions = 0;
        for old in floors {
            add_floors(&mut self.table.floors, old);
        }
        let fillable = plan::fillable(self.table.keys.limit());
        for entry in entries {
            let hash = entry.key.hashed(self.hasher);
            let fits = self.table.keys.used() + S::cost(entry.key) <= fillable;
            if !(fits && self.table.insert(&entry, hash)) {
                self.forget(hash, entry.upper);
            }
        }
    }

    /// Trades the tail's cells for fewer, wider ones.
    #[cold]
    pub(super) fn widen(&mut self, size: Size) {
        self.resize_tail(size);
        self.table.slack.widen(size);
    }

    /// Gives the tail its share of the budget, in cells of `size`.
    pub(super) fn resize_tail(&mut self, size: Size) {
        let len = self.split.tail_cells(self.room, size);
        self.tail = match self.is_exact() {
            // A cell is read before it is written, so a page that the system zeroed would fault twice.
            true => Cells::collect(size, std::iter::repeat_n(std::hint::black_box(0), len)),
            false => Cells::collect(size, (0..len).map(|at| self.tail.resized(at, len))),
        };
    }

    /// Whether `key` would fit if it had the table to itself.
    #[inline]
    pub(super) fn could_hold(&self, key: &S::Key) -> bool {
        let size = self.tail.size();
        let bucket_bytes = || Table::<S>::bucket_bytes(self.split.planned_size(size));
        let spare = || self.split.table_bytes(self.room, size) - bucket_bytes();
        S::cost(key) <= self.table.keys.limit() / 8 || S::cost(key) <= plan::fillable(spare())
    }

    /// Whether a long newcomer with this `upper` is worth its bytes. They cost other keys their places, so
    /// beating the weakest of its bucket is not enough.
    #[inline]
    pub(super) fn earns_its_bytes(&self, key: &S::Key, upper: u64, bucket: usize) -> bool {
        let (cost, Table { keys, uppers, floors, .. }) = (S::cost(key), &self.table);
        let uppers = &uppers[bucket * LANES..][..LANES];
        if cost > LEAST_BULKY && cost > 4 * keys.limit() / self.table.uppers.len() {
            return uppers.iter().filter(|&&other| other >= upper).count() < LANES / 2;
        }
        // A free slot is no sign of free bytes. Forgetting such a key raises no floor, and saves a rebuild.
        let is_full = || keys.used() + cost > plan::fillable(keys.limit());
        !(self.split.is_for_long_keys() && upper <= floors[bucket] && is_full())
    }

    /// Whether the keys have become so short that their bytes would be better spent on slots, or are so long
    /// that they need some of the tail's.
    #[inline]
    pub(super) fn needs_new_plan(&self) -> bool {
        let (keys, slots) = (&self.table.keys, self.table.uppers.len());
        let are_short =
            || keys.limit() / 2 > keys.used() + Table::<S>::bucket_bytes(self.tail.size());
        let are_long =
            || !self.split.is_for_long_keys() && keys.used() > 2 * plan::LONG_SLOT * slots;
        self.evictions as usize > slots && (are_short() || are_long())
    }
}

/// Adds to each of `sums` the greatest of the `floors` whose hashes it shares.
pub fn add_floors(sums: &mut [u64], floors: &[u64]) {
    let len = sums.len();
    for (at, sum) in sums.iter_mut().enumerate() {
        *sum += floors[overlap(at, len, floors.len())].iter().max().unwrap_or(&0);
    }
}
