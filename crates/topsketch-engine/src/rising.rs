//! Which rising keys to list, and the answer.

use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, ensure};
use topsketch::internal::{RawOf, check_rising, rising, stoppable};
use topsketch::{Label, Rank, Sum, TopK};

use crate::answer::Bytes;
use crate::any::Typed;
use crate::spec::{Spelling, usage};
use crate::{Limit, MAX_ROWS};

/// The rise that a key must be able to exceed.
#[derive(Clone, Copy, Debug)]
pub enum Threshold {
    Rise(f64),
    /// A percentage of now's total.
    Share(f64),
}

impl Threshold {
    /// Reads a number such as `1000` or `2.5`, or a share such as `0.5%`.
    pub fn parse(text: &str) -> Result<Self> {
        let number =
            |text: &str, most| text.trim().parse().ok().filter(|it| (0.0..=most).contains(it));
        let threshold = match text.strip_suffix('%') {
            Some(percent) => number(percent, 100.0).map(Self::Share),
            None => number(text, f64::MAX).map(Self::Rise),
        };
        threshold
            .context("give a rise such as 1000 or 2.5, or a share from 0% to 100% such as 0.5%")
    }
}

#[derive(Clone, Copy, Debug)]
pub struct RisingQuery {
    /// The most rows.
    pub k: usize,
    pub above: Option<Threshold>,
    pub rank: Rank,
}

impl RisingQuery {
    pub fn new(
        k: Option<usize>,
        above: Option<Threshold>,
        rank: Rank,
        spelling: Spelling,
    ) -> Result<Self> {
        ensure!(
            k.is_none() || above.is_none(),
            usage(spelling.fill("give {k} or {above}, not both"))
        );
        ensure!(
            rank == Rank::Gain || !matches!(above, Some(Threshold::Share(_))),
            usage(spelling.fill("with {rank} relative, {above} is a score such as 5, not a share"))
        );
        let usual = if above.is_some() { MAX_ROWS } else { Limit::default().rows() };
        Ok(Self { k: k.unwrap_or(usual), above, rank })
    }

    /// How many rows a summary should have space for.
    pub fn rows(self) -> usize {
        if self.above.is_some() { Limit::Above(0).rows() } else { self.k }
    }

    /// Compares two sides. If one has no events, the answer has no rows, and [says so](RisingAnswer::note).
    pub fn answer<K: Typed + ?Sized>(
        self,
        label: Label,
        now: &[&TopK<K>],
        baseline: &[&TopK<K>],
    ) -> Result<RisingAnswer> {
        self.answer_among(label, now, baseline, |_| true, None)
    }

    /// The same among the keys that `is_shown` accepts. It ends early once `stop` is set, with an answer
    /// that must be thrown away.
    pub fn answer_among<K: Typed + ?Sized>(
        self,
        label: Label,
        now: &[&TopK<K>],
        baseline: &[&TopK<K>],
        is_shown: impl Fn(&RawOf<K>) -> bool,
        stop: Option<&AtomicBool>,
    ) -> Result<RisingAnswer> {
        let mut parts = now.iter().chain(baseline);
        if let Some(first) = parts.clone().next() {
            parts.try_for_each(|part| check_rising(first, part))?;
        }
        let (now, baseline) = (Sum::new(now.iter().copied())?, Sum::new(baseline.iter().copied())?);
        let (now, baseline) = (stoppable(now, stop), stoppable(baseline, stop));
        let (rank, total, baseline_total) = (self.rank, now.total(), baseline.total());
        let threshold = self.above.map(|above| match above {
            Threshold::Rise(rise) => rise,
            Threshold::Share(percent) => total as f64 * percent / 100.0,
        });
        let answer = RisingAnswer {
            label,
            rank,
            total,
            baseline_total,
            threshold,
            ..RisingAnswer::default()
        };
        if answer.note().is_some() {
            // With no baseline, a key's rise may be as great as all that came. A root of it is no greater.
            let most = if total < 1 << 53 { total as f64 } else { (total as f64).next_up() };
            return Ok(RisingAnswer { unlisted_max: most, ..answer });
        }
        let found = rising(&now, &baseline, self.k, threshold, rank, is_shown)?;
        let unlisted_max = found.unlisted_max();
        let rows = found.into_rows().into_iter().map(|row| RisingRow {
            key: K::to_text(row.key),
            lower: row.lower,
            upper: row.upper,
            baseline_lower: row.baseline_lower,
            baseline_upper: row.baseline_upper,
            rise_lower: row.rise_lower,
            rise_upper: row.rise_upper,
            certain: row.certain,
        });
        Ok(RisingAnswer { rows: rows.collect(), unlisted_max, ..answer })
    }
}

/// The fields are those of [`topsketch::RisingRow`].
#[derive(Clone)]
pub struct RisingRow {
    pub key: Bytes,
    pub lower: u64,
    pub upper: u64,
    pub baseline_lower: u64,
    pub baseline_upper: u64,
    pub rise_lower: f64,
    pub rise_upper: f64,
    pub certain: bool,
}

#[derive(Clone, Default)]
pub struct RisingAnswer {
    /// Its slice, if it has one, is the times of now.
    pub label: Label,
    /// In a window, the baseline runs from this time to the start of now.
    pub baseline_start: Option<i64>,
    pub rank: Rank,
    pub total: u64,
    pub baseline_total: u64,
    pub unlisted_max: f64,
    pub threshold: Option<f64>,
    pub rows: Vec<RisingRow>,
    /// The records that were malformed.
    pub skipped: u64,
    /// Whether the input was cut or interrupted.
    pub partial: bool,
}

impl RisingAnswer {
    /// Why nothing could be compared, if a side is empty.
    pub fn note(&self) -> Option<&'static str> {
        match (self.total, self.baseline_total) {
            (_, 0) => Some("the baseline has no events, so no share can be compared"),
            (0, _) => Some("now has no events, so no share can be compared"),
            _ => None,
        }
    }

    pub fn uncertain(&self) -> usize {
        self.rows.iter().filter(|row| !row.certain).count()
    }

    /// With a threshold: whether no unlisted key can exceed it.
    pub fn is_complete(&self) -> Option<bool> {
        self.threshold.map(|threshold| self.unlisted_max <= threshold)
    }

    /// What a key that had `count` in the baseline would have now, at the same share.
    pub fn expected(&self, count: u64) -> f64 {
        count as f64 * self.total as f64 / self.baseline_total as f64
    }
}
