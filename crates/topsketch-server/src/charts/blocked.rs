//! The keys that a chart counts and does not list.

use std::collections::BTreeMap;
use std::sync::Arc;

use hashbrown::HashSet;
use serde::Serialize;
use topsketch_engine::answer::json::text_and_hex;

use super::batch::{check_group, check_key};
use crate::error::{Reason, Result};

const MAX_KEYS: usize = 100_000;

/// What a blocked key costs in memory, apart from its bytes and its group's.
const OVERHEAD: usize = 128;

/// A snapshot shares these until the chart changes them.
type Keys = Arc<HashSet<Vec<u8>>>;

/// The blocked keys by group. Keys that are blocked in every list are under the empty group.
#[derive(Clone, Default)]
pub struct Blocked {
    groups: BTreeMap<Vec<u8>, Keys>,
    len: usize,
    used: usize,
}

/// The keys that one list leaves out.
#[derive(Clone, Default)]
pub struct Hidden([Option<Keys>; 2]);

#[derive(Serialize, utoipa::ToSchema)]
pub struct BlockedKey {
    key: String,
    /// The key's true bytes, if they are not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    key_hex: Option<String>,
    /// The group in which the key is blocked, or null if it is blocked in every list.
    group: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    group_hex: Option<String>,
}

impl Hidden {
    pub fn has(&self, key: &[u8]) -> bool {
        self.0.iter().flatten().any(|keys| keys.contains(key))
    }
}

fn bytes(group: &[u8], key: &[u8]) -> usize {
    OVERHEAD + group.len() + key.len()
}

impl Blocked {
    pub fn used(&self) -> usize {
        self.used
    }

    pub fn has(&self, group: &[u8], key: &[u8]) -> bool {
        self.groups.get(group).is_some_and(|keys| keys.contains(key))
    }

    /// The keys to leave out of the list of `group`, or with `None` the list of all groups
    /// together.
    pub fn hidden(&self, group: Option<&[u8]>) -> Hidden {
        Hidden([Some(&b""[..]), group].map(|group| self.groups.get(group?).cloned()))
    }

    /// Checks a new block against the limits, and returns the bytes that it adds.
    pub fn admit(&self, group: &[u8], key: &[u8]) -> Result<usize> {
        check_key(key).and(check_group(group))?;
        if self.len >= MAX_KEYS {
            return Err(Reason::OverLimit
                .because("a chart can block at most 100,000 keys; unblock some first"));
        }
        Ok(bytes(group, key))
    }

    pub fn set(&mut self, group: Vec<u8>, key: Vec<u8>, is_blocked: bool) {
        let bytes = bytes(&group, &key);
        let keys = Arc::make_mut(self.groups.entry(group.clone()).or_default());
        if !is_blocked && keys.remove(&key) {
            (self.len, self.used) = (self.len - 1, self.used - bytes);
        } else if is_blocked && keys.insert(key) {
            (self.len, self.used) = (self.len + 1, self.used + bytes);
        }
        if keys.is_empty() {
            self.groups.remove(&group);
        }
    }

    /// Each group and key, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        let groups = self.groups.iter();
        groups.flat_map(|(group, keys)| keys.iter().map(move |key| (&group[..], &key[..])))
    }

    /// Sorted by group, and then by key.
    pub fn list(&self) -> Vec<BlockedKey> {
        let mut all = Vec::from_iter(self.iter());
        all.sort_unstable();
        let listed = all.into_iter().map(|(group, key)| {
            let ((key, key_hex), (group, group_hex)) = (text_and_hex(key), text_and_hex(group));
            let group = (!group.is_empty()).then(|| group.into());
            BlockedKey { key: key.into(), key_hex, group, group_hex }
        });
        listed.collect()
    }
}

#[test]
fn blocked_keys_are_listed_once_and_in_order() {
    let mut blocked = Blocked::default();
    for (group, key) in [("DE", "b"), ("", "cc"), ("DE", "a"), ("DE", "b")] {
        blocked.set(group.into(), key.into(), true);
    }
    blocked.set("DE".into(), "never".into(), false);
    let listed = blocked.list().into_iter().map(|one| (one.group, one.key));
    let expected = [(None, "cc"), (Some("DE"), "a"), (Some("DE"), "b")];
    assert!(listed.eq(expected.map(|(group, key)| (group.map(String::from), key.into()))));
    assert!(blocked.has(b"DE", b"a") && !blocked.has(b"FR", b"a"));
    assert_eq!((blocked.len, blocked.used()), (3, 3 * OVERHEAD + 8));
    blocked.set("DE".into(), "a".into(), false);
    assert_eq!((blocked.len, blocked.used()), (2, 2 * OVERHEAD + 5));
}

#[test]
fn a_chart_blocks_up_to_its_limit_and_gets_the_memory_back() {
    let (mut blocked, keys) = (Blocked::default(), (0..MAX_KEYS).map(usize::to_le_bytes));
    for key in keys.clone() {
        let used = blocked.used() + blocked.admit(b"DE", &key).unwrap();
        blocked.set(b"DE".into(), key.into(), true);
        assert_eq!(blocked.used(), used);
    }
    assert_eq!(blocked.admit(b"", b"more").unwrap_err().reason, Reason::OverLimit);
    keys.for_each(|key| blocked.set(b"DE".into(), key.into(), false));
    assert_eq!((blocked.used(), blocked.groups.len()), (0, 0));
}
