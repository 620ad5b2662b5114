//! Picks summaries out of a bundle, and describes it.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use topsketch::{Bundle, Label, Summary};
use topsketch_input::{listed, quoted, time};

use crate::arguments::Selection;
use crate::ending::note;

/// The summaries of the selected group whose slices overlap the selected times.
pub fn select<'a, S: Summary>(
    bundle: &'a Bundle<S>,
    selection: &Selection,
) -> Result<Vec<(&'a Label, &'a S)>> {
    let Selection { group, since, until } = selection;
    let groups = groups(bundle);
    match group {
        Some(_) if groups.is_empty() => bail!("it has no groups; --by makes those"),
        Some(group) if !groups.contains(&group[..]) => {
            let names = listed(groups.into_iter().map(String::from_utf8_lossy));
            bail!("it has no group {}; its groups are {names}", quoted(group));
        }
        _ => {}
    }
    let has_times = bundle.iter().all(|(label, _)| label.slice.is_some());
    ensure!(
        has_times || since.or(*until).is_none(),
        "it has summaries with no times; --every or --per makes slices"
    );

    let (since, until) = (since.unwrap_or(i64::MIN), until.unwrap_or(i64::MAX));
    let in_range =
        |label: &Label| label.slice.is_none_or(|(start, end)| since < end && start < until);
    let parts: Vec<_> = bundle
        .iter()
        .filter(|(label, _)| in_range(label) && (group.is_none() || *group == label.group))
        .collect();
    let show = |(start, end)| format!("from {} to {}", time::show(start), time::show(end));
    match (span(parts.iter().copied()), span(bundle.iter())) {
        (Some(found), _) if found.0 < since || found.1 > until => {
            note(format!("slices count whole, so the answer is {}", show(found)))
        }
        (None, Some(all)) => note(format!("no slice is selected; the file's run {}", show(all))),
        _ => {}
    }
    Ok(parts)
}

fn groups<S: Summary>(bundle: &Bundle<S>) -> BTreeSet<&[u8]> {
    bundle.iter().filter_map(|(label, _)| label.group.as_deref()).collect()
}

/// From the first start to the last end, if all of `parts` have times.
pub fn span<'a, S: 'a>(parts: impl Iterator<Item = (&'a Label, &'a S)>) -> Option<(i64, i64)> {
    parts
        .map(|(label, _)| label.slice)
        .reduce(|a, b| a.zip(b).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))))?
}

/// `parameters`, then what the bundle holds.
pub fn info<S: Summary>(bundle: &Bundle<S>, mut parameters: Value) -> Value {
    let slices: BTreeSet<_> = bundle.iter().filter_map(|(label, _)| label.slice).collect();
    let (start, end) =
        span(bundle.iter()).map(|(start, end)| (time::show(start), time::show(end))).unzip();
    let some = |count: usize| json!(Some(count).filter(|&count| count > 0));
    for (name, value) in [
        ("total", bundle.total().into()),
        ("bytes", bundle.iter().map(|(_, summary)| summary.memory_used()).sum::<usize>().into()),
        ("summaries", bundle.iter().len().into()),
        ("groups", some(groups(bundle).len())),
        ("slices", some(slices.len())),
        ("start", json!(start)),
        ("end", json!(end)),
    ] {
        parameters[name] = value;
    }
    parameters
}
