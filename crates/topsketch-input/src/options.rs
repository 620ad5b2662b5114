//! What to read from the input.

use std::num::NonZeroUsize;

use encoding_rs::Encoding;
use regex::bytes::Regex;

use crate::filter::Filter;
use crate::time::Times;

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
    /// `None` to tell it from each source's name and first bytes.
    pub format: Option<Format>,
    /// The key's fields. With none, the key is the line.
    pub fields: Vec<String>,
    pub words: bool,
    /// The key is this expression's first capture, or its whole match if it has none.
    pub capture: Option<Regex>,
    pub weight: Option<String>,
    pub group: Option<String>,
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
            words: false,
            capture: None,
            weight: None,
            group: None,
            time: None,
            timed: false,
            times: Times::default(),
            since: None,
            until: None,
            filters: Vec::new(),
            delimiter: None,
            header: true,
            encoding: None,
            strict: false,
            threads: NonZeroUsize::MIN,
        }
    }
}

impl Options {
    /// Every field that the options name.
    pub(crate) fn named_fields(&self) -> impl Iterator<Item = &str> {
        let others = [&self.weight, &self.group, &self.time].into_iter().flatten();
        self.fields
            .iter()
            .chain(others)
            .map(String::as_str)
            .chain(self.filters.iter().map(Filter::field))
    }

    pub(crate) fn needs_time(&self) -> bool {
        self.timed || self.since.is_some() || self.until.is_some()
    }
}
