//! What a scan reports apart from its events: skipped records, notes and errors.

use std::fmt;

/// Where a record is in its source, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Line(u64),
    #[cfg(feature = "parquet")]
    Row(u64),
    Packet(u64),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(number) => write!(f, "line {number}"),
            #[cfg(feature = "parquet")]
            Self::Row(number) => write!(f, "row {number}"),
            Self::Packet(number) => write!(f, "packet {number}"),
        }
    }
}

/// Why a record gives no event.
pub enum RecordError {
    /// This column is empty, null or missing.
    Empty(usize),
    Malformed(String),
    /// The weight is not a whole number. The record is skipped as malformed, and if most records
    /// are, the scan fails.
    Fractional(String),
    /// A field holds a JSON object or array. The record is skipped as a malformed one is.
    NotSingleValue(String),
    /// The regular expression of `--match` has no match.
    Unmatched,
    /// The row repeats the header of its table.
    Header,
    /// An error that stops the scan, since skipping such records would give a misleading chart.
    Fatal(String),
}

impl RecordError {
    pub fn malformed(cause: &str) -> Self {
        Self::Malformed(cause.into())
    }

    #[cold]
    pub fn too_long(what: &str) -> Self {
        Self::Fatal(format!("the {what} is longer than the limit of 1 MiB"))
    }
}

/// Records that were not counted, for one kind of reason.
#[derive(Clone, Debug, Default)]
pub struct Skipped {
    pub count: u64,
    /// The first such record: its source's index, its place there, and the message about it.
    first: Option<(usize, Place, String)>,
}

impl Skipped {
    /// Where the first was, and what was wrong with it.
    pub fn first(&self) -> Option<&str> {
        self.first.as_ref().map(|(_, _, message)| message.as_str())
    }

    pub(crate) fn add(&mut self, describe: impl FnOnce() -> (usize, Place, String)) {
        self.count += 1;
        self.first.get_or_insert_with(describe);
    }

    fn absorb(&mut self, other: Self) {
        self.count += other.count;
        self.first = self.first.take().into_iter().chain(other.first).min();
    }
}

#[derive(Debug, Default)]
pub struct Report {
    pub events: u64,
    /// Valid records that a condition or the time range left out.
    pub filtered: u64,
    /// Valid records with no match, no word, an empty list or a weight of 0.
    pub keyless: u64,
    pub malformed: Skipped,
    /// How many of the `malformed` records are valid JSON, with an object or an array as a field.
    pub not_single_values: u64,
    /// Records in which a needed field is empty, null or missing.
    pub empty: Skipped,
    /// How many of the `empty` records were elements of a list, as `tags[]` gives them.
    pub empty_elements: u64,
    /// The keyless records that had no match, and the rows that repeated a header.
    pub unmatched: Skipped,
    pub headers: Skipped,
    /// The first and the last time of the records that the time range left out.
    pub ruled_out: Option<(i64, i64)>,
    /// Records that passed the conditions and had no valid weight, and those whose weight was not
    /// whole.
    pub(crate) bad_weights: u64,
    pub(crate) fractional_weights: u64,
    /// The note on a time that was read as one in 1970.
    pub(crate) early_time: Option<String>,
    /// Whether some batch's first key was a saved summary.
    pub(crate) has_summaries_as_keys: bool,
    /// The errors of sources that were cut short or damaged. Their earlier records were counted.
    pub cut: Vec<anyhow::Error>,
    /// Guesses about the input that its owner should know of.
    pub notes: Vec<String>,
    /// The name and the bytes of each source that was saved summaries.
    pub saved: Vec<(String, Vec<u8>)>,
    /// When only a part of a file was read: the error to give if no other part has an event either.
    pub suspicion: Option<anyhow::Error>,
    /// Where records carry their own field names: a bit for each column that some record had.
    pub(crate) columns_seen: u64,
}

impl Report {
    #[inline]
    pub(crate) fn rule_out(&mut self, time: i64) {
        let (first, last) = self.ruled_out.unwrap_or((time, time));
        self.ruled_out = Some((first.min(time), last.max(time)));
    }

    pub fn absorb(&mut self, other: Self) {
        self.events += other.events;
        self.filtered += other.filtered;
        self.keyless += other.keyless;
        self.malformed.absorb(other.malformed);
        self.not_single_values += other.not_single_values;
        self.empty.absorb(other.empty);
        self.empty_elements += other.empty_elements;
        self.unmatched.absorb(other.unmatched);
        self.headers.absorb(other.headers);
        if let Some((first, last)) = other.ruled_out {
            self.rule_out(first);
            self.rule_out(last);
        }
        self.bad_weights += other.bad_weights;
        self.fractional_weights += other.fractional_weights;
        self.early_time = self.early_time.take().or(other.early_time);
        self.has_summaries_as_keys |= other.has_summaries_as_keys;
        self.cut.extend(other.cut);
        self.notes.extend(other.notes);
        self.saved.extend(other.saved);
        self.columns_seen |= other.columns_seen;
    }
}
