//! Takes arrays and tables from any object with Arrow's C interface, and gives arrays back, without
//! copying them.
//!
//! Arrow's crates do the reading, and this only opens Python's capsules. `pyo3-arrow` would do that too, but
//! brings a second database of time zones, `ndarray` and its own Python classes into the build.

#![expect(unsafe_code, reason = "the interface is C's")]

use arrow_array::cast::AsArray;
use arrow_array::ffi::{FFI_ArrowArray, from_ffi, to_ffi};
use arrow_array::ffi_stream::{ArrayStreamReader, FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchReader, make_array};
use arrow_schema::SchemaRef;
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
        let array = unsafe { from_ffi(FFI_ArrowArray::from_raw(array.as_ptr()), schema.as_ref()) }?;
        return Ok(Some(Box::new(std::iter::once(column(make_array(array))))));
    }
    let Some(export) = object.getattr_opt("__arrow_c_stream__")? else { return Ok(None) };
    let stream = exported_stream(&export)?;
    let arrays = object.py().detach(|| ArrayStreamReader::try_new(stream))?;
    Ok(Some(Box::new(arrays.map(|array| column(array?)))))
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
fn column(array: ArrayRef) -> Result<ArrayRef> {
    let Some(table) = array.as_struct_opt() else { return Ok(array) };
    match table.columns() {
        [only] if table.null_count() == 0 => Ok(only.clone()),
        _ => {
            let names = topsketch_engine::text::listed(table.column_names());
            Err(Error::of_type(format!("choose one column of the table; it has {names}")))
        }
    }
}
