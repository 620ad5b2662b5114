//! `serve` and `push`, as real processes on loopback.

mod api;
mod edges;
mod following;
mod limits;
mod memory;
mod stalls;
mod storage;
pub mod support;
