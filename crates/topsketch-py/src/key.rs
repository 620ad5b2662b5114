//! Python's keys, as the library's four types of key.

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyFloat, PyInt, PyString};
use topsketch::{AsKey, KeyType};

use crate::fault::{Fault, Result, type_name};

#[derive(Clone, Copy)]
pub enum Key<'a> {
    Text(&'a str),
    Bytes(&'a [u8]),
    Integer(i64),
    /// From 2⁶³ on.
    Large(u64),
}

impl<'a> Key<'a> {
    /// `None` for a null.
    #[inline(always)]
    pub fn read(object: &'a Bound<PyAny>) -> Result<Option<Self>> {
        if let Ok(text) = object.cast_exact::<PyString>()
            && let Ok(text) = text.to_str()
        {
            return Ok(Some(Self::Text(text)));
        }
        if object.is_exact_instance_of::<PyInt>()
            && let Ok(integer) = object.extract()
        {
            return Ok(Some(Self::Integer(integer)));
        }
        Self::read_other(object)
    }

    fn read_other(object: &'a Bound<PyAny>) -> Result<Option<Self>> {
        if let Ok(bytes) = object.cast::<PyBytes>() {
            return Ok(Some(Self::Bytes(bytes.as_bytes())));
        }
        if let Ok(text) = object.cast::<PyString>() {
            return Ok(Some(Self::Text(text.to_str().map_err(|_| lone_surrogate())?)));
        }
        if is_null(object) {
            return Ok(None);
        }
        // A bool is an int, and would come back as one.
        if object.is_instance_of::<PyBool>() || !object.hasattr("__index__")? {
            return Err(not_a_key(&type_name(object)));
        }
        match object.extract().map(Self::Integer).or_else(|_| object.extract().map(Self::Large)) {
            Ok(key) => Ok(Some(key)),
            Err(_) if object.is_instance_of::<PyInt>() => {
                Err(Fault::of_range("an int key must fit in 64 bits"))
            }
            Err(_) => Err(not_a_key(&type_name(object))),
        }
    }

    /// The type of a summary whose first key this is.
    pub fn key_type(self) -> KeyType {
        match self {
            Self::Text(_) => KeyType::Text,
            Self::Bytes(_) => KeyType::Bytes,
            Self::Integer(_) => KeyType::Signed,
            Self::Large(_) => KeyType::Unsigned,
        }
    }
}

/// `None`, or what pandas uses for it.
pub fn is_null(object: &Bound<PyAny>) -> bool {
    object.is_none()
        || object.cast::<PyFloat>().is_ok_and(|number| number.value().is_nan())
        || object.get_type().name().is_ok_and(|name| name == "NAType" || name == "NaTType")
}

pub fn not_a_key(what: &str) -> Fault {
    Fault::of_type(format!("a key is str, bytes or int, not {what}"))
}

pub fn lone_surrogate() -> Fault {
    Fault::of_value("the text has a lone surrogate, so it is not Unicode; count it as bytes")
}

/// A key of the type `given` does not fit a summary that holds `held`.
#[cold]
pub fn misfit(held: KeyType, given: KeyType) -> Fault {
    match (held, given) {
        (KeyType::Signed, KeyType::Unsigned) => Fault::of_range(
            "the summary holds signed keys, which are below 2**63; make it with key_type=\"unsigned\"",
        ),
        (KeyType::Unsigned, KeyType::Signed) => {
            Fault::of_range("the summary holds unsigned keys, which are not negative")
        }
        _ => Fault::of_type(format!("the summary holds {} keys, not {}", name(held), name(given))),
    }
}

pub fn name(key_type: KeyType) -> &'static str {
    match key_type {
        KeyType::Text => "str",
        KeyType::Signed => "int",
        KeyType::Unsigned => "unsigned",
        _ => "bytes",
    }
}

pub fn named(given: &str) -> Result<KeyType> {
    let all = [KeyType::Text, KeyType::Bytes, KeyType::Signed, KeyType::Unsigned];
    let found = all.into_iter().find(|&key_type| name(key_type) == given);
    found.ok_or_else(|| {
        Fault::of_value(format!("key_type must be str, bytes, int or \"unsigned\", not {given}"))
    })
}

/// A batch.
#[derive(Clone, Copy)]
pub enum Keys<'a> {
    Text(&'a [&'a str]),
    Bytes(&'a [&'a [u8]]),
    Signed(&'a [i64]),
    Unsigned(&'a [u64]),
}

impl Keys<'_> {
    pub fn key_type(self) -> KeyType {
        match self {
            Self::Text(_) => KeyType::Text,
            Self::Bytes(_) => KeyType::Bytes,
            Self::Signed(_) => KeyType::Signed,
            Self::Unsigned(_) => KeyType::Unsigned,
        }
    }
}

pub trait Typed: topsketch::Key + Send + Sync {
    const KEY_TYPE: KeyType;

    type Item<'a>: AsKey<Self> + Copy + Sync;

    fn item(key: Key<'_>) -> Result<Self::Item<'_>>;

    fn batch<'a, 'b: 'a>(items: &'a [Self::Item<'b>]) -> Keys<'a>;

    fn items(keys: Keys<'_>) -> Result<&[Self::Item<'_>]>;

    /// As the command line writes it.
    fn spelt(key: Self::Owned) -> Vec<u8>;
}

macro_rules! typed {
    ($type:ty, $variant:ident, $item:ty, $spelt:expr, $($pattern:pat => $value:expr),+) => {
        impl Typed for $type {
            const KEY_TYPE: KeyType = KeyType::$variant;

            type Item<'a> = $item;

            #[inline(always)]
            fn item(key: Key<'_>) -> Result<Self::Item<'_>> {
                match key {
                    $($pattern => Ok($value),)+
                    _ => Err(misfit(Self::KEY_TYPE, key.key_type())),
                }
            }

            fn batch<'a, 'b: 'a>(items: &'a [Self::Item<'b>]) -> Keys<'a> {
                Keys::$variant(items)
            }

            fn items(keys: Keys<'_>) -> Result<&[Self::Item<'_>]> {
                match keys {
                    Keys::$variant(items) => Ok(items),
                    _ => Err(misfit(Self::KEY_TYPE, keys.key_type())),
                }
            }

            fn spelt(key: Self::Owned) -> Vec<u8> {
                $spelt(key).into()
            }
        }
    };
}

typed!(str, Text, &'a str, String::into_bytes, Key::Text(text) => text);
typed!([u8], Bytes, &'a [u8], Vec::into_boxed_slice, Key::Bytes(bytes) => bytes);
typed!(i64, Signed, i64, |key: i64| key.to_string(), Key::Integer(integer) => integer);
typed!(u64, Unsigned, u64, |key: u64| key.to_string(),
    Key::Integer(integer @ 0..) => integer as u64, Key::Large(integer) => integer);

/// Evaluates `$body` with `$name` as the type that `$key_type` stands for.
macro_rules! with_type {
    ($key_type:expr, $name:ident => $body:expr) => {
        match $key_type {
            topsketch::KeyType::Text => {
                type $name = str;
                $body
            }
            topsketch::KeyType::Signed => {
                type $name = i64;
                $body
            }
            topsketch::KeyType::Unsigned => {
                type $name = u64;
                $body
            }
            _ => {
                type $name = [u8];
                $body
            }
        }
    };
}

pub(crate) use with_type;
