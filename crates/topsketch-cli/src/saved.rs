//! Reads saved summaries, loading only the parts that were selected.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use topsketch::{KeyType, Label};
use topsketch_engine::any::AnyBundle;
use topsketch_engine::slicing::Slice;
use topsketch_engine::spec::UsageError;
use topsketch_engine::text::{listed, quoted};
use topsketch_engine::time;

use crate::arguments::Selection;
use crate::ending::note;

pub struct SavedFile {
    pub name: String,
    /// The summaries that were selected.
    pub bundle: AnyBundle,
    /// Those of all the file's summaries.
    labels: Vec<Label>,
}

/// What to call the file at `path` in a message.
pub fn name_of(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { path.display().to_string() }
}

impl SavedFile {
    /// Reads all of it. Spark's bytes do not record their keys' type, so they get `sparks_keys`.
    pub fn whole(path: &Path, sparks_keys: KeyType) -> Result<Self> {
        Self::read(path, &Selection::default(), |own| Ok(own.unwrap_or(sparks_keys)))
    }

    /// `-` is standard input. `key_type` says what to load the keys as, given their own type.
    pub fn read(
        path: &Path,
        selection: &Selection,
        key_type: impl Fn(Option<KeyType>) -> Result<KeyType>,
    ) -> Result<Self> {
        let (name, mut labels) = (name_of(path), Vec::new());
        let keep = |label: &Label| {
            labels.push(label.clone());
            selection.has(label)
        };
        let read = || {
            let file: Box<dyn Read> =
                if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
            AnyBundle::read(file, key_type, keep)
        };
        match read() {
            Ok(bundle) => Ok(Self { name, bundle, labels }),
            Err(error) if error.is::<UsageError>() => Err(error),
            Err(error) if error.is::<io::Error>() => {
                Err(error).context(format!("cannot read {name}"))
            }
            Err(error) if error.downcast_ref() == Some(&topsketch::Error::Foreign) => {
                bail!("{name} is not a saved summary; `top --save` and `sketch --save` write those")
            }
            Err(error) => Err(error).context(name),
        }
    }

    /// Refuses a selection that the file cannot meet, and notes one that it meets only roughly.
    pub fn check(&self, selection: &Selection) -> Result<()> {
        check(&self.labels, selection).with_context(|| self.name.clone())
    }
}

impl Selection {
    /// Whether a summary is of the selected group, with a slice that overlaps the selected times.
    fn has(&self, label: &Label) -> bool {
        let (since, until) = self.times();
        label.slice.is_none_or(|(start, end)| since < end && start < until)
            && (self.group.is_none() || self.group == label.group)
    }

    fn times(&self) -> (i64, i64) {
        (self.since.unwrap_or(i64::MIN), self.until.unwrap_or(i64::MAX))
    }
}

fn check(labels: &[Label], selection: &Selection) -> Result<()> {
    let groups = groups(labels);
    match &selection.group {
        Some(_) if groups.is_empty() => bail!("it has no groups; --by makes those"),
        Some(group) if !groups.contains(&group[..]) => {
            let is_compound = groups.iter().any(|group| group.contains(&b'\t'));
            let hint = if is_compound {
                r". A tab joins a group's fields, as in --group $'DE\tios'"
            } else {
                ""
            };
            let names = listed(groups.into_iter().map(String::from_utf8_lossy));
            bail!("it has no group {}; its groups are {names}{hint}", quoted(group));
        }
        _ => {}
    }
    ensure!(
        labels.iter().all(|label| label.slice.is_some())
            || selection.since.or(selection.until).is_none(),
        "it has summaries with no times; --every or --per makes slices"
    );
    let (since, until) = selection.times();
    let show = |(start, end)| format!("from {} to {}", time::show(start), time::show(end));
    match (span(labels.iter().filter(|label| selection.has(label))), span(labels)) {
        (Some(found), _) if found.0 < since || found.1 > until => {
            note(format!("slices count whole, so the answer is {}", show(found)))
        }
        (None, Some(all)) => note(format!("no slice is selected; the file's run {}", show(all))),
        _ => {}
    }
    Ok(())
}

pub fn groups<'a>(labels: impl IntoIterator<Item = &'a Label>) -> BTreeSet<&'a [u8]> {
    labels.into_iter().filter_map(|label| label.group.as_deref()).collect()
}

/// From the first start to the last end, if all of `labels` have times.
pub fn span<'a>(labels: impl IntoIterator<Item = &'a Label>) -> Option<Slice> {
    let slices = labels.into_iter().map(|label| label.slice);
    slices.reduce(|a, b| a.zip(b).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))))?
}
