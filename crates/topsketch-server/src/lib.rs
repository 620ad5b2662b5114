//! The trending service. This crate is internal to topsketch: its API may change.
//!
//! `http` turns requests into calls on the `service`, which admits each change to the `charts` and
//! journals it in the `store` first.

mod charts;
mod config;
mod http;
mod listener;
mod metrics;
mod refusal;
mod server;
mod service;
mod state;
mod store;

pub use config::{Config, Limits, Token};
pub use server::{Ports, Server};
