//! Weights: whole numbers that are not negative. A null weight counts nothing.

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, DecimalType, Float64Type, Int64Type, UInt64Type};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType};
use arrow_cast::cast;
use arrow_schema::DataType;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt};

use super::Column;
use crate::error::{Error, Result, type_name};
use crate::key::is_null;

fn unfit(weight: impl std::fmt::Display) -> Error {
    Error::of_value(format!("a weight is a whole number from 0 to 2**64 - 1, not {weight}"))
}

fn not_a_number(what: impl std::fmt::Display) -> Error {
    Error::of_type(format!("a weight is a whole number, not {what}"))
}

pub fn uneven(which: &str) -> Error {
    Error::of_value(format!("there are {which} weights than keys"))
}

fn whole(weight: f64) -> Result<u64> {
    let is_whole = weight.fract() == 0.0 && (0.0..u64::MAX as f64).contains(&weight);
    if is_whole || weight.is_nan() { Ok(weight as u64) } else { Err(unfit(weight)) }
}

fn read(object: &Bound<PyAny>) -> Result<u64> {
    if let Ok(number) = object.cast::<PyFloat>() {
        return whole(number.value());
    }
    match object.extract() {
        Ok(weight) => Ok(weight),
        Err(_) if is_null(object) => Ok(0),
        Err(_) if object.is_instance_of::<PyInt>() || object.hasattr("__index__")? => {
            Err(unfit(object))
        }
        // A `Decimal`, a `Fraction`, or one of NumPy's floats.
        Err(_) if object.hasattr("as_integer_ratio")? => {
            match object.call_method0("as_integer_ratio").and_then(|ratio| ratio.extract()) {
                Ok((weight, 1u8)) => Ok(weight),
                _ => Err(unfit(object)),
            }
        }
        Err(_) => Err(not_a_number(type_name(object))),
    }
}

pub fn weight_of(object: &Bound<PyAny>) -> PyResult<u64> {
    Ok(read(object)?)
}

type Items<'py> = Box<dyn Iterator<Item = Result<u64>> + 'py>;

fn items(array: &ArrayRef) -> Result<Items<'static>> {
    fn each<T: ArrowPrimitiveType>(
        array: &ArrayRef,
        convert: impl Fn(T::Native) -> Result<u64> + 'static,
    ) -> Items<'static> {
        let array = array.as_primitive::<T>().clone();
        Box::new(
            (0..array.len())
                .map(move |at| if array.is_null(at) { Ok(0) } else { convert(array.value(at)) }),
        )
    }
    Ok(match array.data_type() {
        DataType::UInt64 => each::<UInt64Type>(array, Ok),
        &DataType::Decimal128(digits, scale @ 0..=38) => {
            let one = 10i128.pow(scale as u32);
            each::<Decimal128Type>(array, move |weight| {
                let whole = u64::try_from(weight / one).ok().filter(|_| weight % one == 0);
                whole.ok_or_else(|| unfit(Decimal128Type::format_decimal(weight, digits, scale)))
            })
        }
        other if other.is_integer() || other.is_null() => {
            each::<Int64Type>(&cast(array, &DataType::Int64)?, |weight| {
                weight.try_into().map_err(|_| unfit(weight))
            })
        }
        other if other.is_floating() => {
            each::<Float64Type>(&cast(array, &DataType::Float64)?, whole)
        }
        other => return Err(not_a_number(other)),
    })
}

pub struct Weights<'py>(std::iter::Enumerate<Items<'py>>);

impl<'py> Weights<'py> {
    pub fn new(values: &Bound<'py, PyAny>) -> Result<Self> {
        let py = values.py();
        let items: Items = match Column::new(values)? {
            Column::Objects(objects) => {
                Box::new((0..objects.len()).map(move |at| read(&objects.get(at)?)))
            }
            Column::Iterator(objects) => Box::new(objects.map(|object| read(&object?))),
            Column::Arrays(mut arrays) => Box::new(
                std::iter::from_fn(move || py.detach(|| arrays.next())).flat_map(|array| {
                    let failed = |error| Box::new(std::iter::once(Err(error))) as Items;
                    array.and_then(|array| items(&array)).unwrap_or_else(failed)
                }),
            ),
        };
        Ok(Self(items.enumerate()))
    }

    /// The weights of `keys` keys, if a summary with this `total` has room for them all.
    pub fn exactly(self, keys: usize, total: u64) -> Result<Vec<u64>> {
        let weights = self.take(keys + 1).collect::<Result<Vec<_>>>()?;
        if weights.len() != keys {
            return Err(uneven(if weights.len() < keys { "fewer" } else { "more" }));
        }
        let sum = weights.iter().try_fold(total, |sum, &weight| sum.checked_add(weight));
        Ok(sum.map(|_| weights).ok_or(topsketch::Error::Overflow)?)
    }
}

impl Iterator for Weights<'_> {
    type Item = Result<u64>;

    fn next(&mut self) -> Option<Self::Item> {
        let (at, weight) = self.0.next()?;
        Some(weight.map_err(|error| error.at("weights", at)))
    }
}
