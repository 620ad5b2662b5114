//! How a command ends: its last words and its exit code.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use anyhow::{Error, Result};

use crate::output::text::for_terminal;

/// Options that are each valid, but not together or not for this algorithm.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

pub fn usage(message: impl Display) -> Error {
    Usage(format!("{message:#}")).into()
}

#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

/// Writes to standard error. Messages quote file names and records, so they are escaped.
pub fn note(message: impl Display) {
    let lines: Vec<_> =
        format!("{message:#}").split('\n').map(|line| for_terminal(line.as_bytes())).collect();
    _ = writeln!(io::stderr(), "topsketch: {}", lines.join("\n  "));
}

pub fn exit_code(outcome: Result<()>) -> u8 {
    let Err(error) = outcome else { return 0 };
    // A reader such as `head` has all that it wants.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
    {
        return 0;
    }
    if error.is::<Interrupted>() {
        return 130;
    }
    note(&error);
    if error.is::<Usage>() { 2 } else { 1 }
}
