//! Prints answers: one module a format.

mod delimited;
mod grid;
mod json;
mod printer;
mod records;
pub mod table;
pub mod text;

use std::io::{self, IsTerminal};

use clap::{Args, ValueEnum};
pub use grid::{Align, Grid};
pub use printer::{Columns, Printer};
pub use records::Records;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Tsv,
    Csv,
    Json,
}

#[derive(Args)]
pub struct OutputArguments {
    /// How to print [default: table on a terminal, tsv in a pipe]
    #[arg(short, long, value_enum, ignore_case = true, value_name = "FORMAT")]
    output: Option<Format>,
}

impl OutputArguments {
    pub fn format(&self) -> Format {
        self.output.unwrap_or(if io::stdout().is_terminal() { Format::Table } else { Format::Tsv })
    }
}
