//! The options of every command that reads events.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser};
use encoding_rs::Encoding;
use jiff::tz::TimeZone;
use regex::bytes::Regex;
use topsketch_engine::text::listed;
use topsketch_engine::time::Times;
use topsketch_input::{
    Format, Options, function_help, log_format_names, parse_character, parse_delimiter,
    parse_encoding, parse_threads,
};
use topsketch_scan::Input;

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputArguments {
    /// Files or folders to read, plain or compressed with gzip, zstd, bzip2 or xz. With none, or
    /// with -, standard input is read
    #[arg(value_name = "FILE", help_heading = None)]
    files: Vec<PathBuf>,

    /// The field to count, such as path. Repeat it to count combinations of fields. Without it,
    /// whole lines are counted
    #[arg(short, long = "field", value_name = "F", allow_hyphen_values = true, long_help = field_help())]
    fields: Vec<String>,

    /// Count each word of the line or field, in lower case
    #[arg(long)]
    words: bool,

    /// Take as the key the first capture group of this regular expression, such as 'user=(\w+)', in
    /// the field or the line
    #[arg(long = "match", value_name = "REGEX", allow_hyphen_values = true)]
    capture: Option<Regex>,

    /// Add up this field, such as bytes, instead of counting each event as 1. Its values must be
    /// whole numbers
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    weight: Option<String>,

    /// Count only the events that pass this condition, such as 'status>=400'. If you repeat it, all
    /// conditions must hold
    ///
    /// The operators are = != < <= > >=, and ~ !~ for a regular expression.
    ///
    /// Numbers, times and IP addresses are compared by value. With a network, as in
    /// 'ip=10.0.0.0/8', = and != test whether the address is in it.
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    conditions: Vec<String>,

    /// The field with each event's time. Without it, logs and packets use their own times, and
    /// other events get the time at which they are read
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    time: Option<String>,

    /// The format of the times, as for strptime, such as '%d/%m/%Y %H:%M'
    #[arg(long, value_name = "FORMAT")]
    time_format: Option<String>,

    /// The time zone for --per and for times that are written without one, such as Europe/Berlin
    #[arg(long, value_name = "ZONE", default_value = "UTC", value_parser = Times::parse_zone, allow_hyphen_values = true)]
    tz: TimeZone,

    /// Count only the events from this time on, such as 2026-03-01T10:00:00Z. A duration such as
    /// 15m means that long ago
    #[arg(long, value_name = "T")]
    since: Option<String>,

    /// Count only the events before this time, which is written as for --since
    #[arg(long, value_name = "T")]
    until: Option<String>,

    /// The input's format. auto detects it from the first bytes, then the file's name, then the
    /// first lines
    #[arg(long, ignore_case = true, default_value = "auto", value_parser = formats())]
    format: String,

    /// The format of an access log: an nginx log_format string, an Apache LogFormat string, or the
    /// name of a built-in format
    #[arg(long, value_name = "FORMAT", allow_hyphen_values = true, long_help = log_format_help())]
    log_format: Option<String>,

    /// Read the elements of the JSON array at this path as the records, such as data.items
    #[arg(long, value_name = "PATH")]
    records: Option<String>,

    /// The character between the columns of CSV. By default it is detected. Write a tab as \t or
    /// tab
    #[arg(long, value_name = "C", value_parser = parse_delimiter)]
    delimiter: Option<u8>,

    /// Read the first row of CSV or TSV as data. Columns are then named by their number, from 1
    #[arg(long)]
    no_header: bool,

    /// The escape character of CSV or TSV, such as the backslash in MySQL's exports
    #[arg(long, value_name = "C", value_parser = parse_character)]
    escape: Option<u8>,

    /// Treat quotes in CSV or TSV as ordinary characters
    #[arg(long)]
    no_quotes: bool,

    /// Skip the lines of CSV or TSV that start with this character, such as '#'
    #[arg(long, value_name = "C", value_parser = parse_character)]
    comment: Option<u8>,

    /// The encoding of text that is not UTF-8 and has no byte order mark, such as windows-1251
    #[arg(long, value_name = "NAME", value_parser = parse_encoding)]
    encoding: Option<&'static Encoding>,

    /// Fail at the first malformed record, instead of skipping it
    #[arg(long)]
    strict: bool,

    /// The number of threads that parse and count [default: one for each core, at most 8]
    #[arg(long, value_name = "N", value_parser = parse_threads)]
    threads: Option<NonZeroUsize>,
}

impl InputArguments {
    /// Whether `--since` or `--until` counts back from now.
    #[cfg(feature = "service")]
    pub fn has_relative_range(&self) -> bool {
        let is_duration = |text: &String| topsketch_engine::units::parse_duration(text).is_ok();
        self.since.iter().chain(&self.until).any(is_duration)
    }

    pub fn open(self) -> Result<Input> {
        let mut options = Options {
            format: Format::parse(&self.format)?,
            fields: self.fields,
            words: self.words,
            capture: self.capture,
            weight: self.weight,
            time: self.time,
            times: Times { format: self.time_format, zone: self.tz, ..Times::default() },
            delimiter: self.delimiter,
            header: !self.no_header,
            escape: self.escape,
            comment: self.comment,
            quotes: !self.no_quotes,
            log_format: self.log_format,
            records: self.records,
            encoding: self.encoding,
            strict: self.strict,
            threads: self.threads.unwrap_or_else(Options::default_threads),
            ..Options::default()
        };
        options.narrow(&self.conditions, self.since.as_deref(), self.until.as_deref())?;
        Input::new(&self.files, options)
    }
}

fn formats() -> PossibleValuesParser {
    let value = |names: &'static [&'static str]| PossibleValue::new(names[0]).aliases(&names[1..]);
    PossibleValuesParser::new(Format::names().map(value))
}

fn field_help() -> String {
    let functions = Vec::from_iter(function_help().map(|line| format!("  {line}"))).join("\n");
    format!(
        "The field to count, such as path. Repeat it to count combinations of fields. Without it, \
         whole lines are counted\n\n\
         Give a column's name, its number from 1, or a JSON path such as repo.name. In JSON and \
         Parquet, tags[0] is the first element of a list, and tags[] counts each element.\n\n\
         In plain text and logs, a number picks one of the fields between spaces, as in awk: 1 is \
         the first, -1 the last, and 0 the whole line.\n\n\
         An access log has the fields ip, forwarded, time, method, url, path, query, status, \
         bytes, referer and agent. A packet has src, dst, sport, dport, proto, flow, bytes and \
         time.\n\n\
         Functions after a field change its value, as in 'ip|net' or 'path|dir(2)|lower':\n\
         {functions}"
    )
}

fn log_format_help() -> String {
    format!(
        "The format of an access log: an nginx log_format string, an Apache LogFormat string, or \
         the name of a built-in format\n\n\
         Each variable of the string becomes a field, beside the standard names such as ip and \
         path. These formats are built in, and are detected without this option: {}.",
        listed(log_format_names())
    )
}
