//! What one request brings to a chart: events, or an edge's summaries.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use serde::Serialize;
use topsketch::{Algorithm, Header, Kind, Label};
use topsketch_engine::answer::Bytes;
use topsketch_engine::slicing::{Arrival, Slice};
use topsketch_engine::table::{Counter, Staging};
use topsketch_engine::{MAX_KEY_BYTES, Top, time};
use topsketch_wire::{MAX_GROUP_BYTES, MAX_PARTS, MAX_PAYLOAD_MEMORY};

use super::Settings;
use super::settings::MAX_MEMORY;
use crate::error::{Reason, RequestError, Result, invalid};

pub enum Delivery {
    Events(Batch),
    Summaries(Summaries),
}

/// Events, or for summaries their weight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, utoipa::ToSchema)]
pub struct Counts {
    pub accepted: u64,
    /// Before the window, and so not counted.
    pub late: u64,
}

#[derive(Clone, Default)]
pub struct Batch {
    /// Each name once. Events with no group are in the empty one.
    pub groups: Vec<Bytes>,
    /// One after another.
    pub keys: Vec<u8>,
    pub events: Vec<Event>,
    places: HashMap<Bytes, u32>,
}

#[derive(Clone)]
pub struct Event {
    pub key_len: u32,
    pub group: u32,
    pub weight: u64,
    /// `None` is the time of arrival.
    pub time: Option<i64>,
}

/// A saved bundle, and its summaries.
pub struct Summaries {
    pub saved: Vec<u8>,
    /// What the edge left out itself.
    pub late: u64,
    parts: Vec<(Label, Top)>,
}

/// What is timely in a delivery, by the summary that it goes to: its group's, and that of all groups.
#[derive(Default)]
pub struct Sorted<'a> {
    groups: Staging,
    all: Staging,
    summaries: BTreeMap<(Slice, Option<&'a [u8]>), Vec<&'a Top>>,
    pub counts: Counts,
    pub weight: u64,
}

/// What a delivery brings to one summary.
pub struct Part<'a> {
    /// `None` for the summary of all groups.
    pub group: Option<&'a [u8]>,
    pub slice: Slice,
    events: Option<topsketch_engine::Batch<'a>>,
    summaries: &'a [&'a Top],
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
            keys: Vec::with_capacity(len / 2),
            events: Vec::with_capacity(events),
            places: HashMap::with_capacity(groups),
        }
    }

    pub fn len(&self) -> usize {
        self.events.len()
    }

    /// Each event with its key and its group.
    fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8], &Event)> {
        let mut keys = &self.keys[..];
        self.events.iter().map(move |event| {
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
        match key.len() {
            0 => return Err(invalid("the key is empty")),
            1..=MAX_KEY_BYTES => check_group(group)?,
            _ => return Err(invalid("the key is longer than 1 MiB")),
        }
        let group = self.places.get(group).copied().unwrap_or_else(|| {
            let (name, place) = (Bytes::from_slice(group), self.groups.len() as u32);
            self.places.insert(name.clone(), place);
            self.groups.push(name);
            place
        });
        self.keys.extend_from_slice(key);
        self.events.push(Event { key_len: key.len() as u32, group, weight, time });
        Ok(())
    }

    fn sort(&self, settings: &Settings, now: i64) -> Result<Sorted<'_>> {
        let (mut sorted, mut window) = (Sorted::default(), settings.at(now));
        for (at, (key, group, &Event { weight, time, .. })) in self.iter().enumerate() {
            let time = time.unwrap_or(now);
            match window.place(time) {
                Arrival::Future => return Err(future(format!("event {}", at + 1), time, now)),
                Arrival::Late => sorted.counts.late += 1,
                Arrival::Timely(slice) => {
                    sorted.counts.accepted += 1;
                    if sorted.weigh(weight)? {
                        // The chart's total is checked as a whole, and no summary has more.
                        sorted.groups.push(slice, group, (key, weight), || Ok(0))?;
                        sorted.all.push(slice, b"", (key, weight), || Ok(0))?;
                    }
                }
            }
        }
        Ok(sorted)
    }
}

impl Summaries {
    /// Unpacks a bundle.
    pub fn load(saved: Vec<u8>, late: u64) -> Result<Self> {
        let too_large = |what| Reason::TooLarge.because(format!("{what}; send it in parts"));
        let (mut parts, mut memory) = (Vec::new(), 0);
        for part in topsketch::saved_parts(&saved)? {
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
            parts.push((label, top));
            if parts.len() > MAX_PARTS {
                return Err(too_large(format!("the bundle has over {MAX_PARTS} summaries")));
            }
            if memory > MAX_PAYLOAD_MEMORY {
                return Err(too_large("the bundle takes over 128 MiB in memory".into()));
            }
        }
        Ok(Self { saved, late, parts })
    }

    /// A summary tells only its slice, not its events' times. So it is in the future only if its whole
    /// slice is.
    fn sort(&self, settings: &Settings, now: i64) -> Result<Sorted<'_>> {
        // However small a summary that has forgotten keys is, merging it rebuilds a whole slice.
        let inexact = self.parts.iter().filter(|(_, top)| top.untracked_max() > 0).count();
        if inexact * settings.memory > MAX_PAYLOAD_MEMORY {
            let most = MAX_PAYLOAD_MEMORY / settings.memory;
            return Err(Reason::TooLarge.because(format!(
                "this chart takes at most {most} full summaries at once; send the bundle in parts"
            )));
        }
        let (mut sorted, mut window) = (Sorted::default(), settings.at(now));
        sorted.counts.late = self.late;
        for (label, top) in &self.parts {
            let (from, to) = label.slice.unwrap_or((now, now + 1));
            let what = || format!("the slice from {} to {}", time::show(from), time::show(to));
            match window.place(from) {
                Arrival::Future => return Err(future(what(), from, now)),
                Arrival::Late if to <= window.start => {
                    sorted.counts.late = sorted.counts.late.saturating_add(top.total());
                }
                Arrival::Timely(slice) if to <= slice.1 => {
                    if sorted.weigh(top.total())? {
                        for group in [Some(label.group.as_deref().unwrap_or_default()), None] {
                            sorted.summaries.entry((slice, group)).or_default().push(top);
                        }
                    }
                }
                _ => {
                    return Err(invalid(format!(
                        "{} is not within one of the chart's: {settings}",
                        what()
                    )));
                }
            }
        }
        sorted.counts.accepted = sorted.weight;
        Ok(sorted)
    }
}

fn future(what: String, time: i64, now: i64) -> RequestError {
    let (time, now) = (time::show(time), time::show(now));
    invalid(format!("{what}: {time} is over a minute after the server's time, {now}"))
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
        match self {
            Self::Events(batch) => batch.sort(settings, now),
            Self::Summaries(summaries) => summaries.sort(settings, now),
        }
    }
}

impl Sorted<'_> {
    /// Adds to its weight, and says whether that is anything to count.
    #[inline]
    fn weigh(&mut self, weight: u64) -> Result<bool> {
        self.weight = self.weight.checked_add(weight).ok_or(topsketch::Error::Overflow)?;
        Ok(weight > 0)
    }

    /// The number of its parts.
    pub fn len(&self) -> usize {
        self.groups.iter().len() + self.all.iter().len() + self.summaries.len()
    }

    pub fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        let named =
            self.groups.iter().map(|(stage, events)| (Some(&stage.group[..]), stage, events));
        let staged = named.chain(self.all.iter().map(|(stage, events)| (None, stage, events)));
        let events = staged.map(|(group, stage, events)| Part {
            group,
            slice: stage.slice,
            events: Some(events),
            summaries: &[],
        });
        events.chain(self.summaries.iter().map(|(&(slice, group), summaries)| Part {
            group,
            slice,
            events: None,
            summaries,
        }))
    }
}

impl Part<'_> {
    pub fn add_to(&self, top: &mut Top) -> anyhow::Result<()> {
        if let Some(events) = self.events {
            top.count(events)?;
        }
        Ok(self.summaries.iter().try_for_each(|summary| top.merge(summary))?)
    }
}
