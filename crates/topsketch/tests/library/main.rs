//! The library, through its public API.

mod answers;
mod budget;
mod classics;
mod count_min;
mod faults;
mod properties;
mod rising;
mod saved;
mod spark;
mod support;
mod windows;
