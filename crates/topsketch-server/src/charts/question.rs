//! What a client can ask of a snapshot.

use topsketch_engine::{Limit, RisingQuery};

#[derive(Clone, Debug)]
pub enum Question {
    Top(Limit),
    /// If it `is_patient`, a side of the whole chart with no events gives a note, not an error.
    Rising {
        comparison: Comparison,
        is_patient: bool,
    },
    Key(Vec<u8>),
}

/// Which rising keys to list, and the length of the baseline. `None` is the rest of the window.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    pub query: RisingQuery,
    pub baseline: Option<i64>,
}
