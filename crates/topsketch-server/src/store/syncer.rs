//! Flushes commits to the disk, without holding up the next ones. One sync covers every commit
//! before it.

use std::fs::File;
use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::Mutex;

pub struct Syncer {
    /// SQLite's write-ahead log. SQLite syncs it itself before it moves pages out of it.
    log: File,
    commits: AtomicU64,
    synced: Mutex<u64>,
}

impl Syncer {
    pub fn new(log: File) -> Self {
        // What a killed server left may not have reached the disk.
        Self { log, commits: 1.into(), synced: 0.into() }
    }

    pub fn note_commit(&self) {
        self.commits.fetch_add(1, SeqCst);
    }

    /// Returns once every commit so far is on the disk.
    pub fn sync(&self) -> io::Result<()> {
        let needed = self.commits.load(SeqCst);
        let mut synced = self.synced.lock();
        if *synced < needed {
            let covered = self.commits.load(SeqCst);
            self.log.sync_data()?;
            *synced = covered;
        }
        Ok(())
    }
}
