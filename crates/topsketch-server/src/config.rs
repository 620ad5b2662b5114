//! How a server is set up.

use std::path::PathBuf;

use subtle::ConstantTimeEq;
use topsketch_engine::time::Clock;

pub struct Config {
    /// `None` keeps everything in memory alone.
    pub data: Option<PathBuf>,
    /// Whether a write reaches the disk before its reply, instead of within a second.
    pub syncs_always: bool,
    pub token: Option<Token>,
    /// Names by which a server without a token may be reached, beside `localhost` and addresses.
    pub hosts: Vec<String>,
    pub limits: Limits,
    /// Whether to serve the explorer too, and to say that the data is simulated.
    pub is_demo: bool,
    pub clock: Clock,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub memory: usize,
    pub charts: usize,
    /// Of each chart.
    pub groups: usize,
    /// Of each port.
    pub connections: usize,
}

impl Limits {
    pub const DEFAULT: Self =
        Self { memory: 1 << 30, charts: 100, groups: 10_000, connections: 1024 };
}

/// It has no `Debug` or `Display`, so that it cannot reach a log.
pub struct Token(pub String);

impl Token {
    /// The time that this takes tells nothing of the token but its length.
    pub(crate) fn is(&self, offered: &[u8]) -> bool {
        self.0.as_bytes().ct_eq(offered).into()
    }
}
