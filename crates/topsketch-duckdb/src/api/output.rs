//! A function's results.

use anyhow::{Result, bail, ensure};
use libduckdb_sys as ffi;

use super::types::{Type, id};

pub enum Value {
    Null,
    Boolean(bool),
    /// Of any width. A UHUGEINT has the same bits.
    Integer(i128),
    Double(f64),
    /// A BLOB, or a VARCHAR's UTF-8.
    Bytes(Vec<u8>),
    List(Vec<Value>),
    Struct(Vec<Value>),
}

impl Value {
    /// # Safety
    ///
    /// `vector` must be flat, be of the type `kind`, and have room for `row`.
    pub(super) unsafe fn write(
        self,
        vector: ffi::duckdb_vector,
        kind: &Type,
        row: u64,
    ) -> Result<()> {
        // SAFETY: a value is written only as its type's layout, and a list's child is first given room.
        unsafe {
            let put = |bytes: &[u8]| {
                let place = ffi::duckdb_vector_get_data(vector)
                    .cast::<u8>()
                    .add(row as usize * bytes.len());
                place.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            };
            match (self, kind) {
                (Self::Null, _) => {
                    ffi::duckdb_vector_ensure_validity_writable(vector);
                    ffi::duckdb_validity_set_row_invalid(
                        ffi::duckdb_vector_get_validity(vector),
                        row,
                    );
                    // DuckDB expects the fields of a NULL to be NULL too.
                    if let Type::Struct(fields) = kind {
                        Self::Struct(fields.iter().map(|_| Self::Null).collect())
                            .write(vector, kind, row)?;
                    }
                }
                (Self::Boolean(truth), Type::Plain(id::BOOLEAN)) => put(&[truth.into()]),
                (Self::Double(number), Type::Plain(id::DOUBLE)) => put(&number.to_le_bytes()),
                (Self::Integer(number), &Type::Plain(id)) if let Some(width) = id::width(id) => {
                    put(&number.to_le_bytes()[..width])
                }
                (Self::Bytes(bytes), Type::Plain(id::VARCHAR | id::BLOB)) => {
                    ensure!(
                        u32::try_from(bytes.len()).is_ok(),
                        "the result is over 4 GiB, which DuckDB cannot hold"
                    );
                    ffi::duckdb_vector_assign_string_element_len(
                        vector,
                        row,
                        bytes.as_ptr().cast(),
                        bytes.len() as u64,
                    );
                }
                (Self::List(elements), Type::List(kind)) => {
                    let (offset, length) =
                        (ffi::duckdb_list_vector_get_size(vector), elements.len() as u64);
                    ffi::duckdb_list_vector_reserve(vector, offset + length);
                    ffi::duckdb_list_vector_set_size(vector, offset + length);
                    put([offset.to_le_bytes(), length.to_le_bytes()].as_flattened());
                    let child = ffi::duckdb_list_vector_get_child(vector);
                    elements
                        .into_iter()
                        .zip(offset..)
                        .try_for_each(|(element, at)| element.write(child, kind, at))?;
                }
                (Self::Struct(values), Type::Struct(fields)) if values.len() == fields.len() => {
                    for ((value, &(_, id)), at) in values.into_iter().zip(fields).zip(0..) {
                        value.write(
                            ffi::duckdb_struct_vector_get_child(vector, at),
                            &Type::Plain(id),
                            row,
                        )?;
                    }
                }
                _ => bail!("a result does not have its declared type"),
            }
        }
        Ok(())
    }
}

impl From<u64> for Value {
    fn from(count: u64) -> Self {
        Self::Integer(count.into())
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Bytes(text.into())
    }
}
