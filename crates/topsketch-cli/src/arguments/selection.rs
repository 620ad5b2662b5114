//! Which parts of a saved bundle to read, and what its keys are.

use std::ffi::OsString;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use jiff::tz::TimeZone;
use topsketch::Label;
use topsketch_engine::any::selection::{GroupPattern, Selection, groups};
use topsketch_engine::spec::Spelling;
use topsketch_engine::text::{listed, quoted};
use topsketch_engine::time::Times;
use topsketch_input::GroupFilter;

#[derive(Args)]
#[command(next_help_heading = "Selecting groups and time slices")]
pub struct SelectionArguments {
    /// Use only this group, instead of all groups together. Repeat it for several
    #[arg(long, value_name = "NAME")]
    group: Vec<OsString>,

    /// Use only the groups that pass this condition. If you repeat it, all conditions must hold
    ///
    /// In a Parquet table, name a column, as in 'day>=2026-03-01'. In a bundle, number the fields
    /// of --by from 1, as in 2=ios.
    #[arg(long = "where", value_name = "CONDITION")]
    conditions: Vec<String>,

    /// Use only the time slices from this time on, such as 2026-03-01T10:00:00Z. A duration such as
    /// 15m means that long ago
    #[arg(long, value_name = "T", alias = "start")]
    since: Option<String>,

    /// Use only the time slices before this time
    #[arg(long, value_name = "T", alias = "end")]
    until: Option<String>,

    /// The time zone of times that are written without one, such as Europe/Berlin
    #[arg(long, value_name = "ZONE", default_value = "UTC", value_parser = Times::parse_zone, allow_hyphen_values = true)]
    tz: TimeZone,
}

/// What keys on the command line stand for.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum KeySpelling {
    /// Text, as it is written. Use it for Spark's string and binary columns
    #[value(aliases = ["string", "str", "bytes", "binary"])]
    Text,
    /// Whole numbers in decimal. Use it for Spark's byte, short, int and long columns
    #[value(aliases = ["int", "long", "i64", "signed"])]
    Integer,
    /// Bytes in hexadecimal
    Hex,
}

pub struct PartSelection {
    pub parts: Selection,
    filter: GroupFilter,
}

impl SelectionArguments {
    pub fn selection(self) -> Result<PartSelection> {
        let times = Times { zone: self.tz, ..Times::default() };
        let (since, until) = times.parse_range(
            self.since.as_deref(),
            self.until.as_deref(),
            topsketch_input::now(),
        )?;
        let groups = self.group.into_iter().map(OsString::into_encoded_bytes);
        Ok(PartSelection {
            parts: Selection { groups: groups.map(GroupPattern::Name).collect(), since, until },
            filter: GroupFilter::parse(&self.conditions, times)?,
        })
    }
}

/// In these methods, `names` are the names of the groups' fields. Only a Parquet table has them.
impl PartSelection {
    pub fn has(&self, label: &Label, names: &[String]) -> Result<bool> {
        Ok(self.passes(label, names)? && self.parts.has(label))
    }

    /// The group's name, if just one was named.
    pub fn only_group(&self) -> Option<Vec<u8>> {
        if let [only] = &self.parts.groups[..] { Some(only.to_bytes()) } else { None }
    }

    /// Fails if the selection matches nothing in a file with these `labels`. Returns a note if the
    /// time range had to be widened to whole slices.
    pub fn check(&self, labels: &[Label], names: &[String]) -> Result<Option<String>> {
        let groups = groups(labels);
        if groups.is_empty() && !(self.parts.groups.is_empty() && self.filter.is_empty()) {
            bail!("it has no groups; --by makes those");
        }
        let known = || listed(groups.iter().copied().map(String::from_utf8_lossy));
        if let Some(group) = self.parts.unknown_group(&groups) {
            let hint = match names.first().map_or("1", String::as_str) {
                _ if !groups.iter().any(|group| group.contains(&b'\t')) => String::new(),
                first => {
                    format!(". Select a compound group by its fields, as in --where {first}=…")
                }
            };
            bail!("it has no group {}; its groups are {}{hint}", quoted(group.to_bytes()), known());
        }
        let mut passing = Vec::new();
        for label in labels {
            passing.extend(self.passes(label, names)?.then(|| label.clone()));
        }
        self.filter.check(names)?;
        if passing.is_empty() && !self.filter.is_empty() {
            bail!("no group passes --where; its groups are {}", known());
        }
        self.parts.check_times(&passing, Spelling::Flags)
    }

    fn passes(&self, label: &Label, names: &[String]) -> Result<bool> {
        self.filter.accepts(label.group.as_deref().unwrap_or_default(), names)
    }
}
