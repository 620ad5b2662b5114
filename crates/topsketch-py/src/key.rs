//! Python's keys, as the library's four types of key.

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyFloat, PyInt, PyString};
use topsketch::KeyType;
use topsketch_engine::any::Key;

use crate::error::{Error, Result, key_type_name, type_name};

/// `None` for a null.
#[inline(always)]
pub fn read<'a>(object: &'a Bound<PyAny>) -> Result<Option<Key<'a>>> {
    if let Ok(text) = object.cast_exact::<PyString>()
        && let Ok(text) = text.to_str()
    {
        return Ok(Some(Key::Text(text)));
    }
    if object.is_exact_instance_of::<PyInt>()
        && let Ok(integer) = object.extract()
    {
        return Ok(Some(Key::Integer(integer)));
    }
    read_other(object)
}

fn read_other<'a>(object: &'a Bound<PyAny>) -> Result<Option<Key<'a>>> {
    if let Ok(bytes) = object.cast::<PyBytes>() {
        return Ok(Some(Key::Bytes(bytes.as_bytes())));
    }
    if let Ok(text) = object.cast::<PyString>() {
        return Ok(Some(Key::Text(text.to_str().map_err(|_| lone_surrogate())?)));
    }
    if is_null(object) {
        return Ok(None);
    }
    // A bool is an int, and would come back as one.
    if object.is_instance_of::<PyBool>() || !object.hasattr("__index__")? {
        let refusal = if object.is_instance_of::<PyFloat>() { not_a_key } else { only_in_frames };
        return Err(refusal(&type_name(object)));
    }
    match object.extract().map(Key::Integer).or_else(|_| object.extract().map(Key::Large)) {
        Ok(key) => Ok(Some(key)),
        Err(_) if object.is_instance_of::<PyInt>() => {
            Err(Error::of_range("an int key must fit in 64 bits"))
        }
        Err(_) => Err(not_a_key(&type_name(object))),
    }
}

/// `None`, or what pandas uses for it.
pub fn is_null(object: &Bound<PyAny>) -> bool {
    object.is_none()
        || object.cast::<PyFloat>().is_ok_and(|number| number.value().is_nan())
        || object.get_type().name().is_ok_and(|name| name == "NAType" || name == "NaTType")
}

/// A key to look up, which cannot be null.
pub fn required<'a>(object: &'a Bound<PyAny>) -> Result<Key<'a>> {
    read(object)?.ok_or_else(|| not_a_key(&type_name(object)))
}

pub fn not_a_key(what: &str) -> Error {
    Error::of_type(format!("a key is str, bytes or int, not {what}"))
}

pub fn only_in_frames(what: &str) -> Error {
    not_a_key(&format!("{what}; topsketch.top counts a column of any type"))
}

pub fn lone_surrogate() -> Error {
    Error::of_value("the text has a lone surrogate, so it is not Unicode; count it as bytes")
}

pub fn named(given: &str) -> Result<KeyType> {
    let all = [KeyType::Text, KeyType::Bytes, KeyType::Signed, KeyType::Unsigned];
    let found = all.into_iter().find(|&key_type| key_type_name(key_type) == given);
    found.ok_or_else(|| {
        Error::of_value(format!("key_type must be str, bytes, int or \"unsigned\", not {given}"))
    })
}
