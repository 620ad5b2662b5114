//! A chart's summaries: a ring of slices for each group, and one for all groups together.

use std::sync::Arc;
use std::time::Duration;

use hashbrown::HashMap;
use topsketch::Window;

use super::delivery::{Item, Sorted, count};
use super::settings::{RING_OVERHEAD, SLICE_OVERHEAD};
use super::{Settings, Top};

pub type Group = Arc<[u8]>;

/// The ring of all groups has this many times a group's budget, since their keys differ.
const ALL_GROUPS_FACTOR: usize = 4;

pub struct Rings {
    settings: Settings,
    all: Window<Top>,
    groups: HashMap<Group, Window<Top>>,
    /// What a new group starts from.
    empty: Window<Top>,
    used: usize,
    total: u64,
}

impl Rings {
    pub fn new(settings: Settings, now: i64) -> topsketch::Result<Self> {
        let [kept, every] =
            [settings.kept(), settings.every].map(|length| Duration::from_millis(length as u64));
        let ring =
            |memory| Window::new(Top::with_memory(memory)?, kept, every, now + settings.ahead());
        let (all, empty) = (ring(ALL_GROUPS_FACTOR * settings.memory)?, ring(settings.memory)?);
        Ok(Self { settings, all, groups: HashMap::new(), empty, used: 2 * RING_OVERHEAD, total: 0 })
    }

    pub fn used(&self) -> usize {
        self.used
    }

    /// The weight in all the slices that are kept.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// A group's ring, which is empty if it has none, or with `None` that of all.
    pub fn get(&self, group: Option<&[u8]>) -> &Window<Top> {
        group.map_or(&self.all, |group| self.groups.get(group).unwrap_or(&self.empty))
    }

    pub fn groups(&self) -> &HashMap<Group, Window<Top>> {
        &self.groups
    }

    /// The group and the start of every summary.
    pub fn slices(&self) -> impl Iterator<Item = (Option<Group>, i64)> {
        let named = self.groups.iter().map(|(group, ring)| (Some(group), ring));
        named.chain([(None, &self.all)]).flat_map(|(group, ring)| {
            ring.slices().map(move |(times, _)| (group.cloned(), times.start))
        })
    }

    /// Moves every ring to `now`, and tells `dropped` of each summary that leaves. A group leaves
    /// with its last.
    pub fn advance(&mut self, now: i64, mut dropped: impl FnMut(Option<Group>, i64)) {
        let ahead = now + self.settings.ahead();
        self.empty.advance(ahead);
        let first = self.empty.span().start;
        let named = self.groups.iter_mut().map(|(group, ring)| (Some(group), ring));
        for (group, ring) in named.chain([(None, &mut self.all)]) {
            for (times, top) in ring.slices().take_while(|(times, _)| times.start < first) {
                self.used -= bytes(top);
                self.total -= if group.is_none() { top.total() } else { 0 };
                dropped(group.cloned(), times.start);
            }
            ring.advance(ahead);
        }
        for (group, _) in self.groups.extract_if(|_, ring| ring.slices().next().is_none()) {
            self.used -= RING_OVERHEAD + group.len();
        }
    }

    /// Changes one summary, which is made if need be. Gives its group as the ring names it.
    pub fn update(
        &mut self,
        group: Option<&[u8]>,
        start: i64,
        change: impl FnOnce(&mut Top) -> topsketch::Result<()>,
    ) -> topsketch::Result<Option<Group>> {
        let (group, ring) = match group {
            None => (None, &mut self.all),
            Some(name) => match self.groups.get_key_value_mut(name) {
                Some((group, ring)) => (Some(group.clone()), ring),
                None => {
                    let group = Group::from(name);
                    self.used += RING_OVERHEAD + name.len();
                    (Some(group.clone()), self.groups.entry(group).or_insert(self.empty.clone()))
                }
            },
        };
        let (weight, before) = ring.slice(start).map_or((0, 0), |top| (top.total(), bytes(top)));
        let top = ring.slice_mut(start)?;
        change(top)?;
        self.used = self.used + bytes(top) - before;
        self.total += if group.is_none() { top.total() - weight } else { 0 };
        Ok(group)
    }

    /// Whether counting `sorted` would take at most `room` more bytes. Where the worst case does
    /// not fit, it is tried on copies.
    pub fn fits(&self, sorted: &Sorted, room: usize) -> topsketch::Result<bool> {
        let is_new = |group: &&&[u8]| !self.groups.contains_key(**group);
        let rings = || sorted.groups.iter().filter(is_new).map(|group| RING_OVERHEAD + group.len());
        let most = (1 + ALL_GROUPS_FACTOR) * self.settings.memory + 3 * RING_OVERHEAD;
        if sorted.parts().count().saturating_mul(most) + rings().sum::<usize>() <= room {
            return Ok(true);
        }
        let mut growth: usize = rings().sum();
        for (group, items) in sorted.parts() {
            growth += self.growth(group, items)?;
            if growth > room {
                break;
            }
        }
        Ok(growth <= room || sorted.items.is_empty())
    }

    fn growth(&self, group: Option<&[u8]>, items: &[Item]) -> topsketch::Result<usize> {
        let held = self.get(group).slice(items[0].start);
        let factor = if group.is_some() { 1 } else { ALL_GROUPS_FACTOR };
        let mut copy =
            held.cloned().map_or_else(|| Top::with_memory(factor * self.settings.memory), Ok)?;
        count(&mut copy, items)?;
        Ok(bytes(&copy).saturating_sub(held.map_or(0, bytes)))
    }
}

fn bytes(top: &Top) -> usize {
    top.memory_used() + SLICE_OVERHEAD
}
