//! Parts of one file, for machines that share its reading.
//!
//! Parts that tile a file give each of its records once. Text is cut after a line end, and Parquet
//! between row groups. A file that can only be read from its start all goes to the first part.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

/// A part of a table ended inside a quoted field, so the parts after it start in a wrong place.
///
/// The first part starts at the start of a record. So if every part ends at the end of a record,
/// all parts start correctly.
#[derive(Debug, thiserror::Error)]
#[error("a quoted field spans the end of the part, so the file must be read whole")]
pub struct BrokenSeam;

/// Moves both ends of `bytes` on to the start of a line.
pub(crate) fn aligned(path: &Path, bytes: Range<u64>) -> io::Result<Range<u64>> {
    let mut file = BufReader::new(File::open(path)?);
    let mut align = |offset: u64| match offset.checked_sub(1) {
        None => io::Result::Ok(0),
        Some(last) => Ok(file.seek(SeekFrom::Start(last))? + file.skip_until(b'\n')? as u64),
    };
    Ok(align(bytes.start)?..align(bytes.end)?)
}
