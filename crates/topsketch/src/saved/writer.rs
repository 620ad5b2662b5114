//! Writes the saved form.

use super::{BUNDLE, CHECKSUM_BYTES, Header, KEY_TYPES, KINDS, LENGTH_AT, MAGIC, VERSION};
use crate::chart::Entry;
use crate::key::{Raw, View};

pub struct Writer(pub(super) Vec<u8>);

impl Writer {
    pub fn new(header: Header) -> Self {
        let kind = KINDS.iter().take_while(|&&kind| kind != header.kind).count();
        let key_type =
            KEY_TYPES.iter().take_while(|&&key_type| key_type != header.key_type).count();
        let mut out = MAGIC.to_vec();
        out.extend(VERSION.to_le_bytes());
        out.extend([kind as u8 + 1 + if header.bundle { BUNDLE } else { 0 }, key_type as u8 + 1]);
        out.extend([0, header.seed, header.total].into_iter().flat_map(u64::to_le_bytes));
        Self(out)
    }

    /// An unsigned LEB128 integer.
    #[inline]
    pub fn number(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }

    pub fn size(&mut self, size: usize) {
        self.number(size as u64);
    }

    /// How many there are, then each.
    pub fn numbers(&mut self, values: impl ExactSizeIterator<Item = u64>) {
        self.size(values.len());
        values.for_each(|value| self.number(value));
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.size(bytes.len());
        self.0.extend_from_slice(bytes);
    }

    /// Keys with their bounds, in a chart's order so that the bytes depend on no memory layout.
    pub fn entries<'a, R: Raw + ?Sized>(&mut self, entries: impl Iterator<Item = Entry<'a, R>>) {
        let mut entries: Vec<_> = entries.collect();
        entries.sort_unstable_by(Entry::rank);
        self.size(entries.len());
        for entry in entries {
            match entry.key.view() {
                View::Bytes(bytes) => self.bytes(bytes),
                View::Integer(integer) => self.number(integer),
            }
            self.number(entry.upper);
            self.number(entry.upper - entry.lower);
        }
    }

    pub fn finish(self) -> Vec<u8> {
        let mut out = self.0;
        let length = (out.len() + CHECKSUM_BYTES) as u64;
        out[LENGTH_AT..][..8].copy_from_slice(&length.to_le_bytes());
        out.extend(crc32fast::hash(&out).to_le_bytes());
        out
    }
}
