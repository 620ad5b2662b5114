//! The saved body of Leaders: floors, tail cells and tracked keys.

use super::table::Table;
use super::{Leaders, plan};
use crate::cells::{Cells, Size};
use crate::engine::Engine;
use crate::error::Result;
use crate::hash::Hasher;
use crate::key::Raw;
use crate::saved::{Reader, Writer};
use crate::store::Store;

pub fn save<S: Store>(leaders: &Leaders<S>, out: &mut Writer) {
    out.numbers(leaders.table.floors.iter().copied());
    out.size(leaders.tail.size().bytes());
    out.numbers(leaders.tail.iter());
    out.entries(leaders.entries());
}

impl<S: Store> Leaders<S> {
    /// Keeps the saved numbers of buckets and cells, so that every answer stays the same. They fit
    /// unless this version lays memory out more dearly than the one that saved them; then the
    /// summary is resized.
    pub fn load(room: usize, reader: &mut Reader) -> Result<Self> {
        let floors = reader.list(Reader::count)?;
        let bytes = reader.size()?;
        let cells = reader.list(Reader::count)?;
        let loaded = reader.entries::<S::Key>()?;

        let slack = loaded.entries().map(|entry| entry.upper - entry.lower).max().unwrap_or(0);
        let needed = Size::of(cells.iter().copied().fold(slack, u64::max));
        let size = [Size::U16, Size::U32, Size::U64].into_iter().find(|size| size.bytes() == bytes);
        reader.ensure(size >= Some(needed), "its cells are too narrow")?;
        let size = size.unwrap_or(needed);
        reader.ensure(!floors.is_empty(), "it has no bucket")?;
        let has_forgotten = slack > 0 || size > Size::U16 || floors.iter().any(|&floor| floor > 0);
        reader.ensure(!(has_forgotten && cells.is_empty()), "it lacks its tail")?;

        let mut leaders = Self::new(room, Hasher::new(reader.header.seed));
        leaders.tail = Cells::collect(size, cells.into_iter());
        let mut table_bytes = room;
        if !leaders.is_exact() {
            leaders.split = plan::Split::of_tail(leaders.tail.len(), room, size);
            table_bytes = leaders.split.table_bytes(room, size);
        }
        if floors.len() <= table_bytes / Table::<S>::bucket_bytes(leaders.split.planned_size(size))
            && leaders.tail.heap_bytes() <= room - table_bytes
        {
            let (mut table, hasher) =
                (leaders.split.table::<S>(floors.len(), size, table_bytes), leaders.hasher);
            if loaded.entries().all(|entry| table.insert(&entry, entry.key.hashed(hasher))) {
                table.floors = floors.into();
                return Ok(Self { table, ..leaders });
            }
        }
        // Resizing takes the whole budget, which the bytes present must account for.
        let present = floors.len() * Table::<S>::bucket_bytes(size) + leaders.tail.heap_bytes();
        let keys: usize = loaded.entries().map(|entry| S::cost(entry.key)).sum();
        reader.ensure(present + keys >= room / 2, "its keys overfill a bucket")?;
        leaders.resize_tail(size);
        leaders.refill(loaded.entries().collect(), &[&floors]);
        Ok(leaders)
    }
}
