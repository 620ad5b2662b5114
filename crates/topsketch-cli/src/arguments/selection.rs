//! Which parts of a saved bundle to read.

use std::ffi::OsString;

use anyhow::Result;
use clap::Args;
use jiff::tz::TimeZone;
use topsketch_input::time::Times;

use super::input::time_range;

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

#[derive(Default)]
pub struct Selection {
    pub group: Option<Vec<u8>>,
    pub since: Option<i64>,
    pub until: Option<i64>,
}

impl SelectionArguments {
    pub fn selection(self) -> Result<Selection> {
        let times = Times { format: None, zone: self.tz };
        let (since, until) = time_range(&times, self.since.as_deref(), self.until.as_deref())?;
        Ok(Selection { group: self.group.map(OsString::into_encoded_bytes), since, until })
    }
}
