//! The input formats. Each is a module whose `read` cuts the input into units and parses them, and a
//! row of `FORMATS`.

mod csv;
mod detect;
mod json;
mod lines;
mod logs;
#[cfg(feature = "parquet")]
mod parquet;
mod pcap;

use std::fmt::Display;
use std::io::Read;

use anyhow::{Context, Result, ensure};
use detect::Detected;
pub use logs::log_format_names;
use topsketch_engine::text::listed;

#[cfg(feature = "parquet")]
pub use self::parquet::summaries::SummaryFile;
use crate::compression;
use crate::missing_fields::MissingFields;
use crate::options::{Format, Options};
use crate::parallel::Request;
use crate::report::Report;
use crate::stream::Stream;

struct Definition {
    format: Format,
    /// The values of the option `format` that choose it. Help and messages show the first.
    names: &'static [&'static str],
    extensions: &'static [&'static str],
    /// The bytes that a file of a binary format may start with. A text format has none.
    magics: &'static [&'static [u8]],
    read: fn(Detected, &Request, &mut MissingFields) -> Result<Report>,
}

#[rustfmt::skip]
const FORMATS: &[Definition] = &[
    Definition { format: Format::Lines, names: &["lines"], extensions: &[], magics: &[], read: |input, request, _| lines::read(input.stream, request) },
    Definition { format: Format::Csv, names: &["csv"], extensions: &["csv"], magics: &[], read: read_table },
    Definition { format: Format::Tsv, names: &["tsv"], extensions: &["tsv", "tab"], magics: &[], read: read_table },
    Definition { format: Format::Json, names: &["json", "jsonl"], extensions: &["json", "jsonl", "ndjson"], magics: &[], read: |input, request, missing| json::read(input.stream, request, missing) },
    Definition { format: Format::Log, names: &["log"], extensions: &[], magics: &[], read: |input, request, missing| logs::read(input.stream, request, missing) },
    // Text may start with "PAR1" too. In Parquet a page header or the footer follows, and both start with 0x15.
    Definition { format: Format::Parquet, names: &["parquet"], extensions: &["parquet"], magics: &[b"PAR1\x15"], read: read_parquet },
    Definition { format: Format::Pcap, names: &["pcap", "pcapng"], extensions: &["pcap", "pcapng"], magics: pcap::MAGICS, read: |input, request, _| pcap::read(input.stream, request) },
];

fn read_table(input: Detected, request: &Request, _: &mut MissingFields) -> Result<Report> {
    csv::read(input.stream, request, input.format, input.guessed)
}

#[cfg(feature = "parquet")]
fn read_parquet(input: Detected, request: &Request, _: &mut MissingFields) -> Result<Report> {
    parquet::read(input.stream, request, input.compressed)
}

#[cfg(not(feature = "parquet"))]
fn read_parquet(_: Detected, _: &Request, _: &mut MissingFields) -> Result<Report> {
    anyhow::bail!("it is Parquet, and this build lacks the `parquet` feature")
}

impl Format {
    /// The names of `auto`, and then those of each format with its main name first.
    pub fn names() -> impl Iterator<Item = &'static [&'static str]> {
        [&["auto"][..]].into_iter().chain(FORMATS.iter().map(|row| row.names))
    }

    /// Returns `None` for `auto`.
    pub fn parse(name: &str) -> Result<Option<Self>> {
        let name = name.to_lowercase();
        let found = FORMATS.iter().find(|row| row.names.contains(&name.as_str()));
        ensure!(
            found.is_some() || name == "auto",
            "the formats are {}",
            listed(Self::names().map(|names| names[0]))
        );
        Ok(found.map(|row| row.format))
    }

    fn definition(self) -> &'static Definition {
        FORMATS.iter().find(|row| row.format == self).expect("each format has a row")
    }

    fn is_binary(self) -> bool {
        !self.definition().magics.is_empty()
    }
}

pub fn read(request: &Request, missing: &mut MissingFields) -> Result<Report> {
    #[cfg(feature = "parquet")]
    if let Some(frame) = request.source.frame() {
        return crate::frame::read(frame, request).with_context(|| request.source.to_string());
    }
    let stream = request.source.open(request.progress)?;
    read_stream(stream, request, missing).with_context(|| request.source.to_string())
}

fn read_stream(stream: Stream, request: &Request, missing: &mut MissingFields) -> Result<Report> {
    let Request { source, options, progress, .. } = request;
    let (mut stream, compressed) = compression::decompressed(stream)?;
    if options.takes_saved && stream.starts_with(compression::SAVED_MAGIC) {
        let mut saved = Vec::new();
        stream.read_to_end(&mut saved)?;
        return Ok(Report { saved: vec![(source.to_string(), saved)], ..Report::default() });
    }
    let found = detect::detect(stream, compressed, request)?;
    if source.is_later_part() && found.compressed {
        return Ok(Report::default());
    }
    let is_binary = found.format.is_binary();
    ensure!(
        !is_binary || source.lines_to_skip().is_none(),
        "only text can be followed; pipe it in instead"
    );
    let has_list = || options.named_fields().any(|field| field.contains("[]"));
    ensure!(
        !is_binary || options.offset.is_none() || !has_list(),
        options.times.spelling.fill("{offset} takes the elements of an array only from JSON")
    );
    let mut report = (found.format.definition().read)(found, request, missing)?;
    if progress.has_arrival_times()
        && source.size().is_some()
        && report.events + report.filtered > 0
    {
        report.notes.push(arrival_times_note(source, options));
    }
    if source.is_later_part() {
        report.notes.clear();
    }
    Ok(report)
}

pub fn arrival_times_note(source: impl Display, options: &Options) -> String {
    format!(
        "{source}: without {}, each event has the time at which it was read",
        options.spell("time")
    )
}
