//! Saved summaries as a side of a comparison, or as both.

use anyhow::{Context, Result, bail, ensure};
use topsketch::{KeyType, Label};
use topsketch_engine::any::{AnyBundle, AnySummary, ListsNoKeys};
use topsketch_engine::time;
use topsketch_input::Options;

use crate::sides::{Divider, Side, Span};

pub struct SavedPart {
    pub side: Side,
    /// Empty unless groups are compared apart.
    pub group: Vec<u8>,
    pub summary: AnySummary,
}

/// The summaries in `saved` that are within the range of times. It widens `span` to their slices.
pub fn read(
    saved: &[u8],
    divider: Divider,
    options: &Options,
    span: &mut Span,
) -> Result<Vec<SavedPart>> {
    let spelling = options.times.spelling;
    let as_read =
        |own| Ok(Option::filter(own, |&own| own != KeyType::Text).unwrap_or(KeyType::Bytes));
    let bundle = AnyBundle::read(saved, as_read, |_| true)?;
    ensure!(bundle.like.facts().algorithm.is_some(), ListsNoKeys);
    let mut parts = Vec::new();
    for (label, summary) in bundle.parts {
        let Some(side) = side_of(&label, divider, options)? else { continue };
        if let Some((start, end)) = label.slice {
            span.cover(&[start, end]);
        }
        let group = match label.group {
            _ if options.by.is_empty() => Vec::new(),
            group => group.with_context(|| {
                spelling.fill("it has no groups, so it cannot be used with {by}")
            })?,
        };
        parts.push(SavedPart { side, group, summary });
    }
    Ok(parts)
}

/// `None` if the summary is outside the range of times.
fn side_of(label: &Label, divider: Divider, options: &Options) -> Result<Option<Side>> {
    let spelling = options.times.spelling;
    let is_before = |option: &str, moment: i64| {
        let (start, end) = label.slice.with_context(|| {
            format!(
                "it has no times, which {} needs; {}",
                spelling.of(option),
                spelling.fill("save it with {every} or {per} to give it time slices")
            )
        })?;
        let [from, to] = [start, end].map(time::show);
        ensure!(
            moment <= start || end <= moment,
            "{} falls inside its slice from {from} to {to}, which cannot be split; give one of those times",
            spelling.of(option)
        );
        Ok(end <= moment)
    };
    let side = match divider {
        Divider::Focus => bail!(spelling.fill("a saved summary has no fields for {focus} to test")),
        Divider::All(Side::Baseline) if label.slice.is_none() => return Ok(Some(Side::Baseline)),
        Divider::All(side) => side,
        Divider::At(at) => {
            if is_before("at", at)? {
                Side::Baseline
            } else {
                Side::Now
            }
        }
    };
    let is_early = options.since.map_or(Ok(false), |since| is_before("since", since))?;
    let is_in_time = options.until.map_or(Ok(true), |until| is_before("until", until))?;
    Ok((!is_early && is_in_time).then_some(side))
}
