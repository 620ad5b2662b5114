//! A column's values as text. No two values of a type share a text, and equal values have the same.
//!
//! The spellings are those of SQL's cast to text in DuckDB, so that a summary made there merges with one
//! of a frame.

use std::fmt::Debug;
use std::io::Write;
use std::ops::Range;

use anyhow::{Result, ensure};
use arrow_array::cast::AsArray;
use arrow_array::types::{ByteArrayType, Float32Type, Float64Type, Int64Type, UInt64Type};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BinaryViewArray, GenericByteArray, OffsetSizeTrait,
    StructArray,
};
use arrow_buffer::{ArrowNativeType, NullBuffer, ToByteSlice};
use arrow_cast::cast;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType, TimeUnit};
use arrow_select::take::take;
use bstr::ByteSlice;
use jiff::SignedDuration;
use jiff::civil::DateTime;
use topsketch_engine::Strings;

use crate::arrow::values::MAX_INLINE_VIEW_LEN;
use crate::number::{push_integer, without_trailing_zeros};

#[derive(Clone, Default)]
pub struct Texts {
    /// The text of each row. The text of a null is empty.
    pub strings: Strings,
    pub nulls: Option<NullBuffer>,
}

impl Texts {
    pub fn of(array: &ArrayRef) -> Result<Self> {
        let mut texts = Self::default();
        texts.write(array).map(|()| texts)
    }

    /// Replaces the texts with those of `array`, reusing the buffers.
    pub fn write(&mut self, array: &ArrayRef) -> Result<()> {
        self.strings.clear();
        write(array, &mut self.strings)?;
        ensure!(self.strings.byte_len() < 1 << 31, "its values are too long to count");
        self.nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
        if let Some(nulls) = &self.nulls {
            (!nulls.inner()).set_indices().for_each(|row| self.strings.spans[row] = [0, 0]);
        }
        Ok(())
    }

    /// `None` for a null.
    pub fn get(&self, row: usize) -> Option<&[u8]> {
        self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then(|| self.strings.get(row))
    }

    /// Whether the row has an empty string, which a null is not.
    pub fn is_empty(&self, row: usize) -> bool {
        self.get(row).is_some_and(<[u8]>::is_empty)
    }
}

/// Appends the text of each row. The text of a null is arbitrary, and the caller replaces it.
fn write(array: &ArrayRef, out: &mut Strings) -> Result<()> {
    use DataType::*;
    match array.data_type() {
        Utf8 => strings(array.as_string::<i32>(), out),
        LargeUtf8 => strings(array.as_string::<i64>(), out),
        Binary => strings(array.as_binary::<i32>(), out),
        LargeBinary => strings(array.as_binary::<i64>(), out),
        Utf8View => views(&array.as_string_view().clone().to_binary_view(), out),
        BinaryView => views(array.as_binary_view(), out),
        FixedSizeBinary(_) => write(&cast(array, &LargeBinary)?, out)?,
        Dictionary(..) => {
            let coded = array.as_any_dictionary();
            write(&take(coded.values(), coded.keys(), None)?, out)?
        }
        RunEndEncoded(_, values) => write(&cast(array, values.data_type())?, out)?,
        UInt64 => numbers::<UInt64Type>(array, out, push_integer),
        integer if integer.is_integer() => {
            numbers::<Int64Type>(&cast(array, &Int64)?, out, push_integer)
        }
        // Adding zero makes −0.0 the 0.0 that it equals.
        Float16 | Float32 => numbers::<Float32Type>(&cast(array, &Float32)?, out, |number, out| {
            push_float(number + 0.0, out)
        }),
        Float64 => numbers::<Float64Type>(array, out, |number, out| push_float(number + 0.0, out)),
        Date32 => numbers::<Int64Type>(&cast(array, &Int64)?, out, |days, out| {
            push_date(SignedDuration::from_hours(24 * days), out);
        }),
        Date64 => times(array, TimeUnit::Millisecond, out, |time, out| _ = push_date(time, out))?,
        Timestamp(unit, zone) => times(array, *unit, out, |time, out| {
            if let Some(time) = push_date(time, out) {
                out.push(b' ');
                push_clock(time.time().duration_since(jiff::civil::Time::midnight()), out);
                out.extend_from_slice(if zone.is_some() { b"+00" } else { b"" });
            }
        })?,
        Time32(unit) | Time64(unit) | Duration(unit) => times(array, *unit, out, push_clock)?,
        Struct(_) => structs(array.as_struct(), out)?,
        List(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item) => {
            write(&cast(array, &LargeList(item.clone()))?, out)?
        }
        LargeList(_) => {
            let lists = array.as_list::<i64>();
            sequences(lists.value_offsets(), &[lists.values()], *b"[]", out)?
        }
        Map(..) => {
            let maps = array.as_map();
            sequences(maps.value_offsets(), &[maps.keys(), maps.values()], *b"{}", out)?
        }
        _ => {
            let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())?;
            for row in 0..array.len() {
                out.push_with(|out| write!(out, "{}", formatter.value(row)))?;
            }
        }
    }
    Ok(())
}

/// Arrow stores these strings contiguously, so one copy takes them all.
fn strings<T: ByteArrayType>(array: &GenericByteArray<T>, out: &mut Strings) {
    let (offsets, all) = (array.value_offsets(), span(array.value_offsets()));
    out.bytes.extend_from_slice(&array.value_data()[all.clone()]);
    let place = |offset: T::Offset| (offset.as_usize() - all.start) as u32;
    out.spans.extend(offsets.windows(2).map(|ends| [place(ends[0]), place(ends[1])]));
}

/// A view holds a short string itself, after its length. So one copy of the views takes all of those.
fn views(array: &BinaryViewArray, out: &mut Strings) {
    out.bytes.extend_from_slice(array.views().to_byte_slice());
    for (row, &view) in array.views().iter().enumerate() {
        let start = (row * size_of::<u128>() + size_of::<u32>()) as u32;
        match view as u32 {
            len @ ..=MAX_INLINE_VIEW_LEN => out.spans.push([start, start + len]),
            _ => out.push(if array.is_valid(row) { array.value(row) } else { b"" }),
        }
    }
}

/// A value that repeats the one before it is written once, as a sorted column's mostly do.
fn numbers<T: ArrowPrimitiveType>(
    array: &ArrayRef,
    out: &mut Strings,
    push: impl Fn(T::Native, &mut Vec<u8>),
) {
    let mut last = None;
    for &number in array.as_primitive::<T>().values() {
        match out.spans.last() {
            Some(&span) if last == Some(number) => out.spans.push(span),
            _ => out.push_with(|out| push(number, out)),
        }
        last = Some(number);
    }
}

/// Appends a float in the form `1.0`, `1e+16`, `1e-05` or `nan`.
fn push_float(number: impl Debug, out: &mut Vec<u8>) {
    let start = out.len();
    _ = write!(out, "{number:?}");
    out[start..].make_ascii_lowercase();
    if let Some(at) = out[start..].find_byte(b'e') {
        let exponent = out.split_off(start + at + 1);
        _ = write!(out, "{:+03}", exponent.to_str_lossy().parse::<i32>().unwrap_or_default());
    }
}

fn times(
    array: &ArrayRef,
    unit: TimeUnit,
    out: &mut Strings,
    push: impl Fn(SignedDuration, &mut Vec<u8>),
) -> Result<()> {
    let length = match unit {
        TimeUnit::Second => SignedDuration::from_secs,
        TimeUnit::Millisecond => SignedDuration::from_millis,
        TimeUnit::Microsecond => SignedDuration::from_micros,
        TimeUnit::Nanosecond => SignedDuration::from_nanos,
    };
    let ticks = cast(array, &DataType::Int64)?;
    numbers::<Int64Type>(&ticks, out, |ticks, out| push(length(ticks), out));
    Ok(())
}

/// Appends the date that is `since_epoch` after the Unix epoch, and returns it with its time. One
/// that is out of range is written as a duration instead.
fn push_date(since_epoch: SignedDuration, out: &mut Vec<u8>) -> Option<DateTime> {
    let time = DateTime::constant(1970, 1, 1, 0, 0, 0, 0).checked_add(since_epoch).ok();
    match time {
        Some(time) => _ = write!(out, "{}", time.date()),
        None => push_clock(since_epoch, out),
    }
    time
}

/// Appends a time of day or a duration, in the form `10:05:00` or `-26:00:00.25`.
fn push_clock(length: SignedDuration, out: &mut Vec<u8>) {
    let (sign, length) = (if length.is_negative() { "-" } else { "" }, length.unsigned_abs());
    let (seconds, nanoseconds) = (length.as_secs(), length.subsec_nanos());
    let (start, hours, minutes) = (out.len(), seconds / 3600, seconds / 60 % 60);
    _ = write!(out, "{sign}{hours:02}:{minutes:02}:{:02}.{nanoseconds:09}", seconds % 60);
    out.truncate(start + without_trailing_zeros(&out[start..]).len());
}

/// Appends each struct in the form `{'name': a, 'size': 2}`.
fn structs(array: &StructArray, out: &mut Strings) -> Result<()> {
    let members = array.columns().iter().map(Members::new).collect::<Result<Vec<_>>>()?;
    for row in 0..array.len() {
        out.push_with(|out| {
            out.push(b'{');
            for (at, (field, member)) in array.fields().iter().zip(&members).enumerate() {
                out.extend_from_slice(if at > 0 { b", " } else { b"" });
                push_quoted(field.name().as_bytes(), out);
                out.extend_from_slice(b": ");
                member.push(row, out);
            }
            out.push(b'}');
        });
    }
    Ok(())
}

/// A list as `[a, b]`, or a map, whose items have two `parts`, as `{a=1, b=2}`.
fn sequences<O: OffsetSizeTrait>(
    offsets: &[O],
    parts: &[&ArrayRef],
    [open, close]: [u8; 2],
    out: &mut Strings,
) -> Result<()> {
    let all = span(offsets);
    let parts = parts.iter().map(|part| Members::new(&part.slice(all.start, all.len())));
    let parts = parts.collect::<Result<Vec<_>>>()?;
    for items in offsets.windows(2).map(span) {
        out.push_with(|out| {
            out.push(open);
            for item in items.clone() {
                out.extend_from_slice(if item > items.start { b", " } else { b"" });
                for (at, part) in parts.iter().enumerate() {
                    out.extend((at > 0).then_some(b'='));
                    part.push(item - all.start, out);
                }
            }
            out.push(close);
        });
    }
    Ok(())
}

fn span<O: OffsetSizeTrait>(offsets: &[O]) -> Range<usize> {
    offsets[0].as_usize()..offsets[offsets.len() - 1].as_usize()
}

/// The members of structs, lists or maps. A member is quoted if it could be mistaken for a null or
/// for punctuation.
struct Members {
    texts: Texts,
    is_nested: bool,
    is_binary: bool,
}

impl Members {
    fn new(array: &ArrayRef) -> Result<Self> {
        let data_type = array.data_type();
        let is_binary = super::Kind::of(data_type) == super::Kind::Bytes;
        Ok(Self { texts: Texts::of(array)?, is_nested: data_type.is_nested(), is_binary })
    }

    fn push(&self, row: usize, out: &mut Vec<u8>) {
        let Some(text) = self.texts.get(row) else { return out.extend_from_slice(b"NULL") };
        let text = if self.is_binary { &printable(text) } else { text };
        let is_unclear = || {
            text.is_empty()
                || text.trim_ascii().len() < text.len()
                || text.eq_ignore_ascii_case(b"null")
                || text.find_byteset(br#""'\(),:=[]{}"#).is_some()
        };
        if !self.is_nested && is_unclear() {
            push_quoted(text, out);
        } else {
            out.extend_from_slice(text);
        }
    }
}

fn printable(bytes: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    for &byte in bytes {
        match byte {
            b' '..=b'~' if !br#"\'""#.contains(&byte) => text.push(byte),
            _ => _ = write!(text, "\\x{byte:02X}"),
        }
    }
    text
}

fn push_quoted(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'\'');
    for &byte in text {
        out.extend(matches!(byte, b'\'' | b'\\').then_some(b'\\'));
        out.push(byte);
    }
    out.push(b'\'');
}
