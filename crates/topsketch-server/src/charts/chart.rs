//! One named chart. It reads no clock, so replaying its changes at their times rebuilds it.

use std::sync::Arc;

use serde::Serialize;
use topsketch_engine::answer::json::text_and_hex;
use topsketch_engine::table::within;
use topsketch_engine::time;
use topsketch_engine::units::{show_duration, show_exact_size};
use topsketch_wire::ChartInfo;

use super::delivery::Sorted;
use super::receipts::Receipts;
use super::tables::Tables;
use super::{Claim, Counts, Receipt, Settings};
use crate::error::{Reason, Result};
use crate::store::{Dirty, Name};

pub struct StoredChart {
    pub name: Arc<str>,
    pub head: Head,
    pub tables: Tables,
    pub receipts: Receipts,
}

#[derive(Clone, Copy)]
pub struct Head {
    pub settings: Settings,
    /// It never goes back, whatever the machine's clock does.
    pub now: i64,
    pub counts: Counts,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct GroupInfo {
    pub group: String,
    /// The group's true bytes, if they are not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group_hex: Option<String>,
    /// The sum of its weights in the window.
    pub total: u64,
}

impl StoredChart {
    pub fn new(name: Arc<str>, head: Head) -> Result<Self> {
        let tables = Tables::new(head.settings.memory)?;
        Ok(Self { name, head, tables, receipts: Receipts::default() })
    }

    pub fn used(&self) -> usize {
        self.tables.used() + self.receipts.used()
    }

    pub fn advance(&mut self, now: i64, dirty: &mut Dirty) {
        let Head { settings, now: before, .. } = self.head;
        self.head.now = now.max(before);
        let start = settings.at(now).start;
        if start > settings.at(before).start {
            let name = &self.name;
            dirty.mark(Name::Head(name.clone()));
            // The slice before the window gives the previous ranks.
            self.tables.retire(start - settings.every, |group, (start, _)| {
                dirty.mark(Name::Slice(name.clone(), group, start))
            });
            // By then all that the request brought is late.
            self.receipts
                .expire(now - settings.kept(), |id| dirty.mark(Name::Receipt(name.clone(), id)));
        }
    }

    /// Refuses what would pass a limit of the chart, and says whether it fits in `room` bytes.
    pub fn admit(
        &self,
        sorted: &Sorted,
        claim: Option<&Claim>,
        most_groups: usize,
        room: usize,
    ) -> Result<bool> {
        self.tables.total().checked_add(sorted.weight).ok_or(topsketch::Error::Overflow)?;
        let held = self.tables.groups.groups().len();
        if held + sorted.len() > most_groups {
            let new = self.tables.new_groups(sorted).len();
            if new > 0 && held + new > most_groups {
                return Err(Reason::OverLimit.because(format!(
                    "chart {} would have over {most_groups} groups; the server's --max-groups sets that",
                    self.name
                )));
            }
        }
        let left = room.checked_sub(claim.map_or(0, |claim| self.receipts.growth(claim)));
        Ok(left.map_or(Ok(false), |left| self.tables.fits(sorted, left))?)
    }

    /// Counts what was admitted at the chart's present time.
    pub fn count(
        &mut self,
        sorted: &Sorted,
        claim: Option<&Claim>,
        dirty: &mut Dirty,
    ) -> Result<()> {
        for part in sorted.parts() {
            let group = self.tables.update(part.group, part.slice, |top| part.add_to(top))?;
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

    /// Everything of it that the store holds.
    pub fn names(&self) -> impl Iterator<Item = Name> {
        let slices = self
            .tables
            .labels()
            .map(|(group, (start, _))| Name::Slice(self.name.clone(), group, start));
        let receipts = self.receipts.ids().map(|id| Name::Receipt(self.name.clone(), id.clone()));
        slices.chain(receipts).chain([Name::Head(self.name.clone())])
    }

    pub fn info(&self, now: i64) -> ChartInfo {
        let Head { settings, counts, .. } = self.head;
        let groups = self.tables.groups.groups();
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
            now: time::show(now.max(self.head.now)),
        }
    }

    /// In the order of their names.
    pub fn groups(&self, now: i64) -> Vec<GroupInfo> {
        let settings = self.head.settings;
        let start = settings.at(now.max(self.head.now)).start;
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
