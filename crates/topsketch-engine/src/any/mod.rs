//! The library's summaries, of every kind and type of key, behind one type.
//!
//! A front that learns at run time what it counts or loads holds an [`AnySummary`]. `summary` is the one
//! place that turns a kind and a type of key into the library's types.

mod bundle;
mod key;
mod merge;
pub mod selection;
mod summary;
mod window;

use std::any::Any;
use std::time::Duration;

use anyhow::Result;
pub use bundle::AnyBundle;
pub use key::{Key, Keys, Typed, WrongKeyType, key_type_word};
pub use merge::merge_into_larger;
pub use summary::{as_dyn, build, is_sparks};
use topsketch::{KeyType, Label};
pub use window::AnyWindow;

use crate::table::Counter;
use crate::{Answer, Batch, Limit, RisingAnswer, RisingQuery};

pub type AnySummary = Box<dyn DynSummary>;

/// What is known of one key.
#[derive(Clone, Copy, Default)]
pub struct Estimate {
    pub count: u64,
    pub lower: u64,
    pub upper: u64,
}

/// What a summary is. Each kind has only some of these.
#[derive(Default)]
pub struct Facts {
    /// `None` for a Count-Min, which lists no keys.
    pub algorithm: Option<&'static str>,
    pub memory: Option<usize>,
    pub memory_used: usize,
    pub untracked_max: Option<u64>,
    pub counters: Option<usize>,
    pub dimensions: Option<(usize, usize)>,
    pub conservative: bool,
    pub subtracted: bool,
    pub decay: Option<f64>,
    /// `None` in Spark's layout.
    pub seed: Option<u64>,
    pub epsilon: Option<f64>,
    pub delta: Option<f64>,
    pub error_bound: Option<u64>,
}

#[derive(Debug, thiserror::Error)]
#[error("a Count-Min lists no keys; a TopK does")]
pub struct ListsNoKeys;

/// Two summaries hold keys of these types, which do not go together.
#[derive(Debug, thiserror::Error)]
#[error("the summaries differ in key type: {0} and {1}")]
pub struct UnlikeKeys(pub KeyType, pub KeyType);

/// The methods that take `parts` read those as one. The parts have the type of `self`, whose own counts
/// are not included.
pub trait DynSummary: Any + Send + Sync {
    fn key_type(&self) -> KeyType;
    fn total(&self) -> u64;
    fn memory_used(&self) -> usize;
    fn facts(&self) -> Facts;
    fn add(&mut self, key: Key, weight: u64) -> Result<()>;
    fn add_all(&mut self, keys: Keys, weights: Option<&[u64]>) -> Result<()>;
    /// Counts keys as a file writes them.
    fn add_batch(&mut self, batch: Batch) -> Result<()>;
    fn estimate(&self, parts: &[&dyn DynSummary], key: Key) -> Result<Estimate>;
    fn answer(&self, parts: &[&dyn DynSummary], label: Label, limit: Limit) -> Result<Answer>;
    /// The parts of either side may have any type that `merge` takes.
    fn rising(
        &self,
        now: &[&dyn DynSummary],
        baseline: &[&dyn DynSummary],
        label: Label,
        query: RisingQuery,
    ) -> Result<RisingAnswer>;
    /// Text and bytes go together, and an empty summary takes any type of key.
    fn merge(&mut self, other: &dyn DynSummary) -> Result<()>;
    /// Refuses a summary of its own type that `merge` would.
    fn check_merges(&self, other: &dyn DynSummary) -> Result<()>;
    fn subtract(&mut self, part: &dyn DynSummary) -> Result<()>;
    /// Its budget, if `shrink` can lower that.
    fn budget(&self) -> Option<usize>;
    fn shrink(&mut self, budget: usize) -> Result<()>;
    fn clear(&mut self);
    fn to_bytes(&self) -> Vec<u8>;
    fn to_spark_bytes(&self) -> Result<Vec<u8>>;
    /// Loads a saved summary as one of its own type.
    fn load_alike(&self, saved: &[u8]) -> Result<AnySummary>;
    fn copy(&self) -> AnySummary;
    /// An empty summary with its parameters, for another type of key.
    fn retyped(&self, key_type: KeyType) -> Result<AnySummary>;
    /// An empty window of summaries like it.
    fn window(&self, length: Duration, slice: Duration, now: i64) -> Result<AnyWindow>;
}

impl Clone for AnySummary {
    fn clone(&self) -> Self {
        self.copy()
    }
}

impl Counter for AnySummary {
    fn count(&mut self, batch: Batch) -> Result<()> {
        self.add_batch(batch)
    }

    fn total(&self) -> u64 {
        (**self).total()
    }

    fn memory_used(&self) -> usize {
        (**self).memory_used()
    }

    fn merge(&mut self, other: &Self) -> Result<()> {
        (**self).merge(&**other)
    }

    fn to_bytes(&self) -> Vec<u8> {
        (**self).to_bytes()
    }

    fn budget(&self) -> Option<usize> {
        (**self).budget()
    }

    fn shrink(&mut self, budget: usize) -> Result<()> {
        (**self).shrink(budget)
    }
}
