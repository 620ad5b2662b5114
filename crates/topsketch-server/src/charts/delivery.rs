//! What one request brings to a chart: events, or an edge's summaries.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use smallvec::SmallVec;
use topsketch::{Algorithm, Header, Kind};
use topsketch_input::{MAX_KEY_BYTES, time};
use topsketch_wire::service::{MAX_AHEAD_MS, MAX_GROUP_BYTES, MAX_PARTS, MAX_PAYLOAD_MEMORY};

use super::settings::MAX_MEMORY;
use super::{Settings, Top};
use crate::refusal::{Reason, Result, invalid};

#[derive(Serialize, Deserialize)]
pub enum Delivery {
    Events(Batch),
    Summaries(Summaries),
}

/// Events, or for summaries their weight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Counts {
    pub accepted: u64,
    /// Before the window, and so not counted.
    pub late: u64,
}

/// A batch may name hundreds of groups, and most names are too short to be worth an allocation.
type Name = SmallVec<[u8; 16]>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Batch {
    /// Events with no group are in the empty one.
    groups: Vec<Name>,
    /// One after another.
    keys: ByteBuf,
    events: Vec<Event>,
    #[serde(skip)]
    places: HashMap<Name, u32>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Event {
    key_len: u32,
    group: u32,
    weight: u64,
    /// `None` is the time of arrival.
    time: Option<i64>,
}

/// A saved bundle.
#[derive(Serialize, Deserialize)]
pub struct Summaries {
    saved: ByteBuf,
    /// What the edge left out itself.
    late: u64,
    #[serde(skip)]
    parts: Vec<(topsketch::Label, Top)>,
}

/// A delivery's timely items, in order of slice and then of group.
pub struct Sorted<'a> {
    pub items: Vec<Item<'a>>,
    pub groups: Vec<&'a [u8]>,
    pub counts: Counts,
    pub weight: u64,
}

pub struct Item<'a> {
    /// That of its slice.
    pub start: i64,
    pub group: u32,
    pub content: Content<'a>,
}

pub enum Content<'a> {
    Event(&'a [u8], u64),
    Summary(&'a Top),
}

fn check_group(group: &[u8]) -> Result<()> {
    if group.len() > MAX_GROUP_BYTES {
        return Err(invalid(format!("the group is longer than {MAX_GROUP_BYTES} bytes")));
    }
    Ok(())
}

impl Batch {
    /// With space for the events that a text of `len` bytes usually has.
    pub fn with_space(len: usize) -> Self {
        let (events, groups) = (len / 40, (len / 40).min(256));
        Self {
            groups: Vec::with_capacity(groups),
            keys: ByteBuf::with_capacity(len / 2),
            events: Vec::with_capacity(events),
            places: HashMap::with_capacity(groups),
        }
    }

    pub fn len(&self) -> usize {
        self.events.len()
    }

    /// Each event as a batch of its own.
    pub fn singles(&self) -> impl Iterator<Item = Result<Self>> {
        let mut keys = &self.keys[..];
        self.events.iter().map(move |event| {
            let (mut single, key) = (Self::default(), keys.split_off(..event.key_len as usize));
            single.push(
                key.unwrap_or_default(),
                &self.groups[event.group as usize],
                event.weight,
                event.time,
            )?;
            Ok(single)
        })
    }

    #[inline]
    pub fn push(&mut self, key: &[u8], group: &[u8], weight: u64, time: Option<i64>) -> Result<()> {
        match key.len() {
            0 => return Err(invalid("the key is empty")),
            1..=MAX_KEY_BYTES => check_group(group)?,
            _ => return Err(invalid("the key is longer than 1 MiB")),
        }
        let group = self.places.get(group).copied().unwrap_or_else(|| {
            let (name, place) = (Name::from_slice(group), self.groups.len() as u32);
            self.places.insert(name.clone(), place);
            self.groups.push(name);
            place
        });
        self.keys.extend_from_slice(key);
        self.events.push(Event { key_len: key.len() as u32, group, weight, time });
        Ok(())
    }

    fn sort_into<'a>(
        &'a self,
        sorted: &mut Sorted<'a>,
        settings: &Settings,
        now: i64,
    ) -> Result<()> {
        sorted.groups.extend(self.groups.iter().map(|group| &group[..]));
        sorted.items.reserve(self.len());
        let (mut keys, first, mut start) =
            (&self.keys[..], settings.window_start(now), settings.start_of(now));
        for (at, &Event { key_len, group, weight, time }) in self.events.iter().enumerate() {
            let (key, time) = (keys.split_off(..key_len as usize), time.unwrap_or(now));
            check_not_early(time, now, || format!("event {}", at + 1))?;
            if time < first {
                sorted.counts.late += 1;
                continue;
            }
            if !(start..start + settings.every).contains(&time) {
                start = settings.start_of(time);
            }
            sorted.counts.accepted += 1;
            let content = Content::Event(key.unwrap_or_default(), weight);
            sorted.push(Item { start, group, content }, weight)?;
        }
        Ok(())
    }
}

impl Summaries {
    pub fn new(saved: Vec<u8>, late: u64) -> Self {
        Self { saved: saved.into(), late, parts: Vec::new() }
    }

    /// Unpacks the bundle, which must be done before it is sorted.
    pub fn load(&mut self) -> Result<()> {
        let too_large = |what| Reason::TooLarge.because(format!("{what}; send it in parts"));
        let mut memory = 0;
        for part in topsketch::saved_parts(&self.saved)? {
            let (label, saved) = part?;
            let Header { kind, seed, .. } = Header::read(saved)?;
            if (kind, seed) != (Kind::TopK(Algorithm::Leaders), 0) {
                return Err(invalid(format!(
                    "a chart takes a leaders top-K with seed 0, not {kind} with seed {seed}"
                )));
            }
            check_group(label.group.as_deref().unwrap_or_default())?;
            let top = Top::from_bytes_within(saved, MAX_MEMORY)?;
            memory += top.memory_used();
            self.parts.push((label, top));
            if self.parts.len() > MAX_PARTS {
                return Err(too_large(format!("the bundle has over {MAX_PARTS} summaries")));
            }
            if memory > MAX_PAYLOAD_MEMORY {
                return Err(too_large("the bundle takes over 128 MiB in memory".into()));
            }
        }
        Ok(())
    }

    fn sort_into<'a>(
        &'a self,
        sorted: &mut Sorted<'a>,
        settings: &Settings,
        now: i64,
    ) -> Result<()> {
        // However small a summary that has forgotten keys is, merging it rebuilds a whole slice.
        let inexact = self.parts.iter().filter(|(_, top)| top.untracked_max() > 0).count();
        if inexact * settings.memory > MAX_PAYLOAD_MEMORY {
            let most = MAX_PAYLOAD_MEMORY / settings.memory;
            return Err(Reason::TooLarge.because(format!(
                "this chart takes at most {most} full summaries at once; send the bundle in parts"
            )));
        }
        let mut places = BTreeMap::new();
        sorted.counts.late = self.late;
        for (label, top) in &self.parts {
            let (from, to) = label.slice.unwrap_or((now, now + 1));
            let slice = || format!("the slice from {} to {}", time::show(from), time::show(to));
            check_not_early(from, now, slice)?;
            if to <= settings.window_start(now) {
                sorted.counts.late = sorted.counts.late.saturating_add(top.total());
                continue;
            }
            let start = settings.start_of(to - 1);
            if from < start {
                let slice = slice();
                return Err(invalid(format!(
                    "{slice} is not within one of the chart's: {settings}"
                )));
            }
            let name = label.group.as_deref().unwrap_or_default();
            let group = *places.entry(name).or_insert_with(|| {
                sorted.groups.push(name);
                sorted.groups.len() as u32 - 1
            });
            sorted.push(Item { start, group, content: Content::Summary(top) }, top.total())?;
        }
        sorted.counts.accepted = sorted.weight;
        Ok(())
    }
}

#[inline]
fn check_not_early(time: i64, now: i64, what: impl FnOnce() -> String) -> Result<()> {
    if time < now + MAX_AHEAD_MS {
        return Ok(());
    }
    let (what, time, now) = (what(), time::show(time), time::show(now));
    Err(invalid(format!("{what}: {time} is over a minute after the server's time, {now}")))
}

impl Delivery {
    /// For summaries, their weight.
    pub fn events(&self) -> u64 {
        match self {
            Self::Events(batch) => batch.len() as u64,
            Self::Summaries(Summaries { parts, .. }) => {
                parts.iter().map(|(_, top)| top.total()).fold(0, u64::saturating_add)
            }
        }
    }

    pub fn sort(&self, settings: &Settings, now: i64) -> Result<Sorted<'_>> {
        let mut sorted =
            Sorted { items: Vec::new(), groups: Vec::new(), counts: Counts::default(), weight: 0 };
        match self {
            Self::Events(batch) => batch.sort_into(&mut sorted, settings, now),
            Self::Summaries(summaries) => summaries.sort_into(&mut sorted, settings, now),
        }?;
        sorted.items.sort_by_key(|item| (item.start, item.group));
        Ok(sorted)
    }
}

impl<'a> Sorted<'a> {
    #[inline]
    fn push(&mut self, item: Item<'a>, weight: u64) -> Result<()> {
        self.weight = self.weight.checked_add(weight).ok_or(topsketch::Error::Overflow)?;
        if weight > 0 {
            self.items.push(item);
        }
        Ok(())
    }

    /// Each summary that it touches, with its items: a group's slice, or with `None` that of all.
    pub fn parts(&self) -> impl Iterator<Item = (Option<&'a [u8]>, &[Item<'a>])> {
        self.items.chunk_by(|a, b| a.start == b.start).flat_map(|slice| {
            let groups = slice.chunk_by(|a, b| a.group == b.group);
            let named = groups.map(|items| (Some(self.groups[items[0].group as usize]), items));
            named.chain([(None, slice)])
        })
    }
}

/// A batch has a fixed cost, which fewer events than this do not repay.
const LEAST_BATCH: usize = 24;

pub fn count(top: &mut Top, items: &[Item]) -> topsketch::Result<()> {
    let len = if items.len() < LEAST_BATCH { 0 } else { items.len() };
    let (mut keys, mut weights) = (Vec::with_capacity(len), Vec::with_capacity(len));
    for item in items {
        match item.content {
            Content::Summary(summary) => top.merge(summary)?,
            Content::Event(key, weight) if len == 0 => top.add(key, weight)?,
            Content::Event(key, weight) => {
                keys.push(key);
                weights.push(weight);
            }
        }
    }
    top.add_weighted(&keys, &weights)
}
