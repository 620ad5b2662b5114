//! DuckDB's C API, as far as the functions need it.
//!
//! Every call here passes handles that DuckDB gave to the running callback, or that this module made and has
//! not yet destroyed. No panic leaves a callback.

#![allow(unsafe_code)]

mod aggregate;
mod input;
mod output;
mod scalar;
mod text;
mod types;

use std::ffi::{CStr, CString, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

pub use aggregate::{Aggregate, Overloads, States};
use anyhow::{Result, anyhow, ensure};
pub use input::Column;
use libduckdb_sys as ffi;
pub use output::Value;
pub use scalar::Scalar;
pub use types::{Type, id};

/// The version of the C API to ask for. The footer of the loadable file names the same one.
const API_VERSION: &str = "v1.5.6";

/// A handle of DuckDB's, and the function that destroys it.
struct Owned<T>(T, unsafe fn(*mut T));

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the function is the one for this kind of handle, and nothing else destroys it.
        unsafe { (self.1)(&mut self.0) }
    }
}

pub struct Connection(Owned<ffi::duckdb_connection>);

/// A function's parameters and its result.
pub struct Signature(pub Vec<Type>, pub Type);

/// What a registered function keeps for its callbacks.
struct Function<F> {
    name: &'static CStr,
    result: Type,
    body: F,
}

impl<F> Function<F> {
    /// The pointer and the destructor to give DuckDB.
    fn leak(self) -> (*mut c_void, ffi::duckdb_delete_callback_t) {
        unsafe extern "C" fn free<F>(function: *mut c_void) {
            // SAFETY: DuckDB calls this once, with the pointer that came with it.
            drop(unsafe { Box::from_raw(function.cast::<Function<F>>()) });
        }
        (Box::into_raw(Box::new(self)).cast(), Some(free::<F>))
    }
}

/// Runs `work`, and gives the message of its error or its panic.
fn failure(name: &CStr, work: impl FnOnce() -> Result<()>) -> Option<CString> {
    let outcome = catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(anyhow!("it met a bug of its own")));
    let message = format!("{}: {:#}", name.to_string_lossy(), outcome.err()?);
    Some(CString::new(message.replace('\0', "\\0")).unwrap_or_default())
}

/// DuckDB looks for this name in a file called `topsketch.duckdb_extension`.
///
/// # Safety
///
/// Only DuckDB may call it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn topsketch_init_c_api(
    info: ffi::duckdb_extension_info,
    access: *const ffi::duckdb_extension_access,
) -> bool {
    // SAFETY: DuckDB passes its own table of callbacks. No other function is called unless its API was found.
    unsafe {
        if ffi::duckdb_rs_extension_api_init(info, access, API_VERSION) != Ok(true) {
            return false;
        }
        let (Some(get_database), Some(set_error)) = ((*access).get_database, (*access).set_error)
        else {
            return false;
        };
        let failed = failure(c"topsketch", || {
            check_version(&CStr::from_ptr(ffi::duckdb_library_version()).to_string_lossy())?;
            let (database, mut connection) =
                (get_database(info), Owned(null_mut(), ffi::duckdb_disconnect));
            ensure!(
                !database.is_null()
                    && ffi::duckdb_connect(*database, &mut connection.0) == ffi::DuckDBSuccess,
                "cannot connect to the database"
            );
            crate::register(&Connection(connection))
        });
        failed.inspect(|message| set_error(info, message.as_ptr())).is_none()
    }
}

/// Before 2.0, an aggregate under `OVER ()` is handed one state where it is told of many (duckdb/duckdb#21537).
fn check_version(version: &str) -> Result<()> {
    let major =
        version.trim_start_matches('v').split('.').next().and_then(|major| major.parse().ok());
    ensure!(
        major >= Some(2),
        "it needs DuckDB 2.0 or later, since a window function would crash {version}"
    );
    Ok(())
}
