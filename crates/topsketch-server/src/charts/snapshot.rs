//! A range of one group's slices, taken from a chart so that no lock is held while it is read.

use std::time::Instant;

use topsketch::internal::write_bundle;
use topsketch_engine::slicing::default_recent;
use topsketch_engine::table::{Slices, label, within};
use topsketch_engine::{Top, time};

use super::blocked::Hidden;
use super::{Query, StoredChart};
use crate::error::{Result, invalid};

/// Which of a chart's summaries to answer from. By default these are all groups, the whole window,
/// and an end of now.
#[derive(Clone, Default)]
pub struct Range {
    pub group: Option<Vec<u8>>,
    pub window: Option<i64>,
    pub end: Option<i64>,
    /// Whether this is the recent side of a rising query, whose default is a sixth of the window.
    pub is_recent: bool,
}

/// One group's slices, which it shares with the chart until either changes.
pub struct Snapshot {
    pub(super) slices: Slices<Top>,
    pub(super) group: Option<Vec<u8>>,
    pub(super) hidden: Hidden,
    pub(super) start: i64,
    pub(super) end: i64,
    pub(super) every: i64,
    /// The earliest start that can be asked for.
    pub(super) first: i64,
    /// Where the counts begin. This is later than `first` if the chart has been lengthened.
    pub(super) since: i64,
    /// The length of the chart's window.
    pub(super) window: i64,
    /// The start of each slice that is missing refused events, and their weight.
    pub(super) refused: Vec<(i64, u64)>,
    /// The chart's id and revision.
    chart: [u64; 2],
    /// When the snapshot was taken. It includes every write that was acknowledged by then.
    pub taken: Instant,
}

/// Snapshots of one range that have the same version give the same answers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Version([u64; 2], [i64; 2], u64);

impl Range {
    pub fn recent(self) -> Self {
        Self { is_recent: true, ..self }
    }
}

impl StoredChart {
    pub fn snapshot(&self, range: &Range, now: i64) -> Result<Snapshot> {
        let (settings, now) = (self.head.settings, now.max(self.head.now));
        let every = settings.every;
        let recent = default_recent(settings.window, every);
        let window = range.window.unwrap_or(if range.is_recent { recent } else { settings.window });
        settings.check_length(window)?;
        let end = settings.end(range.end.map_or(now, |end| end - 1));
        let (first, last) = (settings.first_kept(now), settings.end(settings.at(now).future - 1));
        if end - window < first || end > last {
            let advice = if end > last {
                "leave end out for the latest"
            } else {
                "an earlier end needs a shorter window"
            };
            let [start, end, first, last] = [end - window, end, first, last].map(time::show);
            return Err(invalid(format!(
                "{start} to {end} reaches outside what is kept, which is {first} to {last}; {advice}"
            )));
        }
        let since = first.max(settings.discarded_before.unwrap_or(first));
        if end <= since {
            let since = time::show(since);
            return Err(invalid(format!(
                "the counts before {since} were discarded before the chart was lengthened"
            )));
        }
        let (slices, start) = (self.tables.slices(range.group.as_deref()), since.max(end - window));
        Ok(Snapshot {
            slices: slices.cloned().unwrap_or_default(),
            group: range.group.clone(),
            hidden: self.blocked.hidden(range.group.as_deref()),
            start,
            end,
            every,
            first,
            since,
            window: settings.window,
            refused: self.refused.within(first..end, range.group.as_deref()),
            chart: [self.id, self.revision],
            taken: Instant::now(),
        })
    }

    /// The snapshot of the range's group, or without a group one snapshot for each group.
    pub fn snapshots(&self, range: &Range, now: i64) -> Result<Vec<Snapshot>> {
        let asked = self.snapshot(range, now)?;
        if range.group.is_some() {
            return Ok(vec![asked]);
        }
        let each = self.tables.groups.groups().iter().map(|(name, slices)| {
            let group = Some(name.to_vec()).filter(|name| !name.is_empty());
            Snapshot {
                slices: slices.clone(),
                group,
                hidden: Hidden::default(),
                refused: Vec::new(),
                ..asked
            }
        });
        Ok(each.collect())
    }
}

impl Snapshot {
    /// Totals only grow within a revision, so their sum tells whether any has changed.
    pub fn version(&self) -> Version {
        let totals = within(&self.slices, self.first..self.end).map(|(_, top)| top.total());
        Version(self.chart, [self.first, self.end], totals.fold(0, u64::wrapping_add))
    }

    pub fn is_blocked(&self, key: &[u8]) -> bool {
        self.hidden.has(key)
    }

    /// Equal queries of one range have the same key.
    pub fn cache_key(&self, query: &dyn Query) -> String {
        format!("{:?}", (self.chart[0], &self.group, self.start, self.end, self.first, query))
    }

    /// Writes the snapshots' slices as a saved bundle, whose summaries have the budget `memory`.
    pub fn export(
        snapshots: &[Self],
        memory: usize,
        out: impl std::io::Write,
    ) -> anyhow::Result<()> {
        let each = snapshots.iter().flat_map(|Self { slices, group, start, end, .. }| {
            within(slices, *start..*end)
                .map(|(&slice, top)| (slice, group.as_deref().unwrap_or_default(), &**top))
        });
        let mut parts = Vec::from_iter(each);
        parts.sort_unstable_by_key(|&(slice, group, _)| (slice, group));
        let like = Top::with_memory(memory)?.to_bytes();
        write_bundle(
            &like,
            &parts,
            |&(slice, group, top)| (label(slice, group), top.to_bytes()),
            out,
        )
    }
}
