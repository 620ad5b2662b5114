//! The Redis port. A `connection` cuts bytes into `request`s, its `session` runs them as `commands`,
//! and their `replies` go out once the changes are in the journal.

mod commands;
mod connection;
mod numbers;
mod replies;
mod request;
mod session;

pub use commands::replay;
pub use connection::serve;
