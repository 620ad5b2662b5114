//! Detects misspelt fields in JSON and logfmt. Any record there may lack any field, so a field is
//! known to be wrong only once all the input has been read.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use topsketch_engine::text::{listed, quoted};

use crate::plan::Plan;

#[derive(Default)]
pub struct MissingFields {
    /// For each column that is a field, the error if no record has it.
    errors: Vec<(usize, String)>,
}

impl MissingFields {
    /// `known` are the fields of the first records, and `hint` ends each error.
    pub fn expect(&mut self, plan: &Plan, known: &BTreeSet<String>, hint: &str) {
        if !self.errors.is_empty() || known.is_empty() {
            return;
        }
        for (at, column) in plan.columns.iter().enumerate() {
            if let Some(name) = column.name() {
                let (source, name, known) = (plan.source, quoted(name), listed(known));
                self.errors.push((
                    at,
                    format!(
                        "{source}: no record has a field {name}; the first ones have {known}{hint}"
                    ),
                ));
            }
        }
    }

    pub fn check(self, columns_seen: u64) -> Result<()> {
        match self.errors.into_iter().find(|(column, _)| columns_seen >> column & 1 == 0) {
            Some((_, error)) => bail!(error),
            None => Ok(()),
        }
    }
}
