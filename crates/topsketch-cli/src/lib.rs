//! The `topsketch` command: one module a subcommand, in `commands`. It is a library so that the
//! Python package can carry it. This crate is internal to topsketch: its API may change.

mod arguments;
mod commands;
mod ending;
mod monitor;
mod output;
mod saved;
mod screen;

use std::ffi::OsString;

use clap::Parser;

/// Find the most frequent keys in files or streams, in fixed memory, with guaranteed bounds on each
/// count
#[derive(Parser)]
#[command(name = "topsketch", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// Runs a command line that starts with the program's name, and gives the exit code.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    ending::exit_code(Cli::parse_from(arguments).command.run())
}

/// Runs the manual's Rust examples as tests.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;
