//! Lists of plain `str`, read with no reference counting. In the stable ABI each count is a call,
//! and those calls took a quarter of `update`.

#![expect(unsafe_code, reason = "items are borrowed")]

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

/// # Safety
///
/// `object` must stay alive for `'a`.
#[inline(always)]
unsafe fn text<'a>(_py: Python, object: *mut PyObject) -> Option<&'a str> {
    let mut len = 0;
    // SAFETY: we hold the GIL. A `str` keeps its UTF-8 unchanged for as long as it lives.
    unsafe {
        if ffi::PyUnicode_CheckExact(object) == 0 {
            return None;
        }
        let start = ffi::PyUnicode_AsUTF8AndSize(object, &mut len);
        if start.is_null() {
            ffi::PyErr_Clear();
            return None;
        }
        Some(str::from_utf8_unchecked(std::slice::from_raw_parts(start.cast(), len as usize)))
    }
}

/// How many items at the start of `list` are plain `str`.
pub fn leading(list: &Bound<PyList>) -> usize {
    // SAFETY: no Python code runs until the first failure, so the list keeps its length and items.
    let is_text = |&at: &usize| unsafe {
        text(list.py(), ffi::PyList_GetItem(list.as_ptr(), at as isize)).is_some()
    };
    (0..list.len()).take_while(is_text).count()
}

/// The items, if all are plain `str`.
pub fn all<'a>(tuple: &'a Bound<PyTuple>) -> Option<Vec<&'a str>> {
    let mut texts = Vec::with_capacity(tuple.len());
    for at in 0..tuple.len() {
        // SAFETY: the index is in range, and a tuple holds its items for as long as it lives.
        texts.push(unsafe { text(tuple.py(), ffi::PyTuple_GetItem(tuple.as_ptr(), at as isize)) }?);
    }
    Some(texts)
}
