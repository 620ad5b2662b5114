//! A summary for each group of a data frame's rows.

use parking_lot::Mutex;
use pyo3::prelude::*;
use topsketch::KeyType;
use topsketch_engine::any::{AnySummary, Keys, WrongKeyType};
use topsketch_engine::slicing::ALL_TIME;
use topsketch_engine::table::{StagedTable, TableLimits};

use crate::error::{Error, Result};
use crate::feed::{self, Target, Weights};
use crate::summary::{Held, Summary};

/// The caller numbers the groups, and keeps what each number stands for.
#[pyclass(frozen, module = "topsketch._native")]
pub struct Table(Mutex<State>);

struct State {
    like: Held,
    /// It is made once the keys' type is known.
    table: Option<StagedTable<AnySummary>>,
}

#[pymethods]
impl Table {
    #[new]
    fn new(like: &Summary) -> Self {
        Self(State { like: like.0.lock().clone(), table: None }.into())
    }

    /// Counts each key in the group with the same index. No key may be null.
    fn update(
        &self,
        groups: &Bound<PyAny>,
        keys: &Bound<PyAny>,
        weights: Option<&Bound<PyAny>>,
    ) -> PyResult<()> {
        let groups = Weights::new(groups)?.collect::<Result<Vec<_>>>()?;
        let rows = Rows { table: self, groups: groups.into_iter().into() };
        feed::update(&rows, keys, weights)?;
        if rows.groups.lock().len() > 0 { Err(uneven().into()) } else { Ok(()) }
    }

    /// Takes out each group that has any weight, with its saved summary.
    fn take(&self, py: Python) -> Result<Vec<(u64, Vec<u8>)>> {
        py.detach(|| {
            let Some(mut table) = self.0.lock().table.take() else { return Ok(Vec::new()) };
            let table = table.take()?;
            let counted = table.sorted().into_iter().filter(|(.., summary)| summary.total() > 0);
            let number =
                |group: &[u8]| group.first_chunk().map_or(0, |&bytes| u64::from_be_bytes(bytes));
            Ok(counted.map(|(_, group, summary)| (number(group), summary.to_bytes())).collect())
        })
    }
}

fn uneven() -> Error {
    Error::of_value("each key needs one group, and none may be null")
}

struct Rows<'a> {
    table: &'a Table,
    /// Those of the keys that are still to come.
    groups: Mutex<std::vec::IntoIter<u64>>,
}

impl Target for Rows<'_> {
    fn state(&self) -> Result<(Option<KeyType>, u64)> {
        Ok((self.table.0.lock().like.key_type(), 0))
    }

    fn count(&self, keys: Keys, weights: Option<&[u64]>) -> Result<()> {
        let (State { like, table }, groups) = (&mut *self.table.0.lock(), &mut *self.groups.lock());
        like.settle(keys.key_type())?;
        let (held, given) = (like.summary.key_type(), keys.key_type());
        if held != given {
            return Err(WrongKeyType { held, given }.into());
        }
        let table = table
            .get_or_insert_with(|| StagedTable::new(like.summary.clone(), TableLimits::NONE, 1));
        let mut weights = weights.unwrap_or_default().iter().copied();
        keys.try_for_each_text(|key| {
            let (group, weight) = (groups.next().ok_or_else(uneven)?, weights.next().unwrap_or(1));
            Ok(table.push(ALL_TIME, &group.to_be_bytes(), (key, weight), || ())?)
        })
    }
}
