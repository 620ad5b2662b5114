//! The events of one request. A request may hold millions of tiny ones, so each takes little space.

use hashbrown::HashMap;
use topsketch_engine::MAX_KEY_BYTES;
use topsketch_engine::answer::Bytes;
use topsketch_wire::MAX_GROUP_BYTES;

use crate::error::{Result, invalid};

/// Marks an event that has no time of its own. No parsed time can have this value.
const ARRIVAL: i64 = i64::MIN;

#[derive(Clone, Default)]
pub struct Batch {
    /// The distinct names of groups. Events with no group belong to the empty name.
    pub groups: Vec<Bytes>,
    /// The events' keys, concatenated.
    pub keys: Vec<u8>,
    /// For each event: the length of its key, and its index in `groups`.
    places: Vec<[u32; 2]>,
    /// `weights` and `times` end with the last event whose value is not the default.
    weights: Vec<u64>,
    times: Vec<i64>,
    by_name: HashMap<Bytes, u32>,
}

#[derive(Clone, Copy)]
pub struct Event {
    pub key_len: u32,
    pub group: u32,
    pub weight: u64,
    /// `None` is the time of arrival.
    pub time: Option<i64>,
}

#[inline]
pub(super) fn check_key(key: &[u8]) -> Result<()> {
    match key.len() {
        0 => Err(invalid("the key is empty")),
        1..=MAX_KEY_BYTES => Ok(()),
        _ => Err(invalid("the key is longer than 1 MiB")),
    }
}

pub(super) fn check_group(group: &[u8]) -> Result<()> {
    if group.len() > MAX_GROUP_BYTES {
        return Err(invalid(format!("the group is longer than {MAX_GROUP_BYTES} bytes")));
    }
    Ok(())
}

impl Batch {
    /// A batch with capacity for the events that `len` bytes of JSON usually hold.
    pub fn with_space(len: usize) -> Self {
        let (events, groups) = (len / 40, (len / 40).min(256));
        Self {
            groups: Vec::with_capacity(groups),
            keys: Vec::with_capacity(len / 2),
            places: Vec::with_capacity(events),
            by_name: HashMap::with_capacity(groups),
            ..Self::default()
        }
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn events(&self) -> impl ExactSizeIterator<Item = Event> {
        self.places.iter().enumerate().map(|(at, &[key_len, group])| Event {
            key_len,
            group,
            weight: self.weights.get(at).copied().unwrap_or(1),
            time: self.times.get(at).copied().filter(|&time| time != ARRIVAL),
        })
    }

    /// Each event with its key and its group.
    pub(super) fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8], Event)> {
        let mut keys = &self.keys[..];
        self.events().map(move |event| {
            let key = keys.split_off(..event.key_len as usize).unwrap_or_default();
            (key, &self.groups[event.group as usize][..], event)
        })
    }

    /// Each event as a batch of its own.
    pub fn singles(&self) -> impl Iterator<Item = Result<Self>> {
        self.iter().map(|(key, group, event)| {
            let mut single = Self::default();
            single.push(key, group, event.weight, event.time).map(|()| single)
        })
    }

    #[inline]
    pub fn push(&mut self, key: &[u8], group: &[u8], weight: u64, time: Option<i64>) -> Result<()> {
        check_key(key)?;
        check_group(group)?;
        let group = self.by_name.get(group).copied().unwrap_or_else(|| {
            let (name, place) = (Bytes::from_slice(group), self.groups.len() as u32);
            self.by_name.insert(name.clone(), place);
            self.groups.push(name);
            place
        });
        self.keys.extend_from_slice(key);
        if weight != 1 {
            self.weights.resize(self.len(), 1);
            self.weights.push(weight);
        }
        if let Some(time) = time {
            self.times.resize(self.len(), ARRIVAL);
            self.times.push(time);
        }
        self.places.push([key.len() as u32, group]);
        Ok(())
    }
}
