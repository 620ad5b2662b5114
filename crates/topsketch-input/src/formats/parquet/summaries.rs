//! A Parquet file with a column of saved summaries, as Spark and DuckDB write it.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use arrow_array::{BooleanArray, RecordBatch};
use arrow_schema::DataType;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ParquetRecordBatchReaderBuilder, RowSelection,
};
use topsketch_engine::text::{join_key, listed, quoted};

use super::schema::{Leaf, with_strings_as};
use super::{BATCH_ROWS, catch_panic, read_metadata};
use crate::arrow::values::Values;
use crate::folder::partitions;
use crate::source::SharedFile;

/// A summary may take megabytes, so few are read at a time.
const BATCH_SUMMARIES: usize = 16;

pub struct SummaryFile {
    /// The fields of a row's group: the file's other columns, and then its partition folders.
    pub names: Vec<String>,
    /// The group of each row, joined as compound groups are.
    pub groups: Vec<Vec<u8>>,
    file: SharedFile,
    metadata: ArrowReaderMetadata,
    summary_column: usize,
}

impl SummaryFile {
    /// Reads the groups, and no summary yet.
    pub fn open(path: &Path) -> Result<Self> {
        let file = SharedFile::new(File::open(path)?)?;
        let plain = read_metadata(&file)?;
        let columns = plain.parquet_schema().columns();
        let mut names = Vec::from_iter(columns.iter().map(|column| column.path().string()));
        let summary_column = summary_column(&plain, &names)?;
        if let Some(list) = columns.iter().find(|column| column.max_rep_level() > 0) {
            let name = quoted(&list.path().parts()[0]);
            bail!("the column {name} is a list or a map, and so cannot be a group");
        }
        names.remove(summary_column);
        let mut folders = partitions(path);
        folders.retain(|(folder, _)| !names.iter().any(|name| name.eq_ignore_ascii_case(folder)));
        names.extend(folders.iter().map(|(name, _)| name.clone()));

        let metadata = with_strings_as(&plain, DataType::clone)?;
        let mut opened = Self { names, groups: Vec::new(), file, metadata, summary_column };
        let others = Vec::from_iter((0..columns.len()).filter(|&at| at != summary_column));
        let (mut groups, mut joined) = (Vec::new(), Vec::new());
        opened.for_each_batch(&others, None, BATCH_ROWS, |columns, rows| {
            for row in 0..rows {
                let own = columns.iter().map(|values| values.get(row));
                let mut fields = own.chain(folders.iter().map(|(_, value)| &value[..]));
                groups.push(Vec::from(match opened.names.len() {
                    0 | 1 => fields.next().unwrap_or_default(),
                    _ => join_key(fields, true, &mut joined),
                }));
            }
            Ok(())
        })?;
        opened.groups = groups;
        Ok(opened)
    }

    /// Gives `visit` the group and the summary of each row that is `wanted`, unless that is null.
    pub fn read(
        &self,
        wanted: Vec<bool>,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        let selection = RowSelection::from_filters(&[BooleanArray::from(wanted.clone())]);
        let mut rows = (0..wanted.len()).filter(|&row| wanted[row]);
        let column = [self.summary_column];
        self.for_each_batch(&column, Some(selection), BATCH_SUMMARIES, |columns, len| {
            for (at, row) in (0..len).zip(&mut rows) {
                if let saved @ [_, ..] = columns[0].get(at) {
                    visit(&self.groups[row], saved).with_context(|| format!("row {}", row + 1))?;
                }
            }
            Ok(())
        })
    }

    /// `visit` gets the values of each of `columns`, and the number of rows.
    fn for_each_batch(
        &self,
        columns: &[usize],
        rows: Option<RowSelection>,
        batch_rows: usize,
        mut visit: impl FnMut(&[Values], usize) -> Result<()>,
    ) -> Result<()> {
        let (file, schema) = (self.file.clone(), self.metadata.parquet_schema());
        let mut builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.metadata.clone())
                .with_projection(ProjectionMask::leaves(schema, columns.iter().copied()))
                .with_batch_size(batch_rows);
        if let Some(rows) = rows {
            builder = builder.with_row_selection(rows);
        }
        let values = |batch: &RecordBatch, at: usize| {
            Values::new(
                &Leaf::new(&schema.column(at), true).array(batch).context("a column is missing")?,
            )
        };
        let mut batches = catch_panic(|| Ok(builder.build()?)).context("it is damaged")?;
        while let Some(batch) =
            catch_panic(|| Ok(batches.next().transpose()?)).context("it is damaged")?
        {
            let columns = columns.iter().map(|&at| values(&batch, at));
            visit(&columns.collect::<Result<Vec<_>>>()?, batch.num_rows())?;
        }
        Ok(())
    }
}

/// The binary column that is called `summary`, or else the only binary column.
fn summary_column(file: &ArrowReaderMetadata, names: &[String]) -> Result<usize> {
    let is_binary = |at: &usize| {
        let field = file.schema().field_with_name(&names[*at]);
        field.is_ok_and(|field| *field.data_type() == DataType::Binary)
    };
    let mut found = Vec::from_iter((0..names.len()).filter(is_binary));
    if found.len() > 1 {
        found.retain(|&at| names[at].eq_ignore_ascii_case("summary"));
    }
    ensure!(
        found.len() == 1,
        "it is not a table of summaries, which has a binary column \"summary\"; its columns are {}",
        listed(names)
    );
    Ok(found[0])
}
