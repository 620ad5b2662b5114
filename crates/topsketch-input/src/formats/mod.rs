//! One module a format. Each has a `read` that cuts its input into units and parses them.

mod csv;
mod detect;
mod json;
mod lines;
mod logs;
#[cfg(feature = "parquet")]
mod parquet;
mod pcap;

use std::io::Read;

use anyhow::{Context, Result, ensure};

#[cfg(feature = "parquet")]
pub use self::parquet::summaries::SummaryFile;
use crate::containers;
use crate::missing::Missing;
use crate::options::Format;
use crate::parallel::Request;
use crate::report::Report;
use crate::stream::Stream;

pub fn read(request: &Request, missing: &mut Missing) -> Result<Report> {
    #[cfg(feature = "parquet")]
    if let Some(frame) = request.source.frame() {
        return crate::frame::read(frame, request).with_context(|| request.source.to_string());
    }
    let stream = request.source.open(request.progress)?;
    read_stream(stream, request, missing).with_context(|| request.source.to_string())
}

fn read_stream(stream: Stream, request: &Request, missing: &mut Missing) -> Result<Report> {
    let Request { source, options, progress, .. } = request;
    let (mut stream, compressed) = containers::decompressed(stream)?;
    if options.takes_saved && stream.starts_with(containers::SAVED_MAGIC) {
        let mut saved = Vec::new();
        stream.read_to_end(&mut saved)?;
        return Ok(Report { saved: vec![(source.to_string(), saved)], ..Report::default() });
    }
    let found = detect::detect(stream, request)?;
    if source.is_later_part() && (compressed || found.format == Format::Pcap) {
        return Ok(Report::default());
    }
    let is_binary = matches!(found.format, Format::Parquet | Format::Pcap);
    ensure!(
        !is_binary || source.lines_to_skip().is_none(),
        "only text can be followed; pipe it in instead"
    );
    let has_list = || options.named_fields().any(|field| field.contains("[]"));
    ensure!(
        !is_binary || options.offset.is_none() || !has_list(),
        options.times.spelling.fill("{offset} takes the elements of an array only from JSON")
    );
    let mut report = match found.format {
        Format::Lines => lines::read(found.stream, request),
        Format::Csv | Format::Tsv => csv::read(found.stream, request, found.format, found.guessed),
        Format::Json => json::read(found.stream, request, missing),
        Format::Log => logs::read(found.stream, request, missing),
        #[cfg(feature = "parquet")]
        Format::Parquet => parquet::read(found.stream, request, compressed),
        #[cfg(not(feature = "parquet"))]
        Format::Parquet => {
            anyhow::bail!("it is Parquet, and this build lacks the `parquet` feature")
        }
        Format::Pcap => pcap::read(found.stream, request),
    }?;
    if progress.has_arrival_times()
        && source.size().is_some()
        && report.events + report.filtered > 0
    {
        report.notes.push(format!(
            "{source}: without {}, each event has the time at which it was read",
            options.spell("time")
        ));
    }
    if source.is_later_part() {
        report.notes.clear();
    }
    Ok(report)
}
