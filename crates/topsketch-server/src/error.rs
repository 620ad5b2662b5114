//! Why a request failed. A failed request has changed nothing, unless its reason is `Unsynced`.

use std::fmt::Display;

pub type Result<T, E = RequestError> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Invalid,
    Unauthorized,
    Forbidden,
    NotFound,
    Slow,
    Conflict,
    TooLarge,
    /// A limit on charts, groups or a total was reached. A retry will not help.
    OverLimit,
    /// `Memory`, `Disk` and `Busy` are temporary, so a retry may succeed.
    Memory,
    Disk,
    Busy,
    /// The write was counted, but may not have reached the disk.
    Unsynced,
}

#[derive(Clone, Debug)]
pub struct RequestError {
    pub reason: Reason,
    pub message: String,
}

impl Reason {
    pub fn because(self, message: impl Display) -> RequestError {
        RequestError { reason: self, message: format!("{message:#}") }
    }

    /// The reason's label in metrics and logs.
    pub fn name(self) -> &'static str {
        match self {
            Self::Invalid => "invalid",
            Self::Unauthorized => "unauthorized",
            Self::Forbidden => "forbidden",
            Self::NotFound => "not_found",
            Self::Slow => "slow",
            Self::Conflict => "conflict",
            Self::TooLarge => "too_large",
            Self::OverLimit => "over_limit",
            Self::Memory => "memory",
            Self::Disk => "disk",
            Self::Busy => "busy",
            Self::Unsynced => "unsynced",
        }
    }
}

pub fn invalid(message: impl Display) -> RequestError {
    Reason::Invalid.because(message)
}

pub const DISK_ERROR: &str = "the server cannot write to its disk, which may be full";

impl From<topsketch::Error> for RequestError {
    fn from(error: topsketch::Error) -> Self {
        let is_total = error == topsketch::Error::Overflow;
        if is_total { Reason::OverLimit } else { Reason::Invalid }.because(error)
    }
}

/// The engine wraps the library's errors in `anyhow`, so they are unwrapped to keep their reason.
impl From<anyhow::Error> for RequestError {
    fn from(error: anyhow::Error) -> Self {
        error.downcast::<topsketch::Error>().map_or_else(invalid, Self::from)
    }
}

impl Display for RequestError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for RequestError {}
