//! `merge`: adds saved summaries.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use topsketch::KeyType;
use topsketch_engine::spec::Spelling;
use topsketch_scan::Destination;

use crate::arguments::SelectionArguments;
use crate::saved::SavedFile;

#[derive(Args)]
pub struct Arguments {
    /// Saved summaries, bundles or Parquet tables of summaries. All must have the same algorithm
    /// and seed. The result has the size of the first
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    /// The file to save the result in, which may be one of the inputs. Use - for standard output
    #[arg(long, value_name = "FILE")]
    save: PathBuf,

    /// Subtract this Count-Min from the result. Its events must be among those that were merged,
    /// and neither side may be --conservative. Repeat it for several
    #[arg(long, value_name = "FILE")]
    subtract: Vec<PathBuf>,

    #[command(flatten)]
    selection: SelectionArguments,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let selection = arguments.selection.selection()?;
    // Spark's bytes do not record their keys' type.
    let read = |path: &Path, sparks_keys: KeyType| {
        let file = SavedFile::read(path, &selection, |own| Ok(own.unwrap_or(sparks_keys)))?;
        file.check(&selection).map(|()| file)
    };
    let destination = Destination::new(&arguments.save, Spelling::Flags)?;
    let SavedFile { name: first, bundle: mut sum, .. } = read(&arguments.files[0], KeyType::Bytes)?;
    for path in &arguments.files[1..] {
        let SavedFile { name, bundle, .. } = read(path, sum.like.key_type())?;
        // Text is bytes too, and bytes need not be text.
        if (sum.like.key_type(), bundle.like.key_type()) == (KeyType::Text, KeyType::Bytes) {
            let like = sum.like.retyped(KeyType::Bytes)?;
            sum = sum.converted(&*like)?;
        }
        let alike = bundle.converted(&*sum.like).with_context(|| name.clone());
        alike
            .and_then(|bundle| sum.merge(bundle))
            .with_context(|| format!("cannot merge {first} with {name}"))?;
    }
    for path in &arguments.subtract {
        let SavedFile { name, bundle, .. } = read(path, sum.like.key_type())?;
        sum.subtract(bundle).with_context(|| format!("cannot subtract {name}"))?;
    }
    destination.write(|out| sum.write(out))
}
