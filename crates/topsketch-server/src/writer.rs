//! The state that the writers' lock protects: the journal, and Redis's keys.

use serde_bytes::Bytes;

use crate::charts::StoredCharts;
use crate::error::{DISK_ERROR, Reason, RequestError, Result};
use crate::keys::Keyspace;
use crate::store::v2::{Change, Entry};
use crate::store::{self, Checkpoint, Checkpointer, Dirty, Folder, Journal, Name, Stored};

pub struct Writer {
    pub journal: Option<Journal>,
    pub dirty: Dirty,
    pub keys: Keyspace,
    /// Whether changes are applied before they are committed. The Redis port does that, so that
    /// several clients can share one commit.
    pub defers: bool,
    requests: PendingRequests,
    /// Why the last commit of changes that were already applied failed.
    commit_error: Option<RequestError>,
}

/// The Redis requests that will form the next journal entry.
#[derive(Default)]
struct PendingRequests {
    database: u8,
    now: i64,
    bytes: Vec<u8>,
}

impl Writer {
    pub fn in_memory() -> Self {
        let (dirty, keys) = (Dirty::new(false), Keyspace::default());
        Self {
            journal: None,
            dirty,
            keys,
            defers: false,
            requests: Default::default(),
            commit_error: None,
        }
    }

    /// Restores `charts` and the keys from the store in `folder`.
    pub fn open(folder: Folder, charts: &mut StoredCharts) -> anyhow::Result<(Self, Checkpointer)> {
        let (mut keys, mut dirty) = (Keyspace::default(), Dirty::new(true));
        let restore = |stored: Stored| match stored {
            Stored::Object(Name::Key(database, key), bytes) => keys
                .restore(database, &key, bytes, &mut Dirty::new(false))
                .map(|()| keys.mark_saved()),
            Stored::Object(name, bytes) => charts.restore(name, bytes),
            Stored::Entry(Entry::Charts(change)) => charts.replay(change, &mut dirty),
            // On a full disk, a deleted chart loses its summaries before the journal loses its entries.
            Stored::Entry(Entry::Chart { chart, change: change @ Change::TakeBack { .. } }) => {
                _ = charts.get_mut(chart)?.apply(change, &mut dirty);
                Ok(())
            }
            Stored::Entry(Entry::Chart { chart, change }) => {
                Ok(charts.get_mut(chart)?.apply(change, &mut dirty)?)
            }
            Stored::Entry(Entry::Keys { database, now, requests }) => {
                crate::redis::replay(&mut keys, &mut dirty, database, now, requests)
            }
        };
        let (journal, checkpointer) = store::open(folder, restore)?;
        Ok((Self { journal: Some(journal), dirty, keys, ..Self::in_memory() }, checkpointer))
    }

    /// The size of the journal that a restart would replay.
    pub fn journal_bytes(&self) -> usize {
        self.journal.as_ref().map_or(0, |journal| journal.bytes)
    }

    /// Journals the entries of a change that is about to be made.
    pub fn journal(&mut self, append: impl FnOnce(&mut Journal)) -> Result<()> {
        match &mut self.journal {
            Some(journal) if self.defers => append(journal),
            Some(journal) => {
                journal.write(append, Journal::commit).map_err(|error| disk(&error))?
            }
            None => {}
        }
        Ok(())
    }

    /// Journals a change that frees space. Unlike [`Self::journal`], it succeeds on a full disk.
    pub fn journal_deletion(&mut self, entry: &Entry) -> Result<()> {
        if self.defers {
            return self.journal(|journal| journal.append(entry));
        }
        let Some(journal) = &mut self.journal else { return Ok(()) };
        journal
            .write(|journal| journal.append(entry), Journal::commit_deletion)
            .map_err(|error| disk(&error))
    }

    /// Journals a change that no client asked for. It may wait for a later commit.
    pub fn journal_own(&mut self, entry: &Entry) {
        if let Some(journal) = &mut self.journal {
            journal.append(entry);
            if !self.defers {
                _ = journal.commit();
            }
        }
    }

    /// Notes a request that changed keys. [`Self::end_requests`] must follow under the same lock.
    #[inline]
    pub fn journal_request(&mut self, database: u8, now: i64, request: &[u8]) {
        if self.journal.is_some() {
            if (self.requests.database, self.requests.now) != (database, now) {
                self.end_requests();
                (self.requests.database, self.requests.now) = (database, now);
            }
            self.requests.bytes.extend_from_slice(request);
        }
    }

    pub fn end_requests(&mut self) {
        let PendingRequests { database, now, bytes: requests } = &mut self.requests;
        if let Some(journal) = self.journal.as_mut().filter(|_| !requests.is_empty()) {
            let requests = std::mem::take(requests);
            journal.append::<()>(&Entry::Keys {
                database: *database,
                now: *now,
                requests: Bytes::new(&requests),
            });
        }
    }

    /// Removes the keys that have expired, and journals that. Otherwise a replay could bring a key
    /// back after the clock was set back.
    #[inline]
    pub fn expire(&mut self, now: i64) {
        let before = self.keys.version();
        self.keys.expire(now, &mut self.dirty);
        if let Some(journal) = self.journal.as_mut().filter(|_| self.keys.version() != before) {
            journal.append::<()>(&Entry::Keys { database: 0, now, requests: Bytes::new(&[]) });
        }
    }

    pub fn awaits_commit(&self) -> bool {
        let has_pending = self.journal.as_ref().is_some_and(Journal::has_pending);
        self.commit_error.is_none() && (has_pending || !self.requests.bytes.is_empty())
    }

    pub fn commit(&mut self) -> Result<()> {
        self.commit_error = self
            .journal
            .as_mut()
            .and_then(|journal| journal.commit().err())
            .map(|error| disk(&error));
        self.commit_error.clone().map_or(Ok(()), Err)
    }

    /// Fails while earlier changes cannot be committed, so that no more are applied.
    #[inline]
    pub fn check_disk(&mut self) -> Result<()> {
        if self.commit_error.is_some() { self.commit() } else { Ok(()) }
    }

    /// Takes a snapshot of the objects that changed. Also returns their names, so that the caller
    /// can mark them dirty again if the snapshot cannot be stored.
    pub fn checkpoint(&mut self, charts: &StoredCharts) -> anyhow::Result<(Checkpoint, Dirty)> {
        if let Some(journal) = &mut self.journal {
            journal.commit()?;
        }
        let dirty = std::mem::replace(&mut self.dirty, Dirty::new(true));
        let object = |name: &Name| match name {
            Name::Key(database, key) => (name.clone(), self.keys.save(*database, key)),
            _ => (name.clone(), charts.save(name)),
        };
        let objects = dirty.names().map(object).collect();
        let is_deleted =
            |name: &&Name| matches!(name, Name::Slice(chart, ..) if !charts.0.contains_key(chart));
        let deleted = dirty.names().filter(is_deleted).cloned().collect();
        self.keys.mark_saved();
        let last_entry = self.journal.as_ref().map_or(0, |journal| journal.last_entry);
        Ok((Checkpoint { objects, deleted, last_entry }, dirty))
    }
}

fn disk(error: &anyhow::Error) -> RequestError {
    Reason::Disk.because(format!("{DISK_ERROR}: {error}"))
}
