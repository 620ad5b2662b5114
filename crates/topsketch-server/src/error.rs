//! Why a request was refused. A refused request has changed nothing, unless it is `Unsynced`.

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
    /// Charts, groups or a total: sending it again will not help.
    OverLimit,
    /// These three may pass.
    Memory,
    Disk,
    Busy,
    /// It was counted, but is not known to be on the disk.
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

    /// Its label in metrics and logs.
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

impl From<topsketch::Error> for RequestError {
    fn from(error: topsketch::Error) -> Self {
        let is_total = error == topsketch::Error::Overflow;
        if is_total { Reason::OverLimit } else { Reason::Invalid }.because(error)
    }
}

/// What the engine refuses is the library's error.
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
