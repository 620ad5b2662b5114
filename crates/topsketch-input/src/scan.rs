//! Reads sources into sinks.

use std::sync::Mutex;

use anyhow::{Error, Result, anyhow, bail, ensure};
use topsketch_engine::text::{grouped, listed, quoted};

use crate::formats;
use crate::functions::FUNCTIONS;
use crate::missing_fields::MissingFields;
use crate::names::has_negative_index;
use crate::options::Options;
use crate::parallel::Request;
use crate::progress::Progress;
use crate::report::Report;
use crate::sink::{SharedSink, Sink};
use crate::source::Source;

const SUMMARIES_AS_KEYS: &str = "the keys are saved summaries, and each was counted as one key. For the keys inside them, give the table to `topsketch show`, or to `topsketch merge` and its result to `rising`; in Python, open each with `topsketch.loads` and merge them";

/// Reads each source to its end, or until `progress` is stopped.
///
/// Give one sink to have every event in order. Give one for each thread to count in parallel: a
/// file's events are then dealt among them, the same way on every run. A pipe's all go to the first.
/// A sink is locked only while it takes a batch.
pub fn scan<S: Sink>(
    sources: &[Source],
    options: &Options,
    sinks: &[Mutex<S>],
    progress: &Progress,
) -> Result<Report> {
    assert!(sinks.len() == 1 || sinks.len() == options.threads.get());
    let sinks: Vec<&dyn SharedSink> = sinks.iter().map(|sink| sink as _).collect();
    let (mut report, mut missing) = (Report::default(), MissingFields::default());
    for (index, source) in sources.iter().enumerate().take_while(|_| !progress.is_stopped()) {
        let sinks = if source.size().is_some() { &sinks[..] } else { &sinks[..1] };
        sinks.iter().try_for_each(|sink| sink.begin(source))?;
        let mut part =
            formats::read(&Request { index, source, options, sinks, progress }, &mut missing)
                .map_err(|error| with_field_hint(error, options))?;
        part.cut = part
            .cut
            .into_iter()
            .map(|error| error.context(format!("{source} is cut short or damaged")))
            .collect();
        report.absorb(part);
    }
    report.notes.extend(report.early_time.take());
    if report.has_summaries_as_keys {
        report.notes.push(SUMMARIES_AS_KEYS.into());
    }
    check_weights(&report, options)?;
    if progress.is_stopped() || !report.cut.is_empty() {
        return Ok(report);
    }
    let is_part =
        sources.iter().any(|source| source.part().is_some() || source.lines_to_skip().is_some());
    for (option, filter) in options.conditions() {
        match filter.check_fields(option, &options.times) {
            // The rest of the file may have fields of another kind.
            Err(error) if is_part => report.notes.push(error.to_string()),
            outcome => outcome?,
        }
    }
    match check_something_was_read(&report, missing)
        .map_err(|error| with_field_hint(error, options))
    {
        Err(error) if is_part => Ok(Report { suspicion: Some(error), ..report }),
        outcome => outcome.map(|()| report),
    }
}

fn check_something_was_read(report: &Report, missing: MissingFields) -> Result<()> {
    let valid = report.events + report.filtered + report.keyless;
    if valid + report.empty.count > 0 {
        missing.check(report.columns_seen)?;
    }
    if let Some(first) = report.malformed.first().or(report.empty.first()).filter(|_| valid == 0) {
        bail!("every record was skipped; the first at {first}");
    }
    if let Some(first) = report.malformed.first().or(report.empty.first()) {
        let counted = report.events + report.keyless;
        ensure!(
            counted > 0 || report.bad_weights == 0,
            "every record that the filters and the time range leave was skipped; the first at {first}"
        );
    }
    Ok(())
}

/// A chart of the few weights that happen to be whole would mislead.
fn check_weights(report: &Report, options: &Options) -> Result<()> {
    let (weight, fractional) =
        (options.weight.as_deref().unwrap_or_default(), report.fractional_weights);
    ensure!(
        fractional <= report.events + report.keyless,
        "most weights ({}) are not whole numbers; scale them, as in {} '{weight}|scale(1000)'. The first skipped record is at {}",
        grouped(fractional),
        options.spell("weight"),
        report.malformed.first().unwrap_or_default()
    );
    Ok(())
}

/// An unknown function or a negative index makes all of `ip|nett` or `tags[-1]` a field's name. This
/// adds the likely cause to an error about such a name.
fn with_field_hint(error: Error, options: &Options) -> Error {
    let message = format!("{error:#}");
    let is_in_message = |name: &&str| message.contains(&quoted(name));
    if options.field_names().filter(is_in_message).any(|name| name.contains('|')) {
        let functions = listed(FUNCTIONS.iter().map(|function| function.name));
        return anyhow!("{message}. The functions that may follow a | are {functions}");
    }
    let names = options.field_names().chain(options.named_fields());
    if names.filter(is_in_message).any(has_negative_index) {
        return anyhow!(
            "{message}. Negative indexes are not supported; count from the start of the list, where [0] is the first element"
        );
    }
    error
}
