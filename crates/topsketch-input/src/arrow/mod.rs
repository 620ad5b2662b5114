//! Arrow's columns, which Parquet files and frames both give.

pub mod nested;
pub mod values;
