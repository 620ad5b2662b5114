//! Reads NumPy's arrays, and others like them, through Python's buffer protocol.
//!
//! The `numpy` crate needs NumPy installed, and a string's width at compile time. This needs neither.

#![expect(unsafe_code, reason = "a buffer is a pointer and a length")]

use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::builder::{LargeBinaryBuilder, LargeStringBuilder};
use arrow_array::{ArrayRef, make_array};
use arrow_buffer::Buffer;
use arrow_schema::DataType;
use pyo3::buffer::{ElementType, PyUntypedBuffer};
use pyo3::prelude::*;

use super::Column;
use super::objects::Objects;
use crate::error::Result;
use crate::key::lone_surrogate;

/// The bytes of fixed-width strings that are converted at a time.
const STEP_BYTES: usize = 1 << 22;

/// `None` unless it is one plain run of items of a known type. Anything else can still be iterated.
pub fn import<'py>(object: &Bound<'py, PyAny>) -> Result<Option<Column<'py>>> {
    let Ok(view) = PyUntypedBuffer::get(object) else { return Ok(None) };
    let (format, width, len) = (view.format().to_bytes(), view.item_size(), view.item_count());
    let is_native =
        !format.starts_with(b"<") && !format.starts_with(b">") && !format.starts_with(b"!");
    let is_plain = view.dimensions() == 1 && view.is_c_contiguous() && is_native && width > 0;
    let Some(start) = NonNull::new(view.buf_ptr().cast::<u8>()).filter(|_| is_plain) else {
        return Ok(None);
    };
    let (code, number) =
        (format.last().copied(), number_type(ElementType::from_format(view.format())));
    let is_aligned = start.addr().get().is_multiple_of(width);
    if format == b"O" && is_aligned {
        return Ok(Some(Column::Objects(Objects::Array(ObjectArray { py: object.py(), view }))));
    }
    // SAFETY: the view is contiguous, has this many bytes, and pins them for as long as it lives.
    let bytes = unsafe {
        Buffer::from_custom_allocation(start, len * width, Arc::new(AssertUnwindSafe(view)))
    };
    let convert = match (code, number) {
        (Some(b'w'), _) => texts,
        (Some(b's'), _) => byte_strings,
        (_, Some(number)) if is_aligned => {
            let data = arrow_data::ArrayData::builder(number).len(len).add_buffer(bytes).build()?;
            return Ok(Some(Column::Arrays(Box::new(std::iter::once(Ok(make_array(data)))))));
        }
        _ => return Ok(None),
    };
    let step = (STEP_BYTES / width).max(1) * width;
    let arrays = (0..bytes.len()).step_by(step);
    let arrays = arrays.map(move |at| convert(&bytes[at..bytes.len().min(at + step)], width));
    Ok(Some(Column::Arrays(Box::new(arrays))))
}

fn number_type(element: ElementType) -> Option<DataType> {
    use DataType::*;
    let (types, bytes) = match element {
        ElementType::SignedInteger { bytes } => ([Int8, Int16, Int32, Int64], bytes),
        ElementType::UnsignedInteger { bytes } => ([UInt8, UInt16, UInt32, UInt64], bytes),
        ElementType::Float { bytes } => ([Null, Null, Float32, Float64], bytes),
        _ => return None,
    };
    types.into_iter().find(|number| number.primitive_width() == Some(bytes))
}

/// NumPy pads a string with zeros.
fn unpadded<T: Default + PartialEq>(item: &[T]) -> &[T] {
    &item[..item.iter().rposition(|unit| *unit != T::default()).map_or(0, |last| last + 1)]
}

fn texts(items: &[u8], width: usize) -> Result<ArrayRef> {
    let (mut all, mut text) = (LargeStringBuilder::new(), String::new());
    for item in items.chunks(width) {
        text.clear();
        for &unit in unpadded(item.as_chunks::<4>().0) {
            text.push(char::from_u32(u32::from_ne_bytes(unit)).ok_or_else(lone_surrogate)?);
        }
        all.append_value(&text);
    }
    Ok(Arc::new(all.finish()))
}

fn byte_strings(items: &[u8], width: usize) -> Result<ArrayRef> {
    let mut all = LargeBinaryBuilder::new();
    items.chunks(width).for_each(|item| all.append_value(unpadded(item)));
    Ok(Arc::new(all.finish()))
}

/// An array of dtype `object`, which is how pandas holds strings without Arrow.
pub struct ObjectArray<'py> {
    py: Python<'py>,
    view: PyUntypedBuffer,
}

impl<'py> ObjectArray<'py> {
    pub fn len(&self) -> usize {
        self.view.shape()[0]
    }

    #[inline(always)]
    pub fn get(&self, at: usize) -> Bound<'py, PyAny> {
        assert!(at < self.len());
        // SAFETY: the view is an aligned run of this many pointers. Each is null or owned by the
        // array, which no thread can change while we hold the GIL.
        let object = unsafe {
            let pointer = self.view.buf_ptr().cast::<*mut pyo3::ffi::PyObject>().add(at).read();
            Bound::from_borrowed_ptr_or_opt(self.py, pointer)
        };
        object.unwrap_or_else(|| self.py.None().into_bound(self.py))
    }
}
