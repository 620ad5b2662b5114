//! One named chart. It reads no clock, so replaying its changes at their times rebuilds it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use topsketch_input::time;
use topsketch_input::units::{show_duration, show_exact_size};
use topsketch_wire::json::spelt;
use topsketch_wire::service::ChartInfo;

use super::delivery::{Sorted, count};
use super::receipts::Receipts;
use super::rings::Rings;
use super::{Claim, Counts, Receipt, Settings};
use crate::refusal::{Reason, Result};
use crate::store::{Dirty, Name};

pub struct Chart {
    pub name: Arc<str>,
    pub head: Head,
    pub rings: Rings,
    pub receipts: Receipts,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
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

impl Chart {
    pub fn new(name: Arc<str>, head: Head) -> Result<Self> {
        let rings = Rings::new(head.settings, head.now)?;
        Ok(Self { name, head, rings, receipts: Receipts::default() })
    }

    pub fn used(&self) -> usize {
        self.rings.used() + self.receipts.used()
    }

    pub fn advance(&mut self, now: i64, dirty: &mut Dirty) {
        let Head { settings, now: before, .. } = self.head;
        self.head.now = now.max(before);
        if settings.start_of(now) > settings.start_of(before) {
            let name = &self.name;
            dirty.mark(Name::Head(name.clone()));
            self.rings
                .advance(now, |group, start| dirty.mark(Name::Slice(name.clone(), group, start)));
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
        self.rings.total().checked_add(sorted.weight).ok_or(topsketch::Error::Overflow)?;
        let held = self.rings.groups();
        if held.len() + sorted.groups.len() > most_groups {
            let used = sorted.parts().filter_map(|(group, _)| group);
            let new: hashbrown::HashSet<_> =
                used.filter(|&group| !held.contains_key(group)).collect();
            if !new.is_empty() && held.len() + new.len() > most_groups {
                return Err(Reason::OverLimit.because(format!(
                    "chart {} would have over {most_groups} groups; the server's --max-groups sets that",
                    self.name
                )));
            }
        }
        let left = room.checked_sub(claim.map_or(0, |claim| self.receipts.growth(claim)));
        Ok(left.map_or(Ok(false), |left| self.rings.fits(sorted, left))?)
    }

    /// Counts what was admitted at the chart's present time.
    pub fn count(
        &mut self,
        sorted: &Sorted,
        claim: Option<&Claim>,
        dirty: &mut Dirty,
    ) -> Result<()> {
        for (group, items) in sorted.parts() {
            let group = self.rings.update(group, items[0].start, |top| count(top, items))?;
            dirty.mark_sized(
                Name::Slice(self.name.clone(), group, items[0].start),
                self.head.settings.memory,
            );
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
        let slices =
            self.rings.slices().map(|(group, start)| Name::Slice(self.name.clone(), group, start));
        let receipts = self.receipts.ids().map(|id| Name::Receipt(self.name.clone(), id.clone()));
        slices.chain(receipts).chain([Name::Head(self.name.clone())])
    }

    pub fn info(&self, now: i64) -> ChartInfo {
        let Head { settings, counts, .. } = self.head;
        let groups = self.rings.groups();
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
    pub fn groups(&self, now: i64) -> Result<Vec<GroupInfo>> {
        let settings = self.head.settings;
        let start = settings.window_start(now.max(self.head.now));
        let mut groups: Vec<_> =
            self.rings.groups().iter().filter(|(name, _)| !name.is_empty()).collect();
        groups.sort_unstable_by_key(|&(name, _)| name);
        let info = groups.into_iter().map(|(name, ring)| {
            let (group, group_hex) = spelt(name);
            Ok(GroupInfo {
                group,
                group_hex,
                total: ring.sum(start..start + settings.window)?.total(),
            })
        });
        info.collect()
    }
}
