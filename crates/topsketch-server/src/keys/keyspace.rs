//! The keys of Redis's sixteen databases, with their expiry and their memory.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hashbrown::HashMap;
use serde_bytes::Bytes;

use super::{Value, dump};
use crate::store::{Dirty, Encoder, Name, encoded, v1};

pub const DATABASES: usize = 16;

/// What a key costs beyond its name and its value.
const OVERHEAD: usize = 256;

type Key = Arc<[u8]>;

pub struct Entry {
    pub value: Value,
    pub expires: Option<i64>,
    /// The keyspace's version when the key was made, and when it last changed.
    born: u64,
    pub version: u64,
}

#[derive(Default)]
struct Database {
    entries: HashMap<Key, Entry>,
    /// A scan's cursor is a place in this order, so no key that stays is missed.
    by_birth: BTreeMap<u64, Key>,
}

#[derive(Default)]
pub struct Keyspace {
    databases: [Database; DATABASES],
    by_expiry: BTreeSet<(i64, u8, Key)>,
    used: usize,
    /// Grows with every change.
    version: u64,
    /// The version at the last checkpoint.
    saved: u64,
}

impl Keyspace {
    pub fn cost(key: &[u8], value_bytes: usize) -> usize {
        OVERHEAD + key.len() + value_bytes
    }

    pub fn used(&self) -> usize {
        self.used
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn len(&self, database: u8) -> usize {
        self.databases[usize::from(database)].entries.len()
    }

    pub fn expiring(&self, database: u8) -> usize {
        self.by_expiry.iter().filter(|(_, of, _)| *of == database).count()
    }

    #[inline]
    pub fn get(&self, database: u8, key: &[u8]) -> Option<&Entry> {
        self.databases[usize::from(database)].entries.get(key)
    }

    /// The keys from `cursor` on, each with its own cursor.
    pub fn scan(&self, database: u8, cursor: u64) -> impl Iterator<Item = (u64, &Key)> {
        self.databases[usize::from(database)]
            .by_birth
            .range(cursor..)
            .map(|(&born, key)| (born, key))
    }

    /// Changes a value in place. A `change` that fails must have changed nothing.
    #[inline]
    pub fn update<E>(
        &mut self,
        database: u8,
        key: &[u8],
        dirty: &mut Dirty,
        change: impl FnOnce(&mut Value) -> Result<(), E>,
    ) -> Option<Result<(), E>> {
        let (key, entry) = self.databases[usize::from(database)].entries.get_key_value_mut(key)?;
        let before = entry.value.bytes();
        Some(change(&mut entry.value).map(|()| {
            self.used = self.used + entry.value.bytes() - before;
            self.version += 1;
            if std::mem::replace(&mut entry.version, self.version) <= self.saved {
                dirty.mark_sized(Name::Key(database, key.clone()), before);
            }
        }))
    }

    /// Replaces whatever the key held.
    pub fn insert(
        &mut self,
        database: u8,
        key: &[u8],
        value: Value,
        expires: Option<i64>,
        dirty: &mut Dirty,
    ) {
        let (key, old) = (Key::from(key), self.remove(database, key, dirty));
        self.version += 1;
        self.used += Self::cost(&key, value.bytes());
        dirty.mark_sized(Name::Key(database, key.clone()), value.bytes());
        self.by_expiry.extend(expires.map(|time| (time, database, key.clone())));
        let (born, version) = (old.map_or(self.version, |old| old.born), self.version);
        let Database { entries, by_birth } = &mut self.databases[usize::from(database)];
        by_birth.insert(born, key.clone());
        entries.insert(key, Entry { value, expires, born, version });
    }

    pub fn remove(&mut self, database: u8, key: &[u8], dirty: &mut Dirty) -> Option<Entry> {
        let Database { entries, by_birth } = &mut self.databases[usize::from(database)];
        let (key, entry) = entries.remove_entry(key)?;
        by_birth.remove(&entry.born);
        self.version += 1;
        self.used -= Self::cost(&key, entry.value.bytes());
        if let Some(time) = entry.expires {
            self.by_expiry.remove(&(time, database, key.clone()));
        }
        dirty.mark(Name::Key(database, key));
        Some(entry)
    }

    pub fn set_expiry(
        &mut self,
        database: u8,
        key: &[u8],
        expires: Option<i64>,
        dirty: &mut Dirty,
    ) {
        let entries = &mut self.databases[usize::from(database)].entries;
        let Some((key, entry)) = entries.get_key_value_mut(key) else { return };
        if let Some(time) = std::mem::replace(&mut entry.expires, expires) {
            self.by_expiry.remove(&(time, database, key.clone()));
        }
        self.by_expiry.extend(expires.map(|time| (time, database, key.clone())));
        self.version += 1;
        entry.version = self.version;
        dirty.mark_sized(Name::Key(database, key.clone()), entry.value.bytes());
    }

    pub fn clear(&mut self, database: u8, dirty: &mut Dirty) {
        let keys = std::mem::take(&mut self.databases[usize::from(database)].by_birth);
        keys.values().for_each(|key| _ = self.remove(database, key, dirty));
        self.databases[usize::from(database)].entries.shrink_to_fit();
    }

    /// Removes the keys that have expired by `now`.
    #[inline]
    pub fn expire(&mut self, now: i64, dirty: &mut Dirty) {
        while let Some((_, database, key)) =
            self.by_expiry.first().filter(|(time, ..)| *time <= now).cloned()
        {
            self.remove(database, &key, dirty);
        }
    }

    /// Encodes the present state of a key, or returns `None` if it has been deleted.
    pub fn save(&mut self, database: u8, key: &[u8]) -> Option<Encoder> {
        let Entry { value, expires, .. } =
            self.databases[usize::from(database)].entries.get_mut(key)?;
        let random = if let Value::TopK(top) = value { top.decay.random } else { 0 };
        let (head, value) =
            (v1::Key { expires: *expires, random, dump: Bytes::new(&[]) }, value.snapshot());
        Some(Box::new(move |take| {
            take(&encoded(&head));
            dump::write_in_parts(&value, take);
        }))
    }

    pub fn restore(
        &mut self,
        database: u8,
        key: &[u8],
        bytes: &[u8],
        dirty: &mut Dirty,
    ) -> anyhow::Result<()> {
        anyhow::ensure!(usize::from(database) < DATABASES, "there is no database {database}");
        let (v1::Key { expires, random, dump }, rest) = postcard::take_from_bytes(bytes)?;
        let mut value = dump::read(if dump.is_empty() { rest } else { dump }, usize::MAX)?;
        if let Value::TopK(top) = &mut value {
            top.decay.random = random;
        }
        self.insert(database, key, value, expires, dirty);
        Ok(())
    }

    /// Notes that the store has every key as it now is.
    pub fn mark_saved(&mut self) {
        self.saved = self.version;
    }
}
