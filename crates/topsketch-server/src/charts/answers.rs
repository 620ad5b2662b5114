//! The answers to questions about a snapshot.

use std::sync::atomic::AtomicBool;

use hashbrown::HashMap;
use serde::Serialize;
use topsketch::internal::{looked_up, stoppable};
use topsketch::{Bounds, Label, Sum};
use topsketch_engine::answer::json::{self, text_and_hex};
use topsketch_engine::table::within;
use topsketch_engine::units::show_duration;
use topsketch_engine::{Answer, Limit, MAX_ROWS, RisingAnswer, RisingQuery, Top, time};
use utoipa::ToSchema;

use super::{Comparison, Question, Snapshot};
use crate::error::{Reason, Result, invalid};
use crate::metrics;

/// The most steps of a sparkline, and the most rows that get one.
const SPARKLINE_STEPS: u64 = 60;
const SPARKLINE_ROWS: usize = 1000;

/// Each row costs a lookup in each slice. This allows 10,000 rows of the most slices.
const MAX_LOOKUPS: usize = 100_800_000;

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
    /// Whether it is blocked in this list. It is left out if it is not.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    pub blocked: bool,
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

impl Snapshot {
    /// Roughly the number of keys that an answer has to read or look up.
    pub fn cost(&self, question: &Question) -> usize {
        let start = match question {
            Question::Rising { comparison, .. } => {
                self.baseline_start(comparison.baseline).unwrap_or(self.start)
            }
            _ => self.start,
        };
        let slices = within(&self.slices, start..self.end).map(|(_, top)| top);
        let (count, keys) = (
            slices.clone().count(),
            slices.clone().map(|top| top.memory_used() / 64).sum::<usize>(),
        );
        let total = slices.map(|top| top.total()).sum::<u64>();
        let rows = match question {
            Question::Key(_) => return count,
            Question::Top(limit) | Question::Metrics { limit, .. } => {
                limit.threshold(total).map_or(limit.rows(), |bar| (total / bar.max(1)) as usize)
            }
            Question::Rising { comparison, .. } => comparison.query.k,
        };
        keys + looked_up(rows).min(keys) * count
    }

    /// The answer, which but for metrics is JSON. Once `stop` is set it ends early, and what it gives is wrong.
    pub fn answer(&self, question: &Question, stop: &AtomicBool) -> Result<Vec<u8>> {
        let written = match *question {
            Question::Top(limit) => self.top(limit, stop)?,
            Question::Metrics { ref chart, limit } => {
                let answer = self.draw(self.start..self.end, limit, stop)?;
                Ok(metrics::render_keys(chart, &answer).into())
            }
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
                let mut rising =
                    json::Rising { refused: self.refused_since(from), ..(&answer).into() };
                let drawn = if comparison.has_sparklines { SPARKLINE_ROWS } else { 0 };
                for (written, row) in rising.rows.iter_mut().zip(&answer.rows).take(drawn) {
                    written.sparkline = Some(self.sparkline(&row.key, from)?);
                }
                serde_json::to_vec(&rising)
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

    /// The start of the stretch before the range, or of as much of it as has counts.
    fn baseline_start(&self, baseline: Option<i64>) -> Result<i64> {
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
        Ok(self.since.max(self.start - length))
    }

    /// Compares the range with the stretch before it. A side with no events gives no rows, and a note.
    fn rising(
        &self,
        Comparison { query, baseline, .. }: Comparison,
        stop: &AtomicBool,
    ) -> Result<RisingAnswer> {
        let from = self.baseline_start(baseline)?;
        let k = query.k.min(self.most_rows(from, query.above.is_none().then_some(query.k))?);
        let side = |times| Vec::from_iter(within(&self.slices, times).map(|(_, top)| &**top));
        let answer = RisingQuery { k, ..query }.answer_among(
            self.label(),
            &side(self.start..self.end),
            &side(from..self.start),
            |key| !self.is_blocked(key),
            Some(stop),
        )?;
        Ok(RisingAnswer { baseline_start: Some(from), ..answer })
    }

    /// A key's proved share of each step since `from`. Steps are whole slices, and only the first may be short.
    fn sparkline(&self, key: &[u8], from: i64) -> Result<Vec<f32>> {
        let slices = ((self.end - from) / self.every) as u64;
        let step = slices.div_ceil(SPARKLINE_STEPS);
        let share = |steps_back: u64| {
            let end = self.end - (steps_back * step) as i64 * self.every;
            let sum = self.sum(from.max(end - step as i64 * self.every), end)?;
            Ok(sum.bounds(key).lower as f32 / sum.total().max(1) as f32)
        };
        (0..slices.div_ceil(step)).rev().map(share).collect()
    }

    /// The chart of the keys that are not blocked.
    fn draw(&self, times: std::ops::Range<i64>, limit: Limit, stop: &AtomicBool) -> Result<Answer> {
        let most_rows =
            self.most_rows(self.start, matches!(limit, Limit::Top(_)).then(|| limit.rows()))?;
        let sum = stoppable(self.sum(times.start, times.end)?, Some(stop));
        let top = |k| Limit::Top(k).answer_among(self.label(), &sum, |key| !self.is_blocked(key));
        let Some(threshold) = limit.threshold(sum.total()) else { return Ok(top(limit.rows())) };
        // A low threshold must not ask for every key, so the list grows only as far as it needs to.
        let mut k = 100;
        loop {
            let answer = top(k);
            if answer.unlisted_max <= threshold || answer.rows.len() < k || k == most_rows {
                return Ok(answer.above(threshold));
            }
            k = most_rows.min(10 * k);
        }
    }

    /// Each row also has its rank in the same chart one slice earlier.
    fn top(&self, limit: Limit, stop: &AtomicBool) -> Result<serde_json::Result<Vec<u8>>> {
        let answer = self.draw(self.start..self.end, limit, stop)?;
        let before = self.since.max(self.start - self.every)..self.end - self.every;
        let earlier =
            if self.start > self.first { self.draw(before, limit, stop)?.rows } else { Vec::new() };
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
            blocked: self.is_blocked(key),
        })
    }
}
