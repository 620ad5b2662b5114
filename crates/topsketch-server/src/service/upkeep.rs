//! Background work: advancing windows, shrinking summaries, checkpoints and syncs.

use anyhow::Result;

use super::Service;
use crate::store::v2::Entry;
use crate::writer::Writer;

impl Service {
    /// Advances the windows, and brings the charts within the limits on memory.
    pub(super) fn advance(&self) {
        self.with_writer(|writer| {
            let now = self.now();
            writer.expire(now);
            self.charts
                .write()
                .0
                .values_mut()
                .for_each(|chart| chart.advance(now, &mut writer.dirty));
            self.metrics.key_bytes.set(writer.keys.used() as i64);
            self.metrics.journal_bytes.set(writer.journal_bytes() as i64);
        });
        while self.with_writer(|writer| self.shrink_some(writer)) {}
    }

    /// Runs one short round of shrinking if memory is short, and returns whether it did.
    pub(super) fn shrink_some(&self, writer: &mut Writer) -> bool {
        let charts = self.charts.read();
        let Some((chart, change)) = charts.next_shrink(self.cap_on_charts(writer)) else {
            return false;
        };
        let name = chart.name.clone();
        drop(charts);
        if (self.metrics.shrinks.get_or_create(&[("chart", name.to_string())]).inc() + 1)
            .is_power_of_two()
        {
            tracing::warn!(
                chart = &*name,
                "memory is short, so summaries shrink and their bounds widen"
            );
        }
        writer.journal_own(&Entry::Chart { chart: &name, change: change.clone() });
        self.charts
            .write()
            .get_mut(&name)
            .and_then(|chart| chart.apply(change, &mut writer.dirty))
            .is_ok()
    }

    /// Advances the windows, and writes a checkpoint if one is due or `is_last` is set.
    pub fn maintain(&self, is_last: bool) -> Result<()> {
        self.advance();
        let moved = self.store.get().map_or(Ok(()), |(database, _)| database.maintain());
        self.checkpoint(is_last).and(moved)
    }

    /// Frees the space of a deletion at once, if the disk was full when it was made.
    pub fn reclaim(&self) {
        if self.store.get().is_some_and(|(database, _)| database.is_reclaiming())
            && let Err(error) = self.checkpoint(false)
        {
            tracing::warn!(cause = format!("{error:#}"), "not all space could be freed");
        }
    }

    /// Writes a checkpoint. Writers wait only while its snapshot is taken.
    fn checkpoint(&self, is_forced: bool) -> Result<()> {
        let Some((_, checkpointer)) = self.store.get() else { return Ok(()) };
        let (mut checkpointer, mut writer) = (checkpointer.lock(), self.writer.lock());

        if !is_forced && !checkpointer.is_due(writer.journal_bytes(), &writer.dirty) {
            return Ok(());
        }
        let (checkpoint, dirty) = match writer.checkpoint(&self.charts.read()) {
            Ok((checkpoint, dirty)) => (Ok(checkpoint), Some(dirty)),
            Err(error) => (Err(error), None),
        };
        let covered = writer.journal_bytes();
        drop(writer);
        let stored = checkpointer.store(checkpoint);
        self.with_writer(|writer| match (&stored, &mut writer.journal) {
            (Ok(()), Some(journal)) => journal.bytes -= covered,
            _ => dirty
                .iter()
                .flat_map(|dirty| dirty.names())
                .for_each(|name| writer.dirty.mark(name.clone())),
        });
        tracing::debug!(objects = dirty.map(|dirty| dirty.names().len()), "checkpoint");
        stored
    }

    pub fn sync(&self) -> std::io::Result<()> {
        self.store.get().map_or(Ok(()), |(database, _)| database.syncer.sync())
    }
}
