//! Errors, on their way to becoming Python's exceptions.

use std::fmt::Display;
use std::io;

use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use topsketch::KeyType;
use topsketch_engine::any::{ListsNoKeys, UnlikeKeys, WrongKeyType};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// It is boxed, so that a `Result` of a key stays in registers.
pub struct Error(Box<Cause>);

enum Cause {
    Ours(fn(String) -> PyErr, String),
    /// What the user's own code raised.
    Python(PyErr),
}

impl Error {
    #[cold]
    fn new(raise: fn(String) -> PyErr, message: impl Display) -> Self {
        Self(Cause::Ours(raise, format!("{message:#}")).into())
    }

    pub fn of_type(message: impl Display) -> Self {
        Self::new(PyTypeError::new_err, message)
    }

    pub fn of_value(message: impl Display) -> Self {
        Self::new(PyValueError::new_err, message)
    }

    pub fn of_range(message: impl Display) -> Self {
        Self::new(PyOverflowError::new_err, message)
    }

    /// Names the item of `column` that it is about.
    #[cold]
    pub fn at(mut self, column: &str, index: usize) -> Self {
        if let Cause::Ours(_, message) = &mut *self.0 {
            *message = format!("{column}[{index}]: {message}");
        }
        self
    }

    /// Says how many items had been counted when it came.
    pub fn after(self, py: Python, counted: usize) -> PyErr {
        let outcome = match counted {
            0 => "Nothing was counted.".into(),
            1 => "Only the first item was counted.".into(),
            _ => format!("Only the first {counted} items were counted."),
        };
        match *self.0 {
            Cause::Ours(raise, message) => raise(format!("{message}. {outcome}")),
            Cause::Python(error) => error.add_note(py, outcome).err().unwrap_or(error),
        }
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match *error.0 {
            Cause::Ours(raise, message) => raise(message),
            Cause::Python(error) => error,
        }
    }
}

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        Self(Cause::Python(error).into())
    }
}

impl From<topsketch::Error> for Error {
    fn from(error: topsketch::Error) -> Self {
        match error {
            topsketch::Error::Overflow => Self::of_range(error),
            _ => Self::of_value(error),
        }
    }
}

impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        Self::of_value(error)
    }
}

impl From<WrongKeyType> for Error {
    #[cold]
    fn from(WrongKeyType { held, given }: WrongKeyType) -> Self {
        match (held, given) {
            (KeyType::Signed, KeyType::Unsigned) => Self::of_range(
                "the summary holds signed keys, which are below 2**63; make it with key_type=\"unsigned\"",
            ),
            (KeyType::Unsigned, KeyType::Signed) => {
                Self::of_range("the summary holds unsigned keys, which are not negative")
            }
            _ => Self::of_type(format!(
                "the summary holds {} keys, not {}",
                key_type_name(held),
                key_type_name(given)
            )),
        }
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        if let Some(topsketch::Error::Overflow) = error.downcast_ref() {
            return Self::of_range(error);
        }
        if let Some(&wrong) = error.downcast_ref::<WrongKeyType>() {
            return wrong.into();
        }
        if let Some(&UnlikeKeys(ours, theirs)) = error.downcast_ref() {
            let (ours, theirs) = (key_type_name(ours), key_type_name(theirs));
            return Self::of_value(format!(
                "the summaries differ in key type: {ours} and {theirs}"
            ));
        }
        if error.is::<ListsNoKeys>() {
            return Self::of_type(error);
        }
        // The system's refusals become `OSError`s, such as `FileNotFoundError`.
        match error.downcast_ref::<io::Error>().filter(|cause| cause.raw_os_error().is_some()) {
            Some(cause) => PyErr::from(io::Error::new(cause.kind(), format!("{error:#}"))).into(),
            None => Self::of_value(error),
        }
    }
}

/// A type of key as Python's users know it.
pub fn key_type_name(key_type: KeyType) -> &'static str {
    match key_type {
        KeyType::Text => "str",
        KeyType::Signed => "int",
        KeyType::Unsigned => "unsigned",
        _ => "bytes",
    }
}

/// The name of an object's type, for a message.
pub fn type_name(object: &Bound<PyAny>) -> String {
    object.get_type().name().map_or("this type".into(), |name| name.to_string())
}
