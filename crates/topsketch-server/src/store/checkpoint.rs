//! Stores the objects that changed, so that the journal up to there can go.
//!
//! A checkpoint writes its objects in pieces, under a new *generation*, beside their old pieces.
//! One small commit then makes that generation current, and stale pieces are deleted afterwards. So
//! a kill at any point leaves either the old objects with all their journal, or the new ones.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use rusqlite::Connection;

use super::{Database, Dirty, Name, checksum, encoded};

const PIECE_BYTES: usize = 512 << 10;

/// The piece number that marks an object as deleted.
pub const GONE: i64 = -1;

/// A checkpoint is due once the journal is this long and longer than what would be written, or this
/// old. That bounds the disk's use.
const JOURNAL_BYTES: usize = 64 << 20;
const JOURNAL_AGE: Duration = Duration::from_secs(60);

/// It is also due once a replay would take this long, and longer than writing at this rate.
const REPLAY_TIME: Duration = Duration::from_secs(1);
const BYTES_A_SECOND: f64 = 100e6;

/// Writers wait while a checkpoint's snapshot is taken, so one is also due at this many changed
/// objects.
const MAX_OBJECTS: usize = 100_000;

/// The wait after a checkpoint that failed.
const RETRY: Duration = Duration::from_secs(5);

/// Passes an object's stored form to a callback, in chunks. It shares what it can with the live
/// object.
pub type Encoder = Box<dyn FnOnce(&mut dyn FnMut(&[u8])) + Send>;

/// What had changed when the journal had reached `last_entry`.
pub struct Checkpoint {
    /// A deleted object has no encoder.
    pub objects: Vec<(Name, Option<Encoder>)>,
    /// The summaries of charts that were deleted. The journal can be replayed without those.
    pub deleted: Vec<Name>,
    pub last_entry: i64,
}

pub struct Checkpointer {
    pub database: Arc<Database>,
    generation: i64,
    /// The names that may have stale pieces.
    stale: Vec<Vec<u8>>,
    ended: Instant,
    has_failed: bool,
}

impl Checkpointer {
    pub fn new(database: Arc<Database>, generation: i64, stale: Vec<Vec<u8>>) -> Self {
        Self { database, generation, stale, ended: Instant::now(), has_failed: false }
    }

    pub fn is_due(&self, journal_bytes: usize, dirty: &Dirty) -> bool {
        let (age, objects) = (self.ended.elapsed(), dirty.names().len());
        let is_long = journal_bytes > JOURNAL_BYTES.max(dirty.bytes()) || objects > MAX_OBJECTS;
        let is_old = age > JOURNAL_AGE && (journal_bytes > 0 || objects > 0);
        let is_slow = dirty.work
            > REPLAY_TIME.max(Duration::from_secs_f64(dirty.bytes() as f64 / BYTES_A_SECOND));
        self.database.is_reclaiming()
            || if self.has_failed { age > RETRY } else { is_long || is_old || is_slow }
    }

    /// `checkpoint` is an error if no snapshot could be taken. If this fails, the caller must mark
    /// the objects dirty again.
    pub fn store(&mut self, checkpoint: Result<Checkpoint>) -> Result<()> {
        let is_reclaiming = self.database.is_reclaiming();
        let mut stored = checkpoint.and_then(|checkpoint| self.write(checkpoint, is_reclaiming));
        if is_reclaiming {
            let freed = self.tidy().and_then(|()| self.vacuum(true));
            stored = stored.and(freed).and(self.database.end_reclaiming());
        }
        (self.ended, self.has_failed) = (Instant::now(), stored.is_err());
        stored
    }

    fn write(
        &mut self,
        Checkpoint { objects, mut deleted, last_entry }: Checkpoint,
        is_reclaiming: bool,
    ) -> Result<()> {
        // Pieces of a checkpoint that failed have this one's generation.
        self.tidy()?;
        if is_reclaiming {
            self.database.in_steps(|database| {
                let Some(name) = deleted.pop() else { return Ok(false) };
                Ok(database
                    .prepare_cached("delete from pieces where name = ?")?
                    .execute([encoded(&name)])
                    .map(|_| true)?)
            })?;
        }
        let generation = self.generation + 1;
        let mut pieces =
            Pieces { database: &self.database, generation, rows: Vec::new(), bytes: 0 };
        for (name, encoder) in objects {
            let name = encoded(&name);
            self.stale.push(name.clone());
            pieces.add(name, encoder)?;
        }
        pieces.flush()?;
        let row = (generation, last_entry, checksum(&[], generation, last_entry, &[]));
        self.database.write(0, |database| {
            Ok(database.execute(
                "update checkpoint set generation = ?, last_entry = ?, checksum = ?",
                row,
            )?)
        })?;
        self.generation = generation;

        let oldest =
            "delete from journal where number = (select min(number) from journal) and number <= ?";
        self.database
            .in_steps(|database| Ok(database.prepare_cached(oldest)?.execute([last_entry])? > 0))?;
        self.tidy()?;
        self.vacuum(false)
    }

    /// Deletes the stale pieces. An object's deletion mark is removed only after its older pieces.
    fn tidy(&mut self) -> Result<()> {
        let one = "delete from pieces where rowid = (
            select rowid from pieces where name = ?1 and (piece < 0 or generation is not
                (select max(generation) from pieces where name = ?1 and generation <= ?2))
            order by generation limit 1)";
        let mut left = &self.stale[..];
        self.database.in_steps(|database| {
            let Some((name, rest)) = left.split_first() else { return Ok(false) };
            if database.prepare_cached(one)?.execute((name, self.generation))? == 0 {
                left = rest;
            }
            Ok(true)
        })?;
        self.stale = Vec::new();
        Ok(())
    }

    /// Returns free pages to the system. Unless `all` is set, it keeps what the next checkpoint
    /// will need.
    fn vacuum(&self, all: bool) -> Result<()> {
        let count = |database: &Connection, name| {
            database.pragma_query_value(None, name, |row| row.get::<_, i64>(0))
        };
        self.database.in_steps(|database| {
            let (free, pages) =
                (count(database, "freelist_count")?, count(database, "page_count")?);
            let needed =
                2 * (pages - free) + 2 * JOURNAL_BYTES as i64 / count(database, "page_size")?;
            if all || free > needed {
                database.pragma(None, "incremental_vacuum", 64, |_| Ok(()))?;
            }
            Ok(count(database, "freelist_count")? < free)
        })
    }
}

/// Rows that wait for their transaction: each a name, a piece's number and its bytes.
struct Pieces<'a> {
    database: &'a Database,
    generation: i64,
    rows: Vec<(Vec<u8>, i64, Vec<u8>)>,
    bytes: usize,
}

impl Pieces<'_> {
    fn add(&mut self, name: Vec<u8>, encoder: Option<Encoder>) -> Result<()> {
        let Some(encode) = encoder else { return self.push(name, GONE, Vec::new()) };
        let (mut number, mut piece, mut outcome) = (0, Vec::new(), Ok(()));
        encode(&mut |bytes| {
            for bytes in bytes.chunks(PIECE_BYTES) {
                if piece.len() + bytes.len() > PIECE_BYTES {
                    let whole = std::mem::take(&mut piece);
                    outcome = std::mem::replace(&mut outcome, Ok(()))
                        .and_then(|()| self.push(name.clone(), number, whole));
                    number += 1;
                }
                piece.extend_from_slice(bytes);
            }
        });
        outcome.and_then(|()| self.push(name, number, piece))
    }

    fn push(&mut self, name: Vec<u8>, number: i64, bytes: Vec<u8>) -> Result<()> {
        // Inserting a row costs about as much as writing 1,024 more bytes.
        self.bytes += name.len() + bytes.len() + 1024;
        self.rows.push((name, number, bytes));
        if self.bytes >= PIECE_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        let generation = self.generation;
        let rows = Vec::from_iter(self.rows.drain(..).map(|(name, number, bytes)| {
            let sum = checksum(&name, generation, number, &bytes);
            (name, generation, number, sum, bytes)
        }));
        self.database.write(std::mem::take(&mut self.bytes), |database| {
            let transaction = database.transaction()?;
            for row in rows {
                transaction
                    .prepare_cached("insert into pieces values (?, ?, ?, ?, ?)")?
                    .execute(row)?;
            }
            Ok(transaction.commit()?)
        })?;
        self.database.maintain()
    }
}
