//! `serve` and `push`, as real processes on loopback.

mod access;
mod api;
mod edges;
mod following;
mod limits;
mod memory;
mod publishing;
mod records;
mod stalls;
mod storage;
pub mod support;
