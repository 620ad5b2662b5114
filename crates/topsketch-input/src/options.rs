//! What to read from the input.

use std::num::NonZeroUsize;
use std::sync::OnceLock;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::Encoding;
use regex::bytes::Regex;
use topsketch_engine::spec::usage;

use topsketch_engine::time::Times;

use crate::field::Field;
use crate::filter::Filter;

/// Each has a row in the table `FORMATS` of the module `formats`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Lines,
    Csv,
    Tsv,
    Json,
    Log,
    Parquet,
    Pcap,
}

#[derive(Clone, Debug)]
pub struct Options {
    /// With `None`, each source's format is detected.
    pub format: Option<Format>,
    /// The key's fields. With none, the key is the line.
    pub fields: Vec<String>,
    /// Whether each of the fields gives an event of its own, instead of a part of one key.
    pub each_field: bool,
    /// With `each_field` and no `fields`: the default fields of the first source, which are set
    /// once it has been opened.
    pub default_fields: OnceLock<Vec<String>>,
    pub words: bool,
    /// The key is this expression's first capture, or its whole match if it has none.
    pub capture: Option<Regex>,
    pub weight: Option<String>,
    /// The group's fields.
    pub by: Vec<String>,
    /// The field whose different values are counted.
    pub distinct: Option<String>,
    /// The fields with each record's place in a queue. A partition needs an offset.
    pub partition: Option<String>,
    pub offset: Option<String>,
    /// The condition of `--focus`. Each event records whether it passes.
    pub focus: Option<Filter>,
    /// Whether a source may be saved summaries, which then go to the report.
    pub takes_saved: bool,
    pub time: Option<String>,
    /// Whether events carry their times. Without a `time` field that is a log's or a packet's own,
    /// or else the time of arrival.
    pub timed: bool,
    pub times: Times,
    /// In milliseconds since the Unix epoch, as all times are. `until` is not included.
    pub since: Option<i64>,
    pub until: Option<i64>,
    pub filters: Vec<Filter>,
    pub delimiter: Option<u8>,
    pub header: bool,
    /// In a table: the character that takes the next one literally, and the one that starts a comment.
    pub escape: Option<u8>,
    pub comment: Option<u8>,
    pub quotes: bool,
    /// An nginx or Apache format string, or the name of a built-in format.
    pub log_format: Option<String>,
    /// The path of the JSON array whose elements are the records.
    pub records: Option<String>,
    pub encoding: Option<&'static Encoding>,
    /// Whether a malformed record is an error, instead of being skipped.
    pub strict: bool,
    pub threads: NonZeroUsize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            format: None,
            fields: Vec::new(),
            each_field: false,
            default_fields: OnceLock::new(),
            words: false,
            capture: None,
            weight: None,
            by: Vec::new(),
            distinct: None,
            partition: None,
            offset: None,
            focus: None,
            takes_saved: false,
            time: None,
            timed: false,
            times: Times::default(),
            since: None,
            until: None,
            filters: Vec::new(),
            delimiter: None,
            header: true,
            escape: None,
            comment: None,
            quotes: true,
            log_format: None,
            records: None,
            encoding: None,
            strict: false,
            threads: NonZeroUsize::MIN,
        }
    }
}

impl Options {
    /// Sets the conditions and the range of times as a user wrote them. The other options must be set
    /// first, and are checked.
    pub fn narrow(
        &mut self,
        conditions: &[String],
        since: Option<&str>,
        until: Option<&str>,
    ) -> Result<()> {
        self.times.clock = Some(crate::clock::now);
        self.times.check_format()?;
        self.given_format()?;
        (self.since, self.until) = self.times.parse_range(since, until, crate::clock::now())?;
        for text in conditions {
            self.filters.push(self.condition("where", text)?);
        }
        Ok(())
    }

    /// Reads a condition that the user gave for `option`.
    pub fn condition(&self, option: &str, text: &str) -> Result<Filter> {
        let place = || format!("{} {text:?}", self.spell(option));
        Filter::parse(text, &self.times).with_context(place).map_err(usage)
    }

    /// Each condition, with the option that gave it.
    pub(crate) fn conditions(&self) -> impl Iterator<Item = (&str, &Filter)> {
        let filters = self.filters.iter().map(|filter| ("where", filter));
        filters.chain(self.focus.iter().map(|filter| ("focus", filter)))
    }

    /// Makes events carry the values of the field `distinct`, if there is one.
    pub fn count_distinct(&mut self, distinct: Option<String>) -> Result<()> {
        let why = "{distinct} counts different values, so it cannot be used with {weight}";
        ensure!(distinct.is_none() || self.weight.is_none(), usage(self.times.spelling.fill(why)));
        self.distinct = distinct;
        Ok(())
    }

    /// The fields that were given, or else the usual ones.
    pub fn key_fields(&self) -> &[String] {
        self.default_fields.get().unwrap_or(&self.fields)
    }

    /// Whether the user gave no field at all, and so means whole lines.
    pub(crate) fn reads_no_field(&self) -> bool {
        !self.each_field && self.named_fields().next().is_none()
    }

    /// One thread for each core, but at most 8. More gain little, since only one thread reads at a
    /// time.
    pub fn default_threads() -> NonZeroUsize {
        let most = const { NonZeroUsize::new(8).unwrap() };
        std::thread::available_parallelism().map_or(NonZeroUsize::MIN, |cores| cores.min(most))
    }

    /// Every field that the options name.
    pub(crate) fn named_fields(&self) -> impl Iterator<Item = &str> {
        let others = [&self.weight, &self.time, &self.distinct, &self.partition, &self.offset]
            .into_iter()
            .flatten();
        self.key_fields()
            .iter()
            .chain(&self.by)
            .chain(others)
            .map(String::as_str)
            .chain(self.filters.iter().chain(&self.focus).map(Filter::field))
    }

    /// The names of those fields, without their functions.
    pub(crate) fn field_names(&self) -> impl Iterator<Item = &str> {
        self.named_fields().map(|written| Field::parse(written, |_| false).name)
    }

    /// The format that was given, or that another option implies.
    pub(crate) fn given_format(&self) -> Result<Option<Format>> {
        let is_table = self.escape.or(self.comment).is_some() || !self.quotes;
        let implied = [
            (self.log_format.is_some(), "log_format", &[Format::Log][..]),
            (self.records.is_some(), "records", &[Format::Json]),
            (
                is_table,
                if !self.quotes {
                    "no_quotes"
                } else if self.escape.is_some() {
                    "escape"
                } else {
                    "comment"
                },
                &[Format::Csv, Format::Tsv],
            ),
        ];
        let mut format = self.format;
        for (_, option, formats) in implied.into_iter().filter(|(is_given, ..)| *is_given) {
            if format.is_some_and(|format| !formats.contains(&format)) {
                let kind = format!("{:?}", formats[0]).to_lowercase();
                return Err(usage(format!(
                    "{} goes only with {} {kind}",
                    self.spell(option),
                    self.spell("format")
                )));
            }
            format = format.or(Some(formats[0]).filter(|_| formats.len() == 1));
        }
        Ok(format)
    }

    /// Whether an option says that the input is a table.
    pub(crate) fn describes_a_table(&self) -> bool {
        self.delimiter.or(self.escape).or(self.comment).is_some() || !self.quotes
    }

    /// An option's name as the user writes it.
    pub fn spell(&self, name: &str) -> String {
        self.times.spelling.of(name)
    }

    pub(crate) fn needs_time(&self) -> bool {
        self.timed || self.since.is_some() || self.until.is_some()
    }
}

pub fn parse_delimiter(text: &str) -> Result<u8> {
    match text.as_bytes() {
        br"\t" | b"tab" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => bail!("a delimiter is one ASCII character, and not a quote or a line end"),
    }
}

/// A table's escape, or the start of its comments.
pub fn parse_character(text: &str) -> Result<u8> {
    match text.as_bytes() {
        &[byte] if byte.is_ascii_graphic() => Ok(byte),
        _ => bail!("give one ASCII character, such as \\ or #"),
    }
}

pub fn parse_encoding(name: &str) -> Result<&'static Encoding> {
    let known = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    known(name)
        .or_else(|| known(&name.replace('-', "")))
        .context("unknown name; an encoding reads like utf-16, windows-1251, latin1 or shift_jis")
}

pub fn parse_threads(text: &str) -> Result<NonZeroUsize> {
    let threads = text.parse().ok().filter(|threads: &NonZeroUsize| threads.get() <= 256);
    threads.with_context(|| format!("{text} is not in 1..=256"))
}
