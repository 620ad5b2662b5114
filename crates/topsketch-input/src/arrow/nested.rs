//! Paths into lists and maps: `tags[]`, `items[0].name`, `headers.host`.

use anyhow::{Context, Result, bail};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, MapArray, make_array};
use arrow_data::transform::MutableArrayData;
use arrow_schema::DataType;
use topsketch_engine::text::{listed, quoted};

use super::values::Values;
use crate::names::{Step, after_name, first_step};

/// A column's values. If the path has `[]`, they are list elements, and the row of each comes with
/// them.
pub type Found = (ArrayRef, Option<Vec<u32>>);

/// Follows `field` from `array`, the top-level column `root`, which it starts with. It must end at plain
/// values, unless the caller `takes_nested` ones.
pub fn find(mut array: ArrayRef, root: &str, field: &str, takes_nested: bool) -> Result<Found> {
    let (mut path, mut rows) =
        (after_name(field, root.as_bytes()).unwrap_or_default(), None::<Vec<u32>>);
    let unknown = || format!("there is no column {}", quoted(field));
    loop {
        if path.is_empty() && takes_nested {
            return Ok((array, rows));
        }
        if let DataType::LargeList(item)
        | DataType::FixedSizeList(item, _)
        | DataType::ListView(item)
        | DataType::LargeListView(item) = array.data_type()
        {
            array = arrow_cast::cast(&array, &DataType::List(item.clone()))?;
        }
        let valid = |row: &usize| array.is_valid(*row);
        let (inner, indices): (_, Vec<Option<u32>>) = match (array.data_type(), first_step(path)) {
            (DataType::Struct(fields), _) if path.is_empty() => {
                let members = fields.iter().map(|member| format!("{field}.{}", member.name()));
                bail!(name_a_member(field, members))
            }
            (DataType::Struct(fields), _) => {
                let named = fields.iter().enumerate().filter_map(|(at, inner)| {
                    Some((at, after_name(path, inner.name().as_bytes())?))
                });
                let known = || {
                    format!(
                        "{}; the members of {} are {}",
                        unknown(),
                        quoted(&field[..field.len() - path.len()]),
                        listed(fields.iter().map(|inner| inner.name()))
                    )
                };
                let at;
                (at, path) = named.min_by_key(|(_, rest)| rest.len()).with_context(known)?;
                (
                    array.as_struct().column(at).clone(),
                    (0..array.len()).map(|row| valid(&row).then_some(row as u32)).collect(),
                )
            }
            (DataType::List(_) | DataType::Map(..), step) => {
                let (offsets, inner): (_, ArrayRef) = match array.as_map_opt() {
                    Some(map) => (map.value_offsets(), std::sync::Arc::new(map.entries().clone())),
                    None => (
                        array.as_list::<i32>().value_offsets(),
                        array.as_list::<i32>().values().clone(),
                    ),
                };
                let elements = |row: usize| {
                    offsets[row] as u32..offsets[row + usize::from(valid(&row))] as u32
                };
                let all = 0..array.len();
                match (step, array.as_map_opt()) {
                    (Some((Step::At(at), rest)), _) => {
                        path = rest;
                        (inner, all.map(|row| elements(row).nth(at)).collect())
                    }
                    (Some((Step::Each, rest)), _) => {
                        let row_of =
                            |row: usize| rows.as_ref().map_or(row as u32, |rows| rows[row]);
                        (path, rows) = (
                            rest,
                            Some(
                                all.clone()
                                    .flat_map(|row| elements(row).map(move |_| row))
                                    .map(row_of)
                                    .collect(),
                            ),
                        );
                        (inner, all.flat_map(elements).map(Some).collect())
                    }
                    (None, Some(map))
                        if path.starts_with('.') && !path.starts_with(".key_value.") =>
                    {
                        // A key may have dots, unless the path must go on after it.
                        let end = path[1..]
                            .find(['.', '['])
                            .filter(|_| map.value_type().is_nested())
                            .map_or(path.len(), |at| at + 1);
                        let (keys, key) = (Values::new(map.keys())?, &path.as_bytes()[1..end]);
                        path = &path[end..];
                        (
                            map.values().clone(),
                            all.map(|row| elements(row).find(|&at| keys.get(at as usize) == key))
                                .collect(),
                        )
                    }
                    (_, map) if path.is_empty() => bail!(name_an_element(field, map)),
                    (_, map) => {
                        let column = &field[..field.len() - path.len()];
                        bail!("{}; {}", unknown(), name_an_element(column, map))
                    }
                }
            }
            _ if path.is_empty() => return Ok((array, rows)),
            _ => bail!(unknown()),
        };
        array = take(&inner, &indices)?;
    }
}

/// The message for a `field` that ends at a struct. `members` are the fields that go on into it.
pub fn name_a_member(field: &str, members: impl Iterator<Item = String>) -> String {
    let (field, members) = (quoted(field), listed(members));
    format!("column {field} is a struct, not a single value; name one of its members: {members}")
}

/// The advice for the list or `map` at the path `column`.
fn name_an_element(column: &str, map: Option<&MapArray>) -> String {
    let longer = |end: &str| quoted(format!("{column}{end}"));
    let (kind, advice) = match map {
        Some(map) => {
            let (one, keys) =
                (longer(".KEY"), longer(&format!("[].{}", map.entries_fields().0.name())));
            ("map", format!("{one} gives the value of one key, and {keys} gives each key"))
        }
        None => (
            "list",
            format!("{} gives each element, and {} the first", longer("[]"), longer("[0]")),
        ),
    };
    format!("column {} is a {kind}, not a single value; {advice}", quoted(column))
}

/// If any column holds list elements, repeats the values of the others once for each element.
/// Returns the columns, and in that case the row of each element.
pub fn aligned(columns: Vec<Found>) -> Result<(Vec<ArrayRef>, Option<Vec<u32>>)> {
    let rows = columns.iter().find_map(|(_, rows)| rows.clone());
    let repeated = |(array, own): Found| match &rows {
        Some(rows) if own.is_none() => {
            take(&array, &Vec::from_iter(rows.iter().copied().map(Some)))
        }
        _ => Ok(array),
    };
    Ok((columns.into_iter().map(repeated).collect::<Result<_>>()?, rows))
}

/// The values at `rows`, and a null for each `None`. Arrow's own kernel for this is built unoptimised.
fn take(array: &ArrayRef, rows: &[Option<u32>]) -> Result<ArrayRef> {
    let values = array.to_data();
    let mut taken = MutableArrayData::try_new(vec![&values], rows.contains(&None), rows.len())?;
    for run in rows.chunk_by(|row, next| row.map(|row| row + 1) == *next) {
        match run[0] {
            Some(first) => taken.try_extend(0, first as usize, first as usize + run.len())?,
            None => taken.try_extend_nulls(run.len())?,
        }
    }
    Ok(make_array(taken.freeze()))
}
