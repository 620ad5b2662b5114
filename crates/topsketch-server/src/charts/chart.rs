//! One stored chart. It reads no clock, so replaying its changes at their times rebuilds it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::Serialize;
use topsketch::internal::take_back;
use topsketch_engine::answer::json::text_and_hex;
use topsketch_engine::slicing::aligned;
use topsketch_engine::table::within;
use topsketch_engine::units::{show_duration, show_exact_size};
use topsketch_engine::{Top, time};
use topsketch_wire::ChartInfo;

use super::blocked::Blocked;
use super::delivery::Sorted;
use super::positions::EdgePositions;
use super::receipts::Receipts;
use super::refused::RefusedWeights;
use super::tables::Tables;
use super::{Claim, Copies, Counts, Receipt, Settings};
use crate::error::{Reason, Result};
use crate::store::{Dirty, Name, v2};

pub struct StoredChart {
    pub name: Arc<str>,
    pub head: Head,
    pub tables: Tables,
    pub receipts: Receipts,
    pub positions: EdgePositions,
    pub refused: RefusedWeights,
    pub blocked: Blocked,
    /// Unique in this process, so a chart that is deleted and created again gets a new one.
    pub id: u64,
    /// Incremented by each change that can alter an answer without adding to a total.
    pub revision: u64,
}

#[derive(Clone, Copy)]
pub struct Head {
    pub settings: Settings,
    /// The latest time that the chart has seen. It never goes back, even if the machine's clock
    /// does.
    pub now: i64,
    pub counts: Counts,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct GroupInfo {
    pub group: String,
    /// The group's true bytes, if they are not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group_hex: Option<String>,
    /// The sum of the group's weights in the window.
    pub total: u64,
}

impl StoredChart {
    pub fn new(name: Arc<str>, head: Head) -> Result<Self> {
        let tables = Tables::new(head.settings.memory)?;
        static LAST_ID: AtomicU64 = AtomicU64::new(0);
        let (id, (receipts, positions, refused, blocked)) =
            (LAST_ID.fetch_add(1, Ordering::Relaxed), Default::default());
        Ok(Self { name, head, tables, receipts, positions, refused, blocked, id, revision: 0 })
    }

    pub fn used(&self) -> usize {
        self.tables.used() + self.fixed_bytes()
    }

    /// The most memory that the chart would use with every summary shrunk to the least budget.
    pub fn least(&self) -> usize {
        self.tables.least() + self.fixed_bytes()
    }

    /// The memory that shrinking cannot free.
    fn fixed_bytes(&self) -> usize {
        self.receipts.used() + self.positions.used() + self.blocked.used()
    }

    pub fn advance(&mut self, now: i64, dirty: &mut Dirty) {
        let Head { settings, now: before, .. } = self.head;
        self.head.now = now.max(before);
        if settings.end(now) > settings.end(before) {
            self.retire(dirty);
        }
    }

    /// Drops what is too old to keep.
    fn retire(&mut self, dirty: &mut Dirty) {
        let (Head { settings, now, .. }, name) = (self.head, &self.name);
        let first = settings.first_kept(now);
        dirty.mark(Name::Head(name.clone()));
        self.tables
            .retire(first, |group, (start, _)| dirty.mark(Name::Slice(name.clone(), group, start)));
        self.refused.retire(first, |start| dirty.mark(Name::Refused(name.clone(), start)));
        // A receipt expires once all of its request's events would be late, so a retry cannot count
        // twice.
        let expiry = now - settings.with_margins(settings.window);
        self.receipts.expire(expiry, |id| dirty.mark(Name::Receipt(name.clone(), id)));
    }

    fn configure(&mut self, now: i64, settings: Settings, dirty: &mut Dirty) -> Result<()> {
        self.advance(now, dirty);
        self.tables.set_memory(settings.memory)?;
        self.tables.running = Default::default();
        self.head.settings = settings;
        self.retire(dirty);
        Ok(())
    }

    /// Checks a delivery against the chart's limits, and returns what it adds to [`Self::least`].
    pub fn admit(
        &self,
        sorted: &Sorted,
        claim: Option<&Claim>,
        most_groups: usize,
    ) -> Result<usize> {
        self.tables.total().checked_add(sorted.weight).ok_or_else(|| {
            let name = &self.name;
            Reason::OverLimit.because(format!(
                "{}; if an event had an absurd weight, DELETE /v1/charts/{name}/events?key=… takes it back",
                topsketch::Error::Overflow
            ))
        })?;
        let held = self.tables.groups.groups().len();
        if held + sorted.len() > most_groups {
            let new = self.tables.new_groups(sorted).len();
            if new > 0 && held + new > most_groups {
                return Err(Reason::OverLimit.because(format!(
                    "chart {} would have over {most_groups} groups; use fewer, or raise the server's --max-groups",
                    self.name
                )));
            }
        }
        Ok(self.tables.growth(sorted) + claim.map_or(0, |claim| self.receipts.growth(claim)))
    }

    /// Counts a delivery that [`Self::admit`] has accepted.
    pub fn count(
        &mut self,
        sorted: &Sorted,
        copies: Copies,
        claim: Option<&Claim>,
        dirty: &mut Dirty,
    ) -> Result<()> {
        let mut copies = copies.into_iter();
        for part in sorted.parts() {
            let group = self.tables.count(&part, copies.next())?;
            let name = Name::Slice(self.name.clone(), group, part.slice.0);
            dirty.mark_sized(name, self.head.settings.memory);
        }
        let Counts { accepted, late } = &mut self.head.counts;
        *accepted = accepted.saturating_add(sorted.counts.accepted);
        *late = late.saturating_add(sorted.counts.late);
        dirty.mark(Name::Head(self.name.clone()));
        if let Some(Claim { id, number, mark, .. }) = claim.cloned() {
            dirty.mark(Name::Receipt(self.name.clone(), id.clone()));
            let receipt = Receipt { number, mark, counts: sorted.counts, time: self.head.now };
            self.receipts.insert(id, receipt);
        }
        Ok(())
    }

    /// Applies a change that has been checked and journalled.
    pub fn apply(&mut self, change: v2::Change, dirty: &mut Dirty) -> Result<()> {
        let (name, every) = (self.name.clone(), self.head.settings.every);
        let mut update =
            |group: Option<&[u8]>, start, change: &dyn Fn(&mut Top) -> topsketch::Result<()>| {
                let group =
                    self.tables.update(group, aligned(start, every), |top| Ok(change(top)?))?;
                dirty.mark(Name::Slice(name.clone(), group, start));
                Result::<_>::Ok(())
            };
        match change {
            v2::Change::Shrink(summaries) => {
                for (group, start, budget) in &summaries {
                    update(group.as_deref(), *start, &|top| top.shrink(*budget))?;
                }
                summaries
                    .iter()
                    .for_each(|(group, ..)| self.tables.running.remove(group.as_deref()));
            }
            v2::Change::TakeBack { group, start, key, weight } => {
                for group in [Some(&group[..]), None] {
                    update(group, start, &|top| take_back(top, &key, weight))?;
                }
            }
            v2::Change::Limit(v2::Limits { max_memory }) => {
                self.head.settings.max_memory = max_memory
            }
            v2::Change::Configure { now, settings } => {
                self.configure(now, settings.into(), dirty)?
            }
            v2::Change::Block { group, key, is_blocked } => {
                dirty.mark(Name::Blocked(name, group.clone(), key.clone()));
                self.blocked.set(group, key, is_blocked);
            }
            v2::Change::Refuse { start, refused } => {
                self.refused.restore(start, refused);
                dirty.mark(Name::Refused(name, start));
            }
            v2::Change::Move { edge, to } => {
                dirty.mark(Name::Positions(name, edge.clone()));
                self.positions.apply(crate::records::moved(edge, to));
                return Ok(());
            }
        }
        self.revision += 1;
        Ok(())
    }

    /// Plans the removal of `weight` from the summary in which `key` has its highest lower bound.
    /// Without `weight`, that whole bound is removed. Without `group`, every group is searched.
    pub fn plan_take_back(
        &self,
        group: Option<&[u8]>,
        key: Vec<u8>,
        weight: Option<u64>,
    ) -> Result<v2::Change> {
        let groups = self
            .tables
            .groups
            .groups()
            .iter()
            .filter(|(name, _)| group.is_none_or(|group| group == &name[..]));
        let each = groups.flat_map(|(group, slices)| {
            slices.iter().map(move |(slice, top)| (top, group, *slice))
        });
        let best = each.map(|(top, group, slice)| (top.bounds(&key[..]).lower, slice, group)).max();
        let (lower, slice, group) =
            best.filter(|&(lower, ..)| lower >= weight.unwrap_or(1).max(1)).ok_or_else(|| {
                Reason::Conflict.because(
                    "no slice is proved to have so much of that key, so nothing was taken back; check the key, group and weight",
                )
            })?;
        let weight = weight.unwrap_or(lower);
        for table in [Some(&group[..]), None] {
            let held = self.tables.slices(table).and_then(|slices| slices.get(&slice));
            let mut copy = held.map_or_else(Top::new, |top| Top::clone(top));
            // If a summary has forgotten the key, the weight is in its bounds on all others too.
            take_back(&mut copy, &key, weight).and_then(|()| Top::from_bytes(&copy.to_bytes())).map_err(|_| {
                Reason::Conflict.because("that weight is mixed into the bounds of other keys, so it stays until its slice leaves the window")
            })?;
        }
        Ok(v2::Change::TakeBack { group: group.clone(), start: slice.0, key, weight })
    }

    /// The names of all the chart's objects in the store.
    pub fn names(&self) -> impl Iterator<Item = Name> {
        let slices = self
            .tables
            .labels()
            .map(|(group, (start, _))| Name::Slice(self.name.clone(), group, start));
        let receipts = self.receipts.ids().map(|id| Name::Receipt(self.name.clone(), id.clone()));
        let positions =
            self.positions.edges().map(|edge| Name::Positions(self.name.clone(), edge.clone()));
        let refused = self.refused.starts().map(|start| Name::Refused(self.name.clone(), start));
        let blocked = self
            .blocked
            .iter()
            .map(|(group, key)| Name::Blocked(self.name.clone(), group.into(), key.into()));
        slices
            .chain(blocked)
            .chain(receipts)
            .chain(positions)
            .chain(refused)
            .chain([Name::Head(self.name.clone())])
    }

    pub fn info(&self, now: i64) -> ChartInfo {
        let Head { settings, counts, .. } = self.head;
        let (groups, now) = (self.tables.groups.groups(), now.max(self.head.now));
        ChartInfo {
            name: self.name.to_string(),
            window: show_duration(settings.window),
            every: show_duration(settings.every),
            memory: show_exact_size(settings.memory),
            window_seconds: settings.window / 1000,
            every_seconds: settings.every / 1000,
            memory_bytes: settings.memory,
            max_group_bytes: settings.max_group_bytes(),
            used_bytes: self.used(),
            groups: groups.len() - usize::from(groups.contains_key(&b""[..])),
            accepted: counts.accepted,
            late: counts.late,
            now: time::show(now),
            max_memory: settings.max_memory.map(show_exact_size),
            keep: settings.keep.map(show_duration),
            keep_seconds: settings.keep.map(|keep| keep / 1000),
            kept_since: settings
                .discarded_before
                .filter(|&time| time > settings.first_kept(now))
                .map(time::show),
            public: settings.is_public,
            warning: None,
        }
    }

    /// The groups, sorted by name.
    pub fn groups(&self, now: i64) -> Vec<GroupInfo> {
        let settings = self.head.settings;
        let start = settings.end(now.max(self.head.now)) - settings.window;
        let mut groups: Vec<_> =
            self.tables.groups.groups().iter().filter(|(name, _)| !name.is_empty()).collect();
        groups.sort_unstable_by_key(|&(name, _)| name);
        let info = groups.into_iter().map(|(name, slices)| {
            let (group, group_hex) = text_and_hex(name);
            let total =
                within(slices, start..start + settings.window).map(|(_, top)| top.total()).sum();
            GroupInfo { group: group.into(), group_hex, total }
        });
        info.collect()
    }
}
