//! A chart's summaries: a table of its groups, and one of all groups together.

use hashbrown::HashSet;
use topsketch_engine::Top;
use topsketch_engine::slicing::Slice;
use topsketch_engine::table::{GROUP_OVERHEAD, Group, SUMMARY_OVERHEAD, Slices, Table};

use super::delivery::Sorted;

/// The summaries of all groups have this many times a group's budget, since their keys differ.
const ALL_GROUPS_FACTOR: usize = 4;

/// What a chart costs with no summary.
const CHART_OVERHEAD: usize = 2560;

/// Wherever a group is an `Option`, `None` stands for all groups together.
pub struct Tables {
    all: Table<Top>,
    pub groups: Table<Top>,
    total: u64,
}

impl Tables {
    pub fn new(memory: usize) -> topsketch::Result<Self> {
        let (all, groups) =
            (Top::with_memory(ALL_GROUPS_FACTOR * memory)?, Top::with_memory(memory)?);
        Ok(Self { all: Table::new(all), groups: Table::new(groups), total: 0 })
    }

    pub fn used(&self) -> usize {
        CHART_OVERHEAD + self.all.bytes() + self.groups.bytes()
    }

    /// The weight in all the slices that are kept.
    pub fn total(&self) -> u64 {
        self.total
    }

    fn table(&self, group: Option<&[u8]>) -> &Table<Top> {
        if group.is_some() { &self.groups } else { &self.all }
    }

    pub fn slices(&self, group: Option<&[u8]>) -> Option<&Slices<Top>> {
        self.table(group).groups().get(group.unwrap_or_default())
    }

    /// The group and the slice of every summary.
    pub fn labels(&self) -> impl Iterator<Item = (Option<Group>, Slice)> {
        let named = self.groups.slices().iter();
        let named = named.flat_map(|(&slice, groups)| {
            groups.iter().map(move |group| (Some(group.clone()), slice))
        });
        named.chain(self.all.slices().keys().map(|&slice| (None, slice)))
    }

    /// Drops the slices that start before `time`, and tells `dropped` of each summary.
    pub fn retire(&mut self, time: i64, mut dropped: impl FnMut(Option<Group>, Slice)) {
        self.groups.retire(time, |slice, group, _| dropped(Some(group), slice));
        self.all.retire(time, |slice, _, top| {
            self.total -= top.total();
            dropped(None, slice);
        });
    }

    /// Changes one summary, which is made if need be. Gives its group as the table names it.
    pub fn update(
        &mut self,
        group: Option<&[u8]>,
        slice: Slice,
        change: impl FnOnce(&mut Top) -> anyhow::Result<()>,
    ) -> anyhow::Result<Option<Group>> {
        if let Some(group) = group {
            return self.groups.update(slice, group, change).map(Some);
        }
        self.all.update(slice, b"", |top| {
            let before = top.total();
            change(top).map(|()| self.total += top.total() - before)
        })?;
        Ok(None)
    }

    /// The groups of `sorted` that it does not have yet.
    pub fn new_groups<'a>(&self, sorted: &'a Sorted) -> HashSet<&'a [u8]> {
        let groups = sorted.parts().filter_map(|part| part.group);
        groups.filter(|&group| !self.groups.groups().contains_key(group)).collect()
    }

    /// Whether counting `sorted` would take at most `room` more bytes. Where the worst case does
    /// not fit, it is tried on copies.
    pub fn fits(&self, sorted: &Sorted, room: usize) -> anyhow::Result<bool> {
        let most = self.all.empty().memory().unwrap_or(0)
            + SUMMARY_OVERHEAD
            + GROUP_OVERHEAD
            + topsketch_wire::MAX_GROUP_BYTES;
        if sorted.len().saturating_mul(most) <= room {
            return Ok(true);
        }
        let mut growth: usize =
            self.new_groups(sorted).iter().map(|group| GROUP_OVERHEAD + group.len()).sum();
        growth += if self.all.summaries() == 0 { GROUP_OVERHEAD } else { 0 };
        for part in sorted.parts() {
            let table = self.table(part.group);
            let held = table.get(part.slice, part.group.unwrap_or_default());
            let mut copy = held.unwrap_or(table.empty()).clone();
            part.add_to(&mut copy)?;
            growth += match held {
                Some(held) => copy.memory_used().saturating_sub(held.memory_used()),
                None => copy.memory_used() + SUMMARY_OVERHEAD,
            };
            if growth > room {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
