//! `update`: counts a column of keys, whatever holds it.
//!
//! A list or an array is checked whole before any of it is counted. An iterator or a stream cannot
//! be read twice, so what came before an error is counted, and the error says how much that was.

mod arrays;
pub mod arrow;
mod numpy;
mod objects;
mod texts;
mod weights;

use arrow_array::ArrayRef;
use objects::Objects;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList, PyTuple};
use topsketch::KeyType;
pub use weights::{Weights, weight_of};

use crate::error::{Error, Result, type_name};
use topsketch_engine::any::{Keys, Typed};

/// What counts. Its methods need no GIL.
pub trait Target: Sync {
    /// The type of its keys, if that is settled, and its total.
    fn state(&self) -> Result<(Option<KeyType>, u64)>;

    fn count(&self, keys: Keys, weights: Option<&[u64]>) -> Result<()>;
}

type Arrays = Box<dyn Iterator<Item = Result<ArrayRef>> + Send>;

enum Column<'py> {
    Objects(Objects<'py>),
    Arrays(Arrays),
    Iterator(Bound<'py, PyIterator>),
}

impl<'py> Column<'py> {
    fn new(values: &Bound<'py, PyAny>) -> Result<Self> {
        if let Ok(list) = values.cast::<PyList>() {
            return Ok(Self::Objects(Objects::List(list.clone())));
        }
        if let Ok(tuple) = values.cast::<PyTuple>() {
            return Ok(Self::Objects(Objects::List(tuple.to_list())));
        }
        if let Some(arrays) = arrow::import(values)? {
            return Ok(Self::Arrays(arrays));
        }
        if let Some(column) = numpy::import(values)? {
            return Ok(column);
        }
        let lone = |_| {
            Error::of_type(format!("{} is not a list, an iterator or a column", type_name(values)))
        };
        values.try_iter().map(Self::Iterator).map_err(lone)
    }
}

struct Feed<'a, 'py> {
    py: Python<'py>,
    target: &'a dyn Target,
    /// Items, nulls among them.
    counted: usize,
}

pub fn update<'py>(
    target: &dyn Target,
    keys: &Bound<'py, PyAny>,
    weights: Option<&Bound<'py, PyAny>>,
) -> PyResult<()> {
    let mut feed = Feed { py: keys.py(), target, counted: 0 };
    feed.run(keys, weights).map_err(|error| error.after(feed.py, feed.counted))
}

impl<'py> Feed<'_, 'py> {
    fn run(&mut self, keys: &Bound<'py, PyAny>, weights: Option<&Bound<'py, PyAny>>) -> Result<()> {
        let (key_type, total) = self.target.state()?;
        let weights = weights.map(Weights::new).transpose()?;
        match (Column::new(keys)?, weights) {
            (Column::Iterator(keys), weights) => self.count_iterator(keys, weights),
            (Column::Objects(keys), weights) => {
                let weights =
                    weights.map(|weights| weights.exactly(keys.len(), total)).transpose()?;
                self.count_objects(&keys, key_type, weights.as_deref())
            }
            (Column::Arrays(keys), None) => self.count_arrays(keys, None),
            (Column::Arrays(keys), Some(weights)) => {
                let keys: Vec<_> = self.py.detach(|| keys.collect::<Result<_>>())?;
                let weights = weights.exactly(keys.iter().map(|keys| keys.len()).sum(), total)?;
                self.count_arrays(Box::new(keys.into_iter().map(Ok)), Some(&weights))
            }
        }
    }
}

/// Counts the keys that are not null, each with the weight of its row.
fn count_rows<'a, K: Typed + ?Sized>(
    target: &dyn Target,
    rows: impl Iterator<Item = Option<K::Item<'a>>>,
    weights: Option<&[u64]>,
) -> Result<()> {
    let (mut keys, mut kept) = (Vec::with_capacity(rows.size_hint().0), Vec::new());
    match weights {
        None => rows.for_each(|key| keys.extend(key)),
        Some(weights) => {
            (keys, kept) =
                rows.zip(weights).filter_map(|(key, &weight)| Some((key?, weight))).unzip()
        }
    }
    if keys.is_empty() {
        return Ok(());
    }
    target.count(K::batch(&keys), weights.map(|_| &kept[..]))
}
