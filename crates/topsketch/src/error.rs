//! What can go wrong.

use std::fmt::Display;

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A call that fails has changed nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter is out of range, or does not apply.
    #[error("{name} {reason}")]
    #[non_exhaustive]
    Parameter {
        /// The parameter.
        name: &'static str,
        /// What is wrong with it.
        reason: String,
    },
    /// The sum of all weights would pass [`u64::MAX`].
    #[error("the total would pass {}, the most that a summary can count", u64::MAX)]
    Overflow,
    /// Two summaries differ in something that they must share.
    #[error("the summaries differ in {what}: {ours} and {theirs}")]
    #[non_exhaustive]
    Mismatch {
        /// What differs.
        what: &'static str,
        /// Its value in the receiver.
        ours: String,
        /// Its value in the other summary.
        theirs: String,
    },
    /// The sketch to subtract holds something that was never added.
    #[error("a cell would go below zero, so what is subtracted was not a part of the sketch")]
    NotAPart,
    /// HeavyKeeper's counters decay, so two of them cannot be added.
    #[error("heavy-keeper summaries cannot be merged; every other algorithm's can")]
    Unmergeable,
    /// An event's time is before the start of its window.
    #[error("the time is before the window's start")]
    Late,
    /// An event's time is at or after the end of its window.
    #[error("the time is after the window's end")]
    Early,
    /// The bytes are not a saved summary at all.
    #[error("not a saved summary")]
    Foreign,
    /// The bytes were saved in a later version of the format, or hold a kind of summary or of key
    /// that was added after this version.
    #[error("{}, which needs a newer topsketch", newer(*version))]
    #[non_exhaustive]
    Newer {
        /// The version that they claim.
        version: u16,
    },
    /// The bytes were cut or altered.
    #[error("the saved summary is damaged: {reason}")]
    #[non_exhaustive]
    Damaged {
        /// What is wrong with them.
        reason: String,
    },
    /// The bytes hold another kind of summary, or of key, than was asked for.
    #[error("the saved summary holds {found}, not {expected}")]
    #[non_exhaustive]
    WrongKind {
        /// What was asked for.
        expected: String,
        /// What they hold.
        found: String,
    },
}

impl Error {
    pub(crate) fn parameter(name: &'static str, reason: impl Display) -> Self {
        Self::Parameter { name, reason: reason.to_string() }
    }

    pub(crate) fn damaged(reason: impl Display) -> Self {
        Self::Damaged { reason: reason.to_string() }
    }
}

fn newer(version: u16) -> String {
    if version > crate::saved::VERSION {
        format!("saved in format version {version}")
    } else {
        "the saved summary is of a kind from a newer version".into()
    }
}

/// Refuses a value outside `least..=most`.
pub(crate) fn within(name: &'static str, value: usize, least: usize, most: usize) -> Result<usize> {
    if (least..=most).contains(&value) {
        return Ok(value);
    }
    Err(Error::parameter(name, format_args!("must be from {least} to {most}, not {value}")))
}

/// Refuses two summaries that differ in `what`.
pub(crate) fn alike<T: PartialEq + Display>(what: &'static str, ours: T, theirs: T) -> Result<()> {
    if ours == theirs {
        return Ok(());
    }
    Err(Error::Mismatch { what, ours: ours.to_string(), theirs: theirs.to_string() })
}

/// The total after `weight` more.
#[inline]
pub(crate) fn grown(total: u64, weight: u64) -> Result<u64> {
    match total.checked_add(weight) {
        Some(total) => Ok(total),
        None => Err(Error::Overflow),
    }
}
