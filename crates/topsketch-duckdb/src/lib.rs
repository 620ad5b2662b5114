//! The DuckDB extension. This crate is internal to topsketch: its API may change.
//!
//! `api` makes DuckDB's C API safe to use, and has all the `unsafe`. The other modules are the SQL functions:
//! those for `counting` keys, the one for `merging` summaries, and those for `reading` them.

mod api;
mod arguments;
mod buffered;
mod counting;
mod merging;
mod reading;
mod results;

fn register(connection: &api::Connection) -> anyhow::Result<()> {
    counting::register(connection)?;
    merging::register(connection)?;
    reading::register(connection)
}
