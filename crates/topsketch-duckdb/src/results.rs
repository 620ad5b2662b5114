//! Answers as SQL values, each beside its type.

use anyhow::Result;
use topsketch_engine::any::{AnyBundle, key_type_word};
use topsketch_engine::{Answer, RisingAnswer};

use crate::api::id::{self, BOOLEAN, DOUBLE, UBIGINT, VARCHAR};
use crate::api::{Type, Value};

/// A key that the engine gives as text, as a value of the type `listed`.
fn key(text: &[u8], listed: id::Id) -> Value {
    match str::from_utf8(text) {
        _ if listed == id::BLOB => Value::Bytes(text.into()),
        Ok(digits) if id::is_integer(listed) => {
            let large = |_| digits.parse::<u128>().map(|number| number as i128);
            digits.parse().or_else(large).map_or(Value::Null, Value::Integer)
        }
        Ok(text) => text.into(),
        // DuckDB's own text for a BLOB, which `::BLOB` turns back into the bytes.
        Err(_) => {
            let is_plain = |byte: &u8| matches!(byte, b' '..=b'~') && !br#"\'""#.contains(byte);
            let spelt = |byte: &u8| {
                if is_plain(byte) { char::from(*byte).into() } else { format!(r"\x{byte:02X}") }
            };
            Value::Bytes(text.iter().map(spelt).collect::<String>().into())
        }
    }
}

pub fn chart_type(key: id::Id) -> Type {
    let fields = vec![
        (c"key", key),
        (c"count", UBIGINT),
        (c"lower", UBIGINT),
        (c"upper", UBIGINT),
        (c"certain", BOOLEAN),
    ];
    Type::List(Type::Struct(fields).into())
}

pub fn chart(answer: Answer, listed: id::Id) -> Value {
    let rows = answer.rows.into_iter().map(|row| {
        Value::Struct(vec![
            key(&row.key, listed),
            row.count.into(),
            row.lower.into(),
            row.upper.into(),
            Value::Boolean(row.certain),
        ])
    });
    Value::List(rows.collect())
}

pub fn rising_type() -> Type {
    let counts =
        [c"lower", c"upper", c"baseline_lower", c"baseline_upper"].map(|name| (name, UBIGINT));
    let rises = [(c"rise_lower", DOUBLE), (c"rise_upper", DOUBLE), (c"certain", BOOLEAN)];
    Type::List(Type::Struct([&[(c"key", VARCHAR)][..], &counts, &rises].concat()).into())
}

pub fn rising(answer: RisingAnswer) -> Value {
    let rows = answer.rows.into_iter().map(|row| {
        let counts =
            [row.lower, row.upper, row.baseline_lower, row.baseline_upper].map(Value::from);
        let rises = [
            Value::Double(row.rise_lower),
            Value::Double(row.rise_upper),
            Value::Boolean(row.certain),
        ];
        Value::Struct([key(&row.key, VARCHAR)].into_iter().chain(counts).chain(rises).collect())
    });
    Value::List(rows.collect())
}

pub fn info_type() -> Type {
    Type::Struct(vec![
        (c"total", UBIGINT),
        (c"untracked_max", UBIGINT),
        (c"algorithm", VARCHAR),
        (c"key_type", VARCHAR),
        (c"memory", UBIGINT),
        (c"seed", UBIGINT),
        (c"counters", UBIGINT),
        (c"width", UBIGINT),
        (c"depth", UBIGINT),
    ])
}

pub fn info(bundle: &AnyBundle) -> Result<Value> {
    let (total, facts) = (bundle.total()?, bundle.like.facts());
    let untracked_max =
        bundle.parts.values().map(|part| part.facts().untracked_max).sum::<Option<u64>>();
    let (width, depth) = facts.dimensions.unzip();
    let size = |size: Option<usize>| size.map(|size| size as u64).into();
    Ok(Value::Struct(vec![
        total.into(),
        untracked_max.into(),
        facts.algorithm.into(),
        key_type_word(bundle.like.key_type()).into(),
        size(facts.memory),
        facts.seed.into(),
        size(facts.counters),
        size(width),
        size(depth),
    ]))
}
