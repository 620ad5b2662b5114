//! SQL types.

use std::ffi::CStr;

use libduckdb_sys as ffi;

use super::Owned;

/// The ids of DuckDB's types, by their SQL names.
pub mod id {
    pub use libduckdb_sys::{
        DUCKDB_TYPE_DUCKDB_TYPE_ANY as ANY, DUCKDB_TYPE_DUCKDB_TYPE_ARRAY as ARRAY,
        DUCKDB_TYPE_DUCKDB_TYPE_BIGINT as BIGINT, DUCKDB_TYPE_DUCKDB_TYPE_BLOB as BLOB,
        DUCKDB_TYPE_DUCKDB_TYPE_BOOLEAN as BOOLEAN, DUCKDB_TYPE_DUCKDB_TYPE_DATE as DATE,
        DUCKDB_TYPE_DUCKDB_TYPE_DECIMAL as DECIMAL, DUCKDB_TYPE_DUCKDB_TYPE_DOUBLE as DOUBLE,
        DUCKDB_TYPE_DUCKDB_TYPE_ENUM as ENUM, DUCKDB_TYPE_DUCKDB_TYPE_FLOAT as FLOAT,
        DUCKDB_TYPE_DUCKDB_TYPE_HUGEINT as HUGEINT, DUCKDB_TYPE_DUCKDB_TYPE_INTEGER as INTEGER,
        DUCKDB_TYPE_DUCKDB_TYPE_INTERVAL as INTERVAL, DUCKDB_TYPE_DUCKDB_TYPE_LIST as LIST,
        DUCKDB_TYPE_DUCKDB_TYPE_MAP as MAP, DUCKDB_TYPE_DUCKDB_TYPE_SMALLINT as SMALLINT,
        DUCKDB_TYPE_DUCKDB_TYPE_SQLNULL as SQLNULL, DUCKDB_TYPE_DUCKDB_TYPE_STRUCT as STRUCT,
        DUCKDB_TYPE_DUCKDB_TYPE_TIME as TIME, DUCKDB_TYPE_DUCKDB_TYPE_TIME_NS as TIME_NS,
        DUCKDB_TYPE_DUCKDB_TYPE_TIME_TZ as TIME_TZ, DUCKDB_TYPE_DUCKDB_TYPE_TIMESTAMP as TIMESTAMP,
        DUCKDB_TYPE_DUCKDB_TYPE_TIMESTAMP_MS as TIMESTAMP_MS,
        DUCKDB_TYPE_DUCKDB_TYPE_TIMESTAMP_NS as TIMESTAMP_NS,
        DUCKDB_TYPE_DUCKDB_TYPE_TIMESTAMP_S as TIMESTAMP_S,
        DUCKDB_TYPE_DUCKDB_TYPE_TIMESTAMP_TZ as TIMESTAMP_TZ,
        DUCKDB_TYPE_DUCKDB_TYPE_TIMESTAMP_TZ_NS as TIMESTAMP_TZ_NS,
        DUCKDB_TYPE_DUCKDB_TYPE_TINYINT as TINYINT, DUCKDB_TYPE_DUCKDB_TYPE_UBIGINT as UBIGINT,
        DUCKDB_TYPE_DUCKDB_TYPE_UHUGEINT as UHUGEINT, DUCKDB_TYPE_DUCKDB_TYPE_UINTEGER as UINTEGER,
        DUCKDB_TYPE_DUCKDB_TYPE_USMALLINT as USMALLINT,
        DUCKDB_TYPE_DUCKDB_TYPE_UTINYINT as UTINYINT, DUCKDB_TYPE_DUCKDB_TYPE_UUID as UUID,
        DUCKDB_TYPE_DUCKDB_TYPE_VARCHAR as VARCHAR, duckdb_type as Id,
    };

    pub const SIGNED: [Id; 5] = [TINYINT, SMALLINT, INTEGER, BIGINT, HUGEINT];
    pub const UNSIGNED: [Id; 5] = [UTINYINT, USMALLINT, UINTEGER, UBIGINT, UHUGEINT];

    pub fn is_integer(id: Id) -> bool {
        SIGNED.contains(&id) || UNSIGNED.contains(&id)
    }

    /// The bytes of one value, if that is all there is to it.
    pub fn width(id: Id) -> Option<usize> {
        Some(match id {
            BOOLEAN | TINYINT | UTINYINT => 1,
            SMALLINT | USMALLINT => 2,
            INTEGER | UINTEGER | FLOAT | DATE => 4,
            BIGINT | UBIGINT | DOUBLE | TIME | TIME_NS | TIME_TZ => 8,
            TIMESTAMP | TIMESTAMP_S | TIMESTAMP_MS | TIMESTAMP_NS | TIMESTAMP_TZ
            | TIMESTAMP_TZ_NS => 8,
            HUGEINT | UHUGEINT | UUID | INTERVAL => 16,
            _ => return None,
        })
    }
}

#[derive(Clone)]
pub enum Type {
    Plain(id::Id),
    List(Box<Type>),
    Struct(Vec<(&'static CStr, id::Id)>),
}

pub(super) fn owned(logical: ffi::duckdb_logical_type) -> Owned<ffi::duckdb_logical_type> {
    Owned(logical, ffi::duckdb_destroy_logical_type)
}

impl Type {
    pub(super) fn logical(&self) -> Owned<ffi::duckdb_logical_type> {
        // SAFETY: DuckDB copies the inner types and the names, which outlive each call.
        owned(unsafe {
            match self {
                Self::Plain(id) => ffi::duckdb_create_logical_type(*id),
                Self::List(element) => ffi::duckdb_create_list_type(element.logical().0),
                Self::Struct(fields) => {
                    let held =
                        Vec::from_iter(fields.iter().map(|&(_, id)| Self::Plain(id).logical()));
                    let mut types = Vec::from_iter(held.iter().map(|logical| logical.0));
                    let mut names = Vec::from_iter(fields.iter().map(|(name, _)| name.as_ptr()));
                    ffi::duckdb_create_struct_type(
                        types.as_mut_ptr(),
                        names.as_mut_ptr(),
                        fields.len() as u64,
                    )
                }
            }
        })
    }
}
