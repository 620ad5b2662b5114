//! `topsketch(key, k [, weight])` and `topsketch_agg(key [, weight [, memory]])`.

use std::marker::PhantomData;

use anyhow::{Result, ensure};
use topsketch::{Label, TopK};
use topsketch_engine::spec::{GROUP_BUDGET, TopSpec};
use topsketch_engine::units::parse_size;
use topsketch_engine::{Answer, Strings};

use crate::api::{Aggregate, Column, Connection, Overloads, Signature, States, Type, Value, id};
use crate::buffered::{Buffered, Waiting};
use crate::{arguments, results};

pub fn register(connection: &Connection) -> Result<()> {
    use id::*;
    for (name, output) in [(c"topsketch", Output::Chart), (c"topsketch_agg", Output::Summary)] {
        let function = Overloads::new(name);
        for key in [TINYINT, SMALLINT, INTEGER, BIGINT, UTINYINT, USMALLINT, UINTEGER] {
            add::<i64>(&function, output, key)?;
        }
        add::<u64>(&function, output, UBIGINT)?;
        for key in [VARCHAR, BLOB, HUGEINT, UHUGEINT, ANY] {
            add::<[u8]>(&function, output, key)?;
        }
        function.register(connection)?;
    }
    Ok(())
}

/// Adds the overloads for one SQL type of key, which is counted as `K`.
fn add<K: Waiting + ?Sized>(function: &Overloads, output: Output, key: id::Id) -> Result<()> {
    let listed = if key == id::ANY { id::VARCHAR } else { key };
    let (parameters, required, result) = match output {
        Output::Chart => ([key, id::BIGINT, id::ANY], 2, results::chart_type(listed)),
        Output::Summary => ([key, id::ANY, id::ANY], 1, Type::Plain(id::BLOB)),
    };
    (required..=parameters.len()).try_for_each(|len| {
        let signature = Signature(parameters.map(Type::Plain)[..len].into(), result.clone());
        function.add(signature, Counting::<K> { output, key: listed, counted_as: PhantomData })
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Output {
    Chart,
    Summary,
}

struct Counting<K: ?Sized> {
    output: Output,
    /// The type that its keys are listed as.
    key: id::Id,
    counted_as: PhantomData<fn(&K)>,
}

/// The arguments that must be the same in every row.
#[derive(Clone, Copy, PartialEq)]
struct Size {
    k: usize,
    budget: usize,
}

impl<K: Waiting + ?Sized> Counting<K> {
    fn same_size(&self, is_same: bool) -> Result<()> {
        let name = if self.output == Output::Chart { "k" } else { "memory" };
        ensure!(is_same, "{name} must be a constant, and not NULL");
        Ok(())
    }

    /// The size, and the column of weights if there is one.
    fn read<'c, 'a>(&self, arguments: &'c [Column<'a>]) -> Result<(Size, Option<&'c Column<'a>>)> {
        let (size, weights) = if self.output == Output::Chart { (1, 2) } else { (2, 1) };
        let (size, weights) = (arguments.get(size), arguments.get(weights));
        self.same_size(size.is_none_or(Column::is_constant))?;
        let size = match (self.output, size) {
            (Output::Chart, Some(k)) => {
                let k = arguments::rows(k, 0)?;
                Size {
                    k,
                    budget: TopSpec::default()
                        .for_rows(k, GROUP_BUDGET)
                        .memory
                        .unwrap_or(GROUP_BUDGET),
                }
            }
            (_, Some(memory)) => {
                let budget = |text: &str| {
                    parse_size(text)
                        .and_then(|bytes| Ok(TopK::<K>::with_memory(bytes).map(|_| bytes)?))
                };
                Size { k: 0, budget: arguments::parsed("memory", memory, 0, budget)? }
            }
            (_, None) => Size { k: 0, budget: GROUP_BUDGET },
        };
        Ok((size, weights))
    }
}

/// Each row's key as it waits in a buffer. Those that are not stored so go in `converted`.
fn keys<'a, K: Waiting + ?Sized>(
    column: &Column<'a>,
    converted: &'a mut Strings,
) -> Result<Vec<&'a [u8]>> {
    if column.is_string() {
        return Ok((0..column.len).map(|row| column.bytes(row)).collect());
    }
    if K::KEY_TYPE == topsketch::KeyType::Bytes {
        *converted = column.texts()?;
        return Ok(converted.iter().collect());
    }
    converted.bytes =
        Vec::from_iter((0..column.len).map(|row| (column.integer(row) as u64).to_le_bytes()))
            .into_flattened();
    Ok(converted.bytes.chunks_exact(8).collect())
}

impl<K: Waiting + ?Sized> Aggregate for Counting<K> {
    type State = (Size, Buffered<K>);

    fn update(&self, arguments: &[Column], states: States<Self::State>) -> Result<()> {
        let ((size, weights), mut converted) = (self.read(arguments)?, Strings::default());
        let (column, mut weights) =
            (&arguments[0], weights.map_or(Ok(Vec::new()), arguments::weights)?);
        let keys = keys::<K>(column, &mut converted)?;
        if column.may_have_nulls() {
            for row in (0..column.len).filter(|&row| column.is_null(row)) {
                weights.resize(column.len, 1);
                weights[row] = 0;
            }
        }
        states.for_each_run(|rows, state| {
            let (its_size, group) =
                &mut **state.get_or_insert_with(|| (size, Buffered::new(size.budget)).into());
            self.same_size(*its_size == size)?;
            group.add(&keys[rows.clone()], weights.get(rows).unwrap_or_default())
        })
    }

    fn combine(
        &self,
        (size, source): &Self::State,
        (its_size, target): &mut Self::State,
    ) -> Result<()> {
        self.same_size(size == its_size).and_then(|()| target.merge(source))
    }

    fn finalize(&self, (size, group): &Self::State) -> Result<Value> {
        let summary = group.counted()?;
        Ok(match self.output {
            _ if summary.total() == 0 => Value::Null,
            Output::Chart => results::chart(
                Answer::new(Label::default(), summary.chart(size.k), K::to_text),
                self.key,
            ),
            // Text is counted as its bytes, and saved as text, so that Python reads it back as `str`.
            Output::Summary if self.key == id::BLOB || K::KEY_TYPE != topsketch::KeyType::Bytes => {
                Value::Bytes(summary.to_bytes())
            }
            Output::Summary => {
                Value::Bytes(TopK::<str>::from_bytes(&summary.to_bytes())?.to_bytes())
            }
        })
    }
}
