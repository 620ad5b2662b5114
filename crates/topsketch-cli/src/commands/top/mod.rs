//! `top`: the chart of the input.

mod summary;

use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::Result;
use clap::Args;
use summary::{SummaryArguments, remedy};
use topsketch::{Algorithm, Bundle, Label, Sum, TopK};
use topsketch_input::units::parse_duration;
use topsketch_input::{Report, time};
use topsketch_wire::{Cut, Sheet};

use super::sketch::save_if_whole;
use crate::arguments::{CutArguments, Input, InputArguments, SlicingArguments};
use crate::count::{Periods, Sliced, Slicing, Whole, exact, lock};
use crate::ending::usage;
use crate::monitor::Monitor;
use crate::output::{Columns, OutputArguments, Printer, table};
use crate::saved::Destination;

type Top = TopK<[u8]>;

/// The live view has space for no more.
const LIVE_ROWS: usize = 100;
const LIVE_GROUPS: usize = 5;

#[derive(Args)]
#[command(after_help = "\
Examples:
  topsketch top --words -k 20 novel.txt
  cut -d' ' -f1 access.log | topsketch top
  topsketch top access.log.*.gz -f ip -f path --where 'status>=400' --since 15m
  topsketch top plays.csv -f track --by country --time time --window 1h --every 1m")]
pub struct Arguments {
    #[command(flatten)]
    cut: CutArguments,

    /// Give exact counts, still in bounded memory. It may read the input twice, and use temporary files
    #[arg(long, conflicts_with_all = ["algorithm", "lateness"])]
    exact: bool,

    /// Also save the summary, for show, query and merge. With groups or slices it is a bundle
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,

    #[command(flatten)]
    output: OutputArguments,

    #[command(flatten)]
    input: InputArguments,

    #[command(flatten)]
    slicing: SlicingArguments,

    /// Print a chart and free its slices once time has passed it by this much [default: one step
    /// for a pipe, never for files]
    #[arg(long, value_name = "D", value_parser = parse_duration)]
    lateness: Option<i64>,

    #[command(flatten)]
    summary: SummaryArguments,
}

struct Run {
    input: Input,
    cut: Cut,
    empty: Top,
    exact: bool,
    /// Whether some input is a pipe, which Ctrl-C is the usual way to end.
    has_pipe: bool,
    destination: Option<Destination>,
    keys: Vec<String>,
    printer: Mutex<Printer>,
    monitor: Monitor,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { cut, exact, save, output, input, slicing, lateness, summary } = arguments;
    let (cut, mut input) = (cut.cut(), input.open()?);
    let slicing = slicing.apply(&mut input)?;
    let periods = slicing.as_ref().and_then(|slicing| slicing.periods.as_ref());
    let (overlap, options) = (periods.is_some_and(Periods::overlap), &input.options);
    let empty = summary.build(cut.rows(), slicing.as_ref(), options.group.is_some())?;
    let destination = save.as_deref().map(|path| input.destination(path)).transpose()?;
    for (wrong, why) in [
        (
            exact && overlap,
            "--exact cannot slide a window; use --per, or a --window with no --every",
        ),
        (lateness.is_some() && periods.is_none(), "--lateness needs --window or --per"),
        (
            periods.is_some() && summary.algorithm == Algorithm::HeavyKeeper,
            "heavy-keeper does not merge, so it has no windows",
        ),
        (
            destination.as_ref().is_some_and(Destination::is_standard_output),
            "the chart takes standard output, so --save needs a file",
        ),
    ] {
        if wrong {
            return Err(usage(why));
        }
    }
    let is_compound = options.fields.len() > 1 && !options.words && options.capture.is_none();
    let keys = if is_compound { options.fields.clone() } else { vec!["key".into()] };
    let columns =
        Columns { times: periods.is_some(), group: options.group.is_some(), keys: keys.clone() };
    let printer = Printer::new(output.format(), columns, cut.rows()).into();
    let (has_pipe, monitor) = (input.has_pipe(), Monitor::new()?);
    if exact {
        input.sources.iter_mut().try_for_each(|source| source.pin(&monitor.progress))?;
        monitor.resume();
    }
    let run = Run { input, cut, empty, exact, has_pipe, destination, keys, printer, monitor };
    let report = match slicing {
        Some(slicing) => run.sliced(slicing, lateness)?,
        None => run.whole()?,
    };
    lock(&run.printer).finish(&remedy(&run.empty, !overlap && !exact))?;
    run.monitor.conclude(report)
}

impl Run {
    fn whole(&self) -> Result<Report> {
        let Input { sources, options } = &self.input;
        let sinks = Whole::each(
            &self.empty,
            if self.empty.algorithm().merges() { options.threads.get() } else { 1 },
        );
        let view = || Ok(self.live(Label::default(), &Sum::new([&Whole::merged(&sinks)?])?));
        let report = self.monitor.scan(sources, options, &sinks, |shows| {
            if shows { view() } else { Ok(String::new()) }
        })?;
        let top = Whole::merged(&sinks)?;
        drop(sinks);
        self.save(&report, || Ok(top.to_bytes()))?;
        let exact = if self.exact {
            exact::charts(&top.clone().into(), self.cut, None, &self.input, &self.monitor)?
        } else {
            None
        };
        let sheet = exact.and_then(|mut sheets| sheets.remove(&Label::default()));
        self.print_last(
            sheet
                .map_or_else(|| anyhow::Ok(self.sheet(Label::default(), &Sum::new([&top])?)), Ok)?,
            &report,
        )?;
        Ok(report)
    }

    fn sliced(&self, slicing: Slicing, lateness: Option<i64>) -> Result<Report> {
        let (Input { sources, options }, periods) = (&self.input, slicing.periods.clone());
        let print = |label, sum: &Sum<Top>, late| {
            let sheet = Sheet { late, ..self.sheet(label, sum) };
            Ok(self.monitor.screen.cleared(|| lock(&self.printer).print(&sheet))?)
        };
        let mut sliced = Sliced::new(self.empty.clone(), slicing, options.group.is_some());
        // Pipes that are read one after another may overlap in time, as files do.
        let is_live = self.has_pipe && sources.len() == 1 && !self.exact;
        if periods.is_some() && (is_live || lateness.is_some()) {
            sliced.close_early(&print, lateness, self.destination.is_some());
        }
        let sinks = [Mutex::new(sliced)];
        let mut report = self.monitor.scan(sources, options, &sinks, |shows| {
            let mut sliced = lock(&sinks[0]);
            if self.monitor.progress.has_arrival_times() {
                sliced.advance(time::now())?;
            }
            if shows { self.live_groups(&sliced) } else { Ok(String::new()) }
        })?;
        let mut sliced = lock(&sinks[0]);
        self.save(&report, || Ok(sliced.bundle()?.to_bytes()))?;
        let recount = |first: Bundle<Top>| {
            exact::charts(&first, self.cut, periods.as_ref(), &self.input, &self.monitor)
        };
        let exact = if self.exact { recount(sliced.bundle()?)? } else { None };
        let notes = sliced.finish(&|label, sum, late| {
            let sheet = exact.as_ref().and_then(|sheets| sheets.get(&label).cloned());
            self.print_last(
                Sheet { late, ..sheet.unwrap_or_else(|| self.sheet(label, sum)) },
                &report,
            )
        })?;
        report.notes.extend(notes);
        Ok(report)
    }

    fn sheet(&self, label: Label, sum: &Sum<Top>) -> Sheet {
        Sheet::new(label, self.cut.chart(sum), |key| key)
    }

    /// Prints a chart that closes at the end of the input, when it is known how the reading went.
    fn print_last(&self, sheet: Sheet, report: &Report) -> Result<()> {
        let partial = self.monitor.is_interrupted() || !report.cut.is_empty();
        Ok(lock(&self.printer).print(&Sheet {
            skipped: report.malformed.count,
            partial,
            ..sheet
        })?)
    }

    fn save(&self, report: &Report, bytes: impl FnOnce() -> Result<Vec<u8>>) -> Result<()> {
        let stopped_early = self.monitor.is_interrupted() && !self.has_pipe;
        self.destination
            .as_ref()
            .map_or(Ok(()), |destination| save_if_whole(destination, report, stopped_early, bytes))
    }

    fn live(&self, label: Label, sum: &Sum<Top>) -> String {
        let cut = if let Cut::Top(k) = self.cut { Cut::Top(k.min(LIVE_ROWS)) } else { self.cut };
        table::render(&Sheet::new(label, cut.chart(sum), |key| key), &self.keys)
    }

    /// The open charts of the busiest groups.
    fn live_groups(&self, sliced: &Sliced<Top>) -> Result<String> {
        let mut charts = sliced.open_charts()?;
        charts.sort_by_key(|(_, sum)| std::cmp::Reverse(sum.total()));
        Ok(charts
            .into_iter()
            .take(LIVE_GROUPS)
            .map(|(label, sum)| self.live(label, &sum))
            .collect::<Vec<_>>()
            .join("\n"))
    }
}
