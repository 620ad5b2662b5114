//! The library's four types of key, chosen at run time.

use anyhow::{Context, Result};
use topsketch::{AsKey, KeyType};

use crate::answer::Bytes;
use crate::text::quoted;

#[derive(Clone, Copy)]
pub enum Key<'a> {
    Text(&'a str),
    Bytes(&'a [u8]),
    Integer(i64),
    /// From 2⁶³ on.
    Large(u64),
}

impl<'a> Key<'a> {
    /// Reads a key as a file or a command line writes it.
    pub fn parse(text: &'a [u8], key_type: KeyType) -> Result<Self> {
        let utf8 = || str::from_utf8(text).ok();
        let unsigned = |key: u64| key.try_into().map_or(Self::Large(key), Self::Integer);
        let (key, what) = match key_type {
            KeyType::Text => (utf8().map(Self::Text), "UTF-8 text"),
            KeyType::Signed => (
                utf8().and_then(|key| key.parse().ok()).map(Self::Integer),
                "a signed 64-bit integer",
            ),
            KeyType::Unsigned => (
                utf8().and_then(|key| key.parse().ok()).map(unsigned),
                "an unsigned 64-bit integer",
            ),
            _ => return Ok(Self::Bytes(text)),
        };
        key.with_context(|| format!("the key {} is not {what}", quoted(text)))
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

/// A key of the type `given` does not fit a summary that holds `held`.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the summary holds {held}, not {given}")]
pub struct WrongKeyType {
    pub held: KeyType,
    pub given: KeyType,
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
    /// Visits each key as a file writes it, which [`Key::parse`] reads back.
    pub fn try_for_each_text<E>(
        self,
        mut visit: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut digits = itoa::Buffer::new();
        match self {
            Self::Text(keys) => keys.iter().try_for_each(|key| visit(key.as_bytes())),
            Self::Bytes(keys) => keys.iter().try_for_each(|key| visit(key)),
            Self::Signed(keys) => {
                keys.iter().try_for_each(|&key| visit(digits.format(key).as_bytes()))
            }
            Self::Unsigned(keys) => {
                keys.iter().try_for_each(|&key| visit(digits.format(key).as_bytes()))
            }
        }
    }

    pub fn key_type(self) -> KeyType {
        match self {
            Self::Text(_) => KeyType::Text,
            Self::Bytes(_) => KeyType::Bytes,
            Self::Signed(_) => KeyType::Signed,
            Self::Unsigned(_) => KeyType::Unsigned,
        }
    }
}

/// One of the library's types of key.
pub trait Typed: topsketch::Key + Send + Sync {
    const KEY_TYPE: KeyType;

    type Item<'a>: AsKey<Self> + Copy + Sync;

    fn item(key: Key<'_>) -> Result<Self::Item<'_>, WrongKeyType>;

    fn batch<'a, 'b: 'a>(items: &'a [Self::Item<'b>]) -> Keys<'a>;

    fn items(keys: Keys<'_>) -> Result<&[Self::Item<'_>], WrongKeyType>;

    /// As the command line writes it.
    fn to_text(key: Self::Owned) -> Bytes;
}

macro_rules! typed {
    ($type:ty, $variant:ident, $item:ty, $to_text:expr, $($pattern:pat => $value:expr),+) => {
        impl Typed for $type {
            const KEY_TYPE: KeyType = KeyType::$variant;

            type Item<'a> = $item;

            #[inline(always)]
            fn item(key: Key<'_>) -> Result<Self::Item<'_>, WrongKeyType> {
                match key {
                    $($pattern => Ok($value),)+
                    _ => Err(WrongKeyType { held: Self::KEY_TYPE, given: key.key_type() }),
                }
            }

            fn batch<'a, 'b: 'a>(items: &'a [Self::Item<'b>]) -> Keys<'a> {
                Keys::$variant(items)
            }

            fn items(keys: Keys<'_>) -> Result<&[Self::Item<'_>], WrongKeyType> {
                match keys {
                    Keys::$variant(items) => Ok(items),
                    _ => Err(WrongKeyType { held: Self::KEY_TYPE, given: keys.key_type() }),
                }
            }

            fn to_text(key: Self::Owned) -> Bytes {
                Vec::from($to_text(key)).into()
            }
        }
    };
}

typed!(str, Text, &'a str, std::convert::identity, Key::Text(text) => text);
typed!([u8], Bytes, &'a [u8], std::convert::identity, Key::Bytes(bytes) => bytes);
typed!(i64, Signed, i64, |key: i64| key.to_string(), Key::Integer(integer) => integer);
typed!(u64, Unsigned, u64, |key: u64| key.to_string(),
    Key::Integer(integer @ 0..) => integer as u64, Key::Large(integer) => integer);

/// Evaluates `$body` with `$name` as the type that `$key_type` stands for.
#[macro_export]
macro_rules! with_key_type {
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

/// What `show --info` and SQL's `topsketch_info` call a type of key.
pub fn key_type_word(key_type: KeyType) -> &'static str {
    match key_type {
        KeyType::Text => "text",
        KeyType::Unsigned => "unsigned",
        KeyType::Signed => "signed",
        _ => "bytes",
    }
}
