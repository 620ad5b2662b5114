//! Reads files as the command line's `top` does.

use std::ffi::OsString;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use pyo3::prelude::*;
use topsketch::KeyType;
use topsketch_cli::embedded::{Charts, Scan};
use topsketch_input::{BrokenSeam, Skipped};

use crate::fault::Result;
use crate::sheet::Drawn;

/// Only the main thread sees Ctrl-C, so it waits and looks while another thread works.
fn interruptibly<T: Send>(py: Python, work: impl FnOnce(&Scan) -> T + Send) -> PyResult<T> {
    py.detach(|| {
        let (scan, (running, ended), mut signals) = (Scan::default(), channel::<()>(), Ok(()));
        std::thread::scope(|scope| {
            let worker = scope.spawn(|| {
                let _running = running;
                work(&scan)
            });
            while ended.recv_timeout(Duration::from_millis(50)) == Err(RecvTimeoutError::Timeout) {
                signals = signals.and_then(|()| Python::attach(|py| py.check_signals()));
                if signals.is_err() {
                    scan.interrupt();
                }
            }
            let outcome = worker.join().expect("the scan panicked");
            signals.map(|()| outcome)
        })
    })
}

fn messages(errors: &[anyhow::Error]) -> Vec<String> {
    errors.iter().map(|error| format!("{error:#}")).collect()
}

/// The charts, what a user should know of the input, and the files that broke off.
#[pyfunction]
pub fn scan(py: Python, options: Vec<OsString>) -> Result<(Vec<Drawn>, Vec<String>, Vec<String>)> {
    let Charts { sheets, remarks, cut } = interruptibly(py, |scan| scan.charts(&options))??;
    let charts = sheets.into_iter().map(|sheet| Drawn::new(sheet, KeyType::Text));
    Ok((charts.collect(), remarks, messages(&cut)))
}

#[derive(IntoPyObject)]
pub struct Summarised {
    bundle: Vec<u8>,
    events: u64,
    /// How many records, and where the first was.
    malformed: (u64, Option<String>),
    empty: (u64, Option<String>),
    notes: Vec<String>,
    cut: Vec<String>,
    suspicion: Option<String>,
}

/// Counts one part of each file. `None` if a part ends inside a record.
#[pyfunction]
pub fn summarise(
    py: Python,
    options: Vec<OsString>,
    parts: Vec<(u64, u64)>,
) -> Result<Option<Summarised>> {
    let parts = parts.into_iter().map(|(start, end)| start..end).collect();
    let (bundle, report) = match interruptibly(py, |scan| scan.summaries(&options, parts))? {
        Err(error) if error.is::<BrokenSeam>() => return Ok(None),
        outcome => outcome?,
    };
    let told = |skipped: &Skipped| (skipped.count, skipped.first().map(Into::into));
    Ok(Some(Summarised {
        bundle,
        events: report.events + report.filtered + report.keyless,
        malformed: told(&report.malformed),
        empty: told(&report.empty),
        notes: report.notes,
        cut: messages(&report.cut),
        suspicion: report.suspicion.map(|error| format!("{error:#}")),
    }))
}
