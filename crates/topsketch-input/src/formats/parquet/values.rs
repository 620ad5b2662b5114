//! An Arrow column's values as text, spelt as the other formats spell them.

use std::io::Write;

use anyhow::Result;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int64Type, UInt64Type};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, BinaryViewArray, RecordBatch, make_array};
use arrow_cast::cast;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType, TimeUnit};

use crate::events::Strings;
use crate::number::{push_float, push_integer};
use crate::time;

/// The column at `path`, null wherever a struct around it is.
pub fn leaf(batch: &RecordBatch, path: &[String]) -> Option<ArrayRef> {
    path[1..].iter().try_fold(batch.column_by_name(&path[0])?.clone(), |outer, name| {
        let inner = outer.as_struct_opt()?.column_by_name(name)?;
        if outer.null_count() == 0 {
            return Some(inner.clone());
        }
        let valid = (0..inner.len()).map(|row| outer.is_valid(row) && inner.is_valid(row));
        inner.to_data().into_builder().nulls(Some(valid.collect())).build().ok().map(make_array)
    })
}

/// A null is empty.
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
            Utf8 | LargeUtf8 => return Self::new(&cast(array, &Utf8View)?),
            Binary | LargeBinary => return Self::new(&cast(array, &BinaryView)?),
            Dictionary(_, values) => return Self::new(&cast(array, values)?),
            Int8 | Int16 | Int32 | UInt8 | UInt16 | UInt32 => {
                return Self::new(&cast(array, &Int64)?);
            }
            Int64 => Self::numbers::<Int64Type>(array, push_integer),
            UInt64 => Self::numbers::<UInt64Type>(array, push_integer),
            Float32 => Self::numbers::<Float32Type>(array, push_float),
            Float64 => Self::numbers::<Float64Type>(array, push_float),
            &Timestamp(unit, Some(_)) => {
                Self::formatted(&cast(&cast(array, &Int64)?, &Timestamp(unit, None))?, "Z")?
            }
            _ => Self::formatted(array, "")?,
        })
    }

    fn numbers<T: ArrowPrimitiveType>(
        array: &dyn Array,
        push: impl Fn(T::Native, &mut Vec<u8>),
    ) -> Self {
        let mut values = Strings::default();
        for number in array.as_primitive::<T>() {
            values.push_with(|out| number.into_iter().for_each(|number| push(number, out)));
        }
        Self::Written(values)
    }

    fn formatted(array: &dyn Array, suffix: &str) -> Result<Self> {
        let (formatter, mut values) =
            (ArrayFormatter::try_new(array, &FormatOptions::new())?, Strings::default());
        for row in 0..array.len() {
            let value =
                array.is_valid(row).then(|| formatter.value(row).try_to_string()).transpose()?;
            values.push_with(|out| value.map_or(Ok(()), |value| write!(out, "{value}{suffix}")))?;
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
}

/// A column's times, if they are instants or `is_utc` says how to read them, and all are in range.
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
