//! The base class of `TopK` and `CountMin`.

use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use topsketch::{KeyType, Label, TopK};
use topsketch_engine::any::{self, AnySummary, DynSummary, Estimate, Facts, Keys};
use topsketch_engine::spec::{SketchSpec, Spec, TopSpec};

use crate::answer::{AnswerDict, Rows};
use crate::error::{Result, key_type_name};
use crate::feed::{self, Target, weight_of};
use crate::key;
use crate::saved::{self, Parts};

/// A summary, which until its first key can take any type of key.
#[derive(Clone)]
pub struct Held {
    pub summary: AnySummary,
    pub is_untyped: bool,
    /// What it was built from. The same parameters can give each type of key another shape.
    spec: Option<Spec>,
}

impl Held {
    pub fn key_type(&self) -> Option<KeyType> {
        (!self.is_untyped).then(|| self.summary.key_type())
    }

    #[inline]
    pub fn settle(&mut self, key_type: KeyType) -> Result<()> {
        if self.is_untyped && key_type != self.summary.key_type() {
            self.summary = self.retyped(key_type)?;
        }
        self.is_untyped = false;
        Ok(())
    }

    fn retyped(&self, key_type: KeyType) -> Result<AnySummary> {
        let built = self.spec.as_ref().map(|spec| any::build(spec, key_type));
        Ok(built.unwrap_or_else(|| self.summary.retyped(key_type))?)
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
    epsilon: Option<f64>,
    delta: Option<f64>,
    dimensions: Option<(usize, usize)>,
    conservative: bool,
    seed: u64,
    spark_seed: Option<i32>,
}

#[pyclass(frozen, subclass, module = "topsketch._native")]
pub struct Summary(pub Mutex<Held>);

impl Summary {
    fn hold(&self, summary: AnySummary, key_type: Option<KeyType>, spec: Option<Spec>) {
        let is_untyped = key_type.is_none() && summary.total() == 0;
        *self.0.lock() = Held { summary, is_untyped, spec };
    }

    fn hold_new(&self, spec: Spec, key_type: Option<&str>) -> Result<()> {
        let key_type = key_type.map(key::named).transpose()?;
        self.hold(any::build(&spec, key_type.unwrap_or(KeyType::Text))?, key_type, Some(spec));
        Ok(())
    }
}

#[pymethods]
impl Summary {
    /// A subclass's `__init__` says what it holds.
    #[new]
    #[pyo3(signature = (*_args, **_kwargs))]
    fn new(_args: &Bound<PyTuple>, _kwargs: Option<&Bound<PyDict>>) -> Self {
        Self(Held { summary: Box::new(TopK::<str>::new()), is_untyped: true, spec: None }.into())
    }

    /// Counts `key` `weight` times, once by default. A null key is skipped.
    #[pyo3(signature = (key, weight = 1), text_signature = "($self, key, weight=1)")]
    fn add(&self, key: &Bound<PyAny>, #[pyo3(from_py_with = weight_of)] weight: u64) -> Result<()> {
        let Some(key) = key::read(key)? else { return Ok(()) };
        let mut held = self.0.lock();
        held.settle(key.key_type())?;
        Ok(held.summary.add(key, weight)?)
    }

    fn _hold_top_k(&self, settings: TopKSettings, key_type: Option<&str>) -> Result<()> {
        let TopKSettings {
            seed,
            conservative,
            memory,
            counters,
            dimensions,
            candidates,
            decay,
            ..
        } = settings;
        let algorithm = settings.algorithm.parse()?;
        let spec = TopSpec {
            algorithm,
            seed,
            memory,
            counters,
            dimensions,
            candidates,
            conservative,
            decay,
        };
        self.hold_new(Spec::Top(spec), key_type)
    }

    fn _hold_count_min(&self, settings: CountMinSettings, key_type: Option<&str>) -> Result<()> {
        let CountMinSettings { epsilon, delta, dimensions, conservative, seed, spark_seed } =
            settings;
        self.hold_new(
            Spec::Sketch(SketchSpec { epsilon, delta, dimensions, conservative, seed, spark_seed }),
            key_type,
        )
    }

    /// Gives a note if the times of the `parts` are not those asked for.
    fn _hold_saved(
        &self,
        py: Python,
        saved: &[u8],
        key_type: Option<&str>,
        parts: Option<Parts>,
    ) -> Result<Option<String>> {
        let key_type = key_type.map(key::named).transpose()?;
        let (summary, note) =
            py.detach(|| saved::load(saved, key_type, parts.unwrap_or_default()))?;
        self.hold(summary, key_type, None);
        Ok(note)
    }

    fn _hold_copy(&self, other: &Self) {
        let copy = other.0.lock().clone();
        *self.0.lock() = copy;
    }

    fn _update(&self, keys: &Bound<PyAny>, weights: Option<&Bound<PyAny>>) -> PyResult<()> {
        feed::update(self, keys, weights)
    }

    fn _answer(&self, key: &Bound<PyAny>) -> Result<(u64, u64, u64)> {
        let (key, held) = (key::required(key)?, self.0.lock());
        estimate(&*held.summary, &[&*held.summary], key)
    }

    fn _chart(&self, py: Python, rows: Rows) -> Result<AnswerDict> {
        py.detach(|| {
            let summary = &*self.0.lock().summary;
            let answer = summary.answer(&[summary], Label::default(), rows.limit()?)?;
            Ok(AnswerDict::new(answer, summary.key_type()))
        })
    }

    fn _merge(&self, py: Python, other: &Self) -> Result<()> {
        py.detach(|| {
            // One lock at a time, since a summary may be merged with itself.
            let other = other.0.lock().clone();
            let mut held = self.0.lock();
            if other.is_untyped {
                let other = other.retyped(held.summary.key_type())?;
                return Ok(held.summary.merge(&*other)?);
            }
            if !held.is_untyped {
                return Ok(held.summary.merge(&*other.summary)?);
            }
            let mut summary = held.retyped(other.summary.key_type())?;
            summary.merge(&*other.summary)?;
            (held.summary, held.is_untyped) = (summary, false);
            Ok(())
        })
    }

    fn _subtract(&self, py: Python, part: &Self) -> Result<()> {
        py.detach(|| {
            let part = part.0.lock().summary.copy();
            Ok(self.0.lock().summary.subtract(&*part)?)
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
        Ok(self.0.lock().summary.to_spark_bytes()?)
    }

    /// The sum of all weights.
    #[getter]
    fn total(&self) -> u64 {
        self.0.lock().summary.total()
    }

    fn _key_type(&self) -> Option<&'static str> {
        self.0.lock().key_type().map(key_type_name)
    }

    fn _facts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (facts, dict): (Facts, _) = (self.0.lock().summary.facts(), PyDict::new(py));
        macro_rules! copy {
            ($($name:ident),*) => { $(dict.set_item(stringify!($name), facts.$name)?;)* };
        }
        copy!(algorithm, memory, memory_used, untracked_max, dimensions, conservative, seed);
        copy!(epsilon, delta, error_bound);
        Ok(dict)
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
        Ok(held.summary.add_all(keys, weights)?)
    }
}

/// A key's estimate, lower and upper in `parts`, which are summaries `like` this one.
pub fn estimate(
    like: &dyn DynSummary,
    parts: &[&dyn DynSummary],
    key: any::Key,
) -> Result<(u64, u64, u64)> {
    let Estimate { count, lower, upper } = like.estimate(parts, key)?;
    Ok((count, lower, upper))
}
