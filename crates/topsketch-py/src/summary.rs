//! The base class of `TopK` and `CountMin`.

use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use topsketch::{
    Conservative, CountMin, CountMinBuilder, Header, KeyType, Kind, Label, TopK, Update,
};

use crate::fault::{Fault, Result, type_name};
use crate::feed::{self, Target, weight_of};
use crate::key::{self, Key, Keys, not_a_key, with_type};
use crate::sheet::{Drawn, Rows};
use crate::variety::{self, Answer, Boxed, Facts};

/// A summary, which until its first key can take any type of key.
pub struct Held {
    pub summary: Boxed,
    pub is_untyped: bool,
}

impl Held {
    pub fn key_type(&self) -> Option<KeyType> {
        (!self.is_untyped).then(|| self.summary.key_type())
    }

    #[inline]
    pub fn settle(&mut self, key_type: KeyType) -> Result<()> {
        if self.is_untyped && key_type != self.summary.key_type() {
            self.summary = self.summary.retyped(key_type)?;
        }
        self.is_untyped = false;
        Ok(())
    }

    pub fn copy(&self) -> Self {
        Self { summary: self.summary.copy(), ..*self }
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct TopKSettings {
    algorithm: String,
    seed: u64,
    conservative: bool,
    memory: Option<usize>,
    counters: Option<usize>,
    dimensions: Option<(usize, usize)>,
    candidates: Option<usize>,
    decay: Option<f64>,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct CountMinSettings {
    error: (f64, f64),
    dimensions: Option<(usize, usize)>,
    conservative: bool,
    seed: u64,
    spark_seed: Option<i32>,
}

impl CountMinSettings {
    fn builder<K: topsketch::Key + ?Sized, U: Update>(&self) -> CountMinBuilder<K, U> {
        let builder = CountMin::builder().seed(self.seed).error(self.error.0, self.error.1);
        self.dimensions
            .into_iter()
            .fold(builder, |builder, (width, depth)| builder.dimensions(width, depth))
    }
}

#[pyclass(frozen, subclass, module = "topsketch._native")]
pub struct Summary(pub Mutex<Held>);

impl Summary {
    fn hold(&self, summary: Boxed, key_type: Option<KeyType>) {
        let is_untyped = key_type.is_none() && summary.total() == 0;
        *self.0.lock() = Held { summary, is_untyped };
    }
}

#[pymethods]
impl Summary {
    /// A subclass's `__init__` says what it holds.
    #[new]
    #[pyo3(signature = (*_args, **_kwargs))]
    fn new(_args: &Bound<PyTuple>, _kwargs: Option<&Bound<PyDict>>) -> Self {
        Self(Held { summary: Box::new(TopK::<str>::new()), is_untyped: true }.into())
    }

    /// Counts `key` `weight` times, once by default. A null key is skipped.
    #[pyo3(signature = (key, weight = 1), text_signature = "($self, key, weight=1)")]
    fn add(&self, key: &Bound<PyAny>, #[pyo3(from_py_with = weight_of)] weight: u64) -> Result<()> {
        let Some(key) = Key::read(key)? else { return Ok(()) };
        let mut held = self.0.lock();
        held.settle(key.key_type())?;
        held.summary.add(key, weight)
    }

    fn _hold_top_k(&self, settings: TopKSettings, key_type: Option<&str>) -> Result<()> {
        let key_type = key_type.map(key::named).transpose()?;
        let TopKSettings { memory, counters, dimensions, candidates, decay, .. } = settings;
        let summary: Boxed = with_type!(key_type.unwrap_or(KeyType::Text), K => {
            let mut builder = TopK::<K>::builder().algorithm(settings.algorithm.parse()?);
            builder = builder.seed(settings.seed).conservative(settings.conservative);
            builder = memory.into_iter().fold(builder, |builder, bytes| builder.memory(bytes));
            builder = counters.into_iter().fold(builder, |builder, most| builder.counters(most));
            builder = candidates.into_iter().fold(builder, |builder, most| builder.candidates(most));
            builder = decay.into_iter().fold(builder, |builder, base| builder.decay(base));
            builder = dimensions.into_iter().fold(builder, |builder, (w, d)| builder.dimensions(w, d));
            Box::new(builder.build()?)
        });
        self.hold(summary, key_type);
        Ok(())
    }

    fn _hold_count_min(&self, settings: CountMinSettings, key_type: Option<&str>) -> Result<()> {
        let key_type = key_type.map(key::named).transpose()?;
        let summary: Boxed = with_type!(key_type.unwrap_or(KeyType::Text), K => {
            match (settings.conservative, settings.spark_seed) {
                (true, Some(_)) => return Err(Fault::of_value("Spark's layout is never conservative")),
                (true, None) => Box::new(settings.builder::<K, Conservative>().build()?),
                (false, Some(seed)) => Box::new(settings.builder::<K, _>().spark(seed).build()?),
                (false, None) => Box::new(settings.builder::<K, topsketch::Plain>().build()?),
            }
        });
        self.hold(summary, key_type);
        Ok(())
    }

    fn _hold_saved(
        &self,
        py: Python,
        saved: &[u8],
        key_type: Option<&str>,
        group: Option<&[u8]>,
    ) -> Result<()> {
        let key_type = key_type.map(key::named).transpose()?;
        self.hold(py.detach(|| variety::load(saved, key_type, group))?, key_type);
        Ok(())
    }

    fn _hold_copy(&self, other: &Self) {
        let copy = other.0.lock().copy();
        *self.0.lock() = copy;
    }

    fn _update(&self, keys: &Bound<PyAny>, weights: Option<&Bound<PyAny>>) -> PyResult<()> {
        feed::update(self, keys, weights)
    }

    fn _answer(&self, key: &Bound<PyAny>) -> Result<Answer> {
        let key = Key::read(key)?.ok_or_else(|| not_a_key(&type_name(key)))?;
        self.0.lock().summary.answer(key)
    }

    fn _chart(&self, py: Python, rows: Rows) -> Result<Drawn> {
        py.detach(|| {
            let summary = &self.0.lock().summary;
            Ok(Drawn::new(summary.sheet(rows.cut()?)?, summary.key_type()))
        })
    }

    fn _merge(&self, py: Python, other: &Self) -> Result<()> {
        py.detach(|| {
            // One lock at a time, since a summary may be merged with itself.
            let other = other.0.lock().copy();
            let mut held = self.0.lock();
            if !held.is_untyped || other.is_untyped {
                return held.summary.merge(&*other.summary);
            }
            let mut summary = held.summary.retyped(other.summary.key_type())?;
            summary.merge(&*other.summary)?;
            *held = Held { summary, is_untyped: false };
            Ok(())
        })
    }

    fn _subtract(&self, py: Python, part: &Self) -> Result<()> {
        py.detach(|| {
            let part = part.0.lock().summary.copy();
            self.0.lock().summary.subtract(&*part)
        })
    }

    /// Forgets every count, and keeps the parameters.
    fn clear(&self) {
        self.0.lock().summary.clear();
    }

    /// The saved form: what `topsketch.loads` and the command line read.
    fn to_bytes(&self, py: Python) -> Vec<u8> {
        py.detach(|| self.0.lock().summary.to_bytes())
    }

    fn _to_spark_bytes(&self) -> Result<Vec<u8>> {
        self.0.lock().summary.to_spark_bytes()
    }

    /// The sum of all weights.
    #[getter]
    fn total(&self) -> u64 {
        self.0.lock().summary.total()
    }

    fn _key_type(&self) -> Option<&'static str> {
        self.0.lock().key_type().map(key::name)
    }

    fn _facts(&self) -> Facts {
        self.0.lock().summary.facts()
    }
}

impl Target for Summary {
    fn state(&self) -> Result<(Option<KeyType>, u64)> {
        let held = self.0.lock();
        Ok((held.key_type(), held.summary.total()))
    }

    fn count(&self, keys: Keys, weights: Option<&[u64]>) -> Result<()> {
        let mut held = self.0.lock();
        held.settle(keys.key_type())?;
        held.summary.add_all(keys, weights)
    }
}

#[pyfunction]
pub fn is_top_k(saved: &[u8]) -> Result<bool> {
    Ok(!variety::is_sparks(saved) && matches!(Header::read(saved)?.kind, Kind::TopK(_)))
}

type Part<'a> = (Option<Vec<u8>>, &'a [u8]);

/// Each group and saved summary of a bundle.
#[pyfunction]
pub fn parts(saved: &[u8]) -> Result<Vec<Part<'_>>> {
    let part = |(Label { group, .. }, saved)| (group, saved);
    Ok(topsketch::saved_parts(saved)?.map(|found| found.map(part)).collect::<Result<_, _>>()?)
}
