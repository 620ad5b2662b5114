//! Conditions on the groups of saved summaries.

use anyhow::{Context, Result};
use topsketch_engine::any::selection::group_fields;
use topsketch_engine::text::{quoted, split_key};
use topsketch_engine::time::Times;

use crate::filter::Filter;
use crate::names::{find_column, no_such_column, position};
use crate::number::Separators;
use crate::options::Options;

pub struct GroupFilter {
    conditions: Vec<Filter>,
    times: Times,
}

impl GroupFilter {
    pub fn parse(conditions: &[String], times: Times) -> Result<Self> {
        let options = Options { times, ..Options::default() };
        let conditions = conditions.iter().map(|text| options.condition("where", text));
        Ok(Self { conditions: conditions.collect::<Result<_>>()?, times: options.times })
    }

    pub fn is_empty(&self) -> bool {
        self.conditions.is_empty()
    }

    /// Fails if a condition is a mistake. Call it once `accepts` has seen every group.
    pub fn check(&self, names: &[String]) -> Result<()> {
        self.conditions.iter().try_for_each(|condition| {
            condition.check_is_single("where", &self.times, |field| place(field, names).is_ok())?;
            condition.check_fields("where", &self.times)
        })
    }

    /// Whether `group` passes every condition. A table has `names` for its fields, and a bundle none.
    pub fn accepts(&self, group: &[u8], names: &[String]) -> Result<bool> {
        if self.is_empty() {
            return Ok(true);
        }
        let fields =
            if names.is_empty() { group_fields(group) } else { split_key(group, names.len()) };
        let (mut times, mut passes) = (self.times.reader(), true);
        for condition in &self.conditions {
            let field = fields.get(place(condition.field(), names)?).map_or(&[][..], Vec::as_slice);
            passes &= condition.holds(field, &mut times, Separators::default());
        }
        Ok(passes)
    }
}

fn place(field: &str, names: &[String]) -> Result<usize> {
    if names.is_empty() {
        return position(field).with_context(|| {
            format!(
                "its groups' fields have no names; instead of {}, give the field's number from 1",
                quoted(field)
            )
        });
    }
    find_column(field, names)?.with_context(|| no_such_column(field, names))
}
