//! Arguments as the engine's options.

use anyhow::{Context, Result, bail, ensure};
use topsketch::KeyType;
use topsketch_engine::MAX_ROWS;
use topsketch_engine::any::AnyBundle;
use topsketch_engine::text::quoted;

use crate::api::{Column, id};

pub fn rows(k: &Column, row: usize) -> Result<usize> {
    let k = k.integer(row);
    ensure!((1..=MAX_ROWS as i128).contains(&k), "k must be from 1 to {MAX_ROWS}, not {k}");
    Ok(k as usize)
}

/// An argument that may be a number or text, such as a size.
pub fn parsed<T>(
    name: &str,
    column: &Column,
    row: usize,
    parse: impl Fn(&str) -> Result<T>,
) -> Result<T> {
    let text = column.text(row)?;
    parse(&String::from_utf8_lossy(&text)).with_context(|| format!("{name} is {}", quoted(&text)))
}

/// Each row's weight. That of a NULL is 0, which counts nothing.
pub fn weights(column: &Column) -> Result<Vec<u64>> {
    let wrong = |row| {
        let weight = quoted(column.text(row)?);
        bail!("a weight must be a whole number from 0 to 2^64 - 1, not {weight}")
    };
    let is_number = id::is_integer(column.id)
        || matches!(column.id, id::FLOAT | id::DOUBLE | id::DECIMAL | id::SQLNULL);
    ensure!(is_number, "the weight must be a number");
    let weight = |row| {
        if column.is_null(row) { Ok(0) } else { column.whole(row).map_or_else(|| wrong(row), Ok) }
    };
    (0..column.len).map(weight).collect()
}

/// A saved summary, or a bundle of them.
pub fn summary(saved: &[u8]) -> Result<AnyBundle> {
    let key_type = |own: Option<KeyType>| {
        own.context("Spark's count_min_sketch does not record its type of key; use topsketch.spark.summarize")
    };
    AnyBundle::read(saved, key_type, |_| true).context("cannot read the summary")
}
