//! What every front shares. It has no files, sockets, clock or terminal. This crate is internal to
//! topsketch: its API may change.
//!
//! [`Events`] are cut by [`slicing`] and counted in a [`table`] of summaries. A [`Limit`] draws an
//! [`Answer`] from those, through a [`RunningSum`] where a window slides. A [`RisingQuery`] compares two sides.

pub mod answer;
pub mod any;
mod events;
pub mod parallel;
mod query;
pub mod rising;
mod running;
pub mod slicing;
pub mod spec;
pub mod table;
pub mod text;
pub mod time;
pub mod units;

pub use answer::{Answer, Row};
pub use events::{Batch, Events, MAX_KEY_BYTES, Offset, Place, Strings};
pub use query::{Limit, MAX_ROWS};
pub use rising::{RisingAnswer, RisingQuery};
pub use running::RunningSum;

/// A top-K of keys as files and requests give them.
pub type Top = topsketch::TopK<[u8]>;
