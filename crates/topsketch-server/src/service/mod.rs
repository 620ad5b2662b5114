//! The service behind every port. It checks a change against the limits, journals it and applies
//! it.
//!
//! Writers run one at a time, under one lock. Readers take only the charts' own lock, and only to
//! copy a snapshot, so a query holds up no writer.

mod deliveries;
mod upkeep;

use std::sync::{Arc, OnceLock};

pub use deliveries::{Added, Request};
use parking_lot::{Mutex, MutexGuard, RwLock};
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;
use topsketch_wire::{ChartInfo, Positions, check_name};

use crate::charts::{Batch, PositionUpdate, Settings, SettingsRequest, StoredChart, StoredCharts};
use crate::config::Config;
use crate::error::{DISK_ERROR, Reason, Result, invalid};
use crate::keys::Keyspace;
use crate::metrics::Metrics;
use crate::queries::Queries;
use crate::store::v2::{self, Entry};
use crate::store::{Checkpointer, Database, Folder, v1};
use crate::writer::Writer;

pub struct Service {
    pub config: Config,
    pub metrics: Metrics,
    pub queries: Queries,
    /// Cancelled once the store has been loaded. Until then the ports must not use the service.
    pub loaded: CancellationToken,
    writer: Mutex<Writer>,
    charts: RwLock<StoredCharts>,
    store: OnceLock<(Arc<Database>, Mutex<Checkpointer>)>,
}

impl Service {
    pub fn new(config: Config) -> Self {
        let (metrics, queries, loaded, charts, store) = Default::default();
        Self { config, metrics, queries, loaded, writer: Writer::in_memory().into(), charts, store }
    }

    /// Restores what is stored in `folder`, if there is one.
    pub fn load(&self, folder: Option<Folder>) -> anyhow::Result<()> {
        if let Some(folder) = folder {
            let mut charts = StoredCharts::default();
            let (writer, checkpointer) = Writer::open(folder, &mut charts)?;
            _ = self.store.set((checkpointer.database.clone(), checkpointer.into()));
            (*self.writer.lock(), *self.charts.write()) = (writer, charts);
            self.advance();
        }
        self.loaded.cancel();
        Ok(())
    }

    /// Fails unless the store is loaded and the disk accepts writes.
    pub fn check_ready(&self) -> Result<()> {
        if !self.loaded.is_cancelled() {
            return Err(Reason::Busy.because("the server is loading its store"));
        }
        if self.store.get().is_some_and(|(database, _)| !database.takes_writes()) {
            return Err(Reason::Disk.because(DISK_ERROR));
        }
        Ok(())
    }

    #[inline]
    pub fn now(&self) -> i64 {
        (self.config.clock)()
    }

    /// Calls `read` with one chart and the present time. It holds a lock, so `read` must be brief.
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

    /// Applies changes, and returns once they are as durable as the configuration demands.
    pub fn write<T>(&self, change: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        let done = self.with_writer(change)?;
        self.sync_if_always()?;
        Ok(done)
    }

    /// Runs `work` under the writers' lock, and then hands the lock to whoever has waited longest.
    fn with_writer<T>(&self, work: impl FnOnce(&mut Writer) -> T) -> T {
        let mut writer = self.writer.lock();
        let done = work(&mut writer);
        MutexGuard::unlock_fair(writer);
        done
    }

    /// Runs Redis commands under the writers' lock, at the present time. Their changes are durable
    /// only after [`Self::commit`].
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

    /// The memory that the charts and `keys` use together.
    pub fn used(&self, keys: &Keyspace) -> usize {
        self.charts.read().used() + keys.used()
    }

    /// The most memory that Redis's keys may use, which is what the charts leave.
    pub fn cap_on_keys(&self) -> usize {
        self.config.limits.memory.saturating_sub(self.charts.read().used())
    }

    fn sync_if_always(&self) -> Result<()> {
        let synced = if self.config.syncs_always { self.sync() } else { Ok(()) };
        synced.map_err(|error| {
            Reason::Unsynced
                .because(format!("the write was made, but a power cut may undo it: {error}"))
        })
    }

    /// Returns whether the chart is new.
    pub fn create(
        &self,
        writer: &mut Writer,
        name: &str,
        request: &SettingsRequest,
    ) -> Result<bool> {
        let settings = Settings::new(request)?;
        check_name(name).map_err(invalid)?;
        let (mut charts, most) = (self.charts.write(), self.config.limits.charts);
        match charts.get(name).map(|chart| chart.head.settings) {
            Ok(held) if held.matches(request)? => return Ok(false),
            Ok(held) => {
                return Err(
                    Reason::Conflict.because(format!("chart {name} has other settings: {held}"))
                );
            }
            Err(_) if charts.0.len() >= most => {
                return Err(Reason::OverLimit.because(format!(
                    "there are {most} charts already; delete one, or raise the server's --max-charts"
                )));
            }
            Err(_) => {}
        }
        let now = self.now();
        writer.journal(|journal| {
            let (first, _, _) = settings.into();
            journal.append::<()>(&Entry::Charts(v1::Change::Create {
                chart: name,
                settings: first,
                now,
            }));
            let change = v2::Change::Configure { now, settings: settings.into() };
            journal.append::<()>(&Entry::Chart { chart: name, change });
        })?;
        charts.create(name, settings, now, &mut writer.dirty)?;
        tracing::info!(chart = name, %settings, "chart created");
        Ok(true)
    }

    pub fn delete(&self, writer: &mut Writer, name: &str) -> Result<()> {
        let mut charts = self.charts.write();
        charts.get(name)?;
        writer.journal_deletion(&Entry::Charts(v1::Change::Delete { chart: name }))?;
        charts.delete(name, &mut writer.dirty);
        tracing::info!(chart = name, "chart deleted");
        Ok(())
    }

    /// Journals a change to one chart, and applies it.
    fn change(&self, writer: &mut Writer, chart: &str, change: v2::Change) -> Result<()> {
        writer.journal(|journal| {
            journal.append::<()>(&Entry::Chart { chart, change: change.clone() })
        })?;
        self.charts.write().get_mut(chart)?.apply(change, &mut writer.dirty)
    }

    /// Changes the settings that `changes` names, and keeps the counts.
    pub fn configure(&self, name: &str, changes: Map<String, Value>) -> Result<()> {
        self.write(|writer| {
            let (now, settings) = self.read(name, |chart, now| {
                let (now, counts) = (now.max(chart.head.now), chart.head.counts);
                let closed_at = (counts.accepted > 0).then_some(now);
                Ok((now, chart.head.settings.changed(changes, closed_at)?))
            })?;
            self.change(writer, name, v2::Change::Configure { now, settings: settings.into() })?;
            tracing::info!(chart = name, %settings, "chart changed");
            Ok(())
        })
    }

    /// Blocks or unblocks a key, in a group's lists or, if `group` is empty, in all of the chart's.
    pub fn block(&self, name: &str, group: Vec<u8>, key: Vec<u8>, is_blocked: bool) -> Result<()> {
        self.write(|writer| {
            if self.read(name, |chart, _| Ok(chart.blocked.has(&group, &key)))? == is_blocked {
                return Ok(());
            }
            if is_blocked {
                let growth = self.read(name, |chart, _| chart.blocked.admit(&group, &key))?;
                self.check_room(writer, name, growth)?;
            }
            self.change(writer, name, v2::Change::Block { group, key, is_blocked })
        })
    }

    /// As [`StoredChart::bounds_after`], for a caller that has held the writers' lock since it added `batch`.
    pub fn bounds_after(
        &self,
        name: &str,
        batch: &Batch,
        window: Option<i64>,
    ) -> Result<(Vec<[u64; 2]>, usize)> {
        self.charts.write().get_mut(name)?.bounds_after(batch, window)
    }

    /// A consistent copy of the store's database.
    pub fn backup(&self) -> Result<std::fs::File> {
        let (database, _) = self.store.get().ok_or_else(|| {
            Reason::Conflict
                .because("this server runs with --in-memory, so it has no store to back up")
        })?;
        database
            .folder
            .backup()
            .map_err(|error| Reason::Disk.because(error.context("cannot make a backup")))
    }

    /// Makes `run` the only run that can update an edge's positions, and returns the positions.
    pub fn take_over(&self, name: &str, edge: &str, run: &str) -> Result<Positions> {
        self.write(|writer| {
            let start =
                PositionUpdate { edge: edge.into(), run: run.into(), positions: Vec::new() };
            let growth = self.read(name, |chart, _| chart.positions.growth(&start))?;
            self.check_room(writer, name, growth)?;
            self.change(writer, name, start.into())?;
            self.read(name, |chart, _| Ok(chart.positions.of(edge)))
        })
    }

    /// Removes weight from a key, as [`StoredChart::plan_take_back`] describes, and returns the
    /// change.
    pub fn take_back(
        &self,
        name: &str,
        group: Option<&[u8]>,
        key: Vec<u8>,
        weight: Option<u64>,
    ) -> Result<v2::Change> {
        self.write(|writer| {
            let change = self.read(name, |chart, _| chart.plan_take_back(group, key, weight))?;
            self.change(writer, name, change.clone()).map(|()| change)
        })
    }

    /// The most memory that the charts may use together, which is what Redis's keys leave.
    fn cap_on_charts(&self, writer: &Writer) -> usize {
        self.config.limits.memory.saturating_sub(writer.keys.used())
    }

    fn check_room(&self, writer: &Writer, name: &str, growth: usize) -> Result<()> {
        let charts = self.charts.read();
        charts.check_room(
            charts.get(name)?,
            growth,
            self.cap_on_charts(writer),
            self.config.limits.memory,
        )
    }
}

#[cfg(test)]
mod tests;
