//! Files, pipes and frames, as batches of events. This crate is internal to topsketch: its API may change.
//!
//! [`scan`] opens each [`Source`], detects its [`Format`], and cuts it into units that threads
//! parse in parallel. A format knows only how to find a record's fields. Turning those into an
//! event (key, weight, group, time and conditions) is the same for all formats, and is in `plan`
//! and `extract`.

mod address;
#[cfg(feature = "parquet")]
mod arrow;
mod blocks;
mod byte_search;
mod clock;
mod compression;
mod extract;
mod field;
mod filter;
mod folder;
mod follow;
mod formats;
#[cfg(feature = "parquet")]
pub mod frame;
mod functions;
mod group_filter;
mod json;
mod missing_fields;
mod names;
mod number;
mod options;
mod parallel;
mod part;
mod pipe;
mod plan;
mod prefix;
mod progress;
mod report;
mod scan;
pub mod simulate;
mod sink;
mod source;
mod stream;
mod words;

pub use clock::now;
pub use filter::Filter;
pub use folder::files_at;
pub use follow::{Bookmark, first_bookmark, follow, is_rotated};
#[cfg(feature = "parquet")]
pub use formats::SummaryFile;
pub use formats::log_format_names;
pub use functions::function_help;
pub use group_filter::GroupFilter;
pub use json::body::{JsonField, for_each_record};
pub use number::parse_weight;
pub use options::{
    Format, Options, parse_character, parse_delimiter, parse_encoding, parse_threads,
};
pub use part::BrokenSeam;
pub use plan::MAX_DEFAULT_FIELDS;
pub use progress::Progress;
pub use report::{Report, Skipped};
pub use scan::scan;
pub use sink::Sink;
pub use source::Source;
pub use words::split_words;

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
