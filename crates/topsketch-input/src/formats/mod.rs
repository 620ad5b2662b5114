//! One module a format. Each has a `read` that cuts its input into units and parses them.

mod csv;
mod detect;
mod json;
mod lines;
mod log;
#[cfg(feature = "parquet")]
mod parquet;
mod pcap;

use anyhow::{Context, Result};
pub use json::Missing;

use crate::extract::Plan;
use crate::options::{Format, Options};
use crate::parallel::Job;
use crate::progress::Progress;
use crate::report::Report;
use crate::sink::SharedSink;
use crate::source::Source;

/// Reads the source at `index` among all.
pub fn read<'a>(
    index: usize,
    source: &'a Source,
    options: &'a Options,
    sinks: &'a [&'a dyn SharedSink],
    progress: &'a Progress,
    missing: &mut Missing,
) -> Result<Report> {
    let stream = source.open(progress)?;
    let mut read = |stream| {
        let found = detect::detect(source, stream, options)?;
        if source.is_later_part() && (found.compressed || found.format == Format::Pcap) {
            return Ok(Report::default());
        }
        let plan =
            Plan::new(index, source, options, (found.format == Format::Log).then_some("time"))?;
        let job = Job { plan: &plan, sinks, progress };
        let by_arrival =
            options.needs_time() && plan.time.is_none() && found.format != Format::Pcap;
        progress.set_arrival_times(by_arrival);
        let mut report = match found.format {
            Format::Lines => lines::read(found.stream, &job),
            Format::Csv | Format::Tsv => csv::read(found.stream, &job, found.format, found.guessed),
            Format::Json => json::read(found.stream, &job, missing),
            Format::Log => log::read(found.stream, &job),
            #[cfg(feature = "parquet")]
            Format::Parquet => parquet::read(found.stream, &job, found.compressed),
            #[cfg(not(feature = "parquet"))]
            Format::Parquet => {
                anyhow::bail!("it is Parquet, and this build lacks the `parquet` feature")
            }
            Format::Pcap => pcap::read(found.stream, &job),
        }?;
        if by_arrival && source.size().is_some() && report.events + report.filtered > 0 {
            report.notes.push(format!(
                "{source}: without {}, each event has the time at which it was read",
                options.spell("time")
            ));
        }
        if source.is_later_part() {
            report.notes.clear();
        }
        anyhow::Ok(report)
    };
    read(stream).with_context(|| source.to_string())
}
