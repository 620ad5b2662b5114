//! The open database: the lock for writing to it, its write-ahead log, and what it does on a full
//! disk.
//!
//! SQLite would move its log into the database in the middle of some commit, which then waits for the
//! disk. Here a second connection moves nearly all of it while commits go on.

use std::fs::File;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use parking_lot::{Mutex, MutexGuard};
use rusqlite::Connection;

use super::folder::{Folder, VERSION};
use super::syncer::Syncer;

/// The log is moved once it has about so many bytes. A commit writes at least two pages to it.
const LOG_BYTES: usize = 16 << 20;
const COMMIT_BYTES: usize = 8 << 10;

/// Commits wait while the last of the log is moved. So it is first moved until only this much is left.
const LAST_BYTES: usize = 1 << 20;

/// How long other work may keep a commit waiting.
const STEP: Duration = Duration::from_millis(2);

/// The wait after a move that failed.
const RETRY: Duration = Duration::from_secs(1);

pub struct Database {
    writing: Mutex<Connection>,
    /// The connection that moves the log, and the time of its last failure.
    moving: Mutex<(Connection, Option<Instant>)>,
    /// Closing this drops SQLite's locks, so it comes after the connections.
    file: File,
    pub syncer: Syncer,
    pub folder: Folder,
    unmoved: AtomicUsize,
    /// Whether the last write failed, and whether the last move did.
    has_failed: AtomicBool,
    is_stuck: AtomicBool,
    /// Whether a deletion is using the reserved disk space, which other writes must not use up.
    is_reclaiming: AtomicBool,
}

impl Database {
    pub fn open(folder: Folder) -> Result<Self> {
        let (writing, moving) = (folder.connect()?, folder.connect()?);
        let (file, log) = folder.files()?;
        folder.make_reserve();
        Ok(Self {
            writing: writing.into(),
            moving: (moving, None).into(),
            file,
            unmoved: (log.metadata()?.len() as usize).into(),
            syncer: Syncer::new(log),
            folder,
            has_failed: false.into(),
            is_stuck: false.into(),
            is_reclaiming: false.into(),
        })
    }

    /// Runs `work`, which commits about so many `bytes`.
    pub fn write<T>(
        &self,
        bytes: usize,
        work: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<T> {
        let mut connection = self.writing.lock();
        let done = work(&mut connection);
        self.unmoved.fetch_add(bytes + COMMIT_BYTES, Relaxed);
        self.has_failed.store(done.is_err(), Relaxed);
        self.syncer.note_commit();
        MutexGuard::unlock_fair(connection);
        done
    }

    /// Repeats `step` while it returns true, in short transactions, so that commits can run in
    /// between.
    pub fn in_steps(&self, mut step: impl FnMut(&Connection) -> Result<bool>) -> Result<()> {
        let mut is_left = true;
        while is_left {
            self.write(16 * COMMIT_BYTES, |connection| {
                let (transaction, start) = (connection.transaction()?, Instant::now());
                while is_left && start.elapsed() < STEP {
                    is_left = step(&transaction)?;
                }
                Ok(transaction.commit()?)
            })?;
            self.maintain()?;
        }
        Ok(())
    }

    /// Fails while the space that is left must be kept for a deletion.
    pub fn check_room(&self) -> Result<()> {
        ensure!(!self.is_stuck.load(Relaxed) && !self.is_reclaiming(), "the database cannot grow");
        Ok(())
    }

    pub fn takes_writes(&self) -> bool {
        !self.has_failed.load(Relaxed) && self.check_room().is_ok()
    }

    /// Whether writes succeed and the disk has space for a whole log.
    pub fn has_room(&self) -> bool {
        self.takes_writes() && self.folder.free_bytes() > LOG_BYTES as u64
    }

    /// Moves the log if that is due, and notices when a disk that was full has room again.
    pub fn maintain(&self) -> Result<()> {
        let mut moving = self.moving.lock();
        let (connection, failed) = &mut *moving;
        if self.is_reclaiming() || failed.is_some_and(|time| time.elapsed() < RETRY) {
            return Ok(());
        }
        if self.unmoved.load(Relaxed) >= LOG_BYTES || failed.is_some() {
            let moved = self.move_log(connection);
            *failed = moved.is_err().then(Instant::now);
            self.is_stuck.store(moved.is_err(), Relaxed);
            moved?;
        }
        if self.has_failed.load(Relaxed) && self.folder.free_bytes() > LAST_BYTES as u64 {
            _ = self
                .write(0, |database| Ok(database.pragma_update(None, "user_version", VERSION)?));
        }
        Ok(())
    }

    fn move_log(&self, connection: &Connection) -> Result<()> {
        let move_some = || connection.query_one("pragma wal_checkpoint(passive)", [], |_| Ok(()));
        for _ in 0..4 {
            self.unmoved.store(0, Relaxed);
            move_some()?;
            // SQLite syncs only once all is moved, which would leave it all to the last step.
            self.file.sync_data()?;
            if self.unmoved.load(Relaxed) <= LAST_BYTES {
                break;
            }
        }
        // The next commit starts the log again only if all of it has been moved.
        let _writing = self.writing.lock();
        self.unmoved.store(0, Relaxed);
        Ok(move_some()?)
    }

    /// Moves all of the log, and gives its space back.
    pub fn empty_log(&self) -> Result<()> {
        let empty = |database: &mut Connection| {
            Ok(database.query_one("pragma wal_checkpoint(truncate)", [], |_| Ok(()))?)
        };
        self.write(0, empty).inspect(|()| self.is_stuck.store(false, Relaxed))
    }

    pub fn is_reclaiming(&self) -> bool {
        self.is_reclaiming.load(Relaxed)
    }

    pub fn start_reclaiming(&self) {
        self.is_reclaiming.store(true, Relaxed);
        self.folder.drop_reserve();
    }

    pub fn end_reclaiming(&self) -> Result<()> {
        let emptied = self.empty_log().inspect(|()| self.folder.make_reserve());
        self.is_reclaiming.store(false, Relaxed);
        emptied
    }
}
