//! A data frame in memory, as a source of events.
//!
//! Unlike a file's fields, a frame's have types. So a value is counted as a text that no other value of
//! its type has, an empty string is a value, and a null is a group. [`values`] turns the texts back.

mod group;
mod read;
mod text;
mod typed;

use anyhow::{Context, Result};
use arrow_array::{ArrayRef, RecordBatch, new_empty_array};
use arrow_schema::SchemaRef;
pub(crate) use read::read;

pub use typed::{Kind, Typed, values};

use crate::arrow::nested::{self, Found};
use crate::field::Field;
use crate::names::{after_name, find_column, no_such_column};
use crate::options::Options;

/// The rows that one thread takes at a time.
const UNIT_ROWS: usize = 8 << 10;

#[derive(Debug)]
pub struct Frame {
    /// The names of all the frame's columns. The batches have only the columns whose indexes are in
    /// `held`.
    names: Vec<String>,
    held: Vec<usize>,
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

impl Frame {
    /// The places among `names` of the columns that `options` need. Only those have to be loaded.
    pub fn needed(names: &[String], options: &Options) -> Result<Vec<usize>> {
        let column = |written| {
            let has = |name: &str| find_column(name, names).map_or(true, |at| at.is_some());
            Ok(locate(names, Field::parse(written, has).name)?.0)
        };
        let mut places = options.named_fields().map(column).collect::<Result<Vec<_>>>()?;
        places.sort_unstable();
        places.dedup();
        Ok(places)
    }

    pub fn new(
        names: Vec<String>,
        held: Vec<usize>,
        schema: SchemaRef,
        batches: Vec<RecordBatch>,
    ) -> Self {
        Self { names, held, schema, batches }
    }

    pub(crate) fn rows(&self) -> u64 {
        self.batches.iter().map(|batch| batch.num_rows() as u64).sum()
    }

    /// Its rows in order, in runs of at most [`UNIT_ROWS`].
    fn units(&self) -> impl Iterator<Item = RecordBatch> {
        self.batches.iter().flat_map(|batch| {
            let starts = (0..batch.num_rows()).step_by(UNIT_ROWS);
            starts.map(|start| batch.slice(start, UNIT_ROWS.min(batch.num_rows() - start)))
        })
    }

    /// Whether `name` is a column of plain values, into which a path can only be one into JSON.
    fn has(&self, name: &str) -> bool {
        // A column that is not held has no path, but a condition that goes on with `and` may name it.
        let is_flat = || !self.path(name).is_ok_and(|path| path.empty.data_type().is_nested());
        find_column(name, &self.names).map_or(true, |at| at.is_some() && is_flat())
    }

    fn path(&self, field: &str) -> Result<Path> {
        let (place, is_whole) = locate(&self.names, field)?;
        let column =
            self.held.iter().position(|&held| held == place).context("a column is missing")?;
        let root = &self.names[place];
        let field = if is_whole { root } else { field }.into();
        let empty = new_empty_array(self.schema.field(column).data_type());
        Ok(Path { place, column, root: root.clone(), field, is_whole, empty })
    }
}

/// Where a field's values are: a column, and perhaps a path into it.
#[derive(Clone)]
struct Path {
    /// Where its column is in the table, and in a batch.
    place: usize,
    column: usize,
    root: String,
    field: String,
    is_whole: bool,
    /// The column with no rows.
    empty: ArrayRef,
}

impl Path {
    fn follow(&self, column: &ArrayRef) -> Result<Found> {
        if self.is_whole {
            return Ok((column.clone(), None));
        }
        nested::find(column.clone(), &self.root, &self.field, true)
    }

    fn find(&self, batch: &RecordBatch) -> Result<Found> {
        self.follow(batch.column(self.column))
    }
}

/// The column that `field` starts with, and whether that is all of it.
fn locate(names: &[String], field: &str) -> Result<(usize, bool)> {
    if let Some(at) =
        find_column(field, names)?.or(find_column(field.trim_start_matches('.'), names)?)
    {
        return Ok((at, true));
    }
    let roots = (0..names.len()).filter(|&at| after_name(field, names[at].as_bytes()).is_some());
    let unknown = || no_such_column(field, names);
    Ok((roots.max_by_key(|&at| names[at].len()).with_context(unknown)?, false))
}
