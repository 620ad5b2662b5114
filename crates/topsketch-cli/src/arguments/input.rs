//! The options of every command that reads events.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser};
use encoding_rs::Encoding;
use jiff::tz::TimeZone;
use regex::bytes::Regex;
use topsketch_engine::time::Times;
use topsketch_input::{
    Format, Options, parse_character, parse_delimiter, parse_encoding, parse_threads,
};
use topsketch_scan::Input;

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputArguments {
    /// Files or folders to read, plain or in gzip, zstd, bzip2 or xz. With none, or -, standard input
    #[arg(value_name = "FILE", help_heading = None)]
    files: Vec<PathBuf>,

    /// The key's field. Repeat it for a compound key. Without it, the key is the line
    ///
    /// A column's name or its number from 1, or a JSON path such as repo.name. In plain text or a
    /// log, a number picks a field between blanks.
    ///
    /// There, 0 is the whole line and -1 the last field. In JSON and Parquet, tags[0] is one element of
    /// an array, and tags[] gives an event for each.
    ///
    /// Functions may follow any field, as in 'ip|net': net, net(V4,V6), route, dir(N), host, lower, trim,
    /// fold, match(REGEX) and scale(N).
    ///
    /// A log has ip, forwarded, time, method, url, path, query, status, bytes, referer and agent.
    ///
    /// A packet has src, dst, sport, dport, proto, flow, bytes and time.
    #[arg(short, long = "field", value_name = "F", allow_hyphen_values = true)]
    fields: Vec<String>,

    /// Count the words of the line or field, in lower case
    #[arg(long)]
    words: bool,

    /// The key is the first capture of this regular expression, in the field or the line
    #[arg(long = "match", value_name = "REGEX", allow_hyphen_values = true)]
    capture: Option<Regex>,

    /// The field with each event's weight, a whole number
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    weight: Option<String>,

    /// Keep only events that pass, as in 'status>=400'. Repeats must all hold
    ///
    /// The operators are = != < <= > >=, and ~ !~ for a regular expression.
    ///
    /// Addresses compare as such, and = or != with a network such as 10.0.0.0/8 tests membership.
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    conditions: Vec<String>,

    /// The field with each event's time. Logs and packets have their own; otherwise it is the time of arrival
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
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
    #[arg(long, ignore_case = true, default_value = "auto", value_parser = formats())]
    format: String,

    /// How an access log is written: an nginx log_format or Apache LogFormat string
    ///
    /// Its variables are fields, and so are the usual names such as ip and path. These are built in and
    /// found by themselves: combined, alb, elb, s3, haproxy, haproxy-tcp, envoy, istio and traefik.
    #[arg(long, value_name = "FORMAT", allow_hyphen_values = true)]
    log_format: Option<String>,

    /// The records are the elements of the JSON array at this path
    #[arg(long, value_name = "PATH")]
    records: Option<String>,

    /// The character between columns, instead of finding it. Write a tab as \t or tab
    #[arg(long, value_name = "C", value_parser = parse_delimiter)]
    delimiter: Option<u8>,

    /// The first row of a table is data
    #[arg(long)]
    no_header: bool,

    /// In a table, this character takes the next one literally, as a backslash does in MySQL's exports
    #[arg(long, value_name = "C", value_parser = parse_character)]
    escape: Option<u8>,

    /// In a table, a quote is an ordinary character
    #[arg(long)]
    no_quotes: bool,

    /// In a table, pass over the lines that start with this character
    #[arg(long, value_name = "C", value_parser = parse_character)]
    comment: Option<u8>,

    /// The encoding of text that is not UTF-8 and has no byte order mark, such as windows-1251
    #[arg(long, value_name = "NAME", value_parser = parse_encoding)]
    encoding: Option<&'static Encoding>,

    /// Stop at a malformed record, instead of skipping it
    #[arg(long)]
    strict: bool,

    /// Threads that parse and count [default: one a core, at most 8]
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
    let value =
        |(names, _): &(&[&'static str], _)| PossibleValue::new(names[0]).aliases(&names[1..]);
    PossibleValuesParser::new(Format::NAMES.iter().map(value))
}
