//! `topsketch_merge(summary)`.

use anyhow::Result;
use topsketch_engine::any::{AnySummary, merge_into_larger};

use crate::api::{Aggregate, Column, Connection, Overloads, Signature, States, Type, Value, id};
use crate::arguments;

pub fn register(connection: &Connection) -> Result<()> {
    let (function, blob) = (Overloads::new(c"topsketch_merge"), Type::Plain(id::BLOB));
    function.add(Signature(vec![blob.clone()], blob), Merging)?;
    function.register(connection)
}

struct Merging;

impl Aggregate for Merging {
    type State = AnySummary;

    fn update(&self, arguments: &[Column], states: States<AnySummary>) -> Result<()> {
        states.for_each_run(|rows, state| {
            for row in rows.filter(|&row| !arguments[0].is_null(row)) {
                let bundle = arguments::summary(arguments[0].bytes(row))?;
                let empty = bundle.parts.is_empty().then_some(bundle.like);
                for part in bundle.parts.into_values().chain(empty) {
                    match state {
                        Some(sum) => merge_into_larger(sum, &*part)?,
                        None => *state = Some(part.into()),
                    }
                }
            }
            Ok(())
        })
    }

    fn combine(&self, source: &AnySummary, target: &mut AnySummary) -> Result<()> {
        merge_into_larger(target, &**source)
    }

    fn finalize(&self, sum: &AnySummary) -> Result<Value> {
        Ok(Value::Bytes(sum.to_bytes()))
    }
}
