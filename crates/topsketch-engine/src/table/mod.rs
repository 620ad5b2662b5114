//! A summary for each group in each slice. Every front counts into this table.
//!
//! A [`Table`] holds the summaries, and a [`Staging`] the events on their way there. The server uses
//! the two itself, since it checks a whole request before it counts any of it. For a stream, a
//! [`StagedTable`] decides when to count, and keeps both within a limit on memory.

mod counter;
mod staged;
mod staging;

use std::collections::{BTreeMap, btree_map};
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
pub use counter::Counter;
use hashbrown::HashMap;
pub use staged::{
    BATCH, DEFAULT_MAX_MEMORY, DEFAULT_MAX_SUMMARIES, LEAST_BUDGET, StagedTable, TableLimits,
};
pub use staging::{Stage, Staging};
use topsketch::Label;

use crate::slicing::{ALL_TIME, Slice};

/// What a summary costs beyond its own bytes: its place in the table, and the allocator's.
pub const SUMMARY_OVERHEAD: usize = 192;

/// What a group costs with no summary, apart from its name.
pub const GROUP_OVERHEAD: usize = 448;

/// A group's name. Events with no group go under the empty one.
pub type Group = Arc<[u8]>;

/// One group's summaries. A clone shares each until either side changes it, so a reader can take one
/// under a lock and work outside it.
pub type Slices<S> = BTreeMap<Slice, Arc<S>>;

pub struct Table<S> {
    /// What a new summary starts from.
    empty: Arc<S>,
    groups: HashMap<Group, Slices<S>>,
    /// The groups that have a summary in each slice.
    slices: BTreeMap<Slice, Vec<Group>>,
    len: usize,
    bytes: usize,
}

/// The label under which a summary is saved or charted.
pub fn label(slice: Slice, group: &[u8]) -> Label {
    Label::new((slice != ALL_TIME).then_some(slice), (!group.is_empty()).then(|| group.into()))
}

/// Those of `slices` that start within `times`.
pub fn within<T>(slices: &BTreeMap<Slice, T>, times: Range<i64>) -> btree_map::Range<'_, Slice, T> {
    slices.range((times.start, i64::MIN)..(times.end.max(times.start), i64::MIN))
}

impl<S: Counter> Table<S> {
    pub fn new(empty: S) -> Self {
        Self {
            empty: empty.into(),
            groups: HashMap::new(),
            slices: BTreeMap::new(),
            len: 0,
            bytes: 0,
        }
    }

    /// A table whose one summary has no group or slice.
    pub fn of_one(empty: S, summary: S) -> Self {
        let mut table = Self::new(empty);
        table.insert(ALL_TIME, b"", summary);
        table
    }

    pub fn empty(&self) -> &S {
        &self.empty
    }

    /// Changes what new summaries start from.
    pub fn set_empty(&mut self, empty: S) {
        self.empty = empty.into();
    }

    /// The number of summaries.
    pub fn summaries(&self) -> usize {
        self.len
    }

    /// What it takes in memory.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn groups(&self) -> &HashMap<Group, Slices<S>> {
        &self.groups
    }

    /// The slices in use, each with its groups in no particular order.
    pub fn slices(&self) -> &BTreeMap<Slice, Vec<Group>> {
        &self.slices
    }

    pub fn get(&self, slice: Slice, group: &[u8]) -> Option<&S> {
        self.groups.get(group)?.get(&slice).map(Arc::as_ref)
    }

    /// Every summary, by slice and then by group.
    pub fn sorted(&self) -> Vec<(Slice, &Group, &S)> {
        let of_group = self.groups.iter().flat_map(|(group, slices)| {
            slices.iter().map(move |(&slice, summary)| (slice, group, &**summary))
        });
        let mut all: Vec<_> = of_group.collect();
        all.sort_unstable_by_key(|&(slice, group, _)| (slice, group));
        all
    }

    /// Writes every summary as a saved bundle.
    pub fn save(&self, out: impl std::io::Write) -> Result<()> {
        let save = |&(slice, group, summary): &(Slice, &Group, &S)| {
            (label(slice, group), summary.to_bytes())
        };
        topsketch::internal::write_bundle(&self.empty.to_bytes(), &self.sorted(), save, out)
    }

    /// Puts a summary in the place of any that is there.
    pub fn insert(&mut self, slice: Slice, group: &[u8], summary: impl Into<Arc<S>>) {
        let summary = summary.into();
        self.bytes += summary.memory_used();
        let old = std::mem::replace(self.open(slice, group).1, summary);
        self.bytes -= old.memory_used();
    }

    /// Changes one summary, which is made if need be. Gives its group as the table names it.
    pub fn update(
        &mut self,
        slice: Slice,
        group: &[u8],
        change: impl FnOnce(&mut S) -> Result<()>,
    ) -> Result<Group> {
        let (group, summary) = self.open(slice, group);
        let (group, before) = (group.clone(), summary.memory_used());
        let (changed, after) = (change(Arc::make_mut(summary)), summary.memory_used());
        self.bytes = self.bytes + after - before;
        changed.map(|()| group)
    }

    /// A summary, which is made if need be. It counts at its full size at once, though it shares the
    /// empty one until it changes.
    fn open(&mut self, slice: Slice, group: &[u8]) -> (&Group, &mut Arc<S>) {
        if !self.groups.contains_key(group) {
            self.groups.insert(group.into(), Slices::new());
            self.bytes += GROUP_OVERHEAD + group.len();
        }
        let (group, slices) =
            self.groups.get_key_value_mut(group).expect("the group was just made");
        let summary = slices.entry(slice).or_insert_with(|| {
            self.slices.entry(slice).or_default().push(group.clone());
            self.len += 1;
            self.bytes += self.empty.memory_used() + SUMMARY_OVERHEAD;
            self.empty.clone()
        });
        (group, summary)
    }

    /// Drops the slices that start before `time`, and tells `dropped` of each summary. A group leaves
    /// with its last.
    pub fn retire(&mut self, time: i64, mut dropped: impl FnMut(Slice, Group, &S)) {
        while let Some(oldest) = self.slices.first_entry().filter(|oldest| oldest.key().0 < time) {
            let (slice, groups) = oldest.remove_entry();
            for group in groups {
                let slices = self.groups.get_mut(&group).expect("a slice lists groups that exist");
                let summary = slices.remove(&slice).expect("a slice lists the groups that have it");
                if slices.is_empty() {
                    self.groups.remove(&group);
                    self.bytes -= GROUP_OVERHEAD + group.len();
                }
                self.len -= 1;
                self.bytes -= summary.memory_used() + SUMMARY_OVERHEAD;
                dropped(slice, group, &summary);
            }
        }
    }

    /// Counts the first so many events of each stage, whose `keys` lie together, and drops them. No two stages share a
    /// summary, so the outcome does not depend on the number of `threads`.
    fn count(
        &mut self,
        stages: Vec<(&mut Stage, usize)>,
        keys: &[u8],
        threads: usize,
    ) -> Result<()> {
        let (empty, mut jobs) = (self.empty.clone(), Vec::with_capacity(stages.len()));
        for (stage, len) in stages {
            let summary = std::mem::replace(self.open(stage.slice, &stage.group).1, empty.clone());
            self.bytes = self.bytes + empty.memory_used() - summary.memory_used();
            jobs.push((stage, len, summary));
        }
        // The largest go first, so that no thread is left alone with one at the end.
        jobs.sort_by_key(|&(_, len, _)| std::cmp::Reverse(len));
        let counted = crate::parallel::for_each(&mut jobs, threads, |(stage, len, summary)| {
            Arc::make_mut(summary).count(stage.first(*len, keys))?;
            stage.drop_first(*len);
            Ok(())
        });
        for (stage, _, summary) in jobs {
            self.insert(stage.slice, &stage.group, summary);
        }
        counted
    }

    /// What it would take at most if no summary's budget were above `budget`.
    fn bytes_within(&self, budget: usize) -> usize {
        let summaries = self.groups.values().flat_map(Slices::values);
        self.bytes
            - summaries.map(|summary| summary.memory_used().saturating_sub(budget)).sum::<usize>()
    }

    /// Lowers the budget of every summary, and of those to come.
    fn shrink(&mut self, budget: usize) -> Result<()> {
        for summary in self.groups.values_mut().flat_map(Slices::values_mut) {
            let before = summary.memory_used();
            Arc::make_mut(summary).shrink(budget)?;
            self.bytes = self.bytes + summary.memory_used() - before;
        }
        Arc::make_mut(&mut self.empty).shrink(budget)
    }
}
