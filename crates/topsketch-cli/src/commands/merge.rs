//! `merge`: adds saved summaries.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use topsketch::KeyType;

use crate::saved::{self, Destination, SavedFile};

#[derive(Args)]
pub struct Arguments {
    /// Summaries or bundles with the same algorithm and seed. The result has the first one's size
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    /// Where to save the result, which may be one of the files; - is standard output
    #[arg(long, value_name = "FILE")]
    save: PathBuf,

    /// Take away a plain Count-Min of a part of what was added. It may be repeated
    #[arg(long, value_name = "FILE")]
    subtract: Vec<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let destination = Destination::new(&arguments.save)?;
    let first = SavedFile::read(&arguments.files[0])?;
    let mut key_type = first.key_type();
    let mut sum = saved::load(&first, key_type)?;
    for path in &arguments.files[1..] {
        let file = SavedFile::read(path)?;
        // Text is bytes too, and bytes need not be text.
        if (key_type, file.key_type()) == (KeyType::Text, KeyType::Bytes) {
            key_type = KeyType::Bytes;
            sum = saved::load(
                &SavedFile { bytes: sum.to_bytes()?, name: first.name.clone(), ..first },
                key_type,
            )?;
        }
        sum.merge(&file)
            .with_context(|| format!("cannot merge {} with {}", first.name, file.name))?;
    }
    for path in &arguments.subtract {
        let file = SavedFile::read(path)?;
        sum.subtract(&file).with_context(|| format!("cannot subtract {}", file.name))?;
    }
    destination.write(&sum.to_bytes()?)
}
