//! Watches a scan: Ctrl-C, the progress bar, and the live chart of a pipe.

use std::io::{self, IsTerminal};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use signal_hook::consts::SIGINT;
use signal_hook::flag;
use topsketch_input::{Options, Progress, Report, Sink, Source, scan};

use crate::ending::{Interrupted, note};
use crate::output::text::{grouped, plural};
use crate::screen::Screen;

const TICK: Duration = Duration::from_millis(250);

/// Quick work shows nothing.
const QUIET_TICKS: usize = 2;

/// The default one handles no signal and draws nothing.
#[derive(Default)]
pub struct Monitor {
    pub progress: Progress,
    interrupted: Arc<AtomicBool>,
    pub screen: Screen,
    owns_terminal: bool,
}

impl Monitor {
    /// From here on, Ctrl-C stops the reading, and a second one ends the process.
    pub fn new() -> Result<Self> {
        let monitor = Self { owns_terminal: true, ..Self::default() };
        monitor.stop_on(SIGINT)?;
        Ok(monitor)
    }

    pub fn stop_on(&self, signal: i32) -> io::Result<()> {
        flag::register_conditional_shutdown(signal, 128 + signal, self.interrupted.clone())?;
        flag::register(signal, self.interrupted.clone())?;
        flag::register(signal, self.progress.stop_flag()).map(drop)
    }

    /// Does what Ctrl-C does.
    pub fn interrupt(&self) {
        self.interrupted.store(true, Relaxed);
        self.progress.stop();
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Relaxed)
    }

    /// Lets a scan run after Ctrl-C stopped an earlier step.
    pub fn resume(&self) {
        self.progress.stop_flag().store(false, Relaxed);
    }

    /// Scans, and calls `tick` a few times a second. It is told whether the live view of a pipe is
    /// showing, and gives the text for it.
    pub fn scan<S: Sink>(
        &self,
        sources: &[Source],
        options: &Options,
        sinks: &[Mutex<S>],
        mut tick: impl FnMut(bool) -> Result<String>,
    ) -> Result<Report> {
        let size: Option<u64> = sources.iter().map(Source::size).sum();
        let is_typed = sources.iter().any(Source::is_standard_input) && io::stdin().is_terminal();
        if is_typed {
            note("reading from the keyboard; end with Ctrl-D, or name a file");
        }
        let shows = self.owns_terminal && io::stderr().is_terminal() && !is_typed;
        let (bytes_before, mut rate) = (self.progress.bytes(), Rate::new(self.progress.events()));
        let (running, ended) = channel::<()>();
        std::thread::scope(|scope| {
            let scanning = scope.spawn(|| {
                let _running = running;
                scan(sources, options, sinks, &self.progress)
            });
            let ticks =
                (1..).take_while(|_| ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout));
            let ticked = ticks.into_iter().try_for_each(|ticks| {
                let shows = shows && ticks >= QUIET_TICKS;
                let view = tick(shows && size.is_none() && io::stdout().is_terminal())?;
                let status = rate.status(self.progress.events());
                let status = match size {
                    Some(size) => {
                        format!("{}  {status}", bar(self.progress.bytes() - bytes_before, size))
                    }
                    None => format!("{status}. Ctrl-C ends it."),
                };
                if shows {
                    self.screen.draw(&view, &status);
                }
                anyhow::Ok(())
            });
            if ticked.is_err() {
                self.progress.stop();
            }
            let report = scanning.join().expect("the scan panicked");
            self.screen.cleared(|| ticked.and(report))
        })
    }

    /// Tells what the scan passed over, and fails if it did not read everything.
    pub fn conclude(&self, mut report: Report) -> Result<()> {
        remarks(&report).iter().for_each(note);
        let last = report.cut.pop();
        report.cut.iter().for_each(note);
        match last {
            Some(error) => Err(error),
            None if self.is_interrupted() => {
                note("interrupted; only the input read so far counts");
                Err(Interrupted.into())
            }
            None => Ok(()),
        }
    }
}

/// What a user should know of a scan: its guesses, and what it passed over.
pub fn remarks(report: &Report) -> Vec<String> {
    let mut remarks = report.notes.clone();
    if let Some(first) = report.malformed.first() {
        remarks.push(format!(
            "skipped {}; the first at {first}",
            plural(report.malformed.count, "malformed record")
        ));
    }
    if let Some(first) = report.empty.first() {
        remarks.push(format!(
            "left out {} with an empty or missing field; the first at {first}",
            plural(report.empty.count, "record")
        ));
    }
    if report.events == 0 && report.filtered > 0 {
        remarks.push(format!(
            "no record is left: the filters and the time range rule out all {}",
            grouped(report.filtered)
        ));
    } else if report.events == 0 && report.keyless > 0 {
        remarks.push(format!(
            "nothing was counted: no match, word or weight above 0 in {}",
            plural(report.keyless, "record")
        ));
    }
    remarks
}

fn bar(done: u64, size: u64) -> String {
    let percent = (100.0 * done as f64 / size.max(1) as f64).min(100.0) as usize;
    format!("{:░<25} {percent:>3}%", "█".repeat(percent / 4))
}

/// Events a second, over the last few ticks.
struct Rate {
    start: u64,
    samples: Vec<(Instant, u64)>,
}

impl Rate {
    fn new(events: u64) -> Self {
        Self { start: events, samples: vec![(Instant::now(), events)] }
    }

    fn status(&mut self, events: u64) -> String {
        let (then, before) =
            if self.samples.len() < 8 { self.samples[0] } else { self.samples.remove(0) };
        self.samples.push((Instant::now(), events));
        let rate = (events - before) as f64 / then.elapsed().as_secs_f64();
        format!(
            "{}, {} a second",
            plural(events - self.start, "event"),
            grouped(rate.round() as u64)
        )
    }
}
