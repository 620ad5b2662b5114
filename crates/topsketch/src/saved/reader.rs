//! Reads the saved form. A checksum is easy to forge, so every value is checked before it is used.

use std::borrow::Borrow;

use super::{CHECKSUM_BYTES, HEADER_BYTES, Header};
use crate::chart::{Bounds, Entry};
use crate::error::{Error, Result};
use crate::key::{KeyType, Raw, View};

pub struct Reader<'a> {
    pub header: Header,
    pub(super) body: &'a [u8],
}

/// Keys with their bounds.
pub struct Loaded<'a, R: Raw + ?Sized>(Vec<(R::Loaded<'a>, Bounds)>);

impl<R: Raw + ?Sized> Loaded<'_, R> {
    pub fn entries(&self) -> impl ExactSizeIterator<Item = Entry<'_, R>> {
        self.0.iter().map(|(key, bounds)| Entry::new(key.borrow(), *bounds))
    }
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        let header = Header::read(bytes)?;
        Ok(Self { header, body: &bytes[HEADER_BYTES..bytes.len() - CHECKSUM_BYTES] })
    }

    /// Opens bytes whose keys can be read as `key_type`.
    pub fn open(bytes: &'a [u8], key_type: KeyType) -> Result<Self> {
        let Self { header, body } = Self::new(bytes)?;
        let is_string = |key_type| matches!(key_type, KeyType::Bytes | KeyType::Text);
        if header.key_type != key_type && !(is_string(header.key_type) && is_string(key_type)) {
            let (expected, found) = (key_type.to_string(), header.key_type.to_string());
            return Err(Error::WrongKind { expected, found });
        }
        Ok(Self { header: Header { key_type, ..header }, body })
    }

    #[inline]
    pub fn number(&mut self) -> Result<u64> {
        let mut value = 0;
        for (at, &byte) in self.body.iter().take(10).enumerate() {
            value |= u128::from(byte & 0x7f) << (7 * at);
            if byte < 0x80 {
                self.body = &self.body[at + 1..];
                return value.try_into().map_err(|_| Error::damaged("a number passes 64 bits"));
            }
        }
        Err(Error::damaged("a number has no end"))
    }

    /// A parameter, which its summary goes on to check.
    pub fn size(&mut self) -> Result<usize> {
        Ok(self.number()?.try_into().unwrap_or(usize::MAX))
    }

    pub fn flag(&mut self) -> Result<bool> {
        let flag = self.number()?;
        self.ensure(flag <= 1, "a flag is neither 0 nor 1")?;
        Ok(flag == 1)
    }

    /// A count of events, which cannot exceed the total.
    #[inline]
    pub fn count(&mut self) -> Result<u64> {
        let count = self.number()?;
        self.ensure(count <= self.header.total, "a count exceeds the total")?;
        Ok(count)
    }

    /// How many items follow. Each takes a byte at least, which bounds what is allocated for them.
    pub fn length(&mut self) -> Result<usize> {
        let length = self.size()?;
        self.ensure(length <= self.body.len(), "it claims more than it holds")?;
        Ok(length)
    }

    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.length()?).map(|_| item(self)).collect()
    }

    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.length()?;
        let (bytes, rest) = self.body.split_at(length);
        self.body = rest;
        Ok(bytes)
    }

    /// Distinct keys, each with an upper above its slack. Their lowers sum to at most the total.
    pub fn entries<R: Raw + ?Sized>(&mut self) -> Result<Loaded<'a, R>> {
        let loaded = Loaded::<R>(self.list(|reader| {
            let (key, upper, slack) = (R::load(reader)?, reader.count()?, reader.count()?);
            reader.ensure(slack < upper, "a key's bounds are out of order")?;
            Ok((key, Bounds { lower: upper - slack, upper }))
        })?);
        let mut keys: Vec<&R> = loaded.entries().map(|entry| entry.key).collect();
        keys.sort_unstable();
        self.ensure(keys.is_sorted_by(|a, b| a < b), "a key is listed twice")?;
        let lowers: u128 = loaded.entries().map(|entry| u128::from(entry.lower)).sum();
        self.ensure(lowers <= self.header.total.into(), "its counts exceed the total")?;
        let is_text =
            |key: &&R| matches!(key.view(), View::Bytes(key) if str::from_utf8(key).is_ok());
        if self.header.key_type == KeyType::Text && !keys.iter().all(is_text) {
            let found = "keys that are not UTF-8".into();
            return Err(Error::WrongKind { expected: KeyType::Text.to_string(), found });
        }
        Ok(loaded)
    }

    #[inline]
    pub fn ensure(&self, sound: bool, fault: &str) -> Result<()> {
        if sound { Ok(()) } else { Err(Error::damaged(fault)) }
    }

    /// Reads the whole body with `load`.
    pub fn whole<T>(mut self, load: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let loaded = load(&mut self).map_err(|error| match error {
            Error::Parameter { .. } => Error::damaged(error),
            other => other,
        })?;
        self.ensure(self.body.is_empty(), "bytes are left over")?;
        Ok(loaded)
    }
}
