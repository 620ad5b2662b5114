//! A chart's summaries: a table of its groups, and one of all groups together.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashSet;
use topsketch_engine::Top;
use topsketch_engine::slicing::Slice;
use topsketch_engine::table::{
    GROUP_OVERHEAD, Group, LEAST_BUDGET, SUMMARY_OVERHEAD, Slices, Table,
};

use super::delivery::{Part, Sorted};
use super::running::{Effort, RunningSums};
use crate::error::Result;
use crate::store::v2::NewBudget;

/// The summaries of all groups have this many times a group's budget, since their keys differ.
pub const ALL_GROUPS_FACTOR: usize = 4;

/// What a chart costs with no summary.
const CHART_OVERHEAD: usize = 2560;

/// Wherever a group is an `Option`, `None` stands for all groups together.
pub struct Tables {
    all: Table<Top>,
    pub groups: Table<Top>,
    pub running: RunningSums,
    total: u64,
    /// What the names of the groups take.
    name_bytes: usize,
}

/// For each part of a delivery: the summary that it goes to, if that existed, and a copy with the part counted.
#[derive(Default)]
pub struct Copies(Vec<(Option<Arc<Top>>, Arc<Top>)>);

impl Copies {
    /// Stops at a part that cannot be counted, since the whole delivery will then be refused.
    pub fn count(&mut self, sorted: &Sorted) {
        let mut copies = self.0.iter_mut().zip(sorted.parts());
        if let Some(failed) =
            copies.position(|((_, copy), part)| part.add_to(Arc::make_mut(copy)).is_err())
        {
            self.0.truncate(failed);
        }
    }

    pub(super) fn into_iter(self) -> impl Iterator<Item = (Option<Arc<Top>>, Arc<Top>)> {
        self.0.into_iter()
    }
}

/// An empty summary for all groups together, and one for a single group.
fn empty_summaries(memory: usize) -> topsketch::Result<[Top; 2]> {
    Ok([Top::with_memory(ALL_GROUPS_FACTOR * memory)?, Top::with_memory(memory)?])
}

impl Tables {
    pub fn new(memory: usize) -> topsketch::Result<Self> {
        let ([all, groups], running) =
            (empty_summaries(memory)?.map(Table::new), Default::default());
        Ok(Self { all, groups, running, total: 0, name_bytes: 0 })
    }

    /// Sets the budget of the summaries that are created from now on.
    pub fn set_memory(&mut self, memory: usize) -> topsketch::Result<()> {
        let [all, groups] = empty_summaries(memory)?;
        self.all.set_empty(all);
        self.groups.set_empty(groups);
        Ok(())
    }

    pub fn used(&self) -> usize {
        CHART_OVERHEAD + self.all.bytes() + self.groups.bytes() + self.running.used()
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

    /// A key's bounds in the `closed` times and in the slice after them, from the group's running sum.
    #[inline]
    pub fn running_bounds(
        &mut self,
        group: Option<&[u8]>,
        closed: Range<i64>,
        key: &[u8],
        effort: &mut Effort,
    ) -> Result<[u64; 2]> {
        let table = if group.is_some() { &self.groups } else { &self.all };
        let Some(slices) = table.groups().get(group.unwrap_or_default()) else { return Ok([0, 0]) };
        self.running.bounds((group, slices), closed, key, effort)
    }

    /// The group and the slice of every summary.
    pub fn labels(&self) -> impl Iterator<Item = (Option<Group>, Slice)> {
        let named = self.groups.slices().iter();
        let named = named.flat_map(|(&slice, groups)| {
            groups.iter().map(move |group| (Some(group.clone()), slice))
        });
        named.chain(self.all.slices().keys().map(|&slice| (None, slice)))
    }

    /// Drops the slices that start before `time`, and calls `dropped` for each summary.
    pub fn retire(&mut self, time: i64, mut dropped: impl FnMut(Option<Group>, Slice)) {
        self.running.remove_idle();
        self.groups.retire(time, |slice, group, _| dropped(Some(group), slice));
        self.name_bytes = self.groups.groups().keys().map(|name| name.len()).sum();
        self.all.retire(time, |slice, _, top| {
            self.total -= top.total();
            dropped(None, slice);
        });
    }

    /// Changes one summary, creating it if need be. Returns the table's own copy of the group's
    /// name.
    pub fn update(
        &mut self,
        group: Option<&[u8]>,
        slice: Slice,
        change: impl FnOnce(&mut Top) -> anyhow::Result<()>,
    ) -> anyhow::Result<Option<Group>> {
        self.running.forget(group, slice);
        if let Some(group) = group {
            let before = self.groups.groups().len();
            let updated = self.groups.update(slice, group, change);
            self.name_bytes += (self.groups.groups().len() - before) * group.len();
            return updated.map(Some);
        }
        self.all.update(slice, b"", |top| {
            let before = top.total();
            change(top).map(|()| self.total = self.total - before + top.total())
        })?;
        Ok(None)
    }

    /// The groups of `sorted` that are not in the table yet.
    pub fn new_groups<'a>(&self, sorted: &'a Sorted) -> HashSet<&'a [u8]> {
        let groups = sorted.parts().filter_map(|part| part.group);
        groups.filter(|&group| !self.groups.groups().contains_key(group)).collect()
    }

    fn held(&self, part: &Part) -> Option<&Arc<Top>> {
        self.slices(part.group)?.get(&part.slice)
    }

    /// Copies of the summaries that `sorted` goes to, in which it can be counted while no lock is
    /// held.
    pub fn copies(&self, sorted: &Sorted) -> Copies {
        let empty = [None, Some(&b""[..])].map(|group| Arc::new(self.table(group).empty().clone()));
        let copy = |part: Part| {
            let held = self.held(&part);
            (held.cloned(), held.unwrap_or(&empty[usize::from(part.group.is_some())]).clone())
        };
        Copies(sorted.parts().map(copy).collect())
    }

    /// Counts a part. If `copy` already includes the part and its original is unchanged, the copy
    /// is swapped in instead.
    pub fn count(
        &mut self,
        part: &Part,
        copy: Option<(Option<Arc<Top>>, Arc<Top>)>,
    ) -> anyhow::Result<Option<Group>> {
        let is_current = |original: &Option<Arc<Top>>| {
            original.as_ref().map(Arc::as_ptr) == self.held(part).map(Arc::as_ptr)
        };
        let copy = copy.filter(|(original, _)| is_current(original)).map(|(_, copy)| copy);
        self.update(part.group, part.slice, |top| match copy {
            Some(copy) => {
                *top = Arc::unwrap_or_clone(copy);
                Ok(())
            }
            None => part.add_to(top),
        })
    }

    /// The most memory that the tables would use with every summary shrunk to the least budget.
    pub fn least(&self) -> usize {
        let (summaries, groups) =
            (self.all.summaries() + self.groups.summaries(), 1 + self.groups.groups().len());
        CHART_OVERHEAD
            + summaries * (LEAST_BUDGET + SUMMARY_OVERHEAD)
            + groups * GROUP_OVERHEAD
            + self.name_bytes
    }

    /// What counting `sorted` adds to [`Self::least`].
    pub fn growth(&self, sorted: &Sorted) -> usize {
        let summaries = sorted.parts().filter(|part| self.held(part).is_none()).count();
        let groups = self.new_groups(sorted).into_iter().map(|group| GROUP_OVERHEAD + group.len());
        summaries * (LEAST_BUDGET + SUMMARY_OVERHEAD) + groups.sum::<usize>()
    }

    /// Picks summaries that together free about `bytes` when each is shrunk to half its size. The
    /// largest come first, and among those of similar size the oldest.
    pub fn to_shrink(&self, bytes: usize) -> Vec<NewBudget> {
        let named = self.groups.groups().iter().map(|(group, slices)| (Some(group), slices, 1));
        let all = named.chain(self.slices(None).map(|slices| (None, slices, ALL_GROUPS_FACTOR)));
        let each = all.flat_map(|(group, slices, factor)| {
            slices.iter().map(move |(slice, top)| {
                let used = top.memory_used();
                (Reverse((used / factor).next_power_of_two()), slice.0, group, used)
            })
        });
        let mut largest = std::collections::BinaryHeap::from_iter(
            each.filter(|&(.., used)| used > LEAST_BUDGET).map(Reverse),
        );
        let (mut chosen, mut freed) = (Vec::new(), 0);
        while freed < bytes
            && let Some(Reverse((_, start, group, used))) = largest.pop()
        {
            let budget = (used / 2).max(LEAST_BUDGET);
            freed += used - budget;
            chosen.push((group.cloned(), start, budget));
        }
        chosen
    }
}
