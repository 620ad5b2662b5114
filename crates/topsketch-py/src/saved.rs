//! Loads saved summaries, and merges them.

use anyhow::Context;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use topsketch::{Header, KeyType, Kind};
use topsketch_engine::any::selection::{GroupPattern, Selection, groups};
use topsketch_engine::any::{self, AnyBundle, AnySummary, merge_into_larger};
use topsketch_engine::spec::Spelling;
use topsketch_engine::text::{listed, quoted};
use topsketch_engine::time::Times;

use crate::error::{Error, Result};

#[derive(FromPyObject)]
enum Group {
    Name(PyBackedBytes),
    Values(Vec<Option<Vec<u8>>>),
}

/// The arguments of `loads` that select parts of a bundle.
#[derive(Default, FromPyObject)]
#[pyo3(from_item_all)]
pub struct Parts {
    groups: Vec<Group>,
    since: Option<String>,
    until: Option<String>,
    tz: Option<String>,
}

impl Parts {
    fn selection(self) -> Result<Selection> {
        let mut times = Times { spelling: Spelling::Keywords, ..Times::default() };
        if let Some(name) = &self.tz {
            times.zone = Times::parse_zone(name).with_context(|| format!("tz {name:?}"))?;
        }
        let (since, until) = times.parse_range(
            self.since.as_deref(),
            self.until.as_deref(),
            topsketch_input::now(),
        )?;
        let groups = self.groups.into_iter().map(|group| match group {
            Group::Name(name) => GroupPattern::Name(name.to_vec()),
            Group::Values(values) => GroupPattern::Values(values),
        });
        Ok(Selection { groups: groups.collect(), since, until })
    }
}

/// Loads a summary, or the merge of a bundle's `parts`, with a note if their times are not those asked for.
pub fn load(
    saved: &[u8],
    key_type: Option<KeyType>,
    parts: Parts,
) -> Result<(AnySummary, Option<String>)> {
    // An empty summary takes any type of key.
    let is_empty = key_type.is_some() && !any::is_sparks(saved) && Header::read(saved)?.total == 0;
    let choose = |own: Option<KeyType>| {
        let untold =
            "Spark's bytes do not record their keys' type; give key_type=str, bytes or int";
        key_type.filter(|_| !is_empty).or(own).context(untold)
    };
    let (selection, mut labels) = (parts.selection()?, Vec::new());
    let bundle = AnyBundle::read(saved, choose, |label| {
        labels.push(label.clone());
        selection.has(label)
    })?;
    let groups = groups(&labels);
    if let Some(group) = selection.unknown_group(&groups) {
        let names = listed(groups.into_iter().map(String::from_utf8_lossy));
        let known = if names.is_empty() { "it has none".into() } else { format!("it has {names}") };
        let group = quoted(group.to_bytes());
        return Err(Error::of_value(format!("there is no group {group}; {known}")));
    }
    let note = selection.check_times(&labels, Spelling::Keywords).context("the saved summary")?;
    let summary = bundle.merged()?;
    match key_type.filter(|&given| given != summary.key_type()) {
        Some(key_type) => Ok((summary.retyped(key_type)?, note)),
        None => Ok((summary, note)),
    }
}

/// The sum of saved summaries or bundles, in the largest budget among them.
#[pyfunction]
pub fn merge_saved(py: Python, saved: Vec<PyBackedBytes>) -> Result<Vec<u8>> {
    let load = |saved: &PyBackedBytes| {
        let untold = "Spark's count_min_sketch does not record its type of key; use summarize";
        let bundle = AnyBundle::read(&saved[..], |own| own.context(untold), |_| true);
        bundle.context("cannot read a summary")?.merged_into_largest()
    };
    py.detach(|| {
        let mut summaries = saved.iter().map(load);
        let mut sum = summaries.next().context("there are no summaries to merge")??;
        summaries.try_for_each(|summary| merge_into_larger(&mut sum, &*summary?))?;
        Ok(sum.to_bytes())
    })
}

#[pyfunction]
pub fn is_top_k(saved: &[u8]) -> Result<bool> {
    Ok(!any::is_sparks(saved) && matches!(Header::read(saved)?.kind, Kind::TopK(_)))
}
