//! The trending service. This crate is internal to topsketch: its API may change.
//!
//! `http` and `redis` turn requests into calls on the `service`. The service checks each change to
//! the `charts` or to Redis's `keys` against the limits, and has the `store` journal it before any
//! reply. `queries` schedules and caches the answers.

mod charts;
mod config;
mod error;
mod explorer;
mod http;
mod keys;
mod listener;
mod metrics;
mod queries;
mod records;
mod redis;
mod server;
mod service;
mod store;
mod writer;

pub use config::{Config, Limits, Token};
pub use http::parse_origin;
pub use server::{Ports, Server};

/// The number of cores that the limits on concurrent work are sized for.
fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, std::num::NonZeroUsize::get).min(16)
}

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
