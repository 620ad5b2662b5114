//! The metrics for Prometheus.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use topsketch_engine::Answer;
use topsketch_engine::answer::json::text_and_hex;
use topsketch_wire::ChartInfo;

use crate::error::{Reason, RequestError};

pub const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type By<M> = Family<[(&'static str, String); 1], M>;

pub struct Metrics {
    refused_requests: By<Counter>,
    refused_events: By<Counter>,
    latency: By<Histogram>,
    pub shrinks: By<Counter>,
    pub duplicates: Counter,
    pub store_failures: Counter,
    pub connections: Gauge,
    pub journal_bytes: Gauge,
    pub commands: Counter,
    pub key_bytes: Gauge,
}

impl Default for Metrics {
    fn default() -> Self {
        // Prometheus sees no increase in a series' first value, so those worth an alert start at 0.
        let by_reason = || {
            use Reason::{Busy, Disk, Invalid, Memory, OverLimit};
            let counters = By::<Counter>::default();
            for reason in [Invalid, OverLimit, Memory, Disk, Busy] {
                counters.get_or_create(&[("reason", reason.name().into())]).inc_by(0);
            }
            counters
        };
        Self {
            refused_requests: by_reason(),
            refused_events: by_reason(),
            latency: By::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.000_25, 2.0, 15))
            }),
            shrinks: By::default(),
            duplicates: Counter::default(),
            store_failures: Counter::default(),
            connections: Gauge::default(),
            journal_bytes: Gauge::default(),
            commands: Counter::default(),
            key_bytes: Gauge::default(),
        }
    }
}

impl Metrics {
    pub fn refuse(&self, error: &RequestError) {
        let reason = error.reason.name();
        let before = self.refused_requests.get_or_create(&[("reason", reason.into())]).inc();
        // Only the 1st, 2nd, 4th, 8th… error is a warning, so that a flood of them cannot fill the
        // log.
        if matches!(
            error.reason,
            Reason::Memory | Reason::Disk | Reason::Unsynced | Reason::Busy | Reason::OverLimit
        ) && (before + 1).is_power_of_two()
        {
            tracing::warn!(reason, count = before + 1, cause = error.message, "refused");
        } else {
            tracing::debug!(reason, cause = error.message, "refused");
        }
    }

    pub fn refuse_events(&self, reason: Reason, events: u64) {
        self.refused_events.get_or_create(&[("reason", reason.name().into())]).inc_by(events);
    }

    pub fn time(&self, route: String, time: Duration) {
        self.latency.get_or_create(&[("route", route)]).observe(time.as_secs_f64());
    }

    /// In the OpenMetrics text format.
    pub fn render(&self, charts: &[ChartInfo], max_memory: usize) -> String {
        let [accepted, late] = [(); 2].map(|()| By::<Counter>::default());
        let [groups, used] = [(); 2].map(|()| By::<Gauge>::default());
        for chart in charts {
            let label = [("chart", chart.name.clone())];
            accepted.get_or_create(&label).inc_by(chart.accepted);
            late.get_or_create(&label).inc_by(chart.late);
            groups.get_or_create(&label).set(chart.groups as i64);
            used.get_or_create(&label).set(chart.used_bytes as i64);
        }
        let limit: Gauge = Gauge::default();
        limit.set(max_memory.try_into().unwrap_or(i64::MAX));

        let mut all = Registry::with_prefix("topsketch");
        all.register(
            "accepted_events",
            "Events counted, where those from edges count by their weights",
            accepted,
        );
        all.register("late_events", "Events from before the window", late);
        all.register(
            "refused_events",
            "Events of well-formed requests that were refused",
            self.refused_events.clone(),
        );
        all.register(
            "refused_requests",
            "Requests and connections refused",
            self.refused_requests.clone(),
        );
        all.register(
            "duplicate_requests",
            "Requests that had been counted before",
            self.duplicates.clone(),
        );
        all.register(
            "shrinks",
            "Rounds in which summaries shrank, for lack of memory",
            self.shrinks.clone(),
        );
        all.register("groups", "Groups with a slice in memory", groups);
        all.register(
            "used_bytes",
            "The memory that a chart uses, which counts against --max-memory",
            used,
        );
        all.register("memory_limit_bytes", "The limit of --max-memory", limit);
        all.register(
            "request_duration_seconds",
            "The time from receiving a request's headers to sending the reply's headers",
            self.latency.clone(),
        );
        all.register("connections", "Open connections", self.connections.clone());
        all.register(
            "journal_bytes",
            "The size of the journal that a restart would replay",
            self.journal_bytes.clone(),
        );
        all.register(
            "store_failures",
            "Checkpoints and syncs that failed",
            self.store_failures.clone(),
        );
        all.register("redis_commands", "Requests to the Redis port", self.commands.clone());
        all.register(
            "redis_used_bytes",
            "The memory that Redis keys use, which counts against --max-memory",
            self.key_bytes.clone(),
        );
        encode(&all)
    }
}

/// A chart's rows in the OpenMetrics text format. Prometheus stores floats, so it rounds a count
/// past 2⁵³.
pub fn render_keys(chart: &str, answer: &Answer) -> String {
    type Counts = Family<Vec<(&'static str, String)>, Gauge<u64, AtomicU64>>;
    // Labels must be UTF-8, and two keys must not become one series.
    let labels = |[name, hex_name]: [&'static str; 2], bytes: &[u8]| {
        let (text, hex) = text_and_hex(bytes);
        [(name, text.into_owned())].into_iter().chain(hex.map(|hex| (hex_name, hex)))
    };
    let group = labels(["group", "group_hex"], answer.label.group.as_deref().unwrap_or_default());
    let list = Vec::from_iter([("chart", chart.to_owned())].into_iter().chain(group));
    let [counts, unlisted, total] = [(); 3].map(|()| Counts::default());
    for row in &answer.rows {
        for (bound, count) in [("lower", row.lower), ("upper", row.upper)] {
            let own = labels(["key", "key_hex"], &row.key).chain([("bound", bound.into())]);
            counts.get_or_create(&list.iter().cloned().chain(own).collect()).set(count);
        }
    }
    unlisted.get_or_create(&list).set(answer.unlisted_max);
    total.get_or_create(&list).set(answer.total);
    let mut all = Registry::with_prefix("topsketch");
    all.register("key_count", "The proved bounds of a top key's count in the window", counts);
    all.register(
        "unlisted_max",
        "No key that is not listed or blocked has a greater count",
        unlisted,
    );
    all.register("total_count", "The count of all keys in the window", total);
    encode(&all)
}

fn encode(metrics: &Registry) -> String {
    let mut text = String::new();
    _ = prometheus_client::encoding::text::encode(&mut text, metrics);
    text
}
