//! Answers. They are worked out from a snapshot, so that no lock is held meanwhile.

use hashbrown::HashMap;
use serde::Serialize;
use topsketch::{Bounds, Bundle, Label, Sum, Window};
use topsketch_input::time;
use topsketch_input::units::show_duration;
use topsketch_wire::json::{self, spelt};
use topsketch_wire::{Cut, Sheet};
use utoipa::ToSchema;

use super::{Chart, Top};
use crate::refusal::{Result, invalid};

pub const MAX_ROWS: usize = 1_000_000;

/// Each row costs a lookup in each slice. This allows 10,000 rows of the most slices.
const MAX_LOOKUPS: usize = 100_800_000;

/// Which of a chart's summaries to answer from. `None` is all groups, the whole window, and now.
#[derive(Clone, Default)]
pub struct Range {
    pub group: Option<Vec<u8>>,
    pub window: Option<i64>,
    pub end: Option<i64>,
}

/// A ring, which shares its slices with the live one until either changes.
pub struct Snapshot {
    ring: Window<Top>,
    group: Option<Vec<u8>>,
    start: i64,
    end: i64,
    every: i64,
    /// Whether the slice before `start` is still kept.
    has_previous: bool,
}

/// One key's count, in all and slice by slice.
#[derive(Serialize, ToSchema)]
pub struct KeyAnswer {
    pub key: String,
    /// The key's true bytes, if they are not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_hex: Option<String>,
    pub group: Option<String>,
    #[serde(flatten)]
    pub whole: Reading,
    /// From the oldest slice.
    pub history: Vec<Reading>,
}

#[derive(Serialize, ToSchema)]
pub struct Reading {
    pub start: String,
    pub end: String,
    pub count: u64,
    pub lower: u64,
    pub upper: u64,
    /// The weight of all keys.
    pub total: u64,
}

impl Chart {
    pub fn snapshot(&self, range: &Range, now: i64) -> Result<Snapshot> {
        let (settings, now) = (self.head.settings, now.max(self.head.now));
        let (every, window) = (settings.every, range.window.unwrap_or(settings.window));
        if window <= 0 || window % every > 0 || window > settings.window {
            let [every, most] = [every, settings.window].map(show_duration);
            return Err(invalid(format!("window must be whole slices of {every}, at most {most}")));
        }
        let end = settings.start_of(range.end.map_or(now, |end| end - 1)) + every;
        let first = settings.window_start(now) - every;
        let last = settings.start_of(now + topsketch_wire::service::MAX_AHEAD_MS - 1) + every;
        if end - window < first || end > last {
            let [start, end, first, last] = [end - window, end, first, last].map(time::show);
            return Err(invalid(format!(
                "{start} to {end} reaches outside what is kept, which is {first} to {last}; an earlier end needs a shorter window"
            )));
        }
        let (ring, start) = (self.rings.get(range.group.as_deref()).clone(), end - window);
        Ok(Snapshot {
            ring,
            group: range.group.clone(),
            start,
            end,
            every,
            has_previous: start > first,
        })
    }

    /// That of the range's group, or else one of each group.
    pub fn snapshots(&self, range: &Range, now: i64) -> Result<Vec<Snapshot>> {
        let asked = self.snapshot(range, now)?;
        if range.group.is_some() {
            return Ok(vec![asked]);
        }
        let each = self.rings.groups().iter().map(|(name, ring)| {
            let group = Some(name.to_vec()).filter(|name| !name.is_empty());
            Snapshot { ring: ring.clone(), group, ..asked }
        });
        Ok(each.collect())
    }
}

impl Snapshot {
    fn most_rows(&self) -> usize {
        (MAX_LOOKUPS / ((self.end - self.start) / self.every) as usize).min(MAX_ROWS)
    }

    fn sheet(&self, cut: Cut) -> Result<Sheet> {
        if matches!(cut, Cut::Top(k) if k > self.most_rows()) {
            return Err(invalid(format!(
                "k must be at most {} for so many slices",
                self.most_rows()
            )));
        }
        let label = Label::new(Some((self.start, self.end)), self.group.clone());
        Ok(draw(label, &self.ring.sum(self.start..self.end)?, cut, self.most_rows()))
    }

    /// Each row's rank in the same chart one slice earlier.
    fn previous_ranks(&self, sheet: &Sheet, cut: Cut) -> Result<Vec<Option<usize>>> {
        let earlier = self.ring.sum(self.start - self.every..self.end - self.every)?;
        let rows = if self.has_previous {
            draw(Label::default(), &earlier, cut, self.most_rows()).rows
        } else {
            Vec::new()
        };
        let ranks: HashMap<_, _> = rows.iter().map(|row| &row.key).zip(1..).collect();
        Ok(sheet.rows.iter().map(|row| ranks.get(&row.key).copied()).collect())
    }

    pub fn top(&self, cut: Cut) -> Result<json::Chart> {
        let sheet = self.sheet(cut)?;
        let mut chart = json::Chart::from(&sheet);
        for (row, rank) in chart.rows.iter_mut().zip(self.previous_ranks(&sheet, cut)?) {
            row.previous_rank = Some(rank);
        }
        Ok(chart)
    }

    pub fn query(&self, key: &[u8]) -> Result<KeyAnswer> {
        let reading = |start, end, sum: Sum<Top>| {
            let (Bounds { lower, upper, .. }, count) = (sum.bounds(key), sum.estimate(key));
            Reading {
                start: time::show(start),
                end: time::show(end),
                count,
                lower,
                upper,
                total: sum.total(),
            }
        };
        let starts = (self.start..self.end).step_by(self.every as usize);
        let history = starts
            .map(|start| Ok(reading(start, start + self.every, Sum::new(self.ring.slice(start))?)));
        let (text, key_hex) = spelt(key);
        Ok(KeyAnswer {
            key: text,
            key_hex,
            group: self.group.as_deref().map(|group| spelt(group).0),
            whole: reading(self.start, self.end, self.ring.sum(self.start..self.end)?),
            history: history.collect::<Result<_>>()?,
        })
    }

    /// Their slices as a saved bundle of summaries of `memory`.
    pub fn export(snapshots: Vec<Self>, memory: usize) -> Result<Vec<u8>> {
        let mut bundle = Bundle::new(Top::with_memory(memory)?);
        for Self { ring, group, start, end, .. } in snapshots {
            for (times, top) in
                ring.slices().filter(|(times, _)| (start..end).contains(&times.start))
            {
                bundle
                    .add(Label::new(Some((times.start, times.end)), group.clone()), top.clone())?;
            }
        }
        Ok(bundle.to_bytes())
    }
}

fn draw(label: Label, sum: &Sum<Top>, cut: Cut, most_rows: usize) -> Sheet {
    let top = |k| Sheet::new(label.clone(), sum.chart(k), |key| key);
    let Some(threshold) = cut.threshold(sum.total()) else { return top(cut.rows()) };
    // A low threshold must not ask for every key, so the list grows only as far as it needs to.
    let mut k = 100;
    loop {
        let sheet = top(k);
        if sheet.unlisted_max <= threshold || sheet.rows.len() < k || k == most_rows {
            return sheet.above(threshold);
        }
        k = most_rows.min(10 * k);
    }
}
