//! A table's columns on their way to a job, and its values on their way back.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use pyo3::prelude::*;
use topsketch::KeyType;
use topsketch_input::Source;
use topsketch_input::frame::{self, Kind, Typed};
use topsketch_scan::Origin;

use crate::answer::Value;
use crate::error::Result;
use crate::feed::arrow::{self, Exported};
use crate::options::Keywords;

#[pyclass(frozen, module = "topsketch._native")]
pub struct Frame(Arc<frame::Frame>);

#[pymethods]
impl Frame {
    /// The places among `names` of the columns that the options need.
    #[staticmethod]
    fn needed(names: Vec<String>, options: Keywords) -> Result<Vec<usize>> {
        Ok(frame::Frame::needed(&names, &options.with_all_fields()?)?)
    }

    /// `parts` are tables of its rows, with the columns at the places `held` among `names`.
    #[new]
    fn new(names: Vec<String>, held: Vec<usize>, parts: Vec<Bound<PyAny>>) -> Result<Self> {
        let (first, others) = parts.split_first().context("a frame needs a table")?;
        let (schema, mut batches) = arrow::import_table(first)?;
        for part in others {
            batches.extend(arrow::import_table(part)?.1);
        }
        Ok(Self(frame::Frame::new(names, held, schema, batches).into()))
    }

    /// The name of a field's type: a type of key, or else one of Arrow's.
    fn kind(&self, field: &str) -> Result<String> {
        Ok(match self.0.kind(field)?.unwrap_or(Kind::Text) {
            Kind::Other(data_type) => data_type.to_string(),
            plain => crate::error::key_type_name(key_type(&plain)).into(),
        })
    }

    /// The place of the column that a field is, if it is a whole one.
    fn place(&self, field: &str) -> Option<usize> {
        self.0.place(field)
    }
}

fn key_type(kind: &Kind) -> KeyType {
    match kind {
        Kind::Bytes => KeyType::Bytes,
        Kind::Signed => KeyType::Signed,
        Kind::Unsigned => KeyType::Unsigned,
        Kind::Text | Kind::Other(_) => KeyType::Text,
    }
}

/// What a job reads.
#[derive(FromPyObject)]
pub enum Data {
    Frame(Py<Frame>),
    Files(Vec<PathBuf>),
}

impl Data {
    pub fn origin(&self) -> Origin {
        match self {
            Self::Frame(frame) => Origin::Source(Source::of_frame(frame.get().0.clone())),
            Self::Files(files) => Origin::Files(files.clone()),
        }
    }
}

#[derive(IntoPyObject)]
pub enum Values {
    Plain(Vec<Option<Value>>),
    Array(Exported),
}

/// The values of each of `fields` in `texts`, which are keys or groups that were counted in `frames`.
#[pyfunction]
pub fn frame_values(
    py: Python,
    frames: Vec<Py<Frame>>,
    fields: Vec<String>,
    texts: Vec<Vec<u8>>,
    are_groups: bool,
) -> Result<Vec<Values>> {
    let frames = Vec::from_iter(frames.iter().map(|frame| &*frame.get().0));
    let convert = |column| match column {
        Typed::Array(array) => Values::Array(Exported(array)),
        Typed::Plain(kind, texts) => {
            let value = |text: Option<_>| Some(Value::new(text?, key_type(&kind)));
            Values::Plain(texts.into_iter().map(value).collect())
        }
    };
    let columns = py.detach(|| frame::values(&frames, &fields, &texts, are_groups))?;
    Ok(columns.into_iter().map(convert).collect())
}

/// A key or group of several fields, as a file's is joined.
#[pyfunction]
pub fn join_key(fields: Vec<Vec<u8>>) -> Vec<u8> {
    topsketch_engine::text::join_key(fields.iter().map(Vec::as_slice), true, &mut Vec::new()).into()
}

/// The fields of a file's key or group.
#[pyfunction]
pub fn split_key(key: &[u8], fields: usize) -> Vec<Value> {
    let parts = topsketch_engine::text::split_key(key, fields).into_iter();
    parts.map(|part| Value::new(part, KeyType::Text)).collect()
}
