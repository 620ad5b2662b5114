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
    /// A token that cannot write. It means nothing without the other.
    pub read_token: Option<Token>,
    /// The sites whose pages may call the API, as browsers write them in `Origin`.
    pub origins: Vec<String>,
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

/// What a client may do. Each level may do all that those before it may.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, utoipa::ToSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    /// It has given no token, and reads only the lists of public charts.
    #[default]
    Public,
    Read,
    Write,
}

impl Config {
    /// What a client may do that gives no token.
    pub(crate) fn anonymous_access(&self) -> Access {
        if self.token.is_some() { Access::Public } else { Access::Write }
    }

    /// What a client may do that gives this token, unless it is wrong.
    pub(crate) fn access(&self, offered: &[u8]) -> Option<Access> {
        if self.token.as_ref().is_none_or(|token| token.is(offered)) {
            return Some(Access::Write);
        }
        self.read_token.as_ref().is_some_and(|token| token.is(offered)).then_some(Access::Read)
    }
}

/// It has no `Debug` or `Display`, so that it cannot reach a log.
pub struct Token(pub String);

impl Token {
    /// The time that this takes tells nothing of the token but its length.
    fn is(&self, offered: &[u8]) -> bool {
        self.0.as_bytes().ct_eq(offered).into()
    }
}
