//! `top`: the chart of the input.

mod run;
pub mod summary;

use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::Result;
use clap::Args;
use run::Run;
use summary::{SummaryArguments, remedy};
use topsketch::Algorithm;
use topsketch_input::units::parse_duration;

use crate::arguments::{CutArguments, InputArguments, SlicingArguments};
use crate::count::{Periods, lock};
use crate::ending::usage;
use crate::monitor::Monitor;
use crate::output::{Columns, OutputArguments, Printer};
use crate::saved::Destination;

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

    /// Also save the summary, for show, query and merge. With groups or slices it is a bundle.
    /// --exact does not make it exact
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

pub fn run(arguments: Arguments) -> Result<()> {
    let (format, monitor) = (arguments.output.format(), Monitor::new()?);
    let mut run = prepare(arguments, &monitor)?;
    let periods = run.slicing.as_ref().and_then(|slicing| slicing.periods.as_ref());
    let can_be_exact = !periods.is_some_and(Periods::overlap) && !run.exact;
    let (times, group) = (periods.is_some(), run.input.options.group.is_some());
    let columns = Columns { times, group, keys: run.keys.clone() };
    let printer = Mutex::new(Printer::new(format, columns, run.cut.rows()));
    let report = run.charts(&|sheet| Ok(lock(&printer).print(&sheet)?))?;
    lock(&printer).finish(&remedy(&run.empty, can_be_exact))?;
    monitor.conclude(report)
}

/// Checks the options against each other, and reads nothing yet.
pub fn prepare(arguments: Arguments, monitor: &Monitor) -> Result<Run<'_>> {
    let Arguments { cut, exact, save, output: _, input, slicing, lateness, summary } = arguments;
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
    let has_pipe = input.has_pipe();
    Ok(Run { input, cut, empty, exact, slicing, lateness, has_pipe, destination, keys, monitor })
}
