//! Sends summaries to the trending service.

use std::time::Duration;

use pyo3::exceptions::PyConnectionError;
use pyo3::prelude::*;
use topsketch::{Bundle, Label, TopK};
use topsketch_wire::{Stamp, check_name};

use crate::error::{Error, Result};

/// A saved summary, with its slice and its group.
type Part = (Option<(i64, i64)>, Option<Vec<u8>>, Vec<u8>);

/// One edge's line to one chart.
#[pyclass(frozen, module = "topsketch._native")]
pub struct Client {
    client: topsketch_edge::Client,
    chart: String,
    edge: String,
    timeout: Duration,
}

fn refused(error: anyhow::Error) -> PyErr {
    PyConnectionError::new_err(format!("{error:#}"))
}

#[pymethods]
impl Client {
    #[new]
    fn new(
        server: &str,
        chart: String,
        edge: String,
        token: Option<String>,
        authorities: Option<&[u8]>,
        timeout: u64,
    ) -> Result<Self> {
        for (what, name) in [("chart", &chart), ("id", &edge)] {
            check_name(name).map_err(|error| Error::of_value(format!("{what}: {error}")))?;
        }
        let client = topsketch_edge::Client::new(server, token, authorities)?;
        Ok(Self { client, chart, edge, timeout: Duration::from_millis(timeout) })
    }

    /// The length of a slice, the memory of one summary, and the server's time.
    fn settings(&self, py: Python) -> PyResult<(i64, usize, i64)> {
        let chart =
            py.detach(|| self.client.settings(&self.chart, self.timeout)).map_err(refused)?;
        Ok((chart.every_seconds.saturating_mul(1000), chart.memory_bytes, self.client.now()))
    }

    /// Gives the weight that was late, or `None` if the server had this `number` of the `run` already.
    fn send(&self, py: Python, run: String, number: u64, parts: Vec<Part>) -> Result<Option<u64>> {
        py.detach(|| {
            let mut bundle = Bundle::new(TopK::<[u8]>::new());
            for (slice, group, saved) in parts {
                bundle.add(Label::new(slice, group), TopK::from_bytes(&saved)?)?;
            }
            let (edge, run, number) = (Some(self.edge.clone()), Some(run), Some(number));
            let stamp = Stamp { edge, run, number, ..Stamp::default() };
            let ack = self.client.deliver(&self.chart, &stamp, &bundle.to_bytes(), self.timeout);
            Ok(ack.map(|ack| (!ack.duplicate).then_some(ack.late)).map_err(refused)?)
        })
    }
}
