//! Typed jobs on files and pipes, which the command line and Python both run. It knows no flag and no
//! terminal. This crate is internal to topsketch: its API may change.
//!
//! A job checks its options when it is made, and then runs under a [`Control`]. Events with no groups
//! or slices are counted in a summary for each thread (`whole`), and others in a table (`split`). For
//! charts, a `timeline` decides when each is final, and `charts` draws them.

mod charts;
mod control;
mod destination;
mod exact;
mod input;
mod split;
mod timeline;
mod top;
mod watermark;
mod whole;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use control::{Control, Watcher};
pub use destination::Destination;
pub use input::{Input, remarks};
pub use split::{Split, SplitOptions};
pub use top::{TopJob, TopOptions};
pub use whole::Whole;

/// Takes charts that are final, in order.
pub type Emit<'a> = &'a (dyn Fn(Vec<topsketch_engine::Answer>) -> anyhow::Result<()> + Sync);

/// A poisoned lock means that a panic is already on its way to ending the process.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
