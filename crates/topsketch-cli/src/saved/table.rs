//! Reads a Parquet file or folder with a column of summaries as a bundle.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use topsketch::{KeyType, Label};
use topsketch_engine::any::{AnyBundle, AnySummary, merge_into_larger};
use topsketch_engine::slicing::ALL_TIME;
use topsketch_engine::table::label;
use topsketch_engine::text::{listed, split_key};
use topsketch_engine::time::Times;
use topsketch_input::{SummaryFile, files_at};

use super::{SavedFile, name_of};
use crate::arguments::PartSelection;

pub fn read(
    path: &Path,
    selection: &PartSelection,
    key_type: impl Fn(Option<KeyType>) -> Result<KeyType>,
) -> Result<SavedFile> {
    let name = name_of(path);
    let mut rows = Rows::default();
    for file in files_at(path)? {
        rows.add(&file, selection, &key_type).with_context(|| name_of(&file))?;
    }
    let Rows { names, labels, parts } = rows;
    let group_names = names.unwrap_or_default();
    let bundle = selection.check(&labels, &group_names).and_then(|_| AnyBundle::of_parts(parts));
    let bundle = bundle.with_context(|| name.clone())?;
    let bundle = bundle.with_context(|| format!("{name} has no summaries to read"))?;
    Ok(SavedFile { name, bundle, group_names, labels })
}

/// The first column that has a date in the first row.
fn date_column(file: &SummaryFile) -> Option<&str> {
    let (fields, times) = (split_key(file.groups.first()?, file.names.len()), Times::default());
    let is_date = |field: &Vec<u8>| field.contains(&b'-') && times.reader().read(field).is_ok();
    Some(file.names.get(fields.iter().position(is_date)?)?)
}

#[derive(Default)]
struct Rows {
    /// The fields of the first file's groups.
    names: Option<Vec<String>>,
    /// The labels of all rows, selected or not.
    labels: Vec<Label>,
    parts: BTreeMap<Label, AnySummary>,
}

impl Rows {
    fn add(
        &mut self,
        path: &Path,
        selection: &PartSelection,
        key_type: impl Fn(Option<KeyType>) -> Result<KeyType>,
    ) -> Result<()> {
        let file = SummaryFile::open(path)?;
        ensure!(
            !selection.parts.has_times(),
            "a table has no slices; select its rows as in --where '{}>=2026-03-01'",
            date_column(&file).unwrap_or("COLUMN")
        );
        let names = self.names.get_or_insert_with(|| file.names.clone());
        ensure!(
            *names == file.names,
            "its groups have the columns [{}], and an earlier file's have [{}]",
            listed(&file.names),
            listed(&*names)
        );
        let labels = Vec::from_iter(file.groups.iter().map(|group| label(ALL_TIME, group)));
        let wanted = labels.iter().map(|label| selection.has(label, names));
        file.read(wanted.collect::<Result<_>>()?, |group, saved| {
            let summary = AnyBundle::read(saved, &key_type, |_| true)?.merged_into_largest()?;
            match self.parts.entry(label(ALL_TIME, group)) {
                Entry::Occupied(mut held) => merge_into_larger(held.get_mut(), &*summary)?,
                Entry::Vacant(free) => _ = free.insert(summary),
            }
            Ok(())
        })?;
        self.labels.extend(labels);
        Ok(())
    }
}
