//! The library, through its public API.

mod answers;
mod budget;
mod classics;
mod count_min;
mod faults;
mod keys;
mod long_keys;
mod properties;
mod rising;
mod saved;
#[cfg(feature = "serde")]
mod serialized;
mod shared_window;
mod spark;
mod support;
mod windows;
