//! Prints charts and records to standard output.

mod printer;
mod records;

use std::io::{self, IsTerminal};

use clap::{Args, ValueEnum};
pub use printer::Printer;
pub use records::Records;
use topsketch_engine::answer::delimited::Delimited;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Tsv,
    Csv,
    Json,
}

impl Format {
    fn delimited(self) -> Delimited {
        Delimited { is_csv: self == Self::Csv, is_terminal: io::stdout().is_terminal() }
    }
}

/// The width of standard output, if it is a terminal.
pub fn screen_width() -> Option<usize> {
    console::Term::stdout().size_checked().map(|(_, columns)| columns.into())
}

#[derive(Args)]
pub struct OutputArguments {
    /// The output format [default: table on a terminal, tsv in a pipe]
    #[arg(short, long, value_enum, ignore_case = true, value_name = "FORMAT")]
    output: Option<Format>,
}

impl OutputArguments {
    pub fn format(&self) -> Format {
        self.output.unwrap_or(if io::stdout().is_terminal() { Format::Table } else { Format::Tsv })
    }
}
