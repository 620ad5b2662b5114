//! How a server is set up.

use std::path::PathBuf;

use subtle::ConstantTimeEq;
use topsketch_engine::time::Clock;

pub struct Config {
    /// The data folder. With `None`, nothing is written to disk.
    pub data: Option<PathBuf>,
    /// Whether a write reaches the disk before its reply, instead of within a second.
    pub syncs_always: bool,
    pub token: Option<Token>,
    /// A token that can only read. It has no effect unless `token` is set too.
    pub read_token: Option<Token>,
    /// The sites whose pages may call the API, as browsers write them in `Origin`.
    pub origins: Vec<String>,
    /// The host names that a server without a token answers to, besides `localhost` and IP
    /// addresses.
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
    /// The most groups in one stored chart.
    pub groups: usize,
    /// The most connections to one port.
    pub connections: usize,
}

impl Limits {
    pub const DEFAULT: Self =
        Self { memory: 1 << 30, charts: 100, groups: 10_000, connections: 1024 };
}

/// What a client may do. Each level includes the levels before it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, utoipa::ToSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    /// The client has given no token, so it can read only public charts.
    #[default]
    Public,
    Read,
    Write,
}

impl Config {
    /// The access of a client that gives no token.
    pub(crate) fn anonymous_access(&self) -> Access {
        if self.token.is_some() { Access::Public } else { Access::Write }
    }

    /// The access of a client that gives this token, or `None` if the token is wrong.
    pub(crate) fn access(&self, offered: &[u8]) -> Option<Access> {
        if self.token.as_ref().is_none_or(|token| token.is(offered)) {
            return Some(Access::Write);
        }
        self.read_token.as_ref().is_some_and(|token| token.is(offered)).then_some(Access::Read)
    }
}

/// A secret. It implements neither `Debug` nor `Display`, so that it cannot reach a log.
pub struct Token(pub String);

impl Token {
    /// Compares in constant time, so timing reveals only the token's length.
    fn is(&self, offered: &[u8]) -> bool {
        self.0.as_bytes().ct_eq(offered).into()
    }
}
