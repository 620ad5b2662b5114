//! Keys in Arrow arrays. They are counted where they lie, without the GIL.

use arrow_array::cast::AsArray;
use arrow_array::iterator::ArrayIter;
use arrow_array::types::{Float64Type, Int64Type, UInt64Type};
use arrow_array::{Array, ArrayAccessor, ArrayRef, ArrowPrimitiveType};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::DataType;
use topsketch::KeyType;
use topsketch_engine::any::{Typed, WrongKeyType};

use super::{Arrays, Feed, Target, count_rows};
use crate::error::Result;
use crate::key::{not_a_key, only_in_frames};

/// Rows for each turn at the summary's lock. What is made for them stays in the cache.
const STEP: usize = 1 << 12;

impl Feed<'_, '_> {
    pub fn count_arrays(&mut self, mut arrays: Arrays, weights: Option<&[u64]>) -> Result<()> {
        let (target, counted) = (self.target, &mut self.counted);
        let mut count_next = || -> Result<bool> {
            let Some(array) = arrays.next().transpose()? else { return Ok(false) };
            let Some(key_type) = key_type(&array, target.state()?.0)? else {
                *counted += array.len();
                return Ok(true);
            };
            for start in (0..array.len()).step_by(STEP) {
                let rows = array.slice(start, STEP.min(array.len() - start));
                count(target, &rows, key_type, weights.map(|all| &all[*counted..][..rows.len()]))?;
                *counted += rows.len();
            }
            Ok(true)
        };
        while self.py.detach(&mut count_next)? {
            self.py.check_signals()?;
        }
        Ok(())
    }
}

/// The type to count `array` as, unless it has only nulls.
fn key_type(array: &ArrayRef, held: Option<KeyType>) -> Result<Option<KeyType>> {
    use DataType::*;
    let own = match array.data_type() {
        _ if array.logical_null_count() == array.len() => return Ok(None),
        Dictionary(..) => return key_type(array.as_any_dictionary().values(), held),
        Utf8 | LargeUtf8 | Utf8View => KeyType::Text,
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => KeyType::Bytes,
        UInt64 => KeyType::Unsigned,
        other if other.is_integer() => KeyType::Signed,
        // pandas makes floats of a column that has only nulls.
        Float64 if array.as_primitive::<Float64Type>().iter().flatten().all(f64::is_nan) => {
            return Ok(None);
        }
        other if other.is_floating() => {
            return Err(not_a_key("float; where nulls made floats of ints, use astype(\"Int64\")"));
        }
        other => return Err(only_in_frames(&other.to_string())),
    };
    let fits = |held| {
        let mut starts = (0..array.len()).step_by(STEP);
        matches!(held, KeyType::Signed | KeyType::Unsigned)
            && array.data_type().is_integer()
            && starts
                .all(|at| as_integers(&array.slice(at, STEP.min(array.len() - at)), held).is_ok())
    };
    match held {
        Some(held) if held != own && !fits(held) => Err(WrongKeyType { held, given: own }.into()),
        _ => Ok(held.or(Some(own))),
    }
}

fn as_integers(array: &ArrayRef, key_type: KeyType) -> Result<ArrayRef> {
    let wide = if key_type == KeyType::Signed { DataType::Int64 } else { DataType::UInt64 };
    Ok(cast_with_options(array, &wide, &CastOptions { safe: false, ..CastOptions::default() })?)
}

fn count(
    target: &dyn Target,
    keys: &ArrayRef,
    key_type: KeyType,
    weights: Option<&[u64]>,
) -> Result<()> {
    match keys.data_type() {
        DataType::Dictionary(..) => {
            let coded = keys.as_any_dictionary();
            let values = arrow_select::take::take(coded.values(), coded.keys(), None)?;
            count(target, &values, key_type, weights)
        }
        DataType::Utf8 => count_strings::<str>(target, keys.as_string::<i32>(), weights),
        DataType::LargeUtf8 => count_strings::<str>(target, keys.as_string::<i64>(), weights),
        DataType::Utf8View => count_strings::<str>(target, keys.as_string_view(), weights),
        DataType::Binary => count_strings::<[u8]>(target, keys.as_binary::<i32>(), weights),
        DataType::LargeBinary => count_strings::<[u8]>(target, keys.as_binary::<i64>(), weights),
        DataType::BinaryView => count_strings::<[u8]>(target, keys.as_binary_view(), weights),
        DataType::FixedSizeBinary(_) => {
            count_strings::<[u8]>(target, keys.as_fixed_size_binary(), weights)
        }
        _ if key_type == KeyType::Signed => count_integers::<Int64Type, i64>(target, keys, weights),
        _ => count_integers::<UInt64Type, u64>(target, keys, weights),
    }
}

fn count_strings<'a, K: Typed + ?Sized>(
    target: &dyn Target,
    keys: impl ArrayAccessor<Item = K::Item<'a>>,
    weights: Option<&[u64]>,
) -> Result<()> {
    if keys.null_count() > 0 {
        return count_rows::<K>(target, ArrayIter::new(keys), weights);
    }
    let keys: Vec<_> = (0..keys.len()).map(|at| keys.value(at)).collect();
    target.count(K::batch(&keys), weights)
}

fn count_integers<T, K>(target: &dyn Target, keys: &ArrayRef, weights: Option<&[u64]>) -> Result<()>
where
    T: ArrowPrimitiveType<Native = K>,
    K: for<'a> Typed<Item<'a> = K> + arrow_array::ArrowNativeTypeOp,
{
    let keys = as_integers(keys, K::KEY_TYPE)?;
    let keys = keys.as_primitive::<T>();
    match keys.null_count() {
        0 => target.count(K::batch(keys.values()), weights),
        _ => count_rows::<K>(target, keys.iter(), weights),
    }
}
