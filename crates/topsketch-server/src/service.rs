//! The service behind every port: it admits a change, journals it and makes it.
//!
//! Writers take turns under one lock. Readers take only the charts' own lock, and only to copy a
//! snapshot, so a query holds up no writer.

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use topsketch_engine::units::show_size;
use topsketch_wire::{ChartInfo, check_name};

use crate::charts::{Charts, Claim, Counts, Delivery, Settings, StoredChart};
use crate::config::Config;
use crate::error::{Reason, RequestError, Result, invalid};
use crate::keys::Keyspace;
use crate::metrics::Metrics;
use crate::records;
use crate::store::v1::Change;
use crate::store::{Store, Syncer};
use crate::writer::Writer;

pub struct Service {
    pub config: Config,
    pub metrics: Metrics,
    writer: Mutex<Writer>,
    charts: RwLock<Charts>,
    syncer: Option<Arc<Syncer>>,
}

pub struct Added {
    pub counts: Counts,
    pub is_duplicate: bool,
}

impl Service {
    pub fn open(config: Config) -> anyhow::Result<Self> {
        let (mut charts, metrics) = (Charts::default(), Metrics::default());
        let mut writer = Writer::open(config.data.as_deref(), &mut charts)?;
        let syncer = writer.store.as_ref().map(Store::syncer);
        charts.0.values_mut().for_each(|chart| chart.advance((config.clock)(), &mut writer.dirty));
        Ok(Self { config, metrics, writer: writer.into(), charts: charts.into(), syncer })
    }

    #[inline]
    pub fn now(&self) -> i64 {
        (self.config.clock)()
    }

    /// Reads one chart, with the time. `read` must be brief.
    pub fn read<T>(
        &self,
        name: &str,
        read: impl FnOnce(&StoredChart, i64) -> Result<T>,
    ) -> Result<T> {
        read(self.charts.read().get(name)?, self.now())
    }

    pub fn list(&self) -> Vec<ChartInfo> {
        self.charts.read().0.values().map(|chart| chart.info(self.now())).collect()
    }

    /// Makes changes, and returns once they will survive.
    pub fn write<T>(&self, change: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        let done = change(&mut self.writer.lock())?;
        self.sync_if_always()?;
        Ok(done)
    }

    /// Makes changes at the present time. They survive only once [`Self::commit`] has followed.
    #[inline]
    pub fn with_keys<T>(&self, work: impl FnOnce(&mut Writer, i64) -> T) -> T {
        let mut writer = self.writer.lock();
        let now = self.now();
        writer.expire(now);
        writer.defers = true;
        let done = work(&mut writer, now);
        writer.defers = false;
        writer.end_requests();
        done
    }

    pub fn commit(&self) -> Result<()> {
        self.write(Writer::commit)
    }

    /// What the charts take, and `keys`.
    pub fn used(&self, keys: &Keyspace) -> usize {
        self.charts.read().used() + keys.used()
    }

    /// What the charts leave of the memory.
    pub fn cap_on_keys(&self) -> usize {
        self.config.limits.memory.saturating_sub(self.charts.read().used())
    }

    fn sync_if_always(&self) -> Result<()> {
        let syncer = self.syncer.as_ref().filter(|_| self.config.syncs_always);
        syncer.map_or(Ok(()), |syncer| syncer.sync()).map_err(|error| {
            Reason::Unsynced
                .because(format!("the write was made, but a power cut may undo it: {error}"))
        })
    }

    /// Says whether the chart is new.
    pub fn create(&self, writer: &mut Writer, name: &str, settings: Settings) -> Result<bool> {
        check_name(name).map_err(invalid)?;
        let (mut charts, most) = (self.charts.write(), self.config.limits.charts);
        match charts.get(name).map(|chart| chart.head.settings) {
            Ok(held) if held == settings => return Ok(false),
            Ok(held) => {
                return Err(
                    Reason::Conflict.because(format!("chart {name} has other settings: {held}"))
                );
            }
            Err(_) if charts.0.len() >= most => {
                return Err(Reason::OverLimit.because(format!(
                    "there are {most} charts already; the server's --max-charts sets that"
                )));
            }
            Err(_) => {}
        }
        let now = self.now();
        writer.journal(|| Change::Create { chart: name, settings: settings.into(), now })?;
        charts.create(name, settings, now, &mut writer.dirty)?;
        tracing::info!(chart = name, %settings, "chart created");
        Ok(true)
    }

    pub fn delete(&self, writer: &mut Writer, name: &str) -> Result<()> {
        let mut charts = self.charts.write();
        charts.get(name)?;
        writer.journal(|| Change::Delete { chart: name })?;
        charts.delete(name, &mut writer.dirty);
        tracing::info!(chart = name, "chart deleted");
        Ok(())
    }

    /// [`Self::add`] as a write of its own, which the metrics see.
    pub fn deliver(&self, name: &str, delivery: Delivery, claim: Option<Claim>) -> Result<Added> {
        let events = delivery.events();
        let added = self.write(|writer| self.add(writer, name, delivery, claim));
        match &added {
            Ok(added) => _ = self.metrics.duplicates.inc_by(added.is_duplicate.into()),
            Err(refusal) if refusal.reason == Reason::Unsynced => {}
            Err(refusal) => self.metrics.refuse_events(refusal.reason, events),
        }
        added
    }

    /// Counts all of a delivery, or none of it.
    pub fn add(
        &self,
        writer: &mut Writer,
        name: &str,
        delivery: Delivery,
        claim: Option<Claim>,
    ) -> Result<Added> {
        let mut charts = self.charts.write();
        let chart = charts.get_mut(name)?;
        chart.advance(self.now(), &mut writer.dirty);
        if let Some(claim) = &claim
            && let Some(counts) = chart.receipts.repeated(claim)?
        {
            return Ok(Added { counts, is_duplicate: true });
        }
        let (settings, now) = (chart.head.settings, chart.head.now);
        drop(charts);

        let (sorted, limits) = (delivery.sort(&settings, now)?, self.config.limits);
        let charts = self.charts.read();
        let room = limits.memory.saturating_sub(charts.used() + writer.keys.used());
        if !charts.get(name)?.admit(&sorted, claim.as_ref(), limits.groups, room)? {
            return Err(self.out_of_memory());
        }
        drop(charts);
        writer.journal(|| records::added(name, now, claim.as_ref(), &delivery))?;
        self.charts.write().get_mut(name)?.count(&sorted, claim.as_ref(), &mut writer.dirty)?;
        Ok(Added { counts: sorted.counts, is_duplicate: false })
    }

    pub fn out_of_memory(&self) -> RequestError {
        let most = show_size(self.config.limits.memory);
        Reason::Memory
            .because(format!("this would take the server past its --max-memory of {most}"))
    }

    /// Moves the windows on, and makes a checkpoint if one is due or this `is_last`.
    pub fn tend(&self, is_last: bool) -> anyhow::Result<()> {
        let mut writer = self.writer.lock();
        let now = self.now();
        writer.expire(now);
        self.charts.write().0.values_mut().for_each(|chart| chart.advance(now, &mut writer.dirty));
        self.metrics.key_bytes.set(writer.keys.used() as i64);
        let Some(store) = &writer.store else { return Ok(()) };
        self.metrics.journal_bytes.set(store.journal_bytes() as i64);
        if is_last || store.is_due(&writer.dirty) {
            writer.checkpoint(&self.charts.read())
        } else {
            Ok(())
        }
    }

    pub fn sync(&self) -> std::io::Result<()> {
        self.syncer.as_ref().map_or(Ok(()), |syncer| syncer.sync())
    }
}

#[cfg(test)]
mod tests;
