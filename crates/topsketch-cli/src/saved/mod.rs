//! Reads saved summaries, loading only the parts that were selected.

#[cfg(feature = "parquet")]
mod table;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use topsketch::{KeyType, Label};
use topsketch_engine::any::AnyBundle;
use topsketch_engine::spec::UsageError;

use crate::arguments::PartSelection;
use crate::ending::note;

pub struct SavedFile {
    pub name: String,
    /// The summaries that were selected.
    pub bundle: AnyBundle,
    /// The fields of the groups, if it is a table.
    pub group_names: Vec<String>,
    /// The labels of all the file's summaries, selected or not.
    labels: Vec<Label>,
}

/// What to call the file at `path` in a message.
pub fn name_of(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { path.display().to_string() }
}

impl SavedFile {
    /// `-` is standard input. `key_type` says what to load the keys as, given their own type.
    pub fn read(
        path: &Path,
        selection: &PartSelection,
        key_type: impl Fn(Option<KeyType>) -> Result<KeyType>,
    ) -> Result<Self> {
        if is_table(path) {
            #[cfg(feature = "parquet")]
            return table::read(path, selection, key_type);
            #[cfg(not(feature = "parquet"))]
            bail!("{}: a table of summaries needs the `parquet` feature", name_of(path));
        }
        let (name, mut labels) = (name_of(path), Vec::new());
        let keep = |label: &Label| {
            labels.push(label.clone());
            // `check` reports a condition that cannot be tested.
            selection.has(label, &[]).unwrap_or(false)
        };
        let read = || {
            let file: Box<dyn Read> =
                if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
            AnyBundle::read(file, key_type, keep)
        };
        match read() {
            Ok(bundle) => Ok(Self { name, bundle, group_names: Vec::new(), labels }),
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

    /// Fails if the selection matches nothing, and prints a note if its time range was widened.
    pub fn check(&self, selection: &PartSelection) -> Result<()> {
        let checked = selection.check(&self.labels, &self.group_names);
        if let Some(remark) = checked.with_context(|| self.name.clone())? {
            note(remark);
        }
        Ok(())
    }
}

/// Whether `path` is a folder or a Parquet file. A pipe is not examined, since that would consume
/// its bytes.
fn is_table(path: &Path) -> bool {
    let mut magic = [0; 4];
    let is_parquet = path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == *b"PAR1";
    path != "-" && (path.is_dir() || is_parquet)
}
