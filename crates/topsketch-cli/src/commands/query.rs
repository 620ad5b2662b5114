//! `query`: bounds for keys, from a saved summary.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::{Value, json};
use topsketch::KeyType;
use topsketch_engine::MAX_KEY_BYTES;
use topsketch_engine::any::{AnyBundle, DynSummary, Estimate, Facts, Key};
use topsketch_engine::spec::usage;
use topsketch_engine::text::{grouped, quoted};

use crate::arguments::{KeySpelling, SelectionArguments};
use crate::output::{OutputArguments, Records};
use crate::saved::{SavedFile, name_of};

#[derive(Args)]
pub struct Arguments {
    /// A saved summary or bundle, a Parquet file or folder of summaries, or Spark's Count-Min
    file: PathBuf,

    /// The keys to look up. With none, keys are read from standard input, one on each line
    #[arg(value_name = "KEY", allow_negative_numbers = true)]
    keys: Vec<OsString>,

    /// The type of the keys. It is required for Spark's files, which do not record it
    #[arg(long, value_enum, value_name = "TYPE")]
    key_type: Option<KeySpelling>,

    #[command(flatten)]
    output: OutputArguments,

    #[command(flatten)]
    selection: SelectionArguments,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { file, keys, key_type: spelling, output, selection } = arguments;
    if file == *"-" && keys.is_empty() {
        return Err(usage(
            "the summary is read from standard input, so the keys must be arguments",
        ));
    }
    let (selection, name) = (selection.selection()?, name_of(&file));
    let file = SavedFile::read(&file, &selection, |own| key_type(own, spelling, &name))?;
    file.check(&selection)?;
    let mut bundle = file.bundle;
    // A Count-Min's error bound depends on the total, so its parts are merged first.
    if bundle.like.facts().algorithm.is_none() {
        let merged = bundle.merged()?;
        bundle = AnyBundle::new(merged.clone());
        bundle.add(Default::default(), merged)?;
    }
    let (like, parts) = (&*bundle.like, bundle.summaries());
    let facts = parts.first().unwrap_or(&like).facts();
    let mut records = Records::new(output.format());
    let answer = |key: &[u8], records: &mut Records| {
        let decoded = (spelling == Some(KeySpelling::Hex)).then(|| hex::decode(key)).transpose();
        let decoded =
            decoded.with_context(|| format!("the key {} is not hexadecimal", quoted(key)))?;
        let key = decoded.as_deref().unwrap_or(key);
        anyhow::Ok(records.print(Some(key), record(like, &parts, &facts, key)?)?)
    };
    keys.iter().try_for_each(|key| answer(key.as_encoded_bytes(), &mut records))?;
    if keys.is_empty() {
        let (mut lines, mut line) = (BufReader::new(io::stdin()), Vec::new());
        for number in 1.. {
            // A program may wait for each answer before it sends the next key.
            if lines.buffer().is_empty() {
                records.flush()?;
            }
            line.clear();
            if lines.by_ref().take(MAX_KEY_BYTES as u64 + 2).read_until(b'\n', &mut line)? == 0 {
                break;
            }
            let key = without_line_end(
                line.strip_prefix("\u{feff}".as_bytes()).filter(|_| number == 1).unwrap_or(&line),
            );
            ensure!(
                key.len() <= MAX_KEY_BYTES,
                "standard input: line {number}: the key is longer than the limit of 1 MiB"
            );
            if !key.trim_ascii().is_empty() {
                answer(key, &mut records)
                    .with_context(|| format!("standard input: line {number}"))?;
            }
        }
    }
    Ok(records.finish(&legend(bundle.total()?, &facts))?)
}

/// The type to load the keys as. `own` is the type that the file records, and Spark's records none.
fn key_type(own: Option<KeyType>, spelling: Option<KeySpelling>, name: &str) -> Result<KeyType> {
    let wants_integers = spelling.map(|spelling| spelling == KeySpelling::Integer);
    match (own, wants_integers) {
        (None, None) => Err(usage(format!(
            "{name} is Spark's, which does not record its keys' type; give --key-type text or integer"
        ))),
        (None, Some(true)) => Ok(KeyType::Signed),
        (Some(own @ (KeyType::Signed | KeyType::Unsigned)), None | Some(true)) => Ok(own),
        (None | Some(KeyType::Bytes | KeyType::Text), None | Some(false)) => Ok(KeyType::Bytes),
        (Some(own), _) => Err(usage(format!("{name} holds {own}; leave --key-type out"))),
    }
}

fn record(
    like: &dyn DynSummary,
    parts: &[&dyn DynSummary],
    facts: &Facts,
    key: &[u8],
) -> Result<Value> {
    let Estimate { count, lower, upper } =
        like.estimate(parts, Key::parse(key, like.key_type())?)?;
    let mut record = json!({ "count": count, "lower": lower, "upper": upper });
    if let Some(error_bound) = facts.error_bound {
        record["likely_lower"] = count.saturating_sub(error_bound).into();
        record["noise"] = (count <= error_bound).into();
    }
    Ok(record)
}

/// The words that explain the records.
fn legend(total: u64, facts: &Facts) -> String {
    let mut legend = format!(
        "Total {}. Each true count is certain to lie from lower to upper.\n",
        grouped(total)
    );
    if let Some((delta, error_bound)) = facts.delta.zip(facts.error_bound) {
        legend += &format!(
            "It reaches likely lower with probability {:.2}% (1 − δ). A count of at most {} (ε·N) is noise.\n",
            (10_000.0 * (1.0 - delta)).floor().min(9999.0) / 100.0,
            grouped(error_bound),
        );
    }
    if facts.subtracted {
        legend +=
            "All this holds only if what was subtracted from the sketch had been added to it.\n";
    }
    legend
}

fn without_line_end(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}
