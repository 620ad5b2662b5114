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

    /// Exit with code 3 if any key is certain to be above the threshold of --above
    #[arg(long, requires = "above", conflicts_with = "k")]
    fail_if_any: bool,

    /// Count how many different values of this field, such as user, each key has in each group and
    /// time slice
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    distinct: Option<String>,

    /// Give exact counts, still in bounded memory. This may read the input twice and use temporary
    /// files
    #[arg(long, conflicts_with_all = ["algorithm", "lateness"])]
    exact: bool,

    /// Also save the summary to this file, for show, query and merge
    ///
    /// With groups or time slices, the file is a bundle with a summary for each. --exact does not
    /// make the saved summary exact.
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,

    #[command(flatten)]
    output: OutputArguments,

    #[command(flatten)]
    input: InputArguments,

    #[command(flatten)]
    slicing: SlicingArguments,

    /// How long to wait for late events, such as 30s, before a window's chart is printed and its
    /// memory freed [default: one step for a pipe, the end of the input for files]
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
