//! The `topsketch` command: one module a subcommand, in `commands`.

mod arguments;
mod commands;
mod count;
mod ending;
mod monitor;
mod output;
mod saved;
mod screen;

use std::process::ExitCode;

use clap::Parser;

/// What is most frequent in a stream, in fixed memory, with bounds that always hold.
#[derive(Parser)]
#[command(name = "topsketch", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    ending::exit_code(Cli::parse().command.run())
}
