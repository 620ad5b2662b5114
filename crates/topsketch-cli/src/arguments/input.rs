//! The options of every command that reads events.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum, value_parser};
use encoding_rs::Encoding;
use jiff::tz::TimeZone;
use regex::bytes::Regex;
use topsketch_input::time::Times;
use topsketch_input::{Filter, Format, Options, Source};

use crate::ending::usage;
use crate::saved::Destination;

/// Threads take turns at reading, so more than this gain little.
const MOST_DEFAULT_THREADS: NonZeroUsize = NonZeroUsize::new(8).unwrap();

#[derive(Clone, Copy, ValueEnum)]
enum FormatName {
    Auto,
    Lines,
    Csv,
    Tsv,
    #[value(alias = "jsonl")]
    Json,
    Log,
    Parquet,
    #[value(alias = "pcapng")]
    Pcap,
}

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputArguments {
    /// Files to read, plain or in gzip or zstd. With none, or -, standard input
    #[arg(value_name = "FILE", help_heading = None)]
    files: Vec<PathBuf>,

    /// The key's field. Repeat it for a compound key. Without it, the key is the line
    ///
    /// A column's name or its number from 1, or a JSON path such as repo.name. In plain text or a
    /// log, a number picks a field between blanks.
    ///
    /// A log has ip, forwarded, time, method, url, path, query, status, bytes, referer and agent.
    ///
    /// A packet has src, dst, sport, dport, proto, flow, bytes and time.
    #[arg(short, long = "field", value_name = "F")]
    fields: Vec<String>,

    /// Count the words of the line or field, in lower case
    #[arg(long)]
    words: bool,

    /// The key is the first capture of this regular expression, in the field or the line
    #[arg(long = "match", value_name = "REGEX", allow_hyphen_values = true)]
    capture: Option<Regex>,

    /// The field with each event's weight, a whole number
    #[arg(long, value_name = "F")]
    weight: Option<String>,

    /// Keep only events that pass, as in 'status>=400'. Repeats must all hold
    ///
    /// The operators are = != < <= > >=, and ~ !~ for a regular expression.
    #[arg(long = "where", value_name = "CONDITION")]
    conditions: Vec<String>,

    /// The field with each event's time. Logs and packets have their own; otherwise it is the time of arrival
    #[arg(long, value_name = "F")]
    time: Option<String>,

    /// How times are written, as for strptime: '%d/%m/%Y %H:%M'
    #[arg(long, value_name = "FORMAT")]
    time_format: Option<String>,

    /// The zone of times that name none, and of --per
    #[arg(long, value_name = "ZONE", default_value = "UTC", value_parser = Times::parse_zone, allow_hyphen_values = true)]
    tz: TimeZone,

    /// Keep events from this time on. A duration such as 15m counts back from now
    #[arg(long, value_name = "T")]
    since: Option<String>,

    /// Keep events before this time
    #[arg(long, value_name = "T")]
    until: Option<String>,

    /// auto goes by the first bytes, then the name, then the first lines
    #[arg(long, value_enum, ignore_case = true, default_value_t = FormatName::Auto)]
    format: FormatName,

    /// The character between columns, instead of finding it. Write a tab as \t or tab
    #[arg(long, value_name = "C", value_parser = parse_delimiter)]
    delimiter: Option<u8>,

    /// The first row of a table is data
    #[arg(long)]
    no_header: bool,

    /// The encoding of text that is not UTF-8 and has no byte order mark, such as windows-1251
    #[arg(long, value_name = "NAME", value_parser = parse_encoding)]
    encoding: Option<&'static Encoding>,

    /// Stop at a malformed record, instead of skipping it
    #[arg(long)]
    strict: bool,

    /// Threads that parse and count [default: one a core, at most 8]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
}

pub struct Input {
    pub sources: Vec<Source>,
    pub options: Options,
}

impl Input {
    /// Where to write, unless that would replace an input.
    pub fn destination(&self, path: &Path) -> Result<Destination> {
        if self.sources.iter().any(|source| source.is_at(path)) {
            return Err(usage(format!("{} is an input, and would be replaced", path.display())));
        }
        Destination::new(path)
    }

    pub fn has_pipe(&self) -> bool {
        self.sources.iter().any(|source| source.size().is_none())
    }
}

impl InputArguments {
    /// Whether `--since` or `--until` counts back from now.
    #[cfg(feature = "service")]
    pub fn has_relative_range(&self) -> bool {
        let is_duration = |text: &String| topsketch_input::units::parse_duration(text).is_ok();
        self.since.iter().chain(&self.until).any(is_duration)
    }

    pub fn open(self) -> Result<Input> {
        let times = Times { format: self.time_format, zone: self.tz };
        let (since, until) = time_range(&times, self.since.as_deref(), self.until.as_deref())?;
        let filter = |text: &String| {
            Filter::parse(text, &times).with_context(|| format!("--where {text:?}"))
        };
        let filters = self.conditions.iter().map(filter).collect::<Result<_>>().map_err(usage)?;
        let cores = || {
            std::thread::available_parallelism()
                .map_or(NonZeroUsize::MIN, |all| all.min(MOST_DEFAULT_THREADS))
        };
        let options = Options {
            format: self.format.into(),
            fields: self.fields,
            words: self.words,
            capture: self.capture,
            weight: self.weight,
            time: self.time,
            times,
            since,
            until,
            filters,
            delimiter: self.delimiter,
            header: !self.no_header,
            encoding: self.encoding,
            strict: self.strict,
            threads: self
                .threads
                .and_then(|threads| NonZeroUsize::new(threads.into()))
                .unwrap_or_else(cores),
            ..Options::default()
        };
        let files = if self.files.is_empty() { vec!["-".into()] } else { self.files };
        Ok(Input {
            sources: files.iter().map(|file| Source::new(file)).collect::<Result<_>>()?,
            options,
        })
    }
}

/// Reads `--since` and `--until`.
pub fn time_range(
    times: &Times,
    since: Option<&str>,
    until: Option<&str>,
) -> Result<(Option<i64>, Option<i64>)> {
    let moment = |flag, text: Option<&str>| {
        text.map(|text| {
            times.parse_moment(text).with_context(|| format!("{flag} {text:?}")).map_err(usage)
        })
        .transpose()
    };
    match (moment("--since", since)?, moment("--until", until)?) {
        (Some(since), Some(until)) if since >= until => {
            Err(usage("--since must be before --until"))
        }
        range => Ok(range),
    }
}

impl From<FormatName> for Option<Format> {
    fn from(name: FormatName) -> Self {
        Some(match name {
            FormatName::Auto => return None,
            FormatName::Lines => Format::Lines,
            FormatName::Csv => Format::Csv,
            FormatName::Tsv => Format::Tsv,
            FormatName::Json => Format::Json,
            FormatName::Log => Format::Log,
            FormatName::Parquet => Format::Parquet,
            FormatName::Pcap => Format::Pcap,
        })
    }
}

fn parse_delimiter(text: &str) -> Result<u8> {
    match text.as_bytes() {
        br"\t" | b"tab" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => bail!("a delimiter is one ASCII character, and not a quote or a line end"),
    }
}

fn parse_encoding(name: &str) -> Result<&'static Encoding> {
    let known = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    known(name)
        .or_else(|| known(&name.replace('-', "")))
        .context("an encoding reads like utf-16, windows-1251, latin1 or shift_jis")
}
