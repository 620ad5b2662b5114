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
    /// The top keys as Prometheus reads them.
    Metrics {
        chart: String,
        limit: Limit,
    },
}

impl Question {
    /// The rows that it asks for, unless a threshold decides that.
    pub fn rows(&self) -> Option<usize> {
        match self {
            Self::Top(limit) | Self::Metrics { limit, .. } => {
                matches!(limit, Limit::Top(_)).then(|| limit.rows())
            }
            Self::Rising { comparison: Comparison { query, .. }, .. } => {
                query.above.is_none().then_some(query.k)
            }
            Self::Key(_) => Some(1),
        }
    }
}

/// Which rising keys to list, and the length of the baseline. `None` is the rest of the window.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    pub query: RisingQuery,
    pub baseline: Option<i64>,
    pub has_sparklines: bool,
}
