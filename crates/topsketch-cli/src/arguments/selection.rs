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
#[command(next_help_heading = "Parts of a bundle")]
pub struct SelectionArguments {
    /// Only this group, instead of all together. Repeat it for several
    #[arg(long, value_name = "NAME")]
    group: Vec<OsString>,

    /// Only the groups that pass, such as 'day>=2026-03-01' in a table, or 2=ios for the second field of a bundle's groups. It may be repeated
    #[arg(long = "where", value_name = "CONDITION")]
    conditions: Vec<String>,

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

/// Wherever there are `names`, they are those of the groups' fields. Only a table has any.
impl PartSelection {
    pub fn has(&self, label: &Label, names: &[String]) -> Result<bool> {
        Ok(self.passes(label, names)? && self.parts.has(label))
    }

    /// The group's name, if just one was named.
    pub fn only_group(&self) -> Option<Vec<u8>> {
        if let [only] = &self.parts.groups[..] { Some(only.to_bytes()) } else { None }
    }

    /// Refuses a selection that a file with these `labels` cannot meet. Gives a note if it is met only
    /// roughly.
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
