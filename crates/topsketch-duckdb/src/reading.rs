//! The functions that read a summary. A bundle is read as the sum of its summaries.

use anyhow::Result;
use topsketch::{Label, Rank};
use topsketch_engine::any::{AnyBundle, Key};
use topsketch_engine::{Limit, RisingQuery};

use crate::api::{Column, Connection, Scalar, Signature, Type, Value, id};
use crate::{arguments, results};

pub fn register(connection: &Connection) -> Result<()> {
    use id::*;
    let chart = || results::chart_type(VARCHAR);
    for (name, parameters, result, read) in [
        (c"topsketch_top", &[BLOB, BIGINT][..], chart(), top as Read),
        (c"topsketch_above", &[BLOB, ANY], chart(), above),
        (
            c"topsketch_bounds",
            &[BLOB, ANY],
            Type::Struct(vec![(c"lower", UBIGINT), (c"upper", UBIGINT)]),
            bounds,
        ),
        (c"topsketch_info", &[BLOB], results::info_type(), info),
        (c"topsketch_rising", &[BLOB, BLOB, BIGINT], results::rising_type(), rising),
        (c"topsketch_rising", &[BLOB, BLOB, BIGINT, VARCHAR], results::rising_type(), rising),
    ] {
        let summaries = parameters.iter().take_while(|&&parameter| parameter == BLOB).count();
        let parameters = parameters.iter().copied().map(Type::Plain).collect();
        connection.add_scalar(name, Signature(parameters, result), Reading { summaries, read })?;
    }
    Ok(())
}

/// Gives a row's result from its summaries and its other arguments.
type Read = fn(&[&AnyBundle], &[Column], usize) -> Result<Value>;

struct Reading {
    /// So many of its first arguments are summaries.
    summaries: usize,
    read: Read,
}

impl Scalar for Reading {
    /// The last summaries and their bytes. A join gives many rows the same one, and loading it is most of the work.
    type Memory<'a> = [Option<(&'a [u8], AnyBundle)>; 2];

    fn call<'a>(
        &self,
        memory: &mut Self::Memory<'a>,
        arguments: &[Column<'a>],
        row: usize,
    ) -> Result<Value> {
        let (summaries, others) = arguments.split_at(self.summaries);
        for (last, column) in memory.iter_mut().zip(summaries) {
            let saved = column.bytes(row);
            if !last
                .as_ref()
                .is_some_and(|&(bytes, _)| std::ptr::eq(bytes, saved) || bytes == saved)
            {
                *last = Some((saved, arguments::summary(saved)?));
            }
        }
        (self.read)(&Vec::from_iter(memory.iter().flatten().map(|(_, bundle)| bundle)), others, row)
    }
}

fn chart(bundle: &AnyBundle, limit: Limit) -> Result<Value> {
    Ok(results::chart(
        bundle.like.answer(&bundle.summaries(), Label::default(), limit)?,
        id::VARCHAR,
    ))
}

fn top(summaries: &[&AnyBundle], others: &[Column], row: usize) -> Result<Value> {
    chart(summaries[0], Limit::Top(arguments::rows(&others[0], row)?))
}

fn above(summaries: &[&AnyBundle], others: &[Column], row: usize) -> Result<Value> {
    chart(summaries[0], arguments::parsed("the threshold", &others[0], row, Limit::above)?)
}

fn bounds(summaries: &[&AnyBundle], others: &[Column], row: usize) -> Result<Value> {
    let (bundle, text) = (summaries[0], others[0].text(row)?);
    let found =
        bundle.like.estimate(&bundle.summaries(), Key::parse(&text, bundle.like.key_type())?)?;
    Ok(Value::Struct(vec![found.lower.into(), found.upper.into()]))
}

fn info(summaries: &[&AnyBundle], _: &[Column], _: usize) -> Result<Value> {
    results::info(summaries[0])
}

fn rising(summaries: &[&AnyBundle], others: &[Column], row: usize) -> Result<Value> {
    let rank = |rank| arguments::parsed("the rank", rank, row, |text| Ok(text.parse()?));
    let query = RisingQuery {
        k: arguments::rows(&others[0], row)?,
        above: None,
        rank: others.get(1).map_or(Ok(Rank::default()), rank)?,
    };
    let (now, baseline) = (summaries[0], summaries[1]);
    Ok(results::rising(now.like.rising(
        &now.summaries(),
        &baseline.summaries(),
        Label::default(),
        query,
    )?))
}
