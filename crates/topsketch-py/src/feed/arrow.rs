//! Takes arrays and tables from any object with Arrow's C interface, and gives arrays back, without
//! copying them.

#![expect(unsafe_code, reason = "the interface is C's")]

use std::ffi::{CStr, c_int};

use arrow_array::cast::AsArray;
use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi, to_ffi};
use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchReader, make_array, new_null_array};
use arrow_schema::{DataType, SchemaRef};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::Arrays;
use crate::error::{Error, Result};

pub fn import(object: &Bound<PyAny>) -> Result<Option<Arrays>> {
    if let Some(export) = object.getattr_opt("__arrow_c_array__")? {
        let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) = export.call0()?.extract()?;
        let schema = schema.pointer_checked(Some(c"arrow_schema"))?.cast();
        let array = array.pointer_checked(Some(c"arrow_array"))?.cast();
        // SAFETY: capsules with these names hold these structs, and both capsules are still alive.
        let array = unsafe { column(FFI_ArrowArray::from_raw(array.as_ptr()), schema.as_ref()) };
        return Ok(Some(Box::new(std::iter::once(array))));
    }
    let Some(export) = object.getattr_opt("__arrow_c_stream__")? else { return Ok(None) };
    let stream = exported_stream(&export)?;
    Ok(Some(Box::new(object.py().detach(|| Stream::new(stream))?)))
}

pub fn import_table(table: &Bound<PyAny>) -> Result<(SchemaRef, Vec<RecordBatch>)> {
    let stream = exported_stream(&table.getattr("__arrow_c_stream__")?)?;
    table.py().detach(|| {
        let batches = RecordBatchStreamReader::try_new(stream)?;
        Ok((batches.schema(), batches.collect::<Result<_, _>>()?))
    })
}

fn exported_stream(export: &Bound<PyAny>) -> Result<FFI_ArrowArrayStream> {
    let capsule = export.call0()?.cast_into::<PyCapsule>().map_err(PyErr::from)?;
    let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?.cast();
    // SAFETY: a capsule with this name holds this struct, and the protocol lets us move it out.
    Ok(unsafe { FFI_ArrowArrayStream::from_raw(stream.as_ptr()) })
}

/// An array for PyArrow or Polars to take.
#[pyclass(frozen, module = "topsketch._native")]
pub struct Exported(pub ArrayRef);

#[pymethods]
impl Exported {
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<PyAny>>,
    ) -> Result<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        // The protocol lets a producer keep its own type.
        drop(requested_schema);
        let (array, schema) = to_ffi(&self.0.to_data())?;
        let schema = PyCapsule::new_with_value(py, schema, c"arrow_schema")?;
        Ok((schema, PyCapsule::new_with_value(py, array, c"arrow_array")?))
    }
}

/// The array or, if it is a table, its only column.
///
/// # Safety
///
/// `schema` must describe `array`, and both must follow the C data interface.
unsafe fn column(array: FFI_ArrowArray, schema: &FFI_ArrowSchema) -> Result<ArrayRef> {
    // Polars gives these a buffer that they should not have.
    if schema.format() == "n" {
        return Ok(new_null_array(&DataType::Null, array.len()));
    }
    // SAFETY: the caller vouches for it.
    let array = make_array(unsafe { from_ffi(array, schema) }?);
    let Some(table) = array.as_struct_opt() else { return Ok(array) };
    match table.columns() {
        [only] if table.null_count() == 0 => Ok(only.clone()),
        _ => {
            let names = topsketch_engine::text::listed(table.column_names());
            Err(Error::of_type(format!("choose one column of the table; it has {names}")))
        }
    }
}

/// The library's own reader takes only streams of tables, and a column is a stream of arrays.
struct Stream {
    stream: FFI_ArrowArrayStream,
    schema: FFI_ArrowSchema,
}

type Callback<T> = Option<unsafe extern "C" fn(*mut FFI_ArrowArrayStream, *mut T) -> c_int>;

impl Stream {
    fn new(mut stream: FFI_ArrowArrayStream) -> Result<Self> {
        let mut schema = FFI_ArrowSchema::empty();
        call(FFI_ArrowArrayStream::get_schema, &mut stream, &mut schema)?;
        Ok(Self { stream, schema })
    }
}

fn call<T>(
    choose: fn(&FFI_ArrowArrayStream) -> Callback<T>,
    stream: &mut FFI_ArrowArrayStream,
    out: &mut T,
) -> Result<()> {
    let callback = stream.release().and(choose(stream));
    let callback = callback.ok_or_else(|| Error::of_value("the stream has been read already"))?;
    // SAFETY: the callbacks are this stream's own, and it is not released. A message lives until
    // the next call, and is copied before that.
    let cause = unsafe {
        if callback(stream, out) == 0 {
            return Ok(());
        }
        let message = stream.get_last_error().map(|last| last(stream));
        message.filter(|text| !text.is_null()).map(|text| CStr::from_ptr(text).to_string_lossy())
    };
    Err(Error::of_value(format!("the stream failed: {}", cause.unwrap_or_default().trim())))
}

impl Iterator for Stream {
    type Item = Result<ArrayRef>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut array = FFI_ArrowArray::empty();
        if let Err(error) = call(FFI_ArrowArrayStream::get_next, &mut self.stream, &mut array) {
            return Some(Err(error));
        }
        // SAFETY: each of a stream's arrays has its schema.
        (!array.is_released()).then(|| unsafe { column(array, &self.schema) })
    }
}
