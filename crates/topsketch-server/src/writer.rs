//! What only the holder of the writers' lock touches: the store, and Redis's keys.

use serde_bytes::Bytes;

use crate::charts::Charts;
use crate::error::{Reason, RequestError, Result};
use crate::keys::Keyspace;
use crate::store::v1::{Change, Entry};
use crate::store::{Dirty, Name, Store, Stored};

pub struct Writer {
    pub store: Option<Store>,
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
    /// Restores `charts` and the keys from the store in `folder`, if there is one.
    pub fn open(folder: Option<&std::path::Path>, charts: &mut Charts) -> anyhow::Result<Self> {
        let (mut keys, mut dirty) = (Keyspace::default(), Dirty::new(folder.is_some()));
        let restore = |stored: Stored| match stored {
            Stored::Object(Name::Key(database, key), bytes) => keys
                .restore(database, &key, bytes, &mut Dirty::new(false))
                .map(|()| keys.mark_saved()),
            Stored::Object(name, bytes) => charts.restore(name, bytes),
            Stored::Entry(Entry::Charts(change)) => charts.replay(change, &mut dirty),
            Stored::Entry(Entry::Keys { database, now, requests }) => {
                crate::redis::replay(&mut keys, &mut dirty, database, now, requests)
            }
        };
        let store = folder.map(|folder| Store::open(folder, restore)).transpose()?;
        Ok(Self { store, dirty, keys, defers: false, requests: Default::default(), trouble: None })
    }

    pub fn journal<'a>(&mut self, change: impl FnOnce() -> Change<'a>) -> Result<()> {
        match &mut self.store {
            Some(store) if self.defers => store.append(&Entry::Charts(change())),
            Some(store) => store.write(&Entry::Charts(change())).map_err(|error| disk(&error))?,
            None => {}
        }
        Ok(())
    }

    /// Notes a request that changed keys. [`Self::end_requests`] must follow under the same lock.
    #[inline]
    pub fn journal_request(&mut self, database: u8, now: i64, request: &[u8]) {
        if self.store.is_some() {
            if (self.requests.0, self.requests.1) != (database, now) {
                self.end_requests();
                (self.requests.0, self.requests.1) = (database, now);
            }
            self.requests.2.extend_from_slice(request);
        }
    }

    pub fn end_requests(&mut self) {
        let (database, now, requests) = &mut self.requests;
        if let Some(store) = self.store.as_mut().filter(|_| !requests.is_empty()) {
            let requests = std::mem::take(requests);
            store.append(&Entry::Keys {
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
        if let Some(store) = self.store.as_mut().filter(|_| self.keys.version() != before) {
            store.append(&Entry::Keys { database: 0, now, requests: Bytes::new(&[]) });
        }
    }

    pub fn awaits_commit(&self) -> bool {
        let has_pending = self.store.as_ref().is_some_and(Store::has_pending);
        self.trouble.is_none() && (has_pending || !self.requests.2.is_empty())
    }

    pub fn commit(&mut self) -> Result<()> {
        self.trouble =
            self.store.as_mut().and_then(|store| store.commit().err()).map(|error| disk(&error));
        self.trouble.clone().map_or(Ok(()), Err)
    }

    /// Refuses to make more changes while earlier ones cannot be committed.
    #[inline]
    pub fn check_disk(&mut self) -> Result<()> {
        if self.trouble.is_some() { self.commit() } else { Ok(()) }
    }

    pub fn checkpoint(&mut self, charts: &Charts) -> anyhow::Result<()> {
        let Some(store) = &mut self.store else { return Ok(()) };
        let save = |name: &Name| match name {
            Name::Key(database, key) => self.keys.save(*database, key),
            _ => charts.save(name),
        };
        store.checkpoint(self.dirty.names().map(|name| (name, save(name))))?;
        tracing::debug!(objects = self.dirty.names().len(), "checkpoint");
        self.dirty = Dirty::new(true);
        self.keys.mark_saved();
        Ok(())
    }
}

fn disk(error: &anyhow::Error) -> RequestError {
    Reason::Disk.because(format!("the server cannot write to its disk, which may be full: {error}"))
}
