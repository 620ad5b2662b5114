//! Which Arrow type each column is read as, and where it lies in a batch.

use std::sync::Arc;

use anyhow::Result;
use arrow_array::cast::AsArray;
use arrow_array::types::TimestampMicrosecondType;
use arrow_array::{Array, ArrayRef, RecordBatch, StringArray, make_array};
use arrow_schema::{DataType, Field, Fields, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::{LogicalType, Type as PhysicalType};
use parquet::schema::types::{ColumnDescriptor, Type};

/// The same file, with its top-level string columns read as another type.
pub fn with_strings_as(
    plain: &ArrowReaderMetadata,
    retype: impl Fn(&DataType) -> DataType,
) -> Result<ArrowReaderMetadata> {
    let fields = with_wide_times(plain.schema().fields(), plain.parquet_schema().root_schema());
    let fields = fields.into_iter().map(|field| match field.data_type() {
        strings @ (DataType::Utf8 | DataType::Binary) => {
            field.clone().with_data_type(retype(strings))
        }
        _ => field,
    });
    let options = ArrowReaderOptions::new().with_schema(Schema::new(Vec::from_iter(fields)).into());
    Ok(ArrowReaderMetadata::try_new(plain.metadata().clone(), options)?)
}

/// Spark's INT96 times are in UTC. By default they are read with no zone, and as nanoseconds, which wrap
/// outside 1677 to 2262.
fn with_wide_times(fields: &Fields, group: &Type) -> Vec<Field> {
    let retyped = |(field, stored): (&Arc<Field>, &Arc<Type>)| {
        let wide = match field.data_type() {
            DataType::Struct(inner) => DataType::Struct(with_wide_times(inner, stored).into()),
            DataType::Timestamp(..) if stored.get_physical_type() == PhysicalType::INT96 => {
                DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
            }
            other => other.clone(),
        };
        field.as_ref().clone().with_data_type(wide)
    };
    Vec::from_iter(fields.iter().zip(group.get_fields()).map(retyped))
}

/// A column that has one value a row.
#[derive(Clone)]
pub struct Leaf {
    path: Vec<String>,
    is_uuid: bool,
    /// Whether it is an INT96 time whose text has no `Z`.
    omits_zone: bool,
}

impl Leaf {
    /// An INT96 time is written with no zone, so that its keys match those of saved summaries, unless it
    /// `needs_zone` to be read as the right time.
    pub fn new(column: &ColumnDescriptor, needs_zone: bool) -> Self {
        let is_uuid = column.logical_type_ref() == Some(&LogicalType::Uuid);
        let omits_zone = !needs_zone && column.physical_type() == PhysicalType::INT96;
        Self { path: column.path().parts().into(), is_uuid, omits_zone }
    }

    /// Its values, null wherever a struct around it is.
    pub fn array(&self, batch: &RecordBatch) -> Option<ArrayRef> {
        let outermost = batch.column_by_name(&self.path[0])?.clone();
        let array = self.path[1..].iter().try_fold(outermost, |outer, name| {
            let inner = outer.as_struct_opt()?.column_by_name(name)?;
            if outer.null_count() == 0 {
                return Some(inner.clone());
            }
            let valid = (0..inner.len()).map(|row| outer.is_valid(row) && inner.is_valid(row));
            inner.to_data().into_builder().nulls(Some(valid.collect())).build().ok().map(make_array)
        })?;
        if self.omits_zone {
            let times = array.as_primitive_opt::<TimestampMicrosecondType>()?.clone();
            return Some(Arc::new(times.with_timezone_opt(None::<&str>)));
        }
        if !self.is_uuid {
            return Some(array);
        }
        let spelt = |bytes: &[u8]| Some(uuid::Uuid::from_slice(bytes).ok()?.to_string());
        let uuids = array.as_fixed_size_binary_opt()?.iter().map(|bytes| bytes.and_then(spelt));
        Some(Arc::new(uuids.collect::<StringArray>()))
    }
}
