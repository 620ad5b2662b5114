//! `topsketch._native`, on which the Python package in `python/` is built.
//!
//! No thread waits for the GIL while it holds a summary's lock, so a thread that has the GIL may
//! wait for that lock.

mod answer;
mod error;
mod feed;
mod frame;
mod key;
mod options;
mod rising;
mod saved;
mod scan;
mod service;
mod summary;
mod table;
mod window;

// With its entry point linked in, a copy of this library is the DuckDB extension too.
use topsketch_duckdb as _;

// Lists and arrays of objects are read through borrowed pointers, which only the GIL keeps valid.
#[pyo3::pymodule(gil_used = true)]
mod _native {
    use std::ffi::OsString;
    use std::io::{self, Write};
    use std::path::PathBuf;

    use pyo3::prelude::*;
    use topsketch_engine::units;

    use crate::error::Result;
    #[pymodule_export]
    use crate::{
        answer::{closing, json, table},
        frame::{Frame, frame_values, join_key, split_key},
        rising::{compare, rising_closing, rising_json, rising_table},
        saved::{is_top_k, merge_saved},
        scan::{scan, scan_rising, scan_summaries, summarise},
        service::Client,
        summary::Summary,
        table::Table,
        window::Ring,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const BYTES_A_ROW: usize = topsketch_engine::spec::BYTES_A_ROW;

    #[pymodule_export]
    const GROUP_BUDGET: usize = topsketch_engine::spec::GROUP_BUDGET;

    #[pymodule_export]
    const MAX_AHEAD_MS: i64 = topsketch_engine::slicing::MAX_AHEAD_MS;

    #[pymodule_export]
    const MAX_GROUP_BYTES: usize = topsketch_wire::MAX_GROUP_BYTES;

    #[pyfunction]
    fn command(py: Python, arguments: Vec<OsString>) -> u8 {
        let code = py.detach(|| topsketch_cli::run(arguments));
        _ = io::stdout().flush();
        code
    }

    #[pyfunction]
    fn window_and_slice(window: Option<i64>, every: Option<i64>) -> (i64, i64) {
        topsketch_engine::slicing::window_and_slice(window, every)
    }

    #[pyfunction]
    fn default_recent(window: i64, every: i64) -> i64 {
        topsketch_engine::slicing::default_recent(window, every)
    }

    #[pyfunction]
    fn files_at(path: PathBuf) -> Result<Vec<OsString>> {
        Ok(topsketch_input::files_at(&path)?.into_iter().map(OsString::from).collect())
    }

    #[pyfunction]
    fn parse_size(text: &str) -> Result<usize> {
        Ok(units::parse_size(text)?)
    }

    #[pyfunction]
    fn parse_duration(text: &str) -> Result<i64> {
        Ok(units::parse_duration(text)?)
    }
}
