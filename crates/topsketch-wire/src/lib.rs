//! What the command line, the server and its edges share: the chart as they print it, and the
//! service's messages. This crate is internal to topsketch: its API may change.

mod cut;
pub mod json;
pub mod service;
mod sheet;

pub use cut::Cut;
pub use sheet::{Line, Sheet};
