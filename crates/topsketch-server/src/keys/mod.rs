//! Redis's two sketches, and the keys that hold them.
//!
//! They count as Redis does, so that replies and dumps carry over. That includes quirks which the
//! library's promises rule out: counts saturate, merges take negative weights, and a top-K's heap
//! is not always one.

mod count_min;
pub mod dump;
mod heavy_keeper;
mod keyspace;
mod murmur;
mod pages;
mod value;

pub use count_min::CountMin;
pub use heavy_keeper::{Decay, HeavyKeeper, Slot};
pub use keyspace::{DATABASES, Entry, Keyspace};
pub use value::{MAX_DEPTH, MAX_VALUE_BYTES, Value};
