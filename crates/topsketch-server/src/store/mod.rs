//! What survives a restart: the objects as of the last checkpoint, and a journal of later changes.
//!
//! A commit hands the journal's new entries to the system, which is enough to survive `kill -9`.
//! [`Syncer`] takes them to the disk. `docs/operations.md` describes the files.

mod dirty;
mod folder;
mod syncer;
pub mod v1;

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
pub use dirty::Dirty;
use rusqlite::Connection;
use serde::Serialize;
pub use syncer::Syncer;
pub use v1::{Name, ReceiptId};

/// A checkpoint is due once the journal is this long and longer than what would be written, or this
/// old. That bounds the disk's use, and the time that a restart takes.
const JOURNAL_BYTES: usize = 64 << 20;
const JOURNAL_AGE: Duration = Duration::from_secs(60);

/// The wait after a checkpoint that failed.
const RETRY: Duration = Duration::from_secs(5);

pub struct Store {
    database: Connection,
    /// Changes that are not yet committed.
    pending: Vec<u8>,
    journal_bytes: usize,
    checkpointed: Instant,
    has_failed: bool,
    syncer: Arc<Syncer>,
    _lock: File,
}

/// What a store held, in the order in which to restore it.
pub enum Stored<'a> {
    Object(Name, &'a [u8]),
    Entry(v1::Entry<'a>),
}

impl Store {
    /// Opens or makes the store in `folder`. Nothing is written until all of it has been restored.
    pub fn open(folder: &Path, mut restore: impl FnMut(Stored) -> Result<()>) -> Result<Self> {
        let lock = folder::claim(folder)?;
        let journal_bytes = folder::read(folder, |database| {
            let mut objects =
                database.prepare("select name, bytes, checksum from objects order by name")?;
            let mut rows = objects.query([])?;
            while let Some(row) = rows.next()? {
                let (name, bytes) = (row.get_ref(0)?.as_blob()?, row.get_ref(1)?.as_blob()?);
                ensure!(
                    checksum(name, bytes) == row.get::<_, u32>(2)?,
                    "an object's checksum is wrong"
                );
                restore(Stored::Object(postcard::from_bytes(name)?, bytes))?;
            }
            let mut journal =
                database.prepare("select changes, checksum from journal order by number")?;
            let (mut rows, mut bytes) = (journal.query([])?, 0);
            while let Some(row) = rows.next()? {
                let mut changes = row.get_ref(0)?.as_blob()?;
                ensure!(
                    checksum(&[], changes) == row.get::<_, u32>(1)?,
                    "the journal's checksum is wrong"
                );
                bytes += changes.len();
                while !changes.is_empty() {
                    let (change, rest) = postcard::take_from_bytes(changes)?;
                    restore(Stored::Entry(change))?;
                    changes = rest;
                }
            }
            Ok(bytes)
        })?;
        let (database, log) = folder::open_to_write(folder)
            .with_context(|| format!("cannot write to {}", folder.display()))?;
        Ok(Self {
            database,
            pending: Vec::new(),
            journal_bytes,
            checkpointed: Instant::now(),
            has_failed: false,
            syncer: Syncer::new(log).into(),
            _lock: lock,
        })
    }

    pub fn syncer(&self) -> Arc<Syncer> {
        self.syncer.clone()
    }

    pub fn journal_bytes(&self) -> usize {
        self.journal_bytes
    }

    pub fn has_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Adds a change to the next commit.
    pub fn append(&mut self, change: &v1::Entry) {
        let pending = postcard::to_extend(change, std::mem::take(&mut self.pending));
        self.pending = pending.expect("every sequence in a change knows its length");
    }

    /// Commits a change now. If that fails, it is as if the change had never come.
    pub fn write(&mut self, change: &v1::Entry) -> Result<()> {
        let before = self.pending.len();
        self.append(change);
        self.commit().inspect_err(|_| self.pending.truncate(before))
    }

    /// If it fails, the changes wait for the next.
    pub fn commit(&mut self) -> Result<()> {
        if self.has_pending() {
            let mut insert = self
                .database
                .prepare_cached("insert into journal (changes, checksum) values (?, ?)")?;
            insert.execute((&self.pending, checksum(&[], &self.pending)))?;
            self.journal_bytes += self.pending.len();
            self.pending.clear();
            self.pending.shrink_to(1 << 20);
            self.syncer.note_commit();
        }
        Ok(())
    }

    pub fn is_due(&self, dirty: &Dirty) -> bool {
        let age = self.checkpointed.elapsed();
        let is_long = self.journal_bytes > JOURNAL_BYTES.max(dirty.bytes());
        let is_old = age > JOURNAL_AGE && (self.journal_bytes > 0 || dirty.names().len() > 0);
        if self.has_failed { age > RETRY } else { is_long || is_old }
    }

    /// Writes each object that changed, or removes it if it has no bytes, and empties the journal:
    /// all of that or none.
    pub fn checkpoint<'a>(
        &mut self,
        objects: impl Iterator<Item = (&'a Name, Option<Vec<u8>>)>,
    ) -> Result<()> {
        (self.checkpointed, self.has_failed) = (Instant::now(), true);
        let transaction = self.database.transaction()?;
        // This comes first, so that the objects can take its pages.
        transaction.execute("delete from journal", [])?;
        for (name, bytes) in objects {
            let name = postcard::to_stdvec(name)?;
            match bytes {
                Some(bytes) => transaction
                    .prepare_cached("replace into objects values (?, ?, ?)")?
                    .execute((&name, checksum(&name, &bytes), &bytes)),
                None => transaction
                    .prepare_cached("delete from objects where name = ?")?
                    .execute([name]),
            }?;
        }
        transaction.commit()?;
        (self.journal_bytes, self.has_failed) = (0, false);
        self.pending.clear();
        self.syncer.note_commit();
        Ok(())
    }
}

fn checksum(name: &[u8], bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(name);
    hasher.update(bytes);
    hasher.finalize()
}

pub fn encoded(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("it has no sequence of unknown length")
}
