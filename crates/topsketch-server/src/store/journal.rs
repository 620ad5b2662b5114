//! The changes since the last checkpoint.

use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use super::v2::Entry;
use super::{Database, checksum};

pub struct Journal {
    pub database: Arc<Database>,
    /// Entries that are not yet committed.
    pending: Vec<u8>,
    /// The number of the last commit.
    pub last_entry: i64,
    /// What a restart would replay.
    pub bytes: usize,
}

impl Journal {
    pub fn new(database: Arc<Database>, last_entry: i64, bytes: usize) -> Self {
        Self { database, pending: Vec::new(), last_entry, bytes }
    }

    pub fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Adds an entry to the next commit.
    pub fn append<E: Serialize>(&mut self, entry: &Entry<E>) {
        let pending = postcard::to_extend(entry, std::mem::take(&mut self.pending));
        self.pending = pending.expect("every sequence in an entry knows its length");
    }

    /// Commits the entries that `append` adds at once. If that fails, those entries are discarded.
    pub fn write(
        &mut self,
        append: impl FnOnce(&mut Self),
        commit: fn(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let before = self.pending.len();
        append(self);
        commit(self).inspect_err(|_| {
            self.pending.truncate(before);
            self.pending.shrink_to(1 << 20);
        })
    }

    /// If this fails, the entries wait for the next commit.
    pub fn commit(&mut self) -> Result<()> {
        if self.has_pending() {
            self.database.check_room()?;
        }
        self.insert()
    }

    /// Commits entries that will free space. If the disk is full, they get the reserve.
    pub fn commit_deletion(&mut self) -> Result<()> {
        if self.database.has_room() && self.commit().is_ok() {
            return Ok(());
        }
        self.database.start_reclaiming();
        self.insert().or_else(|_| self.database.empty_log().and_then(|()| self.insert()))
    }

    fn insert(&mut self) -> Result<()> {
        if self.has_pending() {
            let row = (self.last_entry + 1, checksum(&[], 0, 0, &self.pending), &self.pending);
            self.database.write(self.pending.len(), |database| {
                Ok(database.prepare_cached("insert into journal values (?, ?, ?)")?.execute(row)?)
            })?;
            self.last_entry += 1;
            self.bytes += self.pending.len();
            self.pending.clear();
            self.pending.shrink_to(1 << 20);
        }
        Ok(())
    }
}
