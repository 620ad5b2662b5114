//! What Parquet files and frames share: Arrow's columns, in units that are known from the start.

pub mod nested;
pub mod units;
pub mod values;
