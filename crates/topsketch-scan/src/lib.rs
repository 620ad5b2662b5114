//! Typed jobs on files, pipes and frames, which the command line and Python both run. It knows no flag and no
//! terminal. This crate is internal to topsketch: its API may change.
//!
//! A job checks its options when it is made, and then runs under a [`Control`]. Events with no
//! groups or slices are counted in a summary for each thread (`batched`), and others in a table
//! (`split`). For charts, a `timeline` decides when each is final, and `charts` computes them. A
//! job that compares two `sides`, or charts several fields, counts with `per_field`.

mod batched;
mod cardinality;
mod charts;
mod control;
mod counts;
mod destination;
mod distinct;
mod exact;
mod input;
mod overview;
mod per_field;
mod remedy;
mod rising;
mod saved_sides;
mod sides;
mod spill;
mod split;
mod summaries;
mod timeline;
mod top;
mod watermark;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use batched::BatchedSummary;
pub use control::{Control, Watcher};
pub use destination::Destination;
pub use distinct::{Distinct, MOST_PAIR_BYTES};
pub use input::{Input, Origin, remarks};
pub use overview::{Overview, OverviewJob, OverviewOptions};
pub use rising::{RisingJob, RisingOptions};
pub use sides::SideOptions;
pub use split::{Split, SplitOptions};
pub use summaries::{Saved, summaries};
pub use top::{TopJob, TopOptions};

/// Takes charts that are final, in order.
pub type Emit<'a> = &'a (dyn Fn(Vec<topsketch_engine::Answer>) -> anyhow::Result<()> + Sync);

/// A poisoned lock means that a panic is already on its way to ending the process.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn into_inner<T>(mutex: Mutex<T>) -> T {
    mutex.into_inner().unwrap_or_else(PoisonError::into_inner)
}
