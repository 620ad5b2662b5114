//! Turns the texts of an answer's keys and groups back into a frame's values.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use arrow_array::{Array, ArrayRef, UInt32Array, new_null_array};
use arrow_schema::DataType;
use arrow_select::concat::concat;
use arrow_select::take::take;
use topsketch_engine::text::split_key;

use super::text::Texts;
use super::{Frame, group};
use crate::field::Field;

/// The type of a field's values, apart from how they are stored.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Text,
    Bytes,
    Signed,
    Unsigned,
    Other(DataType),
}

impl Kind {
    pub(super) fn of(data_type: &DataType) -> Self {
        use DataType::*;
        match data_type {
            Dictionary(_, values) => Self::of(values),
            RunEndEncoded(_, values) => Self::of(values.data_type()),
            Utf8 | LargeUtf8 | Utf8View | Null => Self::Text,
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Self::Bytes,
            UInt64 => Self::Unsigned,
            integer if integer.is_integer() => Self::Signed,
            other => Self::Other(other.clone()),
        }
    }
}

impl Frame {
    /// The type of a field as a user wrote it, unless functions or a path into JSON make text of it.
    pub fn kind(&self, written: &str) -> Result<Option<Kind>> {
        let field = Field::parse(written, |name| self.has(name));
        let path = self.path(field.name)?;
        if field.name != written || !path.is_whole && !path.empty.data_type().is_nested() {
            return Ok(None);
        }
        Ok(Some(Kind::of(path.follow(&path.empty)?.0.data_type())))
    }

    /// The place in the table of the column that the field is, if it is a whole one.
    pub fn place(&self, written: &str) -> Option<usize> {
        self.path(written).ok().filter(|path| path.is_whole).map(|path| path.place)
    }
}

/// One field of many keys or groups.
pub enum Typed {
    /// Texts that spell their values plainly, and `None` for a null.
    Plain(Kind, Vec<Option<Vec<u8>>>),
    Array(ArrayRef),
}

/// The values of each of `fields` in `texts`, which are keys or groups that were counted in `frames`.
pub fn values(
    frames: &[&Frame],
    fields: &[String],
    texts: &[Vec<u8>],
    are_groups: bool,
) -> Result<Vec<Typed>> {
    let split = Vec::from_iter(texts.iter().map(|text| split_key(text, fields.len())));
    ensure!(split.iter().all(|parts| parts.len() == fields.len()), "a key lacks a field");
    let column = |(at, field): (usize, &String)| {
        let kind = frames[0].kind(field)?;
        let is_named = are_groups && kind.is_some();
        let texts = split.iter().map(|parts| &parts[at][..]);
        let texts = texts.map(|text| if is_named { group::text(text) } else { Some(text) });
        Ok(match kind.unwrap_or(Kind::Text) {
            Kind::Other(data_type) => {
                Typed::Array(look_up(frames, field, &data_type, &Vec::from_iter(texts))?)
            }
            plain => Typed::Plain(plain, texts.map(|text| text.map(Into::into)).collect()),
        })
    };
    fields.iter().enumerate().map(column).collect()
}

/// Takes each value from the first row that has its text, so that no type needs a parser. The keys of a
/// chart are frequent, and so this mostly ends early.
fn look_up(
    frames: &[&Frame],
    field: &str,
    data_type: &DataType,
    wanted: &[Option<&[u8]>],
) -> Result<ArrayRef> {
    let mut places: HashMap<&[u8], Option<u32>> =
        wanted.iter().flatten().map(|&text| (text, None)).collect();
    let (mut found, mut count) = (vec![new_null_array(data_type, 0)], 0);
    let mut texts = Texts::default();
    for frame in frames {
        let path = frame.path(field)?;
        for unit in frame.units() {
            if count == places.len() {
                break;
            }
            let (array, mut rows) = (path.find(&unit)?.0, Vec::new());
            texts.write(&array)?;
            let spans = &texts.strings.spans;
            for row in (0..array.len()).filter(|&row| row == 0 || spans[row] != spans[row - 1]) {
                if let Some(place @ None) = texts.get(row).and_then(|text| places.get_mut(text)) {
                    *place = Some((count + rows.len()) as u32);
                    rows.push(row as u32);
                }
            }
            count += rows.len();
            found
                .push(arrow_cast::cast(&take(&array, &UInt32Array::from(rows), None)?, data_type)?);
        }
    }
    ensure!(count == places.len(), "the frame changed while it was read");
    let order = UInt32Array::from_iter(wanted.iter().map(|&text| places[text?]));
    Ok(take(&concat(&Vec::from_iter(found.iter().map(AsRef::as_ref)))?, &order, None)?)
}
