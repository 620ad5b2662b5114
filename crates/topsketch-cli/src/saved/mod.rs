//! Saved summaries of any kind, behind one trait.

mod file;
mod keys;
mod parts;
mod sketches;
mod top_ks;

use anyhow::{Result, bail};
pub use file::{Destination, SavedFile};
pub use keys::{KeySpelling, TypedKey};
use serde_json::Value;
use topsketch::{Conservative, KeyType, Kind, Plain};
use topsketch_wire::{Cut, Sheet};

use crate::arguments::Selection;

type Answer<'a> = Box<dyn Fn(&[u8]) -> Result<Value> + 'a>;

/// Answers queries: a record for each key, and the words that explain them.
pub struct Oracle<'a> {
    pub answer: Answer<'a>,
    pub legend: String,
}

/// A bundle of one kind of summary. A single summary is a bundle of one.
pub trait Saved {
    fn merge(&mut self, other: &SavedFile) -> Result<()>;

    fn subtract(&mut self, _part: &SavedFile) -> Result<()> {
        bail!("only a plain Count-Min can be subtracted from")
    }

    fn to_bytes(&self) -> Result<Vec<u8>>;

    fn info(&self) -> Value;

    fn oracle(&self, selection: &Selection) -> Result<Oracle<'_>>;

    /// One chart of all that is selected, or one for `each` group and slice. `None` if it has no keys.
    fn charts(&self, _selection: &Selection, _cut: Cut, _each: bool) -> Option<Result<Vec<Sheet>>> {
        None
    }
}

/// Loads `file`, whose keys are to be read as `key_type`.
pub fn load(file: &SavedFile, key_type: KeyType) -> Result<Box<dyn Saved>> {
    fn typed<K: TypedKey + ?Sized>(file: &SavedFile) -> Result<Box<dyn Saved>> {
        Ok(match file.header.map(|header| header.kind) {
            Some(Kind::TopK(_)) => Box::new(top_ks::TopKs::<K>::load(file)?),
            Some(Kind::ConservativeCountMin) => {
                Box::new(sketches::Sketches::<K, Conservative>::load(file)?)
            }
            _ => Box::new(sketches::Sketches::<K, Plain>::load(file)?),
        })
    }
    match key_type {
        KeyType::Text => typed::<str>(file),
        KeyType::Unsigned => typed::<u64>(file),
        KeyType::Signed => typed::<i64>(file),
        _ => typed::<[u8]>(file),
    }
}
