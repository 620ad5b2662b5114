//! Which summaries of a saved bundle to load.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use topsketch::Label;

use crate::slicing::Slice;
use crate::spec::Spelling;
use crate::text::split_key;
use crate::time;

#[derive(Default)]
pub struct Selection {
    /// With none, every group is selected.
    pub groups: Vec<GroupPattern>,
    pub since: Option<i64>,
    pub until: Option<i64>,
}

pub enum GroupPattern {
    /// A group's whole name.
    Name(Vec<u8>),
    /// A value for each field of a compound group. `None` stands for any.
    Values(Vec<Option<Vec<u8>>>),
}

impl GroupPattern {
    pub fn matches(&self, group: &[u8]) -> bool {
        match self {
            Self::Name(name) => name == group,
            Self::Values(values) => {
                let fields = group_fields(group);
                let mut pairs = values.iter().zip(&fields);
                values.len() == fields.len()
                    && pairs.all(|(value, field)| value.as_ref().is_none_or(|value| value == field))
            }
        }
    }

    /// For a message.
    pub fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Name(name) => name.clone(),
            Self::Values(values) => {
                bstr::join("\t", values.iter().map(|value| value.as_deref().unwrap_or(b"*")))
            }
        }
    }
}

impl Selection {
    /// Whether a summary is of a selected group, with a slice that overlaps the selected times.
    pub fn has(&self, label: &Label) -> bool {
        let (since, until) = self.times();
        let is_chosen = |group| self.groups.iter().any(|pattern| pattern.matches(group));
        label.slice.is_none_or(|(start, end)| since < end && start < until)
            && (self.groups.is_empty() || label.group.as_deref().is_some_and(is_chosen))
    }

    /// The first of its groups that is not among those `known`.
    pub fn unknown_group(&self, known: &BTreeSet<&[u8]>) -> Option<&GroupPattern> {
        self.groups.iter().find(|pattern| !known.iter().any(|group| pattern.matches(group)))
    }

    /// Refuses a range of times if some of a bundle's `labels` have none. Gives a note if its slices
    /// meet the range only roughly, or not at all.
    pub fn check_times(&self, labels: &[Label], spelling: Spelling) -> Result<Option<String>> {
        ensure!(
            !self.has_times() || labels.iter().all(|label| label.slice.is_some()),
            spelling.fill("it has summaries with no times; {every} or {per} makes slices")
        );
        let (since, until) = self.times();
        let show = |(start, end)| format!("from {} to {}", time::show(start), time::show(end));
        Ok(match (span(labels.iter().filter(|label| self.has(label))), span(labels)) {
            (Some(found), _) if found.0 < since || found.1 > until => {
                Some(format!("slices count whole, so the answer is {}", show(found)))
            }
            (None, Some(all)) => {
                Some(format!("no slice is selected; the file's run {}", show(all)))
            }
            _ => None,
        })
    }

    pub fn has_times(&self) -> bool {
        self.since.or(self.until).is_some()
    }

    fn times(&self) -> (i64, i64) {
        (self.since.unwrap_or(i64::MIN), self.until.unwrap_or(i64::MAX))
    }
}

/// A bundle does not record how many fields its groups have, so each tab starts a new one.
pub fn group_fields(group: &[u8]) -> Vec<Vec<u8>> {
    split_key(group, group.split(|&byte| byte == b'\t').count())
}

pub fn groups<'a>(labels: impl IntoIterator<Item = &'a Label>) -> BTreeSet<&'a [u8]> {
    labels.into_iter().filter_map(|label| label.group.as_deref()).collect()
}

/// From the first start to the last end, if all of `labels` have times.
pub fn span<'a>(labels: impl IntoIterator<Item = &'a Label>) -> Option<Slice> {
    let slices = labels.into_iter().map(|label| label.slice);
    slices.reduce(|a, b| a.zip(b).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))))?
}
