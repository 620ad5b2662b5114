//! What only the holder of the writers' lock touches: the journal, and Redis's keys.

use serde_bytes::Bytes;

use crate::charts::Charts;
use crate::error::{Reason, RequestError, Result};
use crate::keys::Keyspace;
use crate::store::v2::{Change, Entry};
use crate::store::{self, Checkpoint, Checkpointer, Dirty, Folder, Journal, Name, Stored};

pub struct Writer {
    pub journal: Option<Journal>,
    pub dirty: Dirty,
    pub keys: Keyspace,
    /// Whether changes are made before their commit, which the Redis port shares among its clients.
    pub defers: bool,
    /// The entry that is being gathered: its database, its time and its requests.
    requests: (u8, i64, Vec<u8>),
    /// Why changes that were made already could not be committed.
    trouble: Option<RequestError>,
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
            trouble: None,
        }
    }

    /// Restores `charts` and the keys from the store in `folder`.
    pub fn open(folder: Folder, charts: &mut Charts) -> anyhow::Result<(Self, Checkpointer)> {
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

    /// What a restart would replay.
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

    /// The same for a change that frees space, which a full disk does not refuse.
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
            if (self.requests.0, self.requests.1) != (database, now) {
                self.end_requests();
                (self.requests.0, self.requests.1) = (database, now);
            }
            self.requests.2.extend_from_slice(request);
        }
    }

    pub fn end_requests(&mut self) {
        let (database, now, requests) = &mut self.requests;
        if let Some(journal) = self.journal.as_mut().filter(|_| !requests.is_empty()) {
            let requests = std::mem::take(requests);
            journal.append::<()>(&Entry::Keys {
                database: *database,
                now: *now,
                requests: Bytes::new(&requests),
            });
        }
    }

    /// The journal must know of it, or a clock that was set back could bring a key back in a replay.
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
        self.trouble.is_none() && (has_pending || !self.requests.2.is_empty())
    }

    pub fn commit(&mut self) -> Result<()> {
        self.trouble = self
            .journal
            .as_mut()
            .and_then(|journal| journal.commit().err())
            .map(|error| disk(&error));
        self.trouble.clone().map_or(Ok(()), Err)
    }

    /// Refuses to make more changes while earlier ones cannot be committed.
    #[inline]
    pub fn check_disk(&mut self) -> Result<()> {
        if self.trouble.is_some() { self.commit() } else { Ok(()) }
    }

    /// A snapshot of what has changed, and the list of that, to mark again if it cannot be stored.
    pub fn checkpoint(&mut self, charts: &Charts) -> anyhow::Result<(Checkpoint, Dirty)> {
        self.journal.iter_mut().try_for_each(Journal::commit)?;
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
    Reason::Disk.because(format!("the server cannot write to its disk, which may be full: {error}"))
}
