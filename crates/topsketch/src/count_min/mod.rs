//! The Count-Min Sketch of Cormode and Muthukrishnan (2005).

mod batch;
mod builder;
pub mod grid;
pub mod rows;
mod spark;

use std::borrow::Borrow;
use std::f64::consts::E;
use std::fmt;
use std::marker::PhantomData;

pub use builder::{CountMinBuilder, fraction};
use grid::Grid;
use rows::Rows;

use crate::batch::{Batch, Sink, add_all, add_weighted};
use crate::chart::{Bounds, Entry};
use crate::error::{Result, grown};
use crate::key::{AsKey, Key, RawOf};
use crate::saved::{Header, Kind, Reader, Writer};
use crate::summary::Internals;

/// How a [`CountMin`] updates its cells: [`Plain`] or [`Conservative`].
pub trait Update: sealed::Update + 'static {}

mod sealed {
    pub trait Update {
        const CONSERVATIVE: bool;
    }
}

/// Adds a weight to each of the key's cells. Such sketches add and subtract exactly.
#[derive(Clone, Copy, Debug)]
pub enum Plain {}

/// Raises the key's cells only as far as its new estimate. Estimates are never worse than plain
/// ones, and much better for rare keys. Such sketches add, but nothing can be subtracted from one.
#[derive(Clone, Copy, Debug)]
pub enum Conservative {}

impl Update for Plain {}

impl sealed::Update for Plain {
    const CONSERVATIVE: bool = false;
}

impl Update for Conservative {}

impl sealed::Update for Conservative {
    const CONSERVATIVE: bool = true;
}

/// Estimates any key's count, and stores no key.
///
/// An estimate is never below the true count. It is above it by more than
/// [`error_bound`](Self::error_bound), which is ε times the total, with probability at most δ.
///
/// The sketch has `depth` rows of `width` cells. A key has one cell in each row, and its estimate
/// is the least of them. Cells take 4 bytes, and 8 once the total passes [`u32::MAX`].
///
/// ```
/// use topsketch::{Conservative, CountMin};
///
/// let mut plays = CountMin::<str>::with_error(0.001, 0.01)?;
/// plays.add("Night Drive", 3)?;
/// plays.add_all(["Night Drive", "Low Tide"])?;
/// assert_eq!((plays.width(), plays.depth()), (2719, 5));
/// assert_eq!(plays.estimate("Night Drive"), 4);
///
/// let tighter = CountMin::<u64, Conservative>::with_dimensions(2048, 4)?;
/// # Ok::<(), topsketch::Error>(())
/// ```
pub struct CountMin<K: ?Sized, U = Plain> {
    pub(crate) grid: Grid,
    types: PhantomData<fn(&K, U)>,
}

impl<K: Key + ?Sized, U: Update> CountMin<K, U> {
    const KIND: Kind = if U::CONSERVATIVE { Kind::ConservativeCountMin } else { Kind::CountMin };

    /// A sketch sized by [ε and δ](CountMinBuilder::error).
    pub fn with_error(epsilon: f64, delta: f64) -> Result<Self> {
        Self::builder().error(epsilon, delta).build()
    }

    /// A sketch sized by [its dimensions](CountMinBuilder::dimensions).
    pub fn with_dimensions(width: usize, depth: usize) -> Result<Self> {
        Self::builder().dimensions(width, depth).build()
    }

    /// A builder, for a seed or Spark's layout.
    pub fn builder() -> CountMinBuilder<K, U> {
        CountMinBuilder::new()
    }

    fn of(grid: Grid) -> Self {
        Self { grid, types: PhantomData }
    }

    /// Counts `key` `weight` times. It fails only if the total would pass [`u64::MAX`].
    #[inline]
    pub fn add(&mut self, key: impl AsKey<K>, weight: u64) -> Result<()> {
        grown(self.grid.total, weight)?;
        self.grid.add(key.as_key().raw().borrow(), weight);
        Ok(())
    }

    /// Counts each key once, up to three times as fast as a loop of [`add`](Self::add).
    pub fn add_all(&mut self, keys: impl IntoIterator<Item: AsKey<K>>) -> Result<()> {
        add_all::<K, _>(self, keys.into_iter())
    }

    /// Counts each key with the weight at the same index: all of them or, on an error, none.
    pub fn add_weighted(&mut self, keys: &[impl AsKey<K>], weights: &[u64]) -> Result<()> {
        add_weighted::<K, _>(self, keys, weights)
    }

    /// The least of the key's cells, which is never below its true count.
    pub fn estimate(&self, key: impl AsKey<K>) -> u64 {
        self.grid.estimate(key.as_key().raw().borrow())
    }

    /// The key's column in each row, from the first row.
    pub fn columns(&self, key: impl AsKey<K>) -> Vec<usize> {
        let (width, depth) = (self.width(), self.depth());
        self.grid
            .rows
            .places(key.as_key().raw().borrow(), width, depth)
            .map(|at| at % width)
            .collect()
    }

    /// The count in one cell, if the sketch has such a cell.
    pub fn cell(&self, row: usize, column: usize) -> Option<u64> {
        (row < self.depth() && column < self.width())
            .then(|| self.grid.cells.get(row * self.width() + column))
    }

    /// What is proved: the count is from 0 to the estimate.
    pub fn bounds(&self, key: impl AsKey<K>) -> Bounds {
        Bounds { lower: 0, upper: self.estimate(key) }
    }

    /// The estimate less the error bound. The true count reaches this with probability 1 − δ.
    pub fn likely_lower(&self, key: impl AsKey<K>) -> u64 {
        self.estimate(key).saturating_sub(self.error_bound())
    }

    /// Whether the estimate is within the error bound, so that it may all be other keys' weight.
    pub fn is_noise(&self, key: impl AsKey<K>) -> bool {
        self.estimate(key) <= self.error_bound()
    }

    /// ε times the total, rounded down.
    pub fn error_bound(&self) -> u64 {
        (self.epsilon() * self.total() as f64) as u64
    }

    /// The error as a share of the total: e / width, or in Spark's layout 2 / width.
    pub fn epsilon(&self) -> f64 {
        self.base() / self.width() as f64
    }

    /// The most that a key's chance of a greater error can be: e, or in Spark's layout 2, to the
    /// power of −depth.
    pub fn delta(&self) -> f64 {
        self.base().powi(-(self.depth() as i32))
    }

    fn base(&self) -> f64 {
        if self.seed().is_some() { E } else { 2.0 }
    }

    /// The cells in a row.
    pub fn width(&self) -> usize {
        self.grid.shape.width
    }

    /// The rows.
    pub fn depth(&self) -> usize {
        self.grid.shape.depth
    }

    /// The hash's seed. A sketch in Spark's layout has none, as Spark's bytes do not record it.
    pub fn seed(&self) -> Option<u64> {
        match self.grid.rows {
            Rows::Native(hasher) => Some(hasher.seed()),
            Rows::Spark(_) => None,
        }
    }

    /// The sum of all weights.
    pub fn total(&self) -> u64 {
        self.grid.total
    }

    /// Whether something was [subtracted](Self::subtract), so that the bounds rest on its having
    /// been a part.
    pub fn is_subtracted(&self) -> bool {
        self.grid.subtracted
    }

    /// Every byte that the sketch holds.
    pub fn memory_used(&self) -> usize {
        size_of::<Self>() + self.grid.heap_bytes()
    }

    /// Adds a sketch with the same dimensions and seed. For plain sketches the result is exactly
    /// the sketch of both streams.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        self.grid.merge(&other.grid)
    }

    /// Forgets every count, and keeps the parameters.
    pub fn clear(&mut self) {
        self.grid.clear();
    }

    /// The saved form, which every later version loads.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Writer::new(self.header());
        self.grid.save(&mut out);
        out.finish()
    }

    /// Loads what [`to_bytes`](Self::to_bytes) gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let reader = Reader::open(bytes, K::TYPE)?;
        if reader.header.kind != Self::KIND || reader.header.bundle {
            return Err(reader.header.wrong_kind(Self::KIND));
        }
        reader.whole(|reader| Grid::load(U::CONSERVATIVE, reader)).map(Self::of)
    }
}

impl<K: Key + ?Sized> CountMin<K, Plain> {
    /// Takes away the sketch of a part of the stream, which leaves exactly the sketch of the rest.
    ///
    /// If `part` holds anything that was never added, estimates can fall below true counts. A cell
    /// going below zero shows some such misuse and is refused, but not all of it shows.
    pub fn subtract(&mut self, part: &Self) -> Result<()> {
        self.grid.subtract(&part.grid)
    }

    /// The bytes that Spark's `toByteArray` gives, for a sketch in [its layout](CountMinBuilder::spark).
    pub fn to_spark_bytes(&self) -> Result<Vec<u8>> {
        spark::write(&self.grid)
    }

    /// Loads Spark's bytes. They do not record their keys' type: `K` must be `i64` for Spark's
    /// integers, and `str` or `[u8]` for its strings and binaries.
    pub fn from_spark_bytes(bytes: &[u8]) -> Result<Self> {
        spark::read(bytes).map(Self::of)
    }
}

impl<K: Key + ?Sized, U: Update> Internals<K> for CountMin<K, U> {
    fn header(&self) -> Header {
        let (seed, total) = (self.seed().unwrap_or(0), self.total());
        Header { kind: Self::KIND, bundle: false, key_type: K::TYPE, seed, total }
    }

    fn check_merges(&self, other: &Self) -> Result<()> {
        self.grid.check_alike(&other.grid)
    }

    fn entry_of<'a>(&self, key: &'a RawOf<K>) -> Entry<'a, RawOf<K>> {
        Entry::new(key, Bounds { lower: 0, upper: self.grid.estimate(key) })
    }
}

impl<K: Key + ?Sized, U> Sink<RawOf<K>> for CountMin<K, U> {
    fn total(&self) -> u64 {
        self.grid.total
    }

    #[inline]
    fn add_one(&mut self, key: &RawOf<K>, weight: u64) {
        self.grid.add(key, weight);
    }

    fn add_batch(&mut self, batch: &impl Batch<RawOf<K>>, weight: u64) {
        self.grid.add_batch(batch, weight);
    }
}

impl<K: ?Sized, U> Clone for CountMin<K, U> {
    fn clone(&self) -> Self {
        Self { grid: self.grid.clone(), types: PhantomData }
    }
}

impl<K: Key + ?Sized, U: Update> fmt::Debug for CountMin<K, U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CountMin")
            .field("width", &self.width())
            .field("depth", &self.depth())
            .field("total", &self.total())
            .finish_non_exhaustive()
    }
}
