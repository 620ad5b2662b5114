//! The ring of slices inside Python's `Window`. Times are milliseconds since the Unix epoch.

use std::time::Duration;

use parking_lot::Mutex;
use pyo3::prelude::*;
use topsketch::internal::write_bundle;
use topsketch::{Header, KeyType, Label};
use topsketch_engine::any::{AnyWindow, DynSummary, Keys};
use topsketch_engine::time;

use crate::answer::{AnswerDict, Rows};
use crate::error::{Error, Result, key_type_name};
use crate::feed::{self, Target, weight_of};
use crate::key;
use crate::options::Keywords;
use crate::rising::RisingDict;
use crate::summary::{Held, Summary, estimate};

struct State {
    like: Held,
    /// The lengths of the window and of a slice.
    lengths: [Duration; 2],
    window: AnyWindow,
}

impl State {
    fn settle(&mut self, key_type: KeyType) -> Result<()> {
        if self.like.is_untyped {
            self.like.settle(key_type)?;
            let [length, slice] = self.lengths;
            self.window = self.like.summary.window(length, slice, self.window.span().1 - 1)?;
        }
        Ok(())
    }

    fn summary_at(&mut self, time: i64) -> Result<&mut dyn DynSummary> {
        let (start, end) = self.window.span();
        self.window.slice_mut(time).map_err(|error| {
            let [time, start, end] = [time, start, end].map(time::show);
            let remedy = if error == topsketch::Error::Early { "; advance moves it" } else { "" };
            Error::of_value(format!("{error}: {time} is not from {start} to {end}{remedy}"))
        })
    }

    fn summaries(&self, since: i64) -> Vec<&dyn DynSummary> {
        let slices = self.window.slices().into_iter();
        slices.filter(|((start, _), _)| *start >= since).map(|(_, summary)| summary).collect()
    }
}

#[pyclass(frozen, module = "topsketch._native")]
pub struct Ring(Mutex<State>);

#[pymethods]
impl Ring {
    #[new]
    fn new(like: &Summary, length: u64, slice: u64, now: i64) -> Result<Self> {
        let (mut like, lengths) =
            (like.0.lock().clone(), [length, slice].map(Duration::from_millis));
        like.summary.clear();
        Ok(Self(
            State { window: like.summary.window(lengths[0], lengths[1], now)?, like, lengths }
                .into(),
        ))
    }

    fn times(&self) -> (i64, i64) {
        self.0.lock().window.span()
    }

    fn advance(&self, now: i64) {
        self.0.lock().window.advance(now);
    }

    fn add(
        &self,
        time: i64,
        key: &Bound<PyAny>,
        #[pyo3(from_py_with = weight_of)] weight: u64,
    ) -> Result<()> {
        let Some(key) = key::read(key)? else { return Ok(()) };
        let mut state = self.0.lock();
        state.summary_at(time)?;
        state.settle(key.key_type())?;
        Ok(state.summary_at(time)?.add(key, weight)?)
    }

    fn update(
        &self,
        time: i64,
        keys: &Bound<PyAny>,
        weights: Option<&Bound<PyAny>>,
    ) -> PyResult<()> {
        feed::update(&Slice { ring: self, time }, keys, weights)
    }

    fn total(&self) -> Result<u64> {
        let state = self.0.lock();
        let mut totals = state.summaries(i64::MIN).into_iter().map(DynSummary::total);
        Ok(totals.try_fold(0, u64::checked_add).ok_or(topsketch::Error::Overflow)?)
    }

    fn answer(&self, key: &Bound<PyAny>, since: i64) -> Result<(u64, u64, u64)> {
        let (key, state) = (key::required(key)?, self.0.lock());
        estimate(&*state.like.summary, &state.summaries(since), key)
    }

    fn chart(&self, py: Python, rows: Rows, since: i64) -> Result<AnswerDict> {
        py.detach(|| {
            let state = self.0.lock();
            let (like, label) =
                (&state.like.summary, Label::new(Some((since, state.window.span().1)), None));
            Ok(AnswerDict::new(
                like.answer(&state.summaries(since), label, rows.limit()?)?,
                like.key_type(),
            ))
        })
    }

    /// Compares the slices from `start` on with those from `baseline_start` to there.
    fn rising(
        &self,
        py: Python,
        options: Keywords,
        baseline_start: i64,
        start: i64,
    ) -> Result<RisingDict> {
        py.detach(|| {
            let state = self.0.lock();
            let (both, now) = (state.summaries(baseline_start), state.summaries(start));
            let label = Label::new(Some((start, state.window.span().1)), None);
            RisingDict::between(
                &*state.like.summary,
                [&both[..both.len() - now.len()], &now],
                label,
                &options,
            )
        })
    }

    fn memory_used(&self) -> usize {
        self.0.lock().window.memory_used()
    }

    fn key_type(&self) -> Option<&'static str> {
        self.0.lock().like.key_type().map(key_type_name)
    }

    fn to_bytes(&self, py: Python) -> Result<Vec<u8>> {
        py.detach(|| {
            let (state, mut saved) = (self.0.lock(), Vec::new());
            let (like, slices) = (state.like.summary.to_bytes(), state.window.slices());
            write_bundle::<_, anyhow::Error>(
                &like,
                &slices,
                |&(slice, summary)| (Label::new(Some(slice), None), summary.to_bytes()),
                &mut saved,
            )?;
            Ok(saved)
        })
    }

    fn merge(&self, py: Python, saved: &[u8], now: i64) -> Result<()> {
        py.detach(|| {
            let (mut state, header) = (self.0.lock(), Header::read(saved)?);
            if header.total == 0 {
                state.window.advance(now);
                return Ok(());
            }
            let mut next = State {
                like: state.like.clone(),
                lengths: state.lengths,
                window: state.window.copy(),
            };
            next.settle(header.key_type)?;
            next.window.advance(now);
            next.window.merge(saved)?;
            *state = next;
            Ok(())
        })
    }
}

struct Slice<'a> {
    ring: &'a Ring,
    time: i64,
}

impl Target for Slice<'_> {
    fn state(&self) -> Result<(Option<KeyType>, u64)> {
        let mut state = self.ring.0.lock();
        Ok((state.like.key_type(), state.summary_at(self.time)?.total()))
    }

    fn count(&self, keys: Keys, weights: Option<&[u64]>) -> Result<()> {
        let mut state = self.ring.0.lock();
        state.settle(keys.key_type())?;
        Ok(state.summary_at(self.time)?.add_all(keys, weights)?)
    }
}
