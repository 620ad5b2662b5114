//! Files and pipes, as batches of events. This crate is internal to topsketch: its API may change.
//!
//! [`scan`] opens each [`Source`], finds its [`Format`], and cuts it into units that threads parse
//! side by side. A format knows only how to find a record's fields. What makes them an event (key,
//! weight, group, time, filters) is the same for all formats, and is in `extract`.

mod blocks;
mod events;
mod extract;
mod filter;
mod formats;
mod marks;
mod number;
mod options;
mod parallel;
mod part;
mod pipe;
mod progress;
mod report;
mod scan;
pub mod simulate;
mod source;
mod stream;
pub mod time;
pub mod units;
mod words;

pub use events::{Events, Strings};
pub use extract::MAX_KEY_BYTES;
pub use filter::Filter;
pub use number::parse_weight;
pub use options::{Format, Options};
pub use part::BrokenSeam;
pub use progress::Progress;
pub use report::{Report, Skipped, listed, quoted};
pub use scan::{Sink, scan};
pub use source::Source;
pub use words::split_words;

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
