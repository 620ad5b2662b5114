//! Answers. They are worked out from a snapshot, so that no lock is held meanwhile.

use hashbrown::HashMap;
use serde::Serialize;
use topsketch::internal::write_bundle;
use topsketch::{Bounds, Label, Sum};
use topsketch_engine::answer::json::{self, text_and_hex};
use topsketch_engine::slicing::aligned;
use topsketch_engine::table::{Slices, label, within};
use topsketch_engine::units::show_duration;
use topsketch_engine::{Answer, Limit, MAX_ROWS, RisingAnswer, RisingQuery, Top, time};
use utoipa::ToSchema;

use super::StoredChart;
use crate::error::{Reason, Result, invalid};

/// Each row costs a lookup in each slice. This allows 10,000 rows of the most slices.
const MAX_LOOKUPS: usize = 100_800_000;

/// Which of a chart's summaries to answer from. `None` is all groups, the whole window, and now.
#[derive(Clone, Default)]
pub struct Range {
    pub group: Option<Vec<u8>>,
    pub window: Option<i64>,
    pub end: Option<i64>,
    /// Whether it is the now of a rise, whose default is a sixth of the window.
    pub is_recent: bool,
}

/// Which rising keys to list, and the length of the baseline. `None` is the rest of the window.
#[derive(Clone, Copy)]
pub struct Comparison {
    pub query: RisingQuery,
    pub baseline: Option<i64>,
}

/// One group's slices, which it shares with the chart until either changes.
pub struct Snapshot {
    slices: Slices<Top>,
    group: Option<Vec<u8>>,
    start: i64,
    end: i64,
    every: i64,
    /// The start of the oldest slice that is kept, and the length of the chart's window.
    first: i64,
    window: i64,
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

impl Range {
    pub fn recent(self) -> Self {
        Self { is_recent: true, ..self }
    }
}

impl StoredChart {
    pub fn snapshot(&self, range: &Range, now: i64) -> Result<Snapshot> {
        let (settings, now) = (self.head.settings, now.max(self.head.now));
        let every = settings.every;
        let sixth = (settings.window / every / 6).max(1) * every;
        let window = range.window.unwrap_or(if range.is_recent { sixth } else { settings.window });
        if window <= 0 || window % every > 0 || window > settings.window {
            let [every, most] = [every, settings.window].map(show_duration);
            return Err(invalid(format!("window must be whole slices of {every}, at most {most}")));
        }
        let end = aligned(range.end.map_or(now, |end| end - 1), every).1;
        let first = settings.at(now).start - every;
        let last = aligned(settings.at(now).future - 1, every).1;
        if end - window < first || end > last {
            let [start, end, first, last] = [end - window, end, first, last].map(time::show);
            return Err(invalid(format!(
                "{start} to {end} reaches outside what is kept, which is {first} to {last}; an earlier end needs a shorter window"
            )));
        }
        let (slices, start) = (self.tables.slices(range.group.as_deref()), end - window);
        Ok(Snapshot {
            slices: slices.cloned().unwrap_or_default(),
            group: range.group.clone(),
            start,
            end,
            every,
            first,
            window: settings.window,
        })
    }

    /// That of the range's group, or else one of each group.
    pub fn snapshots(&self, range: &Range, now: i64) -> Result<Vec<Snapshot>> {
        let asked = self.snapshot(range, now)?;
        if range.group.is_some() {
            return Ok(vec![asked]);
        }
        let each = self.tables.groups.groups().iter().map(|(name, slices)| {
            let group = Some(name.to_vec()).filter(|name| !name.is_empty());
            Snapshot { slices: slices.clone(), group, ..asked }
        });
        Ok(each.collect())
    }
}

impl Snapshot {
    fn sum(&self, start: i64, end: i64) -> Result<Sum<'_, Top>> {
        Ok(Sum::new(within(&self.slices, start..end).map(|(_, top)| &**top))?)
    }

    /// The most rows of an answer from the slices since `start`. It refuses a greater `k`.
    fn most_rows(&self, start: i64, k: Option<usize>) -> Result<usize> {
        let most = (MAX_LOOKUPS / ((self.end - start) / self.every) as usize).min(MAX_ROWS);
        if k.is_some_and(|k| k > most) {
            return Err(invalid(format!("k must be at most {most} for so many slices")));
        }
        Ok(most)
    }

    fn label(&self) -> Label {
        Label::new(Some((self.start, self.end)), self.group.clone())
    }

    fn answer(&self, limit: Limit) -> Result<Answer> {
        let most_rows =
            self.most_rows(self.start, matches!(limit, Limit::Top(_)).then(|| limit.rows()))?;
        Ok(draw(self.label(), &self.sum(self.start, self.end)?, limit, most_rows))
    }

    /// Compares the range with the stretch before it. A side with no events gives no rows, and a note.
    pub fn rising_or_note(
        &self,
        Comparison { query, baseline }: Comparison,
    ) -> Result<RisingAnswer> {
        let (every, kept) = (self.every, self.start - self.first);
        let rest = (self.window - (self.end - self.start)).min(kept).max(every);
        let length = baseline.unwrap_or(rest);
        if length <= 0 || length % every > 0 {
            return Err(invalid(format!(
                "baseline must be whole slices of {}",
                show_duration(every)
            )));
        }
        if length > kept {
            let [start, first] = [self.start, self.first].map(time::show);
            return Err(invalid(format!(
                "a baseline of {} before {start} reaches outside what is kept, which starts at {first}",
                show_duration(length)
            )));
        }
        let from = self.start - length;
        let k = query.k.min(self.most_rows(from, query.above.is_none().then_some(query.k))?);
        let side = |times| Vec::from_iter(within(&self.slices, times).map(|(_, top)| &**top));
        let answer = RisingQuery { k, ..query }.answer(
            self.label(),
            &side(self.start..self.end),
            &side(from..self.start),
        )?;
        Ok(RisingAnswer { baseline_start: Some(from), ..answer })
    }

    /// The same, but it is an error if a side of the whole chart has no events.
    pub fn rising(&self, comparison: Comparison) -> Result<RisingAnswer> {
        let answer = self.rising_or_note(comparison)?;
        let Some(note) = answer.note().filter(|_| self.group.is_none()) else { return Ok(answer) };
        let [from, start, end] =
            [answer.baseline_start.unwrap_or(self.start), self.start, self.end].map(time::show);
        Err(Reason::Conflict.because(format!(
            "{note}: the baseline is from {from}, and now is from {start} to {end}"
        )))
    }

    /// Each row's rank in the same chart one slice earlier.
    fn previous_ranks(&self, answer: &Answer, limit: Limit) -> Result<Vec<Option<usize>>> {
        let earlier = self.sum(self.start - self.every, self.end - self.every)?;
        let rows = if self.start > self.first {
            draw(Label::default(), &earlier, limit, self.most_rows(self.start, None)?).rows
        } else {
            Vec::new()
        };
        let ranks: HashMap<_, _> = rows.iter().map(|row| &row.key).zip(1..).collect();
        Ok(answer.rows.iter().map(|row| ranks.get(&row.key).copied()).collect())
    }

    /// Gives `write` the chart, whose keys it borrows.
    pub fn top<T>(&self, limit: Limit, write: impl FnOnce(&json::Chart) -> T) -> Result<T> {
        let answer = self.answer(limit)?;
        let mut chart = json::Chart::from(&answer);
        for (row, rank) in chart.rows.iter_mut().zip(self.previous_ranks(&answer, limit)?) {
            row.previous_rank = Some(rank);
        }
        Ok(write(&chart))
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
        let history = starts.map(|start| {
            Ok(reading(start, start + self.every, self.sum(start, start + self.every)?))
        });
        let (text, key_hex) = text_and_hex(key);
        Ok(KeyAnswer {
            key: text.into(),
            key_hex,
            group: self.group.as_deref().map(|group| text_and_hex(group).0.into()),
            whole: reading(self.start, self.end, self.sum(self.start, self.end)?),
            history: history.collect::<Result<_>>()?,
        })
    }

    /// Their slices as a saved bundle of summaries of `memory`.
    pub fn export(snapshots: Vec<Self>, memory: usize) -> Result<Vec<u8>> {
        let each = snapshots.iter().flat_map(|Self { slices, group, start, end, .. }| {
            within(slices, *start..*end)
                .map(|(&slice, top)| (slice, group.as_deref().unwrap_or_default(), &**top))
        });
        let (mut parts, mut saved) = (Vec::from_iter(each), Vec::new());
        parts.sort_unstable_by_key(|&(slice, group, _)| (slice, group));
        let like = Top::with_memory(memory)?.to_bytes();
        write_bundle::<_, anyhow::Error>(
            &like,
            &parts,
            |&(slice, group, top)| (label(slice, group), top.to_bytes()),
            &mut saved,
        )?;
        Ok(saved)
    }
}

fn draw(label: Label, sum: &Sum<Top>, limit: Limit, most_rows: usize) -> Answer {
    let top = |k| Limit::Top(k).answer(label.clone(), sum);
    let Some(threshold) = limit.threshold(sum.total()) else { return top(limit.rows()) };
    // A low threshold must not ask for every key, so the list grows only as far as it needs to.
    let mut k = 100;
    loop {
        let answer = top(k);
        if answer.unlisted_max <= threshold || answer.rows.len() < k || k == most_rows {
            return answer.above(threshold);
        }
        k = most_rows.min(10 * k);
    }
}
