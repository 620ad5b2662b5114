//! `serve` and `push`, as real processes on loopback.

mod api;
mod edges;
mod limits;
mod storage;
pub mod support;
