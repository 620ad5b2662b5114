//! A command's messages on standard error, and its exit code.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use anyhow::Result;
use topsketch_engine::spec::UsageError;
use topsketch_engine::text::for_terminal;

#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

/// A row is certain to be above the threshold, and `--fail-if-any` was given.
#[derive(Debug, thiserror::Error)]
#[error("a row is certain")]
pub struct Alert;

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
    if error.is::<Alert>() {
        return 3;
    }
    note(&error);
    if error.is::<UsageError>() { 2 } else { 1 }
}
