//! Parquet. Only the needed columns are read, and each row group is a unit.

mod schema;
pub mod summaries;

use std::cell::Cell;
use std::io::{BufReader, Read};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use anyhow::{Context, Result, anyhow, bail, ensure};
use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::DataType;
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Encoding;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{ChunkReader, Length};
use schema::{Leaf, with_strings_as};
use topsketch_engine::MAX_KEY_BYTES;
use topsketch_engine::text::listed;

use crate::arrow::nested;
use crate::arrow::units::Units;
use crate::arrow::values::{self, Values};
use crate::extract::{Output, Parser};
use crate::names::{after_name, clear_name, find_column, no_such_column};
use crate::parallel::Request;
use crate::plan::{Column, Schema};
use crate::progress::Progress;
use crate::report::{Place, RecordError, Report};
use crate::source::SharedFile;
use crate::stream::Stream;

const BATCH_ROWS: usize = 4096;

pub fn read(stream: Stream, request: &Request, compressed: bool) -> Result<Report> {
    // The index is at the end of the file, so a stream must be kept until that comes.
    let file = match request.source.file()?.filter(|_| !compressed) {
        Some(file) => file,
        None => SharedFile::spool(stream, request.progress)?,
    };
    let plain = read_metadata(&file)?;
    let schema = plain.parquet_schema();
    let names: Vec<_> = schema.columns().iter().map(|column| column.path().string()).collect();
    let is_flat = |at: &usize| schema.column(*at).max_rep_level() == 0;
    let place = |field: &str| find_column(field, &names);
    let has = |field: &str| place(field).map_or(true, |at| at.is_some_and(|at| is_flat(&at)));
    let usual = || (0..names.len()).filter(is_flat).map(|at| clear_name(at, &names)).collect();
    let plan = request.plan(Schema { holds_json: true, ..Schema::new(&has, &usual) })?;
    let (mut leaves, mut wanted) = (Vec::new(), Vec::new());
    for (index, column) in plan.columns.iter().enumerate() {
        let field = match *column {
            Column::Field(field) => field,
            // Only partitions are named, and any column tells how many rows there are.
            Column::Whole => match (0..names.len()).find(is_flat).filter(|_| !plan.has_no_key()) {
                Some(at) => &names[at],
                None => bail!(
                    "choose the key's column with {}; the columns are {}",
                    plan.options.spell("field"),
                    listed(&names)
                ),
            },
        };
        let found = place(field)?
            .map_or_else(|| place(field.trim_start_matches('.')), |at| Ok(Some(at)))?;
        if let Some(at) = found.filter(is_flat) {
            leaves.push(at);
            let is_read_as_time =
                plan.time.iter().chain(&plan.filters).chain(&plan.focus).any(|&it| it == index);
            let needs_zone = is_read_as_time && !plan.options.times.is_utc();
            wanted.push(Wanted::Leaf(Leaf::new(&schema.column(at), needs_zone)));
            continue;
        }
        let (field, root) =
            (found.map_or(field, |at| &names[at]), |at: usize| schema.get_column_root(at).name());
        let Some(name) = (0..names.len())
            .filter(|at| !is_flat(at))
            .map(root)
            .find(|name| after_name(field, name.as_bytes()).is_some())
        else {
            let is_member = |at: &usize| {
                schema.column(*at).path().parts().len() > 1
                    && after_name(&names[*at], field.as_bytes()).is_some()
            };
            let mut members =
                (0..names.len()).filter(is_member).map(|at| names[at].clone()).peekable();
            ensure!(members.peek().is_none(), nested::name_a_member(field, members));
            bail!(no_such_column(field, &names));
        };
        follow(&RecordBatch::new_empty(plain.schema().clone()), name, field)?;
        leaves.extend((0..names.len()).filter(|&at| root(at) == name));
        wanted.push(Wanted::Nested(name.into(), field.into()));
    }
    let part = request.source.part().filter(|_| !compressed);
    let groups = row_groups(&plain, part.unwrap_or(0..file.size), file.size);
    let columns = Columns {
        viewed: with_strings_as(&plain, |strings| {
            if *strings == DataType::Utf8 { DataType::Utf8View } else { DataType::BinaryView }
        })?,
        coded: with_strings_as(&plain, |strings| {
            DataType::Dictionary(DataType::Int32.into(), strings.clone().into())
        })?,
        wanted,
        leaves,
        file,
        progress: request.progress.clone(),
    };
    request.job(&plan).run(groups, columns)
}

fn read_metadata(file: &SharedFile) -> Result<ArrowReaderMetadata> {
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    catch_panic(|| Ok(ArrowReaderMetadata::load(file, options)?))
        .context("it is cut short, damaged or not Parquet")
}

/// The Parquet library panics on some damaged files. That becomes an error, and is not printed.
fn catch_panic<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                usual(panic)
            }
        }));
    });
    IS_GUARDED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    IS_GUARDED.set(false);
    outcome.unwrap_or_else(|_| Err(anyhow!("its data is not valid")))
}

#[derive(Clone, Copy, Default)]
struct Group {
    index: usize,
    rows_before: u64,
}

/// The row groups whose middles lie in `part` of a file of `size` bytes.
fn row_groups(file: &ArrowReaderMetadata, part: Range<u64>, size: u64) -> Units<Group> {
    let (mut groups, mut rows_before, mut start) = (Vec::new(), 0, 0u64);
    for (index, group) in file.metadata().row_groups().iter().enumerate() {
        let bytes = stored_bytes(group).min(size);
        if part.contains(&start.saturating_add(bytes / 2).min(size - 1)) {
            groups.push(Group { index, rows_before });
        }
        start = start.saturating_add(bytes);
        rows_before = rows_before.saturating_add(group.num_rows() as u64);
    }
    Units { left: groups.into_iter(), are_large: true }
}

fn stored_bytes(group: &RowGroupMetaData) -> u64 {
    let columns = group.columns().iter();
    columns.map(|column| column.compressed_size().max(0) as u64).fold(0, u64::saturating_add)
}

#[derive(Clone)]
enum Wanted {
    Leaf(Leaf),
    /// A top-level column with lists or maps in it, and the field that starts with its name.
    Nested(String, String),
}

#[derive(Clone)]
struct Columns {
    file: SharedFile,
    /// The file's metadata with strings read as views of their pages, and with strings read as
    /// dictionary codes.
    viewed: ArrowReaderMetadata,
    coded: ArrowReaderMetadata,
    leaves: Vec<usize>,
    wanted: Vec<Wanted>,
    progress: Progress,
}

impl Parser<Group> for Columns {
    fn parse(&mut self, group: &mut Group, out: &mut Output) -> Result<()> {
        let damaged = || format!("row group {} is damaged", group.index + 1);
        let stored = self.viewed.metadata().row_group(group.index);
        // Asking for codes where some pages have none would make the library build a dictionary.
        let encodings = stored.column(self.leaves[0]).page_encoding_stats_mask();
        let is_coded = encodings.is_some_and(|all| {
            all.is_only(Encoding::RLE_DICTIONARY) || all.is_only(Encoding::PLAIN_DICTIONARY)
        });
        let metadata = if is_coded && out.plan.is_plain { &self.coded } else { &self.viewed };
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(self.file.clone(), metadata.clone())
                .with_projection(ProjectionMask::leaves(
                    metadata.parquet_schema(),
                    self.leaves.iter().copied(),
                ))
                .with_row_groups(vec![group.index])
                .with_batch_size(BATCH_ROWS);
        let mut batches = catch_panic(|| Ok(builder.build()?)).with_context(damaged)?;
        let (mut before, mut counts) = (group.rows_before, DictionaryCounts::default());
        while !self.progress.is_stopped()
            && let Some((arrays, rows, len)) =
                catch_panic(|| batches.next().map(|batch| self.arrays(&batch?)).transpose())
                    .with_context(damaged)?
        {
            let row = |at: usize| rows.as_ref().map_or(at as u64, |rows| rows[at].into());
            let place = |at: usize| Place::Row(before.saturating_add(row(at) + 1));
            out.begin_rows(len, rows.as_deref());
            if !(out.plan.is_plain && counts.add(&arrays[0], place, out)?) {
                count_rows(&arrays, place, out)?;
            }
            before = before.saturating_add(len as u64);
        }
        self.progress.add_bytes(stored_bytes(stored).min(self.file.size) as usize);
        counts.flush(out)
    }
}

impl Columns {
    /// The values of each column, the row of each value if they are elements, and the number of rows.
    fn arrays(&self, batch: &RecordBatch) -> Result<(Vec<ArrayRef>, Option<Vec<u32>>, usize)> {
        let columns = self.wanted.iter().map(|wanted| match wanted {
            Wanted::Leaf(leaf) => Ok((leaf.array(batch).context("a column is missing")?, None)),
            Wanted::Nested(root, field) => follow(batch, root, field),
        });
        let (arrays, rows) = nested::aligned(columns.collect::<Result<_>>()?)?;
        Ok((arrays, rows, batch.num_rows()))
    }
}

fn follow(batch: &RecordBatch, root: &str, field: &str) -> Result<nested::Found> {
    nested::find(
        batch.column_by_name(root).context("a column is missing")?.clone(),
        root,
        field,
        false,
    )
}

fn count_rows(arrays: &[ArrayRef], place: impl Fn(usize) -> Place, out: &mut Output) -> Result<()> {
    let plan = out.plan;
    let times = plan.time.and_then(|at| values::times(&arrays[at], plan.options.times.is_utc()));
    let values = arrays.iter().enumerate().map(|(column, array)| match times {
        Some(_) if !plan.reads_text_of(column, true) => Ok(Values::Written(Default::default())),
        _ => Values::new(array),
    });
    let values = values.collect::<Result<Vec<_>>>()?;
    if plan.is_plain && values[0].push_if_all_are_keys(&mut out.events.keys) {
        return out.flush();
    }
    (0..arrays[0].len()).try_for_each(|row| {
        out.record(
            |column| values[column].get(row),
            times.as_ref().map(|times| times[row]),
            || place(row),
        )
    })
}

/// Counts a dictionary's codes, and then gives each of its values once, with its count as weight.
#[derive(Default)]
struct DictionaryCounts {
    dictionary: Option<(ArrayRef, Values)>,
    counts: Vec<u64>,
}

impl DictionaryCounts {
    /// Returns false if the array is not dictionary-encoded.
    fn add(
        &mut self,
        array: &ArrayRef,
        place: impl Fn(usize) -> Place,
        out: &mut Output,
    ) -> Result<bool> {
        let Some(coded) = array.as_dictionary_opt::<Int32Type>() else { return Ok(false) };
        if !self
            .dictionary
            .as_ref()
            .is_some_and(|(held, _)| held.to_data().ptr_eq(&coded.values().to_data()))
        {
            self.flush(out)?;
            self.counts.resize(coded.values().len(), 0);
        }
        let (_, values) = match &self.dictionary {
            Some(dictionary) => dictionary,
            None => self.dictionary.insert((coded.values().clone(), Values::new(coded.values())?)),
        };
        for (row, code) in coded.keys_iter().enumerate() {
            // A value is looked at only until it has been counted once.
            match code
                .map(|code| (code, if self.counts[code] > 0 { 1 } else { values.get(code).len() }))
            {
                Some((code, 1..=MAX_KEY_BYTES)) => self.counts[code] += 1,
                None | Some((_, 0)) => out.skip(RecordError::Empty(0), || place(row))?,
                Some(_) => out.skip(RecordError::too_long("key"), || place(row))?,
            }
        }
        Ok(true)
    }

    fn flush(&mut self, out: &mut Output) -> Result<()> {
        let Some((_, values)) = self.dictionary.take() else { return Ok(()) };
        out.flush()?;
        for (code, count) in self.counts.drain(..).enumerate().filter(|&(_, count)| count > 0) {
            out.events.keys.push(values.get(code));
            out.events.weights.push(count);
            if out.events.len() == BATCH_ROWS {
                out.flush()?;
            }
        }
        out.flush()
    }
}

impl Length for SharedFile {
    fn len(&self) -> u64 {
        self.size
    }
}

impl ChunkReader for SharedFile {
    type T = BufReader<Self>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        let mut file = self.clone();
        file.offset = start;
        Ok(BufReader::new(file))
    }

    /// A length is checked against the file before anything is allocated for it.
    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        let mut bytes = vec![0; length.min(self.size.saturating_sub(start) as usize + 1)];
        self.get_read(start)?.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
