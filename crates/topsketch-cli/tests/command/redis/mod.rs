//! The Redis port, byte by byte. `tests/clients` has the tests with real clients.

mod commands;
mod hostile;
mod recorded;
mod storage;
mod support;
