//! Keys that are Python objects.

use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList};
use topsketch::KeyType;
use topsketch_engine::any::{Key, Keys, Typed};
use topsketch_engine::with_key_type;

use super::numpy::ObjectArray;
use super::weights::{Weights, uneven};
use super::{Feed, count_rows, texts};
use crate::error::{Error, Result};
use crate::key;

/// Items between two releases of the GIL. Taking it back can wait for another thread's turn.
const STEP: usize = 1 << 14;

/// An iterator's items are kept alive only by us, so fewer are held, and the GIL with them.
const ITERATOR_STEP: usize = 1 << 10;

pub enum Objects<'py> {
    List(Bound<'py, PyList>),
    Array(ObjectArray<'py>),
}

impl<'py> Objects<'py> {
    pub fn len(&self) -> usize {
        match self {
            Self::List(list) => list.len(),
            Self::Array(array) => array.len(),
        }
    }

    /// It fails if another thread has shortened a list.
    #[inline(always)]
    pub fn get(&self, at: usize) -> PyResult<Bound<'py, PyAny>> {
        match self {
            Self::List(list) => list.get_item(at),
            Self::Array(array) => Ok(array.get(at)),
        }
    }

    /// The type that all the keys have, which must be `held` if that is settled.
    fn key_type(&self, len: usize, held: Option<KeyType>) -> Result<Option<KeyType>> {
        let check = |key_type| {
            let checked = match (self, key_type) {
                (Self::List(list), KeyType::Text) => texts::leading(list),
                _ => 0,
            };
            with_key_type!(key_type, K => (checked..len).try_for_each(|at| item::<K>(&self.get(at)?, at).map(drop)))
                .map(|()| Some(key_type))
        };
        if let Some(held) = held {
            return check(held);
        }
        for at in 0..len {
            match type_of(&self.get(at)?, at)? {
                Some(KeyType::Signed) => {
                    return check(KeyType::Signed)
                        .or_else(|error| check(KeyType::Unsigned).or(Err(error)));
                }
                Some(key_type) => return check(key_type),
                None => {}
            }
        }
        Ok(None)
    }
}

fn type_of(object: &Bound<PyAny>, at: usize) -> Result<Option<KeyType>> {
    Ok(key::read(object).map_err(|error| error.at("keys", at))?.map(Key::key_type))
}

#[inline(always)]
fn item<'a, K: Typed + ?Sized>(object: &'a Bound<PyAny>, at: usize) -> Result<Option<K::Item<'a>>> {
    key::read(object)
        .and_then(|key| Ok(key.map(K::item).transpose()?))
        .map_err(|error| error.at("keys", at))
}

impl<'py> Feed<'_, 'py> {
    pub fn count_objects(
        &mut self,
        keys: &Objects<'py>,
        held: Option<KeyType>,
        weights: Option<&[u64]>,
    ) -> Result<()> {
        let len = weights.map_or(keys.len(), <[_]>::len);
        let Some(key_type) = keys.key_type(len, held)? else { return Ok(()) };
        let mut objects = Vec::with_capacity(len.min(STEP));
        for start in (0..len).step_by(STEP) {
            let end = len.min(start + STEP);
            let weights = weights.map(|weights| &weights[start..end]);
            if let (Objects::List(list), KeyType::Text) = (keys, key_type)
                && let step = list.get_slice(start, end).to_tuple()
                && let Some(texts) = texts::all(&step).filter(|texts| texts.len() == end - start)
            {
                let target = self.target;
                self.py.detach(|| target.count(Keys::Text(&texts), weights))?;
                self.counted += texts.len();
                continue;
            }
            objects.clear();
            for at in start..end {
                objects.push(keys.get(at)?);
            }
            with_key_type!(key_type, K => self.count_step::<K>(&objects, weights))?;
        }
        Ok(())
    }

    pub fn count_iterator(
        &mut self,
        mut keys: Bound<'py, PyIterator>,
        mut weights: Option<Weights<'py>>,
    ) -> Result<()> {
        let (mut objects, mut taken) = (Vec::new(), Vec::new());
        loop {
            objects.clear();
            taken.clear();
            let pulled = keys.by_ref().take(ITERATOR_STEP).try_for_each(|object| {
                let object = object?;
                if let Some(weights) = &mut weights {
                    taken.push(weights.next().ok_or_else(|| uneven("fewer"))??);
                }
                objects.push(object);
                Ok::<_, Error>(())
            });
            let weighed = weights.is_some().then_some(&taken[..]);
            let first = objects.iter().find_map(|object| type_of(object, 0).ok().flatten());
            let key_type = self.target.state()?.0.or(first).unwrap_or(KeyType::Text);
            with_key_type!(key_type, K => self.count_step::<K>(&objects, weighed))?;
            pulled?;
            if objects.len() < ITERATOR_STEP {
                return weights
                    .and_then(|mut rest| rest.next())
                    .map_or(Ok(()), |_| Err(uneven("more")));
            }
            self.py.check_signals()?;
        }
    }

    /// Counts `objects` up to the first that is not a key of this type.
    fn count_step<K: Typed + ?Sized>(
        &mut self,
        objects: &[Bound<'py, PyAny>],
        weights: Option<&[u64]>,
    ) -> Result<()> {
        let mut rows = Vec::with_capacity(objects.len());
        let read = (objects.iter().zip(self.counted..))
            .try_for_each(|(object, at)| item::<K>(object, at).map(|key| rows.push(key)));
        let (target, items) = (self.target, &rows[..]);
        let count = || count_rows::<K>(target, items.iter().copied(), weights);
        if rows.len() > ITERATOR_STEP { self.py.detach(count) } else { count() }?;
        self.counted += rows.len();
        read
    }
}
