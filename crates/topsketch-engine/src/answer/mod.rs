//! A chart, with all that is printed beside it, and its printed forms.

pub mod delimited;
pub mod json;
pub mod panels;
mod printable;
pub mod rising_table;
pub mod table;

pub use printable::{Doubts, Printable};
use smallvec::SmallVec;
use topsketch::{Chart, Label};

/// A key. Most are short enough to need no allocation.
pub type Bytes = SmallVec<[u8; 24]>;

/// The columns that all of a run's answers have.
#[derive(Clone)]
pub struct Columns {
    pub times: bool,
    /// A heading for each field of the group, and for each field of the key.
    pub groups: Vec<String>,
    pub keys: Vec<String>,
}

impl Default for Columns {
    fn default() -> Self {
        Self { times: false, groups: Vec::new(), keys: vec!["key".into()] }
    }
}

#[derive(Clone)]
pub struct Row {
    pub key: Bytes,
    pub count: u64,
    pub lower: u64,
    pub upper: u64,
    pub certain: bool,
}

#[derive(Clone, Default)]
pub struct Answer {
    pub label: Label,
    pub total: u64,
    pub unlisted_max: u64,
    pub threshold: Option<u64>,
    pub rows: Vec<Row>,
    /// Records that were malformed, and events that came too late.
    pub skipped: u64,
    pub late: u64,
    /// The records that were malformed or lacked a field, if those are most of the input.
    pub most_left_out: Option<u64>,
    /// Whether the input was cut or interrupted.
    pub partial: bool,
}

impl Answer {
    pub fn new<K>(label: Label, chart: Chart<K>, bytes: impl Fn(K) -> Bytes) -> Self {
        let (total, unlisted_max, threshold) =
            (chart.total(), chart.unlisted_max(), chart.threshold());
        let row = |topsketch::Row { key, count, lower, upper, certain, .. }| Row {
            key: bytes(key),
            count,
            lower,
            upper,
            certain,
        };
        Self {
            label,
            total,
            unlisted_max,
            threshold,
            rows: chart.into_rows().into_iter().map(row).collect(),
            ..Self::default()
        }
    }

    /// Makes a top k the chart of its keys that may exceed `threshold`.
    pub fn above(mut self, threshold: u64) -> Self {
        let left_out = self.rows.extract_if(.., |row| row.upper <= threshold);
        self.unlisted_max = left_out.map(|row| row.upper).fold(self.unlisted_max, u64::max);
        self.rows.iter_mut().for_each(|row| row.certain = row.lower > threshold);
        Self { threshold: Some(threshold), ..self }
    }

    pub fn uncertain(&self) -> usize {
        self.rows.iter().filter(|row| !row.certain).count()
    }

    /// With a threshold: whether no unlisted key can exceed it.
    pub fn is_complete(&self) -> Option<bool> {
        self.threshold.map(|threshold| self.unlisted_max <= threshold)
    }

    /// Whether a top `k` lacks rows for keys that exist.
    pub fn is_short(&self, k: usize) -> bool {
        self.threshold.is_none() && self.rows.len() < k && self.unlisted_max > 0
    }
}
