//! What a command on keys sees: one database, the time, and the limits on its memory and work.

use crate::keys::{DATABASES, Entry, Keyspace, MAX_VALUE_BYTES, Value};
use crate::redis::numbers::integer;
use crate::redis::replies::Outcome;
use crate::store::Dirty;

/// Work is counted in bytes hashed or copied. This much takes about a second.
const MAX_WORK: u64 = 1 << 30;

pub const WRONG_TYPE: &str = "WRONGTYPE Operation against a key holding the wrong kind of value";
pub const NO_MEMORY: &str = "OOM command not allowed when used memory > 'maxmemory'.";

pub struct Database<'a> {
    pub keys: &'a mut Keyspace,
    pub dirty: &'a mut Dirty,
    pub index: u8,
    pub now: i64,
    /// The most memory that all keys may use.
    pub cap: usize,
    /// The request's work so far. A replay has no limit on it.
    pub work: Option<&'a mut u64>,
}

/// Adds to a request's work, and fails if that would hold up every other client for too long.
#[inline]
pub fn charge(work: Option<&mut u64>, more: u64) -> Outcome {
    let Some(work) = work else { return Ok(()) };
    let sum = Some(work.saturating_add(more)).filter(|&sum| sum <= MAX_WORK);
    *work = sum.ok_or("ERR this command or transaction is too much work at once; split it")?;
    Ok(())
}

/// The work of hashing `items` of `bytes` in all for `depth` rows.
#[inline]
pub fn hashing(items: usize, bytes: usize, depth: u32) -> u64 {
    (bytes as u64 / 4 + 8 * items as u64) * u64::from(depth)
}

pub fn index(word: &[u8]) -> Outcome<u8> {
    let index = integer(word).ok_or(super::NOT_AN_INTEGER)?;
    Ok((0..DATABASES as i64)
        .contains(&index)
        .then_some(index as u8)
        .ok_or("ERR DB index is out of range")?)
}

impl Database<'_> {
    #[inline]
    pub fn get(&self, key: &[u8]) -> Option<&Entry> {
        self.keys.get(self.index, key)
    }

    /// A value, and the request's work to add to.
    #[inline]
    pub fn read(
        &mut self,
        key: &[u8],
        missing: &'static str,
    ) -> Outcome<(&Value, Option<&mut u64>)> {
        Ok((&self.keys.get(self.index, key).ok_or(missing)?.value, self.work.as_deref_mut()))
    }

    #[inline]
    pub fn update(
        &mut self,
        key: &[u8],
        missing: &'static str,
        change: impl FnOnce(&mut Value, Option<&mut u64>) -> Outcome,
    ) -> Outcome {
        let work = self.work.as_deref_mut();
        self.keys.update(self.index, key, self.dirty, |value| change(value, work)).ok_or(missing)?
    }

    pub fn charge(&mut self, work: usize) -> Outcome {
        charge(self.work.as_deref_mut(), work as u64)
    }

    #[inline]
    pub fn room(&self) -> usize {
        self.cap.saturating_sub(self.keys.used())
    }

    /// The most that a new value may take under `key` of database `index`.
    pub fn room_for(&self, index: u8, key: &[u8]) -> Option<usize> {
        let freed =
            self.keys.get(index, key).map_or(0, |old| Keyspace::cost(key, old.value.bytes()));
        Some(
            self.room()
                .saturating_add(freed)
                .checked_sub(Keyspace::cost(key, 0))?
                .min(MAX_VALUE_BYTES),
        )
    }

    pub fn fits(&self, key: &[u8], bytes: u64) -> bool {
        self.room_for(self.index, key).is_some_and(|room| bytes <= room as u64)
    }

    pub fn insert(&mut self, key: &[u8], value: Value, expires: Option<i64>) {
        self.keys.insert(self.index, key, value, expires, self.dirty);
    }

    pub fn remove(&mut self, key: &[u8]) -> Option<Entry> {
        self.keys.remove(self.index, key, self.dirty)
    }
}
