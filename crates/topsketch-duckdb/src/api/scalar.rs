//! Scalar functions.

use std::ffi::CStr;

use anyhow::{Result, ensure};
use libduckdb_sys as ffi;

use super::{Column, Connection, Function, Owned, Signature, Value, failure};

pub trait Scalar: Sync + 'static {
    /// What one row leaves for the next ones of its chunk.
    type Memory<'a>: Default;

    /// The result of a row none of whose arguments is NULL.
    fn call<'a>(
        &self,
        memory: &mut Self::Memory<'a>,
        arguments: &[Column<'a>],
        row: usize,
    ) -> Result<Value>;
}

impl Connection {
    /// Adds an overload to the scalar function `name`.
    pub fn add_scalar<S: Scalar>(
        &self,
        name: &'static CStr,
        Signature(parameters, result): Signature,
        body: S,
    ) -> Result<()> {
        // SAFETY: DuckDB copies the types, and the callback is that of the `Function` that it is given.
        let status = unsafe {
            let function =
                Owned(ffi::duckdb_create_scalar_function(), ffi::duckdb_destroy_scalar_function);
            ffi::duckdb_scalar_function_set_name(function.0, name.as_ptr());
            for parameter in parameters {
                ffi::duckdb_scalar_function_add_parameter(function.0, parameter.logical().0);
            }
            ffi::duckdb_scalar_function_set_return_type(function.0, result.logical().0);
            ffi::duckdb_scalar_function_set_function(function.0, Some(call::<S>));
            let (kept, free) = Function { name, result, body }.leak();
            ffi::duckdb_scalar_function_set_extra_info(function.0, kept, free);
            ffi::duckdb_register_scalar_function(self.0.0, function.0)
        };
        ensure!(status == ffi::DuckDBSuccess, "cannot register {name:?}");
        Ok(())
    }
}

unsafe extern "C" fn call<S: Scalar>(
    info: ffi::duckdb_function_info,
    chunk: ffi::duckdb_data_chunk,
    result: ffi::duckdb_vector,
) {
    // SAFETY: DuckDB gives back the function's own data, a flat chunk, and a vector of the declared type for its rows.
    unsafe {
        let function = &*ffi::duckdb_scalar_function_get_extra_info(info).cast::<Function<S>>();
        let failed = failure(function.name, || {
            let (arguments, mut memory) = (Column::all_of(chunk), S::Memory::default());
            (0..arguments[0].len).try_for_each(|row| {
                let has_null = arguments.iter().any(|column| column.is_null(row));
                let value = if has_null {
                    Value::Null
                } else {
                    function.body.call(&mut memory, &arguments, row)?
                };
                value.write(result, &function.result, row as u64)
            })
        });
        if let Some(message) = failed {
            ffi::duckdb_scalar_function_set_error(info, message.as_ptr());
        }
    }
}
