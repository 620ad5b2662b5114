//! The Redis port, byte by byte. `tests/clients` has the tests with real clients.

mod commands;
mod hostile;
mod increments;
mod recorded;
mod storage;
pub mod support;
