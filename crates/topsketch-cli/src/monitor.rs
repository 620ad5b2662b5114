//! Watches a scan: Ctrl-C, the progress bar, and the live chart of a pipe.

use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::Result;
use signal_hook::consts::SIGINT;
use signal_hook::flag;
use topsketch_engine::Answer;
use topsketch_engine::answer::{Columns, table};
use topsketch_engine::spec::Spelling;
use topsketch_engine::text::{grouped, plural};
use topsketch_input::{Progress, Report, Source};
use topsketch_scan::{Control, Watcher, lock, remarks};

use crate::ending::{Interrupted, note};
use crate::output::screen_width;
use crate::screen::Screen;

/// Quick work shows nothing.
const QUIET_TICKS: usize = 2;

pub struct Monitor {
    pub control: Control,
    pub screen: Arc<Screen>,
}

impl Monitor {
    /// From here on, Ctrl-C stops the reading, and a second one ends the process. `columns` are those of
    /// the live chart.
    pub fn new(columns: Columns) -> Result<Self> {
        let screen = Arc::new(Screen::default());
        let view = View { screen: screen.clone(), columns, pass: Mutex::default() };
        let monitor = Self {
            control: Control { watcher: Some(Arc::new(view)), ..Control::default() },
            screen,
        };
        monitor.stop_on(SIGINT)?;
        Ok(monitor)
    }

    pub fn stop_on(&self, signal: i32) -> io::Result<()> {
        let Control { interrupted, progress, .. } = &self.control;
        flag::register_conditional_shutdown(signal, 128 + signal, interrupted.clone())?;
        flag::register(signal, interrupted.clone())?;
        flag::register(signal, progress.stop_flag()).map(drop)
    }

    /// Tells what the scan passed over, and fails if it did not read everything.
    pub fn conclude(&self, mut report: Report) -> Result<()> {
        remarks(&report, Spelling::Flags).iter().for_each(note);
        let last = report.cut.pop();
        report.cut.iter().for_each(note);
        match last {
            Some(error) => Err(error),
            None if self.control.is_interrupted() => {
                note("interrupted; only the input read so far counts");
                Err(Interrupted.into())
            }
            None => Ok(()),
        }
    }
}

struct View {
    screen: Arc<Screen>,
    columns: Columns,
    /// `None` if nothing is to be shown.
    pass: Mutex<Option<Pass>>,
}

/// One reading of the input.
struct Pass {
    /// `None` if some input is a pipe.
    size: Option<u64>,
    bytes_before: u64,
    rate: Rate,
    ticks: usize,
}

impl Watcher for View {
    fn begin(&self, sources: &[Source], progress: &Progress) {
        let is_typed = sources.iter().any(Source::is_standard_input) && io::stdin().is_terminal();
        if is_typed {
            note("reading from the keyboard; end with Ctrl-D, or name a file");
        }
        *lock(&self.pass) = (io::stderr().is_terminal() && !is_typed).then(|| Pass {
            size: sources.iter().map(Source::size).sum(),
            bytes_before: progress.bytes(),
            rate: Rate::new(progress.events()),
            ticks: 0,
        });
    }

    fn tick(&self, progress: &Progress, charts: &dyn Fn() -> Result<Vec<Answer>>) -> Result<()> {
        let Some(pass) = &mut *lock(&self.pass) else { return Ok(()) };
        let status = pass.rate.status(progress.events());
        pass.ticks += 1;
        match pass.size {
            _ if pass.ticks < QUIET_TICKS => {}
            Some(size) => {
                self.screen.draw(
                    "",
                    &format!("{}  {status}", bar(progress.bytes() - pass.bytes_before, size)),
                );
            }
            None => {
                let charts = if io::stdout().is_terminal() { charts()? } else { Vec::new() };
                let tables =
                    charts.iter().map(|chart| table::render(chart, &self.columns, screen_width()));
                self.screen.draw(
                    &tables.collect::<Vec<_>>().join("\n"),
                    &format!("{status}. Ctrl-C ends it."),
                );
            }
        }
        Ok(())
    }

    fn end(&self) {
        self.screen.cleared(|| ());
    }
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
