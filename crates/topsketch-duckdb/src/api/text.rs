//! A value of any type as the text that `::VARCHAR` gives.
//!
//! The C API cannot cast a vector. So a row is rebuilt as a single value, which DuckDB can cast.

use std::ffi::CStr;

use anyhow::{Result, bail, ensure};
use hashbrown::HashMap;
use libduckdb_sys as ffi;
use topsketch_engine::Strings;

use super::types::id;
use super::{Column, Owned};

type Single = Owned<ffi::duckdb_value>;

const CAST_IT: &str = "cast it to VARCHAR";

impl Column<'_> {
    /// Each row's text. That of a NULL is empty.
    pub fn texts(&self) -> Result<Strings> {
        // A cast takes a microsecond, and dates and enums mostly repeat.
        let (mut texts, mut known) = (Strings::default(), HashMap::new());
        let repeats = id::width(self.stored).is_some();
        for row in 0..self.len {
            if self.is_null(row) {
                texts.push(b"");
            } else if let Some(&span) = known.get(self.raw(row)) {
                texts.spans.push(span);
            } else {
                texts.push(&self.text(row)?);
                ensure!(texts.byte_len() < 1 << 30, "its keys are too long as text; {CAST_IT}");
                if repeats {
                    known.insert(self.raw(row), texts.spans[row]);
                }
            }
        }
        Ok(texts)
    }

    /// The text of a row that is not NULL. A BLOB gives its own bytes.
    pub fn text(&self, row: usize) -> Result<Vec<u8>> {
        Ok(match self.id {
            id::VARCHAR | id::BLOB => self.bytes(row).into(),
            signed if id::SIGNED.contains(&signed) => self.integer(row).to_string().into(),
            unsigned if id::UNSIGNED.contains(&unsigned) => {
                (self.integer(row) as u128).to_string().into()
            }
            _ => {
                let single = self.single(row)?;
                // SAFETY: the text ends with a NUL, and is ours to free.
                unsafe {
                    let text = ffi::duckdb_get_varchar(single.0);
                    ensure!(!text.is_null(), "memory ran out");
                    let bytes = CStr::from_ptr(text).to_bytes().into();
                    ffi::duckdb_free(text.cast());
                    bytes
                }
            }
        })
    }

    fn single(&self, row: usize) -> Result<Single> {
        // SAFETY: each arm reads the row as the C struct of its type, and a child has the rows that its parent names.
        let value = unsafe {
            match self.id {
                _ if self.is_null(row) => ffi::duckdb_create_null_value(),
                id::BOOLEAN => ffi::duckdb_create_bool(self.raw(row) != [0]),
                id::TINYINT => ffi::duckdb_create_int8(self.read(row)),
                id::SMALLINT => ffi::duckdb_create_int16(self.read(row)),
                id::INTEGER => ffi::duckdb_create_int32(self.read(row)),
                id::BIGINT => ffi::duckdb_create_int64(self.read(row)),
                id::HUGEINT => ffi::duckdb_create_hugeint(self.read(row)),
                id::UTINYINT => ffi::duckdb_create_uint8(self.read(row)),
                id::USMALLINT => ffi::duckdb_create_uint16(self.read(row)),
                id::UINTEGER => ffi::duckdb_create_uint32(self.read(row)),
                id::UBIGINT => ffi::duckdb_create_uint64(self.read(row)),
                id::UHUGEINT => ffi::duckdb_create_uhugeint(self.read(row)),
                // Adding zero makes -0.0 the same key as 0.0, as it is in GROUP BY.
                id::FLOAT => ffi::duckdb_create_float(self.read::<f32>(row) + 0.0),
                id::DOUBLE => ffi::duckdb_create_double(self.read::<f64>(row) + 0.0),
                id::DATE => ffi::duckdb_create_date(self.read(row)),
                id::TIME => ffi::duckdb_create_time(self.read(row)),
                id::TIME_NS => ffi::duckdb_create_time_ns(self.read(row)),
                id::TIME_TZ => ffi::duckdb_create_time_tz_value(self.read(row)),
                id::INTERVAL => ffi::duckdb_create_interval(self.read(row)),
                id::TIMESTAMP => ffi::duckdb_create_timestamp(self.read(row)),
                id::TIMESTAMP_S => ffi::duckdb_create_timestamp_s(self.read(row)),
                id::TIMESTAMP_MS => ffi::duckdb_create_timestamp_ms(self.read(row)),
                id::TIMESTAMP_NS => ffi::duckdb_create_timestamp_ns(self.read(row)),
                id::TIMESTAMP_TZ => ffi::duckdb_create_timestamp_tz(self.read(row)),
                id::TIMESTAMP_TZ_NS => ffi::duckdb_create_timestamp_tz_ns(self.read(row)),
                id::UUID => {
                    // It is stored with its first bit flipped, so that it sorts as a signed number.
                    let ffi::duckdb_uhugeint { lower, upper } = self.read(row);
                    ffi::duckdb_create_uuid(ffi::duckdb_uhugeint { lower, upper: upper ^ 1 << 63 })
                }
                id::DECIMAL => ffi::duckdb_create_decimal(ffi::duckdb_decimal {
                    width: ffi::duckdb_decimal_width(self.logical.0),
                    scale: ffi::duckdb_decimal_scale(self.logical.0),
                    value: ffi::duckdb_hugeint {
                        lower: self.integer(row) as u64,
                        upper: (self.integer(row) >> 64) as i64,
                    },
                }),
                id::ENUM => ffi::duckdb_create_enum_value(self.logical.0, self.integer(row) as u64),
                id::BLOB => {
                    ffi::duckdb_create_blob(self.bytes(row).as_ptr(), self.bytes(row).len() as u64)
                }
                id::VARCHAR => {
                    // The whole's text would end there, and different keys would be counted as one.
                    ensure!(
                        !self.bytes(row).contains(&0),
                        "a string inside the key has a NUL; {CAST_IT}"
                    );
                    ffi::duckdb_create_varchar_length(
                        self.bytes(row).as_ptr().cast(),
                        self.bytes(row).len() as u64,
                    )
                }
                id::STRUCT => {
                    let fields = 0..ffi::duckdb_struct_type_child_count(self.logical.0);
                    let field = |at| {
                        Column::new(ffi::duckdb_struct_vector_get_child(self.vector, at), self.len)
                            .single(row)
                    };
                    ffi::duckdb_create_struct_value(
                        self.logical.0,
                        handles(&fields.map(field).collect::<Result<Vec<_>>>()?).as_mut_ptr(),
                    )
                }
                id::LIST => {
                    let ffi::duckdb_list_entry { offset, length } = self.read(row);
                    let (elements, inner) =
                        singles(ffi::duckdb_list_vector_get_child(self.vector), offset, length)?;
                    ffi::duckdb_create_list_value(inner.0, handles(&elements).as_mut_ptr(), length)
                }
                id::ARRAY => {
                    let length = ffi::duckdb_array_type_array_size(self.logical.0);
                    let (elements, inner) = singles(
                        ffi::duckdb_array_vector_get_child(self.vector),
                        row as u64 * length,
                        length,
                    )?;
                    ffi::duckdb_create_array_value(inner.0, handles(&elements).as_mut_ptr(), length)
                }
                id::MAP => {
                    let ffi::duckdb_list_entry { offset, length } = self.read(row);
                    let entries = ffi::duckdb_list_vector_get_child(self.vector);
                    let side = |at| {
                        singles(ffi::duckdb_struct_vector_get_child(entries, at), offset, length)
                    };
                    let ((keys, _), (values, _)) = (side(0)?, side(1)?);
                    ffi::duckdb_create_map_value(
                        self.logical.0,
                        handles(&keys).as_mut_ptr(),
                        handles(&values).as_mut_ptr(),
                        length,
                    )
                }
                _ => std::ptr::null_mut(),
            }
        };
        if value.is_null() {
            bail!("an argument has a type that it cannot read; {CAST_IT}");
        }
        Ok(Owned(value, ffi::duckdb_destroy_value))
    }

    /// # Safety
    ///
    /// `T` must be what the row is stored as.
    unsafe fn read<T>(&self, row: usize) -> T {
        assert_eq!(self.raw(row).len(), size_of::<T>());
        // SAFETY: the size has just been checked, and the caller answers for the rest.
        unsafe { self.raw(row).as_ptr().cast::<T>().read_unaligned() }
    }
}

/// So many rows of a nested vector from `offset` on, and their type.
///
/// # Safety
///
/// `vector` must be flat, and have those rows.
unsafe fn singles(
    vector: ffi::duckdb_vector,
    offset: u64,
    length: u64,
) -> Result<(Vec<Single>, Owned<ffi::duckdb_logical_type>)> {
    let rows = offset as usize..(offset + length) as usize;
    // SAFETY: the caller answers for it.
    let column = unsafe { Column::new(vector, rows.end) };
    Ok((rows.map(|row| column.single(row)).collect::<Result<_>>()?, column.logical))
}

fn handles(values: &[Single]) -> Vec<ffi::duckdb_value> {
    values.iter().map(|value| value.0).collect()
}
