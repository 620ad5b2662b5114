//! The ring of slices inside Python's `Window`. Times are milliseconds since the Unix epoch.

use std::ops::Range;
use std::time::Duration;

use parking_lot::Mutex;
use pyo3::prelude::*;
use topsketch::{Bundle, Error, Header, KeyType, Label, Window};
use topsketch_input::time;
use topsketch_wire::{Cut, Sheet};

use crate::fault::{Fault, Result, type_name};
use crate::feed::{self, Target, weight_of};
use crate::key::{self, Key, Keys, not_a_key};
use crate::sheet::{Drawn, Rows};
use crate::summary::{Held, Summary};
use crate::variety::{self, Answer, AnySummary, Variety};

#[derive(Clone, Copy)]
pub struct Span {
    length: u64,
    slice: u64,
}

impl Span {
    pub fn window<S: Variety>(self, like: S, now: i64) -> Result<Window<S>> {
        let [length, slice] = [self.length, self.slice].map(Duration::from_millis);
        Ok(Window::new(like, length, slice, now)?)
    }
}

pub trait AnyWindow: Send + Sync {
    fn times(&self) -> Range<i64>;
    fn move_to(&mut self, now: i64);
    fn summary_at(&mut self, time: i64) -> Result<&mut dyn AnySummary>;
    fn total(&self) -> Result<u64>;
    fn answer(&self, key: Key, since: i64) -> Result<Answer>;
    fn sheet(&self, cut: Cut, since: i64) -> Result<Sheet>;
    fn bytes_used(&self) -> usize;
    fn to_bytes(&self, like: &dyn AnySummary) -> Result<Vec<u8>>;
    fn copy(&self) -> Box<dyn AnyWindow>;
    /// Adds those slices of a saved bundle that are in the window. An error may leave some added.
    fn merge(&mut self, saved: &[u8]) -> Result<()>;
}

impl<S: Variety> AnyWindow for Window<S> {
    fn times(&self) -> Range<i64> {
        self.span()
    }

    fn move_to(&mut self, now: i64) {
        self.advance(now);
    }

    fn summary_at(&mut self, time: i64) -> Result<&mut dyn AnySummary> {
        let Range { start, end } = self.span();
        let outside = |error| {
            let [time, start, end] = [time, start, end].map(time::show);
            let remedy = if error == Error::Early { "; advance moves it" } else { "" };
            Fault::of_value(format!("{error}: {time} is not from {start} to {end}{remedy}"))
        };
        Ok(self.slice_mut(time).map_err(outside)?)
    }

    fn total(&self) -> Result<u64> {
        Ok(self.sum(..)?.total())
    }

    fn answer(&self, key: Key, since: i64) -> Result<Answer> {
        variety::answer(&self.sum(since..)?, key)
    }

    fn sheet(&self, cut: Cut, since: i64) -> Result<Sheet> {
        let label = Label::new(Some((since, self.span().end)), None);
        Ok(Sheet { label, ..S::chart(&self.sum(since..)?, cut)? })
    }

    fn bytes_used(&self) -> usize {
        self.memory_used()
    }

    fn to_bytes(&self, like: &dyn AnySummary) -> Result<Vec<u8>> {
        let mut bundle = Bundle::new(S::from_bytes(&like.to_bytes())?);
        for (times, summary) in self.slices() {
            bundle.add(Label::new(Some((times.start, times.end)), None), summary.clone())?;
        }
        Ok(bundle.to_bytes())
    }

    fn copy(&self) -> Box<dyn AnyWindow> {
        Box::new(self.clone())
    }

    fn merge(&mut self, saved: &[u8]) -> Result<()> {
        let bundle = Bundle::<S>::from_bytes(saved)?;
        let like = topsketch::Summary::to_bytes(bundle.like());
        for (label, part) in bundle.into_summaries() {
            match label.slice.map(|(start, _)| self.slice_mut(start)) {
                // Taking the slice as it is lets a pickled window give the very same answers.
                Some(Ok(slice))
                    if AnySummary::total(slice) == 0 && AnySummary::to_bytes(slice) == like =>
                {
                    *slice = part
                }
                Some(Ok(slice)) => topsketch::Summary::merge(slice, &part)?,
                _ => {}
            }
        }
        Ok(self.sum(..).map(drop)?)
    }
}

struct State {
    like: Held,
    span: Span,
    window: Box<dyn AnyWindow>,
}

impl State {
    fn settle(&mut self, key_type: KeyType) -> Result<()> {
        if self.like.is_untyped {
            self.like.settle(key_type)?;
            self.window = self.like.summary.window(self.span, self.window.times().end - 1)?;
        }
        Ok(())
    }
}

#[pyclass(frozen, module = "topsketch._native")]
pub struct Ring(Mutex<State>);

#[pymethods]
impl Ring {
    #[new]
    fn new(like: &Summary, length: u64, slice: u64, now: i64) -> Result<Self> {
        let (mut like, span) = (like.0.lock().copy(), Span { length, slice });
        like.summary.clear();
        Ok(Self(State { window: like.summary.window(span, now)?, like, span }.into()))
    }

    fn times(&self) -> (i64, i64) {
        let Range { start, end } = self.0.lock().window.times();
        (start, end)
    }

    fn advance(&self, now: i64) {
        self.0.lock().window.move_to(now);
    }

    fn add(
        &self,
        time: i64,
        key: &Bound<PyAny>,
        #[pyo3(from_py_with = weight_of)] weight: u64,
    ) -> Result<()> {
        let Some(key) = Key::read(key)? else { return Ok(()) };
        let mut state = self.0.lock();
        state.window.summary_at(time)?;
        state.settle(key.key_type())?;
        state.window.summary_at(time)?.add(key, weight)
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
        self.0.lock().window.total()
    }

    fn answer(&self, key: &Bound<PyAny>, since: i64) -> Result<Answer> {
        let key = Key::read(key)?.ok_or_else(|| not_a_key(&type_name(key)))?;
        self.0.lock().window.answer(key, since)
    }

    fn chart(&self, py: Python, rows: Rows, since: i64) -> Result<Drawn> {
        py.detach(|| {
            let state = self.0.lock();
            Ok(Drawn::new(state.window.sheet(rows.cut()?, since)?, state.like.summary.key_type()))
        })
    }

    fn memory_used(&self) -> usize {
        self.0.lock().window.bytes_used()
    }

    fn key_type(&self) -> Option<&'static str> {
        self.0.lock().like.key_type().map(key::name)
    }

    fn to_bytes(&self, py: Python) -> Result<Vec<u8>> {
        py.detach(|| {
            let state = self.0.lock();
            state.window.to_bytes(&*state.like.summary)
        })
    }

    fn merge(&self, py: Python, saved: &[u8], now: i64) -> Result<()> {
        py.detach(|| {
            let (mut state, header) = (self.0.lock(), Header::read(saved)?);
            if header.total == 0 {
                state.window.move_to(now);
                return Ok(());
            }
            let mut next =
                State { like: state.like.copy(), span: state.span, window: state.window.copy() };
            next.settle(header.key_type)?;
            next.window.move_to(now);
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
        Ok((state.like.key_type(), state.window.summary_at(self.time)?.total()))
    }

    fn count(&self, keys: Keys, weights: Option<&[u64]>) -> Result<()> {
        let mut state = self.ring.0.lock();
        state.settle(keys.key_type())?;
        state.window.summary_at(self.time)?.add_all(keys, weights)
    }
}
