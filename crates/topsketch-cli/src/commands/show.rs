//! `show`: a saved top-K's chart, or any saved summary's parameters.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};
use topsketch::{KeyType, Label};
use topsketch_engine::answer::Columns;
use topsketch_engine::any::selection::{groups, span};
use topsketch_engine::any::{AnyBundle, key_type_word};
use topsketch_engine::{Answer, time};

use crate::arguments::{LimitArguments, SelectionArguments};
use crate::ending::note;
use crate::output::{OutputArguments, Printer, Records};
use crate::saved::SavedFile;

#[derive(Args)]
pub struct Arguments {
    /// A saved summary or bundle, a Parquet file or folder of summaries, or Spark's Count-Min
    file: PathBuf,

    #[command(flatten)]
    limit: LimitArguments,

    /// Print the summary's parameters, such as its algorithm, seed and total, instead of its keys
    #[arg(long, conflicts_with_all = ["k", "above", "each", "group", "conditions", "since", "until"])]
    info: bool,

    #[command(flatten)]
    output: OutputArguments,

    #[command(flatten)]
    selection: SelectionArguments,

    /// List the keys of each group in each time slice separately, instead of all together
    #[arg(long)]
    each: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { file, limit, info, output, selection, each } = arguments;
    let (limit, selection) = (limit.limit(), selection.selection()?);
    let file = SavedFile::read(&file, &selection, |own| Ok(own.unwrap_or(KeyType::Bytes)))?;
    let AnyBundle { like, parts, .. } = &file.bundle;
    file.check(&selection)?;
    if info || like.facts().algorithm.is_none() {
        if !info {
            note(format!(
                "{} is a Count-Min, which lists no keys; `topsketch query` estimates any",
                file.name
            ));
        }
        return Ok(Records::single(output.format(), parameters(&file.bundle)?)?);
    }
    let charts = if each {
        parts.iter().map(|(label, part)| (label.clone(), vec![&**part])).collect()
    } else {
        vec![(Label::new(span(parts.keys()), selection.only_group()), file.bundle.summaries())]
    };
    let times = charts.iter().any(|(label, _)| label.slice.is_some());
    let groups = match &file.group_names[..] {
        _ if charts.iter().all(|(label, _)| label.group.is_none()) => Vec::new(),
        [] => vec!["group".into()],
        names => names.into(),
    };
    let columns = Columns { times, groups, ..Columns::default() };
    let mut printer = Printer::new::<Answer>(output.format(), columns, limit.rows());
    for (label, parts) in charts {
        printer.print(&[like.answer(&parts, label, limit)?])?;
    }
    printer.finish("Count again with more --memory or a greater -k to prove more.")
}

/// The parameters of the bundle's summaries, followed by its totals.
fn parameters(bundle: &AnyBundle) -> Result<Value> {
    let (facts, parts, total) = (bundle.like.facts(), &bundle.parts, bundle.total()?);
    let (width, depth) = facts.dimensions.unzip();
    let key_type = key_type_word(bundle.like.key_type());
    let mut record = match facts.algorithm {
        Some(algorithm) => json!({
            "kind": "top-k",
            "algorithm": algorithm,
            "key_type": key_type,
            "seed": facts.seed,
            "memory": facts.memory,
            "counters": facts.counters,
            "width": width,
            "depth": depth,
            "conservative": facts.conservative.then_some(true),
            "decay": facts.decay,
        }),
        None => json!({
            "kind": "count-min",
            "layout": if facts.seed.is_some() { "native" } else { "spark" },
            "key_type": (!bundle.is_sparks).then_some(key_type),
            "seed": facts.seed,
            "width": width,
            "depth": depth,
            "conservative": facts.conservative,
            "subtracted": parts.values().any(|part| part.facts().subtracted),
            "epsilon": facts.epsilon,
            "delta": facts.delta,
            "error_bound": facts.epsilon.map(|epsilon| (epsilon * total as f64) as u64),
        }),
    };
    let slices: BTreeSet<_> = parts.keys().filter_map(|label| label.slice).collect();
    let (start, end) =
        span(parts.keys()).map(|(start, end)| (time::show(start), time::show(end))).unzip();
    let some = |count: usize| json!(Some(count).filter(|&count| count > 0));
    for (name, value) in [
        ("total", total.into()),
        ("bytes", parts.values().map(|part| part.memory_used()).sum::<usize>().into()),
        ("summaries", parts.len().into()),
        ("groups", some(groups(parts.keys()).len())),
        ("slices", some(slices.len())),
        ("start", json!(start)),
        ("end", json!(end)),
    ] {
        record[name] = value;
    }
    Ok(record)
}
