//! The code that Parquet files and data frames share, since both are read as Arrow columns.

pub mod nested;
pub mod units;
pub mod values;
