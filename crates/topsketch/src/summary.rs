//! What all summaries share.

use std::fmt::Debug;

use crate::chart::{Bounds, Entry};
use crate::count_min::{CountMin, Update};
use crate::error::Result;
use crate::key::{AsKey, Key, RawOf};
use crate::saved::Header;
use crate::top_k::TopK;

/// What the crate's own generic code needs of a summary. It also seals [`Summary`].
pub trait Internals<K: Key + ?Sized> {
    #[doc(hidden)]
    fn header(&self) -> Header;

    /// Refuses a summary that `merge` would, whatever their totals.
    #[doc(hidden)]
    fn check_merges(&self, other: &Self) -> Result<()>;

    #[doc(hidden)]
    fn entry_of<'a>(&self, key: &'a RawOf<K>) -> Entry<'a, RawOf<K>>;
}

/// A [`TopK`] of any algorithm, or a [`CountMin`], for code that is generic over them.
///
/// Each method is also a method of those types, and is described there.
pub trait Summary:
    Internals<<Self as Summary>::Key> + Clone + Debug + Send + Sync + 'static
{
    /// The type of its keys.
    type Key: Key + ?Sized;

    /// Counts `key` `weight` times.
    fn add(&mut self, key: impl AsKey<Self::Key>, weight: u64) -> Result<()>;

    /// Counts each key once.
    fn add_all(&mut self, keys: impl IntoIterator<Item: AsKey<Self::Key>>) -> Result<()>;

    /// Counts each key with the weight at the same index.
    fn add_weighted(&mut self, keys: &[impl AsKey<Self::Key>], weights: &[u64]) -> Result<()>;

    /// The range of a key's true count.
    fn bounds(&self, key: impl AsKey<Self::Key>) -> Bounds;

    /// The best estimate of a key's count.
    fn estimate(&self, key: impl AsKey<Self::Key>) -> u64;

    /// The sum of all weights.
    fn total(&self) -> u64;

    /// Adds a summary with the same algorithm and seed.
    fn merge(&mut self, other: &Self) -> Result<()>;

    /// Forgets every count.
    fn clear(&mut self);

    /// Every byte that it holds now.
    fn memory_used(&self) -> usize;

    /// The saved form.
    fn to_bytes(&self) -> Vec<u8>;

    /// Loads the saved form.
    fn from_bytes(bytes: &[u8]) -> Result<Self>;
}

macro_rules! inherent_methods {
    () => {
        type Key = K;

        #[inline]
        fn add(&mut self, key: impl AsKey<K>, weight: u64) -> Result<()> {
            Self::add(self, key, weight)
        }

        fn add_all(&mut self, keys: impl IntoIterator<Item: AsKey<K>>) -> Result<()> {
            Self::add_all(self, keys)
        }

        fn add_weighted(&mut self, keys: &[impl AsKey<K>], weights: &[u64]) -> Result<()> {
            Self::add_weighted(self, keys, weights)
        }

        fn bounds(&self, key: impl AsKey<K>) -> Bounds {
            Self::bounds(self, key)
        }

        fn estimate(&self, key: impl AsKey<K>) -> u64 {
            Self::estimate(self, key)
        }

        fn total(&self) -> u64 {
            Self::total(self)
        }

        fn merge(&mut self, other: &Self) -> Result<()> {
            Self::merge(self, other)
        }

        fn clear(&mut self) {
            Self::clear(self);
        }

        fn memory_used(&self) -> usize {
            Self::memory_used(self)
        }

        fn to_bytes(&self) -> Vec<u8> {
            Self::to_bytes(self)
        }

        fn from_bytes(bytes: &[u8]) -> Result<Self> {
            Self::from_bytes(bytes)
        }
    };
}

impl<K: Key + ?Sized> Summary for TopK<K> {
    inherent_methods!();
}

impl<K: Key + ?Sized, U: Update> Summary for CountMin<K, U> {
    inherent_methods!();
}
