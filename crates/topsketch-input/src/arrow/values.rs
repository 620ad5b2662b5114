//! An Arrow column's values as text, spelt as the other formats spell them.
//!
//! Arrow's casts are built unoptimised, so the types that files usually have are read without them.

use anyhow::Result;
use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrowPrimitiveType, BinaryViewArray, StringViewArray};
use arrow_cast::cast;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType, TimeUnit};
use topsketch_engine::MAX_KEY_BYTES;
use topsketch_engine::Strings;
use topsketch_engine::time;

use crate::number::{push_float, push_integer, without_trailing_zeros};

/// The longest string that a view holds itself.
pub const MAX_INLINE_VIEW_LEN: u32 = 12;

/// In a plain page, a string's length comes before it.
const LENGTH_BYTES: u32 = 4;

/// The text of each value of a column. The text of a null is empty.
pub enum Values {
    Stored(BinaryViewArray),
    Written(Strings),
}

impl Values {
    pub fn new(array: &dyn Array) -> Result<Self> {
        use DataType::*;
        Ok(match array.data_type() {
            Utf8View => Self::Stored(array.as_string_view().clone().to_binary_view()),
            BinaryView => Self::Stored(array.as_binary_view().clone()),
            Utf8 => Self::Stored(StringViewArray::from(array.as_string::<i32>()).to_binary_view()),
            Binary => Self::Stored(array.as_binary::<i32>().into()),
            LargeUtf8 => return Self::new(&cast(array, &Utf8View)?),
            LargeBinary => return Self::new(&cast(array, &BinaryView)?),
            FixedSizeBinary(_) => return Self::new(&cast(array, &Binary)?),
            Dictionary(_, values) => return Self::new(&cast(array, values)?),
            Int8 => Self::numbers::<Int8Type>(array, push_integer),
            Int16 => Self::numbers::<Int16Type>(array, push_integer),
            Int32 => Self::numbers::<Int32Type>(array, push_integer),
            Int64 => Self::numbers::<Int64Type>(array, push_integer),
            UInt8 => Self::numbers::<UInt8Type>(array, push_integer),
            UInt16 => Self::numbers::<UInt16Type>(array, push_integer),
            UInt32 => Self::numbers::<UInt32Type>(array, push_integer),
            UInt64 => Self::numbers::<UInt64Type>(array, push_integer),
            Float32 => Self::numbers::<Float32Type>(array, push_float),
            Float64 => Self::numbers::<Float64Type>(array, push_float),
            &Timestamp(unit, Some(_)) => {
                let in_utc = cast(&cast(array, &Int64)?, &Timestamp(unit, None))?;
                Self::formatted(&in_utc, |text, out| out.extend(text.iter().chain(b"Z")))?
            }
            decimal if decimal.is_decimal() => {
                Self::formatted(array, |text, out| out.extend(without_trailing_zeros(text)))?
            }
            _ => Self::formatted(array, |text, out| out.extend(text))?,
        })
    }

    fn numbers<T: ArrowPrimitiveType>(
        array: &dyn Array,
        push: impl Fn(T::Native, &mut Vec<u8>),
    ) -> Self {
        let mut values = Strings::default();
        for number in array.as_primitive::<T>() {
            values.push_with(|out| {
                if let Some(number) = number {
                    push(number, out)
                }
            });
        }
        Self::Written(values)
    }

    /// Uses Arrow's own formatting. A date that is out of range becomes an error text with its
    /// number.
    fn formatted(array: &dyn Array, push: impl Fn(&[u8], &mut Vec<u8>)) -> Result<Self> {
        let (formatter, mut values) =
            (ArrayFormatter::try_new(array, &FormatOptions::new())?, Strings::default());
        for row in 0..array.len() {
            let value = array.is_valid(row).then(|| formatter.value(row).to_string());
            values.push_with(|out| {
                if let Some(text) = value {
                    push(text.as_bytes(), out)
                }
            });
        }
        Ok(Self::Written(values))
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> &[u8] {
        match self {
            Self::Stored(array) if array.is_null(row) => b"",
            Self::Stored(array) => array.value(row),
            Self::Written(values) => values.get(row),
        }
    }

    /// Adds all values as keys, with one copy for each run of strings that are adjacent in a page.
    /// Returns false, and adds none, if any value is null, empty or too long.
    pub fn push_if_all_are_keys(&self, keys: &mut Strings) -> bool {
        let Self::Stored(array) = self else { return false };
        let (fit, bytes) = array.lengths().fold((true, 0), |(fit, bytes), len| {
            (fit & (1..=MAX_KEY_BYTES).contains(&(len as usize)), bytes + len as usize)
        });
        if !fit || bytes > MAX_KEY_BYTES || array.null_count() > 0 {
            return false;
        }
        let mut row = 0;
        while row < array.len() {
            // A view is a length, a prefix, a page and an offset. It holds a short string itself.
            let place = |view: u128| (view as u32, (view >> 64) as u32, (view >> 96) as u32);
            let (len, page, start) = place(array.views()[row]);
            if len <= MAX_INLINE_VIEW_LEN {
                keys.push(array.value(row));
                row += 1;
                continue;
            }
            let (base, before, mut next) = (keys.bytes.len() as u32, keys.len(), start);
            keys.spans.extend(array.views()[row..].iter().map_while(|&view| {
                let (len, its_page, offset) = place(view);
                (len > MAX_INLINE_VIEW_LEN && (its_page, offset) == (page, next)).then(|| {
                    next = offset + len + LENGTH_BYTES;
                    [base + (offset - start), base + (offset - start) + len]
                })
            }));
            let run = start as usize..(next - LENGTH_BYTES) as usize;
            keys.bytes.extend_from_slice(&array.data_buffers()[page as usize][run]);
            row += keys.len() - before;
        }
        true
    }
}

/// A timestamp column's times in milliseconds. Returns `None` if any is null or out of range, or if
/// they have no zone and `is_utc` is false.
pub fn times(array: &dyn Array, is_utc: bool) -> Option<Vec<i64>> {
    let DataType::Timestamp(unit, zone) = array.data_type() else { return None };
    let ticks = cast(array, &DataType::Int64).ok().filter(|_| is_utc || zone.is_some())?;
    let milliseconds = |ticks: i64| match unit {
        TimeUnit::Second => ticks.saturating_mul(1000),
        TimeUnit::Millisecond => ticks,
        TimeUnit::Microsecond => ticks.div_euclid(1000),
        TimeUnit::Nanosecond => ticks.div_euclid(1_000_000),
    };
    ticks
        .as_primitive::<Int64Type>()
        .iter()
        .map(|ticks| ticks.map(milliseconds).filter(time::is_in_range))
        .collect()
}
