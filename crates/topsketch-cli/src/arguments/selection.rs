//! Which parts of a saved bundle to read, and what its keys are.

use std::ffi::OsString;

use anyhow::Result;
use clap::{Args, ValueEnum};
use jiff::tz::TimeZone;
use topsketch_engine::time::Times;

#[derive(Args)]
#[command(next_help_heading = "Parts of a bundle")]
pub struct SelectionArguments {
    /// Only this group, instead of all together
    #[arg(long, value_name = "NAME")]
    group: Option<OsString>,

    /// Only the slices from this time on. A duration such as 15m counts back from now
    #[arg(long, value_name = "T", alias = "start")]
    since: Option<String>,

    /// Only the slices before this time
    #[arg(long, value_name = "T", alias = "end")]
    until: Option<String>,

    /// The zone of times that name none
    #[arg(long, value_name = "ZONE", default_value = "UTC", value_parser = Times::parse_zone, allow_hyphen_values = true)]
    tz: TimeZone,
}

/// What keys on the command line stand for.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum KeySpelling {
    /// As written: Spark's strings, and binaries that can be typed
    #[value(aliases = ["string", "str", "bytes", "binary"])]
    Text,
    /// Whole numbers in decimal: Spark's byte, short, int and long
    #[value(aliases = ["int", "long", "i64", "signed"])]
    Integer,
    /// Bytes in hexadecimal
    Hex,
}

#[derive(Default)]
pub struct Selection {
    pub group: Option<Vec<u8>>,
    pub since: Option<i64>,
    pub until: Option<i64>,
}

impl SelectionArguments {
    pub fn selection(self) -> Result<Selection> {
        let times = Times { zone: self.tz, ..Times::default() };
        let (since, until) = times.parse_range(
            self.since.as_deref(),
            self.until.as_deref(),
            topsketch_input::now(),
        )?;
        Ok(Selection { group: self.group.map(OsString::into_encoded_bytes), since, until })
    }
}
