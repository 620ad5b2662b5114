//! Answers. They are worked out from a snapshot, so that no lock is held meanwhile.

use std::sync::atomic::AtomicBool;
use std::time::Instant;

use hashbrown::HashMap;
use serde::Serialize;
use topsketch::internal::{looked_up, stoppable, write_bundle};
use topsketch::{Bounds, Label, Sum};
use topsketch_engine::answer::json::{self, text_and_hex};
use topsketch_engine::slicing::aligned;
use topsketch_engine::table::{Slices, label, within};
use topsketch_engine::units::show_duration;
use topsketch_engine::{Answer, Limit, MAX_ROWS, RisingAnswer, RisingQuery, Top, time};
use utoipa::ToSchema;

use super::{Comparison, Question, StoredChart};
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
    /// The start of each slice that lacks refused events, and their weight.
    refused: Vec<(i64, u64)>,
    /// Its chart's id and revision.
    chart: [u64; 2],
    /// It has every write that was acknowledged by then.
    pub taken: Instant,
}

/// Snapshots of one range that have the same version give the same answers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Version([u64; 2], [i64; 2], u64);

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
    /// The weight that the range lacks at most, since it was refused for lack of room.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<u64>,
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
            refused: self.refusals.within(first..end, range.group.as_deref()),
            chart: [self.id, self.revision],
            taken: Instant::now(),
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
            Snapshot { slices: slices.clone(), group, refused: Vec::new(), ..asked }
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

    /// Equal questions of one range have the same name.
    pub fn name(&self, question: &Question) -> String {
        format!("{:?}", (self.chart[0], &self.group, self.start, self.end, self.first, question))
    }

    /// Roughly the number of keys that an answer has to read or look up.
    pub fn cost(&self, question: &Question) -> usize {
        let start = if let Question::Rising { .. } = question { self.first } else { self.start };
        let slices = within(&self.slices, start..self.end).map(|(_, top)| top);
        let (count, keys) = (
            slices.clone().count(),
            slices.clone().map(|top| top.memory_used() / 64).sum::<usize>(),
        );
        let total = slices.map(|top| top.total()).sum::<u64>();
        let rows = match question {
            Question::Key(_) => return count,
            Question::Top(limit) => {
                limit.threshold(total).map_or(limit.rows(), |bar| (total / bar.max(1)) as usize)
            }
            Question::Rising { comparison, .. } => comparison.query.k,
        };
        keys + looked_up(rows).min(keys) * count
    }

    /// The answer as JSON. Once `stop` is set it ends early, and what it gives is wrong.
    pub fn answer(&self, question: &Question, stop: &AtomicBool) -> Result<Vec<u8>> {
        let written = match *question {
            Question::Top(limit) => self.top(limit, stop)?,
            Question::Key(ref key) => serde_json::to_vec(&self.query(key)?),
            Question::Rising { comparison, is_patient } => {
                let answer = self.rising(comparison, stop)?;
                let from = answer.baseline_start.unwrap_or(self.start);
                if let Some(note) = answer.note().filter(|_| self.group.is_none() && !is_patient) {
                    let [from, start, end] = [from, self.start, self.end].map(time::show);
                    return Err(Reason::Conflict.because(format!(
                        "{note}: the baseline is from {from}, and now is from {start} to {end}"
                    )));
                }
                serde_json::to_vec(&json::Rising {
                    refused: self.refused_since(from),
                    ..(&answer).into()
                })
            }
        };
        written.map_err(invalid)
    }

    fn refused_since(&self, time: i64) -> Option<u64> {
        let weights =
            self.refused.iter().filter(|&&(start, _)| start >= time).map(|&(_, weight)| weight);
        Some(weights.fold(0, u64::saturating_add)).filter(|&weight| weight > 0)
    }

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

    /// Compares the range with the stretch before it. A side with no events gives no rows, and a note.
    fn rising(
        &self,
        Comparison { query, baseline }: Comparison,
        stop: &AtomicBool,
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
        let answer = RisingQuery { k, ..query }.answer_until(
            Some(stop),
            self.label(),
            &side(self.start..self.end),
            &side(from..self.start),
        )?;
        Ok(RisingAnswer { baseline_start: Some(from), ..answer })
    }

    /// Each row also has its rank in the same chart one slice earlier.
    fn top(&self, limit: Limit, stop: &AtomicBool) -> Result<serde_json::Result<Vec<u8>>> {
        let most_rows =
            self.most_rows(self.start, matches!(limit, Limit::Top(_)).then(|| limit.rows()))?;
        let ending = |end: i64| {
            let sum = stoppable(self.sum(end - (self.end - self.start), end)?, Some(stop));
            Result::<_>::Ok(draw(self.label(), &sum, limit, most_rows))
        };
        let answer = ending(self.end)?;
        let earlier =
            if self.start > self.first { ending(self.end - self.every)?.rows } else { Vec::new() };
        let ranks: HashMap<_, _> = earlier.iter().map(|row| &row.key).zip(1..).collect();
        let mut chart = json::Chart { refused: self.refused_since(self.start), ..(&answer).into() };
        for (written, row) in chart.rows.iter_mut().zip(&answer.rows) {
            written.previous_rank = Some(ranks.get(&row.key).copied());
        }
        Ok(serde_json::to_vec(&chart))
    }

    fn query(&self, key: &[u8]) -> Result<KeyAnswer> {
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
            refused: self.refused_since(self.start),
        })
    }

    /// Writes their slices as a saved bundle of summaries of `memory`.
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
