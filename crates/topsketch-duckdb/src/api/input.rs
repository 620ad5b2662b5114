//! A function's arguments. DuckDB flattens each before a callback sees it.

use std::slice;

use libduckdb_sys as ffi;

use super::Owned;
use super::types::{id, owned};

/// A string or a BLOB takes 16 bytes: its length, and then up to 12 of its own or else a pointer.
const STRING_WIDTH: usize = 16;
const MOST_INLINE: usize = 12;

pub struct Column<'a> {
    pub(super) vector: ffi::duckdb_vector,
    pub(super) logical: Owned<ffi::duckdb_logical_type>,
    pub id: id::Id,
    /// The type that its values are stored as. A DECIMAL and an ENUM are integers.
    pub(super) stored: id::Id,
    pub len: usize,
    /// `width` bytes for each row. Those of a NULL mean nothing.
    data: &'a [u8],
    width: usize,
    /// A bit for each row, unless none is NULL.
    validity: Option<&'a [u64]>,
}

fn le<const N: usize>(raw: &[u8]) -> [u8; N] {
    raw.try_into().expect("the width is that of the type")
}

impl<'a> Column<'a> {
    /// # Safety
    ///
    /// `chunk` must be flat, and stay as it is for `'a`.
    pub(super) unsafe fn all_of(chunk: ffi::duckdb_data_chunk) -> Vec<Self> {
        // SAFETY: each vector has the chunk's number of rows.
        unsafe {
            let len = ffi::duckdb_data_chunk_get_size(chunk) as usize;
            let columns = 0..ffi::duckdb_data_chunk_get_column_count(chunk);
            columns.map(|at| Self::new(ffi::duckdb_data_chunk_get_vector(chunk, at), len)).collect()
        }
    }

    /// # Safety
    ///
    /// `vector` must be flat, have `len` rows, and stay as it is for `'a`.
    pub(super) unsafe fn new(vector: ffi::duckdb_vector, len: usize) -> Self {
        // SAFETY: the widths are those of DuckDB's layouts, and a type with none is not read.
        unsafe {
            let logical = owned(ffi::duckdb_vector_get_column_type(vector));
            let id = ffi::duckdb_get_type_id(logical.0);
            let stored = match id {
                id::DECIMAL => ffi::duckdb_decimal_internal_type(logical.0),
                id::ENUM => ffi::duckdb_enum_internal_type(logical.0),
                _ => id,
            };
            let width = match id {
                id::VARCHAR | id::BLOB => STRING_WIDTH,
                id::LIST | id::MAP => size_of::<ffi::duckdb_list_entry>(),
                _ => id::width(stored).unwrap_or(0),
            };
            let data = match len * width {
                0 => &[],
                bytes => slice::from_raw_parts(ffi::duckdb_vector_get_data(vector).cast(), bytes),
            };
            let validity = ffi::duckdb_vector_get_validity(vector);
            let validity = (!validity.is_null())
                .then(|| slice::from_raw_parts(validity.cast_const(), len.div_ceil(64)));
            Self { vector, logical, id, stored, len, data, width, validity }
        }
    }

    pub fn may_have_nulls(&self) -> bool {
        self.validity.is_some() || self.id == id::SQLNULL
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.id == id::SQLNULL
            || self.validity.is_some_and(|bits| bits[row / 64] >> (row % 64) & 1 == 0)
    }

    pub fn is_string(&self) -> bool {
        matches!(self.id, id::VARCHAR | id::BLOB)
    }

    /// A row as it is stored.
    #[inline]
    pub(super) fn raw(&self, row: usize) -> &'a [u8] {
        &self.data[row * self.width..][..self.width]
    }

    /// A string's or a BLOB's bytes. A NULL has none.
    #[inline]
    pub fn bytes(&self, row: usize) -> &'a [u8] {
        assert!(self.is_string());
        let raw = &self.data.as_chunks::<STRING_WIDTH>().0[row];
        let len = if self.is_null(row) {
            0
        } else {
            u32::from_le_bytes([raw[0], raw[1], raw[2], raw[3]]) as usize
        };
        // SAFETY: a string that is not NULL and too long to be inline ends with a pointer to its bytes.
        unsafe {
            let outside = raw[8..].as_ptr().cast::<*const u8>().read_unaligned();
            slice::from_raw_parts(if len <= MOST_INLINE { raw[4..].as_ptr() } else { outside }, len)
        }
    }

    /// The integer that a row is stored as. A UHUGEINT from 2¹²⁷ on comes out negative.
    #[inline]
    pub fn integer(&self, row: usize) -> i128 {
        let raw = self.raw(row);
        match self.stored {
            id::TINYINT => i8::from_le_bytes(le(raw)).into(),
            id::SMALLINT => i16::from_le_bytes(le(raw)).into(),
            id::INTEGER => i32::from_le_bytes(le(raw)).into(),
            id::BIGINT => i64::from_le_bytes(le(raw)).into(),
            id::UTINYINT => raw[0].into(),
            id::USMALLINT => u16::from_le_bytes(le(raw)).into(),
            id::UINTEGER => u32::from_le_bytes(le(raw)).into(),
            id::UBIGINT => u64::from_le_bytes(le(raw)).into(),
            _ => i128::from_le_bytes(le(raw)),
        }
    }

    /// A number of any type, if it is whole and fits. A column of integers with gaps often arrives as floats.
    #[inline]
    pub fn whole(&self, row: usize) -> Option<u64> {
        let float = |number: f64| {
            (number.fract() == 0.0 && (0.0..u64::MAX as f64).contains(&number))
                .then_some(number as u64)
        };
        match self.id {
            id::FLOAT => float(f32::from_le_bytes(le(self.raw(row))).into()),
            id::DOUBLE => float(f64::from_le_bytes(le(self.raw(row)))),
            id::DECIMAL => {
                // SAFETY: the type is a DECIMAL.
                let one = 10i128.pow(unsafe { ffi::duckdb_decimal_scale(self.logical.0) }.into());
                (self.integer(row) / one).try_into().ok().filter(|_| self.integer(row) % one == 0)
            }
            _ => self.integer(row).try_into().ok(),
        }
    }

    /// Whether every row is the same as the first, and none is NULL.
    pub fn is_constant(&self) -> bool {
        let has_nulls = self.may_have_nulls() && (0..self.len).any(|row| self.is_null(row));
        let repeats = || {
            self.width > 0 && self.data[self.width..] == self.data[..self.data.len() - self.width]
        };
        !has_nulls
            && (repeats()
                || self.is_string() && (0..self.len).all(|row| self.bytes(row) == self.bytes(0)))
    }
}
