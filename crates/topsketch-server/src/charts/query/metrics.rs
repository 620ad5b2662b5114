//! The top keys as metrics for Prometheus.

use std::sync::atomic::AtomicBool;

use super::{Query, TopKeys};
use crate::charts::Snapshot;
use crate::error::Result;
use crate::metrics::{OPEN_METRICS, render_keys};

#[derive(Debug)]
pub struct TopMetrics {
    /// The stored chart's name, which labels each series.
    pub chart: String,
    pub top: TopKeys,
}

impl Query for TopMetrics {
    fn rows(&self) -> Option<usize> {
        self.top.rows()
    }

    fn cost(&self, snapshot: &Snapshot) -> usize {
        self.top.cost(snapshot)
    }

    fn answer(&self, snapshot: &Snapshot, stop: &AtomicBool) -> Result<Vec<u8>> {
        let answer = self.top.chart(snapshot, snapshot.start..snapshot.end, stop)?;
        Ok(render_keys(&self.chart, &answer).into())
    }

    fn content_type(&self) -> &'static str {
        OPEN_METRICS
    }
}
