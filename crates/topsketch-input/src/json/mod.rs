//! JSON text, wherever it is found: in a file, behind a log's prefix, or in a table's cell.

pub mod body;
pub mod elements;
mod known_text;
pub mod path;
pub mod scanner;
pub mod tokens;

use anyhow::{Result, ensure};
use topsketch_engine::Strings;
use topsketch_engine::spec::usage;

use crate::functions::Function;

/// Gives the value at `path` in a field whose text is JSON.
pub fn function(path: &str) -> Result<Function> {
    ensure!(
        !path.contains("[]"),
        usage(
            "[] works on JSON records and Parquet lists; in a cell that holds JSON, name one element, as in [0]"
        )
    );
    let path = path.to_owned();
    Ok(Box::new(move |text, out| {
        let mut values = Strings::default();
        if path::find_in_text(text, &path, &path, &mut values).is_ok() {
            out.extend_from_slice(values.get(0));
        }
    }))
}
