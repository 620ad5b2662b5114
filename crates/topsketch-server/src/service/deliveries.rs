//! Counts a request's events or summaries: all of them, or none.
//!
//! The slow part comes first, with no lock held: the delivery is sorted by summary, and a large one
//! is counted in copies of those summaries. Under the lock it is then checked against the limits
//! and journalled, and the copies are swapped in.

use std::collections::BTreeSet;
use std::time::Instant;

use hashbrown::HashSet;

use super::Service;
use crate::charts::{
    Claim, Copies, Counts, Delivery, PositionUpdate, RefusedWeight, Settings, Sorted,
};
use crate::error::{Reason, Result};
use crate::records;
use crate::store::Name;
use crate::store::v2::{Change, Entry};
use crate::writer::Writer;

pub struct Request {
    pub delivery: Delivery,
    pub claim: Option<Claim>,
    /// The sender's positions in its input after this delivery.
    pub reached: Option<PositionUpdate>,
    /// Whether to leave out the groups past the limit, instead of refusing it all.
    pub skips_groups: bool,
    /// Whether the caller retries each event alone if this fails. If so, a failure does not record
    /// the events as refused.
    pub is_trial: bool,
}

impl From<Delivery> for Request {
    fn from(delivery: Delivery) -> Self {
        Self { delivery, claim: None, reached: None, skips_groups: false, is_trial: false }
    }
}

pub struct Added {
    pub counts: Counts,
    pub is_duplicate: bool,
}

struct Prepared<'a> {
    request: &'a Request,
    sorted: Sorted<'a>,
    copies: Copies,
    left_out: Vec<RefusedWeight>,
    /// The chart's id, and its settings and time when the delivery was sorted.
    chart: u64,
    settings: Settings,
    now: i64,
    started: Instant,
}

impl Service {
    /// Counts a request under the writers' lock, and updates the metrics.
    pub fn deliver(&self, name: &str, mut request: Request) -> Result<Added> {
        let events = request.delivery.events();
        let added = self
            .prepare(name, &mut request)
            .and_then(|prepared| self.write(|writer| self.count(writer, name, prepared)));
        while self.with_writer(|writer| self.shrink_some(writer)) {}
        match &added {
            Ok(added) => _ = self.metrics.duplicates.inc_by(added.is_duplicate.into()),
            Err(error) if error.reason == Reason::Unsynced => {}
            Err(error) => self.metrics.refuse_events(error.reason, events),
        }
        added
    }

    /// Like [`Self::deliver`] without the metrics, for a caller that already holds the writers'
    /// lock.
    pub fn add(&self, writer: &mut Writer, name: &str, request: &mut Request) -> Result<Added> {
        let added = self.count(writer, name, self.prepare(name, request)?);
        while self.shrink_some(writer) {}
        added
    }

    fn prepare<'a>(&self, name: &str, request: &'a mut Request) -> Result<Prepared<'a>> {
        let (started, mut left_out) = (Instant::now(), Vec::new());
        let (chart, settings, now) = self.read(name, |chart, now| {
            let (settings, now) = (chart.head.settings, now.max(chart.head.now));
            if request.skips_groups {
                let (held, mut new) = (chart.tables.groups.groups(), HashSet::<Vec<u8>>::new());
                left_out = request.delivery.leave_out(&settings, now, |group| {
                    if !held.contains_key(group)
                        && held.len() + new.len() < self.config.limits.groups
                    {
                        new.insert(group.into());
                    }
                    !held.contains_key(group) && !new.contains(group)
                })?;
            }
            Ok((chart.id, settings, now))
        })?;
        if let (Delivery::Summaries(summaries), false) =
            (&mut request.delivery, left_out.is_empty())
        {
            summaries.save_again()?;
        }
        let (request, mut copies) = (&*request, Copies::default());
        let sorted = request.delivery.sort(&settings, now)?;
        if request.delivery.is_large() {
            copies = self.read(name, |chart, _| Ok(chart.tables.copies(&sorted)))?;
            copies.count(&sorted);
        }
        Ok(Prepared { request, sorted, copies, left_out, chart, settings, now, started })
    }

    fn count(&self, writer: &mut Writer, name: &str, prepared: Prepared) -> Result<Added> {
        let Prepared { request, mut sorted, mut copies, left_out, now, started, .. } = prepared;
        let claim = request.claim.as_ref();
        let mut charts = self.charts.write();
        let chart = charts.get_mut(name)?;
        if chart.id != prepared.chart {
            return Err(Reason::NotFound.because(format!(
                "chart {name} was deleted while this request was being counted"
            )));
        }
        chart.advance(now, &mut writer.dirty);
        if let Some(counts) =
            claim.map(|claim| chart.receipts.repeated(claim)).transpose()?.flatten()
        {
            return Ok(Added { counts, is_duplicate: true });
        }
        let settings = chart.head.settings;
        drop(charts);
        // A replay will sort it by the settings that the chart has now.
        if settings != prepared.settings {
            (sorted, copies) = (request.delivery.sort(&settings, now)?, Copies::default());
        }

        if let Err(error) = self.admit(writer, name, request, &sorted, now) {
            if !request.is_trial
                && matches!(error.reason, Reason::Memory | Reason::Disk | Reason::OverLimit)
            {
                let changed =
                    self.charts.write().get_mut(name)?.refused.add(claim, sorted.weights());
                self.journal_refused(writer, name, changed, error.reason != Reason::Disk)?;
            }
            return Err(error);
        }
        let mut charts = self.charts.write();
        let chart = charts.get_mut(name)?;
        chart.count(&sorted, copies, claim, &mut writer.dirty)?;
        if let Some(reached) = request.reached.clone() {
            chart.apply(reached.into(), &mut writer.dirty)?;
        }
        let mut changed = claim.map(|claim| chart.refused.subtract(claim)).unwrap_or_default();
        changed.extend(chart.refused.add(None, left_out));
        drop(charts);
        self.journal_refused(writer, name, changed, true)?;
        writer.dirty.work += started.elapsed();
        Ok(Added { counts: sorted.counts, is_duplicate: false })
    }

    /// Checks a request against the limits, and journals it.
    fn admit(
        &self,
        writer: &mut Writer,
        name: &str,
        request: &Request,
        sorted: &Sorted,
        now: i64,
    ) -> Result<()> {
        let Request { delivery, claim, reached, .. } = request;
        let growth = self.read(name, |chart, _| {
            let mut positions = 0;
            if let Some(reached) = reached {
                chart.positions.check_run(reached)?;
                positions = chart.positions.growth(reached)?;
            }
            Ok(positions + chart.admit(sorted, claim.as_ref(), self.config.limits.groups)?)
        })?;
        self.check_room(writer, name, growth)?;
        writer.journal(|journal| {
            journal.append(&records::added(name, now, claim.as_ref(), delivery));
            if let Some(reached) = reached.clone() {
                journal.append::<()>(&Entry::Chart { chart: name, change: reached.into() });
            }
        })
    }

    /// Journals the refused weight of the slices that start at `changed`. On a full disk it is
    /// stored only by the next checkpoint.
    fn journal_refused(
        &self,
        writer: &mut Writer,
        name: &str,
        changed: BTreeSet<i64>,
        has_disk: bool,
    ) -> Result<()> {
        for start in changed {
            let mut charts = self.charts.write();
            let chart = charts.get_mut(name)?;
            chart.revision += 1;
            writer.dirty.mark(Name::Refused(chart.name.clone(), start));
            let refused = chart.refused.save(start).filter(|_| has_disk);
            drop(charts);
            if let Some(refused) = refused {
                writer.journal_own(&Entry::Chart {
                    chart: name,
                    change: Change::Refuse { start, refused },
                });
            }
        }
        Ok(())
    }
}
