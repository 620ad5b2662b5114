//! A Count-Min's parameters.

use std::f64::consts::E;
use std::marker::PhantomData;

use super::grid::{Grid, MAX_CELLS, Shape};
use super::rows::{MAX_DEPTH, Rows};
use super::{CountMin, Plain, Update, spark};
use crate::error::{Error, Result};
use crate::hash::{DEFAULT_SEED, Hasher};
use crate::key::Key;

#[derive(Clone, Copy, Debug)]
enum Sizing {
    Error { epsilon: f64, delta: f64 },
    Dimensions { width: usize, depth: usize },
}

/// Builds a [`CountMin`]. Unless told otherwise, ε is 0.001 and δ is 0.01.
#[derive(Debug)]
#[must_use]
pub struct CountMinBuilder<K: ?Sized, U = Plain> {
    sizing: Sizing,
    seed: u64,
    spark_seed: Option<i32>,
    types: PhantomData<fn(&K, U)>,
}

impl<K: Key + ?Sized, U: Update> CountMinBuilder<K, U> {
    pub(super) fn new() -> Self {
        let sizing = Sizing::Error { epsilon: 0.001, delta: 0.01 };
        Self { sizing, seed: DEFAULT_SEED, spark_seed: None, types: PhantomData }
    }

    /// Sizes the sketch so that an estimate is too high by more than `epsilon` times the total with
    /// probability at most `delta`. The width is ⌈e/ε⌉ and the depth ⌈ln 1/δ⌉.
    pub fn error(self, epsilon: f64, delta: f64) -> Self {
        Self { sizing: Sizing::Error { epsilon, delta }, ..self }
    }

    /// Sizes the sketch as `depth` rows, at most 64, of `width` cells, at most 2²⁸ in all.
    pub fn dimensions(self, width: usize, depth: usize) -> Self {
        Self { sizing: Sizing::Dimensions { width, depth }, ..self }
    }

    /// Seeds the hash. Only sketches with the same seed merge.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, spark_seed: None, ..self }
    }

    /// The width and depth that [`build`](Self::build) would give, without allocating them.
    pub fn planned_dimensions(&self) -> Result<(usize, usize)> {
        let Shape { width, depth } = self.shape()?;
        Ok((width, depth))
    }

    /// The empty sketch, or an error that names the parameter out of range.
    pub fn build(&self) -> Result<CountMin<K, U>> {
        let shape = self.shape()?;
        let rows = match self.spark_seed {
            Some(seed) => Rows::Spark(spark::Multipliers::new(seed, shape.depth)),
            None => Rows::Native(Hasher::new(self.seed)),
        };
        Ok(CountMin::of(Grid::new(rows, shape, U::CONSERVATIVE)))
    }

    fn shape(&self) -> Result<Shape> {
        let (epsilon, delta) = match self.sizing {
            Sizing::Dimensions { width, depth } => return Shape::new(width, depth),
            Sizing::Error { epsilon, delta } => {
                (fraction("epsilon", epsilon)?, fraction("delta", delta)?)
            }
        };
        let (width, depth) = match self.spark_seed {
            Some(_) => spark::dimensions(epsilon, delta),
            None => ((E / epsilon).ceil(), (-delta.ln()).ceil()),
        };
        if depth > MAX_DEPTH as f64 {
            return Err(Error::parameter(
                "delta",
                format_args!("{delta:e} needs over {MAX_DEPTH} rows"),
            ));
        }
        if width * depth > MAX_CELLS as f64 {
            let reason = format!("{epsilon:e} needs over {MAX_CELLS} cells");
            return Err(Error::parameter("epsilon", reason));
        }
        Shape::new(width as usize, depth as usize)
    }
}

impl<K: Key + ?Sized> CountMinBuilder<K, Plain> {
    /// Hashes and sizes as Apache Spark's `CountMinSketch` does with this seed, so that sketches
    /// can move between the two. Spark's width is ⌈2/ε⌉ and its depth ⌈log₂ 1/δ⌉.
    pub fn spark(self, seed: i32) -> Self {
        Self { spark_seed: Some(seed), ..self }
    }
}

/// Refuses a value that is not strictly between 0 and 1.
pub fn fraction(name: &'static str, value: f64) -> Result<f64> {
    if value > 0.0 && value < 1.0 {
        return Ok(value);
    }
    Err(Error::parameter(name, format_args!("must be above 0 and below 1, not {value}")))
}
