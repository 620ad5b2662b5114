//! What one request brings to a chart: events, or an edge's summaries.

use std::borrow::Cow;
use std::collections::BTreeMap;

use topsketch::internal::write_bundle;
use topsketch::{Algorithm, Header, Kind, Label};
use topsketch_engine::slicing::{Arrival, MAX_AHEAD_MS, Slice};
use topsketch_engine::table::{Counter, Staging};
use topsketch_engine::{Top, time};
use topsketch_wire::{MAX_PARTS, MAX_PAYLOAD_MEMORY, MAX_SUMMARY_BYTES};

use super::batch::check_group;
use super::refused::RefusedWeight;
use super::tables::ALL_GROUPS_FACTOR;
use super::{Batch, Event, Settings};
use crate::error::{Reason, RequestError, Result, invalid};

pub enum Delivery {
    Events(Batch),
    Summaries(Summaries),
}

/// Numbers of events. For summaries, these are weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub accepted: u64,
    /// Events from before the window, which are not counted.
    pub late: u64,
}

/// A saved bundle, and its summaries.
pub struct Summaries {
    pub saved: Vec<u8>,
    /// The weight that the edge itself left out as late.
    pub late: u64,
    parts: Vec<(Label, Top)>,
}

/// A slice, and a group or `None` for all.
type Place<'a> = (Slice, Option<&'a [u8]>);

/// A delivery's timely events, sorted by the summaries that they go to: their group's, and that of
/// all groups.
#[derive(Default)]
pub struct Sorted<'a> {
    groups: Staging,
    all: Staging,
    summaries: BTreeMap<Place<'a>, Vec<Cow<'a, Top>>>,
    pub counts: Counts,
    pub weight: u64,
}

/// What a delivery brings to one summary.
pub struct Part<'a> {
    /// `None` for the summary of all groups.
    pub group: Option<&'a [u8]>,
    pub slice: Slice,
    events: Option<topsketch_engine::Batch<'a>>,
    summaries: &'a [Cow<'a, Top>],
}

impl Batch {
    fn sort(&self, settings: &Settings, now: i64) -> Result<Sorted<'_>> {
        let (mut sorted, mut window) = (Sorted::default(), settings.at(now));
        for (at, (key, group, Event { weight, time, .. })) in self.iter().enumerate() {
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

    /// Removes the timely events of the groups that `is_left_out` picks, and returns their weights.
    fn leave_out(
        &mut self,
        settings: &Settings,
        now: i64,
        mut is_left_out: impl FnMut(&[u8]) -> bool,
    ) -> Result<Vec<RefusedWeight>> {
        let picked = Vec::from_iter(self.groups.iter().map(|group| is_left_out(group)));
        let (mut window, mut weights) = (settings.at(now), Vec::new());
        if picked.contains(&true) {
            for (key, group, event) in std::mem::take(self).iter() {
                match window.place(event.time.unwrap_or(now)) {
                    Arrival::Timely((start, _)) if picked[event.group as usize] => {
                        weights.push(RefusedWeight::new(start, group, event.weight))
                    }
                    _ => self.push(key, group, event.weight, event.time)?,
                }
            }
        }
        Ok(weights)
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
            let top = Top::from_bytes_within(saved, MAX_SUMMARY_BYTES)?;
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

    /// A summary records only its slice, not its events' times. So it counts as being in the future
    /// only if its whole slice is.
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
                            sorted
                                .summaries
                                .entry((slice, group))
                                .or_default()
                                .push(Cow::Borrowed(top));
                        }
                    }
                }
                _ => {
                    return Err(invalid(format!(
                        "{} is not within one of the chart's slices; the chart has {settings}",
                        what()
                    )));
                }
            }
        }
        sorted.counts.accepted = sorted.weight;
        // Merging is slow, so the summaries of all groups are merged here, where no lock is held.
        for (_, summaries) in sorted.summaries.iter_mut().filter(|((_, group), _)| group.is_none())
        {
            if summaries.iter().filter(|top| top.untracked_max() > 0).count() > 1 {
                let mut all = Top::with_memory(ALL_GROUPS_FACTOR * settings.memory)?;
                summaries.iter().try_for_each(|top| all.merge(top))?;
                *summaries = vec![Cow::Owned(all)];
            }
        }
        Ok(sorted)
    }

    /// Removes the timely summaries of the groups that `is_left_out` picks, and returns their
    /// weights.
    fn leave_out(
        &mut self,
        settings: &Settings,
        now: i64,
        mut is_left_out: impl FnMut(&[u8]) -> bool,
    ) -> Vec<RefusedWeight> {
        let (mut window, mut weights) = (settings.at(now), Vec::new());
        self.parts.retain(|(label, top)| {
            let group = label.group.as_deref().unwrap_or_default();
            match window.place(label.slice.map_or(now, |(from, _)| from)) {
                Arrival::Timely((start, _)) if top.total() > 0 && is_left_out(group) => {
                    weights.push(RefusedWeight::new(start, group, top.total()));
                    false
                }
                _ => true,
            }
        });
        weights
    }

    /// Encodes the bundle again after summaries were left out, so that the journal omits them too.
    pub fn save_again(&mut self) -> Result<()> {
        let (like, save) =
            (Top::new().to_bytes(), |(label, top): &(Label, Top)| (label.clone(), top.to_bytes()));
        self.saved.clear();
        Ok(write_bundle::<_, anyhow::Error>(&like, &self.parts, save, &mut self.saved)?)
    }
}

/// Fails if `time` is too far after the server's time `now` for any chart to accept.
pub fn check_not_future(time: i64, now: i64) -> Result<()> {
    if time < now + MAX_AHEAD_MS { Ok(()) } else { Err(future("its time".into(), time, now)) }
}

fn future(what: String, time: i64, now: i64) -> RequestError {
    let (time, now) = (time::show(time), time::show(now));
    invalid(format!("{what}: {time} is over a minute after the server's time, {now}"))
}

impl Delivery {
    /// The number of events, or for summaries their weight.
    pub fn events(&self) -> u64 {
        match self {
            Self::Events(batch) => batch.len() as u64,
            Self::Summaries(Summaries { parts, .. }) => {
                parts.iter().map(|(_, top)| top.total()).fold(0, u64::saturating_add)
            }
        }
    }

    /// Whether counting it takes more than about a millisecond.
    pub fn is_large(&self) -> bool {
        match self {
            Self::Events(batch) => batch.len() > 20_000,
            Self::Summaries(Summaries { saved, .. }) => saved.len() > 64 << 10,
        }
    }

    /// Removes the timely events of the groups that `is_left_out` picks, and returns their weights.
    pub fn leave_out(
        &mut self,
        settings: &Settings,
        now: i64,
        is_left_out: impl FnMut(&[u8]) -> bool,
    ) -> Result<Vec<RefusedWeight>> {
        match self {
            Self::Events(batch) => batch.leave_out(settings, now, is_left_out),
            Self::Summaries(summaries) => Ok(summaries.leave_out(settings, now, is_left_out)),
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
    /// Adds `weight` to the total, and returns whether it is above zero.
    #[inline]
    fn weigh(&mut self, weight: u64) -> Result<bool> {
        self.weight = self.weight.checked_add(weight).ok_or(topsketch::Error::Overflow)?;
        Ok(weight > 0)
    }

    /// The weight of each group in each slice, to record if the delivery is refused.
    pub fn weights(&self) -> Vec<RefusedWeight> {
        self.parts()
            .filter_map(|part| Some(RefusedWeight::new(part.slice.0, part.group?, part.weight())))
            .collect()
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
        for summary in self.summaries {
            if top.total() == 0 && summary.untracked_max() > 0 && summary.memory() == top.memory() {
                top.clone_from(summary);
            } else {
                top.merge(summary)?;
            }
        }
        Ok(())
    }

    fn weight(&self) -> u64 {
        let events = self.events.map_or(0, |events| {
            events.weights.map_or(events.keys().len() as u64, |weights| weights.iter().sum())
        });
        events + self.summaries.iter().map(|top| top.total()).sum::<u64>()
    }
}
