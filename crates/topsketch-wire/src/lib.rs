//! What a server and its edges say to each other, and the limits that both must know. This
//! crate is internal to topsketch: its API may change.

use serde::{Deserialize, Serialize};

pub const MAX_GROUP_BYTES: usize = 1024;

/// The largest body of a request, after any decompression.
pub const MAX_BODY_BYTES: usize = 32 << 20;

/// The greatest budget of a chart, and of a summary that is sent to one.
pub const MAX_SUMMARY_BYTES: usize = 4 << 20;

/// The summaries of one payload, and what they may take in memory.
pub const MAX_PARTS: usize = 1 << 16;
pub const MAX_PAYLOAD_MEMORY: usize = 128 << 20;

/// The partitions of one edge, and the bytes of a partition's name or mark.
pub const MAX_PARTITIONS: usize = 4096;
pub const MAX_PARTITION_BYTES: usize = 1024;

/// A server that keeps positions and takes `on_limit` has this header in its replies.
pub const PROTOCOL: (&str, &str) = ("topsketch-protocol", "2");

/// Fails unless the name of a chart, an edge or a run is safe to put in a URL, a log or a metric.
pub fn check_name(name: &str) -> anyhow::Result<()> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_.:-".contains(&byte);
    anyhow::ensure!(
        (1..=64).contains(&name.len()) && name.bytes().all(is_plain) && !name.starts_with('.'),
        "a name is 1 to 64 ASCII letters, digits or _ . : - and does not start with a dot"
    );
    Ok(())
}

/// A stored chart's settings and usage.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ChartInfo {
    pub name: String,
    /// The window. Like `every` and `memory`, it is in a form that can be sent back as a setting.
    pub window: String,
    pub every: String,
    pub memory: String,
    pub window_seconds: i64,
    pub every_seconds: i64,
    pub memory_bytes: usize,
    /// The most memory that one group's summaries can use.
    pub max_group_bytes: usize,
    /// The memory that the whole stored chart uses.
    pub used_bytes: usize,
    pub groups: usize,
    /// The events counted since the chart was created. Those from edges count by their weights.
    pub accepted: u64,
    pub late: u64,
    /// The server's time.
    pub now: String,
    /// The chart's own limit on memory, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_memory: Option<String>,
    /// How long slices are kept for queries, if that was set. By default it is the window.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep_seconds: Option<i64>,
    /// Where the counts begin, if the chart was lengthened after earlier ones had been discarded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept_since: Option<String>,
    /// Whether the chart can be read without a token. The field is left out if it cannot.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub public: bool,
    /// Why the settings may not suit the server. Only the reply to creating or changing a chart has
    /// this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

/// Names a payload of summaries, so that it counts once.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct Stamp {
    /// The sender's name.
    pub edge: Option<String>,
    /// The name of one of the sender's series of payloads.
    pub run: Option<String>,
    /// A number that grows with each payload of a run. A payload whose number is not above the
    /// run's last is a duplicate.
    pub number: Option<u64>,
    /// The number that the run must have reached, to catch a second sender.
    pub after: Option<u64>,
    /// A digest of the run's input up to here. The server keeps it so that the sender can resume.
    pub mark: Option<String>,
    /// The weight that the sender left out as late.
    pub late: Option<u64>,
    /// The length in bytes of a JSON array at the start of the body, with the positions that the
    /// payload reaches. The run must have taken the edge's positions over.
    pub positions: Option<usize>,
    /// With `skip`, groups past the server's limit are left out, and the others are counted.
    pub on_limit: Option<String>,
}

/// The next place to read in one partition of an edge's input.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Position {
    pub partition: String,
    pub offset: u64,
    /// What else the edge needs to find the place again.
    pub mark: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Positions {
    /// The run that took the positions over last. No other run can update them.
    pub run: Option<String>,
    pub positions: Vec<Position>,
}

/// The reply to a payload of summaries.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Ack {
    /// The weight that was counted.
    pub accepted: u64,
    /// The weight from before the window, which was not counted.
    pub late: u64,
    /// With `on_limit=skip`, the weight of the groups that were left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<u64>,
    /// Whether the payload had been counted before, and so was not counted again.
    pub duplicate: bool,
    /// The server's time.
    pub now: String,
}

/// How far one of an edge's runs has come.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RunInfo {
    pub run: String,
    pub number: u64,
    pub mark: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Runs {
    pub runs: Vec<RunInfo>,
}

/// The body of every error reply.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Problem {
    /// The cause, written for a person to read.
    pub error: String,
}
