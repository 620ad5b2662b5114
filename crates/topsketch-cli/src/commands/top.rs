//! `top`: the chart of the input.

use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::Result;
use clap::Args;
use topsketch_engine::Answer;
use topsketch_engine::units::parse_duration;
use topsketch_scan::{SplitOptions, TopJob, TopOptions, lock};

use crate::arguments::{InputArguments, LimitArguments, SlicingArguments, SummaryArguments};
use crate::monitor::Monitor;
use crate::output::{OutputArguments, Printer};

#[derive(Args)]
#[command(after_help = "\
Examples:
  topsketch top --words -k 20 novel.txt
  cut -d' ' -f1 access.log | topsketch top
  topsketch top access.log.*.gz -f ip -f path --where 'status>=400' --since 15m
  topsketch top plays.csv -f track --by country --time time --window 1h --every 1m")]
pub struct Arguments {
    #[command(flatten)]
    limit: LimitArguments,

    /// Exit with 3 if any row is certain to be above the threshold
    #[arg(long, requires = "above", conflicts_with = "k")]
    fail_if_any: bool,

    /// Count a key once for each different value of this field, in each group and slice
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    distinct: Option<String>,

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
    let Arguments {
        limit,
        fail_if_any,
        distinct,
        exact,
        save,
        output,
        input,
        slicing,
        lateness,
        summary,
    } = arguments;
    let (limit, summary) = (limit.limit(), summary.spec());
    let split = SplitOptions { distinct, ..slicing.options() };
    let mut job =
        TopJob::new(input.open()?, TopOptions { limit, exact, save, split, lateness, summary })?;
    let monitor = Monitor::new(job.columns())?;
    let printer = Printer::new::<Answer>(output.format(), job.columns(), limit.rows());
    let printer = Mutex::new(printer.alerting(fail_if_any));
    let print = |answers: Vec<_>| monitor.screen.cleared(|| lock(&printer).print(&answers));
    let report = job.charts(&monitor.control, &print)?;
    lock(&printer).finish(&job.remedy())?;
    monitor.conclude(report)?;
    lock(&printer).check_alert()
}
