//! Runs jobs on files and frames.

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use pyo3::prelude::*;
use topsketch::KeyType;
use topsketch_engine::slicing::{ALL_TIME, Slice};
use topsketch_engine::spec::Spelling;
use topsketch_engine::text::split_key;
use topsketch_input::{BrokenSeam, Report, Skipped};
use topsketch_scan::{Control, Input, Origin, lock, remarks, summaries};

use crate::answer::AnswerDict;
use crate::error::Result;
use crate::frame::Data;
use crate::options::Keywords;
use crate::rising::RisingDict;

/// Only the main thread sees Ctrl-C, so it waits and looks while another thread works.
fn interruptibly<T: Send>(py: Python, work: impl FnOnce(&Control) -> T + Send) -> PyResult<T> {
    py.detach(|| {
        let (control, (running, ended), mut signals) =
            (Control::default(), channel::<()>(), Ok(()));
        std::thread::scope(|scope| {
            let worker = scope.spawn(|| {
                let _running = running;
                work(&control)
            });
            while ended.recv_timeout(Duration::from_millis(50)) == Err(RecvTimeoutError::Timeout) {
                signals = signals.and_then(|()| Python::attach(|py| py.check_signals()));
                if signals.is_err() {
                    control.interrupt();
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

/// The results, what a user should know of the input, and the files that broke off.
type Outcome<T> = (Vec<T>, Vec<String>, Vec<String>);

fn outcome<T>(results: Vec<T>, report: &Report) -> Outcome<T> {
    (results, remarks(report, Spelling::Keywords), messages(&report.cut))
}

/// The charts.
#[pyfunction]
pub fn scan(py: Python, options: Keywords, data: Data) -> Result<Outcome<AnswerDict>> {
    let charts = Mutex::new(Vec::new());
    let keep = |answers: Vec<_>| {
        lock(&charts)
            .extend(answers.into_iter().map(|answer| AnswerDict::new(answer, KeyType::Text)));
        Ok(())
    };
    let report = interruptibly(py, |control| options.job(data.origin())?.charts(control, &keep))??;
    Ok(outcome(std::mem::take(&mut lock(&charts)), &report))
}

/// The keys that rose.
#[pyfunction]
pub fn scan_rising(
    py: Python,
    options: Keywords,
    now: Data,
    baseline: Option<Data>,
) -> Result<Outcome<RisingDict>> {
    let (now, baseline) = (now.origin(), baseline.as_ref().map(Data::origin));
    let (answers, report) =
        interruptibly(py, |control| options.rising_job(now, baseline)?.answers(control))??;
    let answers = answers.into_iter().map(|answer| RisingDict::new(answer, KeyType::Text));
    Ok(outcome(answers.collect(), &report))
}

/// A period, a group, and their saved summary.
type Labelled = (Option<Slice>, Option<Vec<u8>>, Vec<u8>);

#[pyfunction]
pub fn scan_summaries(
    py: Python,
    options: Keywords,
    data: Data,
    key_type: &str,
) -> Result<Outcome<Labelled>> {
    let key_type = crate::key::named(key_type)?;
    let (saved, report) = interruptibly(py, |control| {
        let input = Input::of(data.origin(), options.input()?)?;
        summaries(input, (options.split()?, options.summary()?), key_type, control)
    })??;
    let parts = saved.into_iter().map(|(label, bytes)| (label.slice, label.group, bytes));
    Ok(outcome(parts.collect(), &report))
}

/// A slice, the fields of a group, and their saved summary.
type Part = (Option<Slice>, Vec<Vec<u8>>, Vec<u8>);

#[derive(IntoPyObject)]
pub struct Summarised {
    summaries: Vec<Part>,
    events: u64,
    /// How many records, and where the first was.
    malformed: (u64, Option<String>),
    empty: (u64, Option<String>),
    unmatched: (u64, Option<String>),
    headers: (u64, Option<String>),
    notes: Vec<String>,
    cut: Vec<String>,
    suspicion: Option<String>,
}

/// Counts one part of each file. `None` if a part ends inside a record.
#[pyfunction]
pub fn summarise(
    py: Python,
    options: Keywords,
    files: Vec<PathBuf>,
    parts: Vec<(u64, u64)>,
) -> Result<Option<Summarised>> {
    let count = |control: &Control| {
        let mut job = options.job(Origin::Files(files))?;
        for (source, (start, end)) in job.input.sources.iter_mut().zip(parts) {
            source.keep_part(start..end)?;
        }
        anyhow::Ok((job.summaries(control)?, job.input.options.by.len()))
    };
    let ((table, report), fields) = match interruptibly(py, count)? {
        Err(error) if error.is::<BrokenSeam>() => return Ok(None),
        outcome => outcome?,
    };
    let summaries = table.sorted().into_iter().map(|(slice, group, top)| {
        let values = if fields == 0 { Vec::new() } else { split_key(group, fields) };
        ((slice != ALL_TIME).then_some(slice), values, top.to_bytes())
    });
    let told = |skipped: &Skipped| (skipped.count, skipped.first().map(Into::into));
    Ok(Some(Summarised {
        summaries: summaries.collect(),
        events: report.events + report.filtered + report.keyless,
        malformed: told(&report.malformed),
        empty: told(&report.empty),
        unmatched: told(&report.unmatched),
        headers: told(&report.headers),
        notes: report.notes,
        cut: messages(&report.cut),
        suspicion: report.suspicion.map(|error| format!("{error:#}")),
    }))
}
