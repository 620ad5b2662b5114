//! `rising`: the keys whose share rose.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use topsketch_engine::rising::Threshold;
use topsketch_engine::spec::Spelling;
use topsketch_engine::units::parse_size;
use topsketch_engine::{Limit, RisingAnswer, RisingQuery};
use topsketch_scan::{RisingJob, RisingOptions, SplitOptions};

use crate::arguments::{InputArguments, SideArguments, SummaryArguments};
use crate::monitor::Monitor;
use crate::output::{OutputArguments, Printer};

#[derive(Args)]
#[command(after_help = "\
Give one of --at, --focus and --baseline. Saved summaries can be used in place of files.

Examples:
  topsketch rising access.log -f 'ip|net' --at 14:05
  topsketch rising access.log -f 'path|route' --focus 'status>=500'
  topsketch rising today.csv --baseline yesterday.csv -f track --by country --rank relative
  topsketch rising access.log -f ip --since 1h --at 10m --above 5% --fail-if-any")]
pub struct Arguments {
    #[command(flatten)]
    sides: SideArguments,

    /// Compare the input with this file, folder or saved summary, such as yesterday's log. Repeat
    /// it for several
    #[arg(long, value_name = "FILE", conflicts_with_all = ["at", "focus"])]
    baseline: Vec<PathBuf>,

    /// The most keys to list, up to 1000000 [default: 10]
    #[arg(short, value_name = "N", value_parser = |text: &str| Limit::top(text).map(Limit::rows))]
    k: Option<usize>,

    /// Instead of the top k, list every key whose rise may be above this threshold: a number, or a
    /// share of now's total such as 1%
    #[arg(long, value_name = "N|P%", value_parser = Threshold::parse, conflicts_with = "k")]
    above: Option<Threshold>,

    /// Exit with code 3 if any key is certain to have risen by more than the threshold of --above
    #[arg(long, requires = "above", conflicts_with = "k")]
    fail_if_any: bool,

    /// Count how many different values of this field, such as user, each key has in each group and
    /// on each side
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    distinct: Option<String>,

    #[command(flatten)]
    output: OutputArguments,

    #[command(flatten)]
    input: InputArguments,

    /// Compare separately for each value of this field, such as country. Repeat it to group by
    /// several fields
    #[arg(long, value_name = "F", allow_hyphen_values = true, help_heading = "Groups")]
    by: Vec<String>,

    /// Fail if the input needs more summaries than this. There are two for each group [default:
    /// 100000]
    #[arg(long, value_name = "N", help_heading = "Groups")]
    max_summaries: Option<usize>,

    /// The memory limit for all summaries together, such as 512MiB. At the limit they shrink, which
    /// widens their bounds
    ///
    /// The default is 2GiB, or no limit if you give --memory, --counters or --width.
    #[arg(long, value_name = "SIZE", value_parser = parse_size, help_heading = "Groups")]
    max_memory: Option<usize>,

    #[command(flatten)]
    summary: SummaryArguments,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { sides, k, above, distinct, by, max_summaries, max_memory, .. } = arguments;
    let query = RisingQuery::new(k, above, sides.rank, Spelling::Flags)?;
    let options = RisingOptions {
        query,
        sides: sides.options(arguments.baseline),
        split: SplitOptions { by, distinct, max_summaries, max_memory, ..SplitOptions::default() },
        summary: arguments.summary.spec(),
    };
    let mut job = RisingJob::new(arguments.input.open()?, options)?;
    let monitor = Monitor::new(job.columns())?;
    let (answers, report) = job.answers(&monitor.control)?;
    let mut printer =
        Printer::new::<RisingAnswer>(arguments.output.format(), job.columns(), query.k)
            .alerting(arguments.fail_if_any);
    printer.print(&answers)?;
    printer.finish(&job.remedy())?;
    monitor.conclude(report)?;
    printer.check_alert()
}
