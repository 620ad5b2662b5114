//! Reads sources into sinks.

use std::sync::Mutex;

use anyhow::{Result, bail};

use crate::formats::{self, Missing};
use crate::options::Options;
use crate::progress::Progress;
use crate::report::Report;
use crate::sink::{SharedSink, Sink};
use crate::source::Source;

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
    let (mut report, mut missing) = (Report::default(), Missing::default());
    for (index, source) in sources.iter().enumerate().take_while(|_| !progress.is_stopped()) {
        let sinks = if source.size().is_some() { &sinks[..] } else { &sinks[..1] };
        sinks.iter().try_for_each(|sink| sink.begin(source))?;
        let mut part = formats::read(index, source, options, sinks, progress, &mut missing)?;
        part.cut = part
            .cut
            .into_iter()
            .map(|error| error.context(format!("{source} is cut short or damaged")))
            .collect();
        report.absorb(part);
    }
    if progress.is_stopped() || !report.cut.is_empty() {
        return Ok(report);
    }
    match check_something_was_read(&report, missing) {
        Err(error) if sources.iter().any(|source| source.part().is_some()) => {
            Ok(Report { suspicion: Some(error), ..report })
        }
        outcome => outcome.map(|()| report),
    }
}

fn check_something_was_read(report: &Report, missing: Missing) -> Result<()> {
    let sound = report.events + report.filtered + report.keyless;
    if sound + report.empty.count > 0 {
        missing.check(report.columns_seen)?;
    }
    if let Some(first) = report.malformed.first().or(report.empty.first()).filter(|_| sound == 0) {
        bail!("every record was skipped; the first at {first}");
    }
    Ok(())
}
