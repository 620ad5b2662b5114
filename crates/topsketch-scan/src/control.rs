//! How the command line or Python watches a job, and stops it.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use topsketch_engine::Answer;
use topsketch_input::{Progress, Report, Sink, Source, scan};

use crate::Input;

const TICK: Duration = Duration::from_millis(250);

/// Shows how a pass over the input is going.
pub trait Watcher: Send + Sync {
    fn begin(&self, sources: &[Source], progress: &Progress);

    /// Called a few times a second. `charts` computes the charts of what has been counted so far.
    fn tick(&self, progress: &Progress, charts: &dyn Fn() -> Result<Vec<Answer>>) -> Result<()>;

    fn end(&self);
}

#[derive(Default)]
pub struct Control {
    pub progress: Progress,
    /// What [`Control::interrupt`] sets beside the progress's flag, for a signal handler to set.
    pub interrupted: Arc<AtomicBool>,
    pub watcher: Option<Arc<dyn Watcher>>,
}

impl Control {
    /// Stops the reading, as Ctrl-C does. What was read still counts.
    pub fn interrupt(&self) {
        self.interrupted.store(true, Relaxed);
        self.progress.stop();
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Relaxed)
    }

    /// Whether only a part of the input was read, since it was interrupted or cut.
    pub(crate) fn is_partial(&self, report: &Report) -> bool {
        self.is_interrupted() || !report.cut.is_empty()
    }

    /// Lets a pass run after an interruption stopped an earlier step.
    pub(crate) fn resume(&self) {
        self.progress.stop_flag().store(false, Relaxed);
    }

    /// Reads the input into `sinks`.
    pub fn scan<S: Sink>(&self, input: &Input, sinks: &[Mutex<S>]) -> Result<Report> {
        self.scan_with(input, sinks, || Ok(()), || Ok(Vec::new()))
    }

    /// Like [`Control::scan`], but calls `tick` a few times a second, and gives `charts` to the
    /// watcher.
    pub fn scan_with<S: Sink>(
        &self,
        Input { sources, options }: &Input,
        sinks: &[Mutex<S>],
        tick: impl Fn() -> Result<()>,
        charts: impl Fn() -> Result<Vec<Answer>>,
    ) -> Result<Report> {
        let (watcher, progress) = (self.watcher.as_ref(), &self.progress);
        watcher.inspect(|watcher| watcher.begin(sources, progress));
        let (running, ended) = channel::<()>();
        std::thread::scope(|scope| {
            let scanning = scope.spawn(|| {
                let _running = running;
                scan(sources, options, sinks, progress)
            });
            let mut ticked = Ok(());
            while ticked.is_ok() && ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                ticked =
                    tick().and_then(|()| watcher.map_or(Ok(()), |it| it.tick(progress, &charts)));
            }
            if ticked.is_err() {
                progress.stop();
            }
            let report = scanning.join().expect("the scan panicked");
            watcher.inspect(|watcher| watcher.end());
            ticked.and(report)
        })
    }
}
