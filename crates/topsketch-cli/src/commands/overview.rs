//! `overview`: a small chart of each field.

use anyhow::Result;
use clap::Args;
use topsketch_engine::answer::{Columns, Printable, panels};
use topsketch_engine::spec::Spelling;
use topsketch_engine::text::{for_terminal, listed};
use topsketch_engine::units::parse_size;
use topsketch_engine::{Limit, RisingQuery};
use topsketch_scan::{Overview, OverviewJob, OverviewOptions};

use crate::arguments::{InputArguments, SideArguments};
use crate::ending::note;
use crate::monitor::Monitor;
use crate::output::{Format, OutputArguments, Printer, screen_width};

/// For a table that goes to no terminal.
const USUAL_WIDTH: usize = 100;

#[derive(Args)]
#[command(
    mut_arg("fields", |field| field.help("A field whose values to list. Repeat it for several. The default depends on the input's format, as described below").long_help(None)),
    after_help = "\
Without -f, the fields are ip, ip|net, path|route, status and agent for an access log; src, dst,
dport and proto for a packet capture; and the first 50 columns for other input. With --at or
--focus, it lists the values that rose in each field.

Examples:
  topsketch overview plays.csv
  topsketch overview access.log --at 14:05
  topsketch overview access.log --focus 'status>=500' -f 'path|route' -f method"
)]
pub struct Arguments {
    /// The number of values to list for each field
    #[arg(short, value_name = "N", default_value = "5", value_parser = Limit::top)]
    k: Limit,

    #[command(flatten)]
    sides: SideArguments,

    /// The memory for one summary. There is one for each field on each thread [default: 1MiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<usize>,

    #[command(flatten)]
    output: OutputArguments,

    #[command(flatten)]
    input: InputArguments,
}

pub fn run(Arguments { k, sides, memory, output, input }: Arguments) -> Result<()> {
    let query = RisingQuery::new(Some(k.rows()), None, sides.rank, Spelling::Flags)?;
    let job = OverviewJob::new(
        input.open()?,
        OverviewOptions { query, sides: sides.options(Vec::new()), memory },
    )?;
    let (monitor, format) = (Monitor::new(Columns::default())?, output.format());
    let report = if job.has_sides() {
        let overview = job.rising(&monitor.control)?;
        print(&overview, format, query.k).map(|()| overview.report)
    } else {
        let overview = job.biggest(&monitor.control)?;
        print(&overview, format, query.k).map(|()| overview.report)
    };
    monitor.conclude(report?)
}

fn print<A: Printable>(overview: &Overview<A>, format: Format, k: usize) -> Result<()> {
    let Overview { panels, uncharted, remedy, .. } = overview;
    let columns = Columns { groups: vec!["field".into()], ..Columns::default() };
    let mut printer = Printer::new::<A>(format, columns, k);
    let names = uncharted.iter().map(|field| if field == "0" { "the lines" } else { field });
    let uncharted =
        (!uncharted.is_empty()).then(|| format!("nearly all different: {}", listed(names)));
    if format == Format::Table {
        let mut table = panels::side_by_side(panels, screen_width().unwrap_or(USUAL_WIDTH));
        table.extend((!panels.is_empty()).then_some('\n'));
        table
            .extend(uncharted.map(|fields| {
                format!("Not charted, being {}.\n", for_terminal(fields.as_bytes()))
            }));
        printer.print_together(&(table + &panels::closing(panels)), panels)?;
    } else {
        printer.print(panels)?;
        if let Some(fields) = uncharted {
            note(format!("not charted, being {fields}"));
        }
    }
    printer.finish(remedy)
}
