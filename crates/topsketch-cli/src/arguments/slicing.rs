//! The options that split events by group and time.

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use topsketch_engine::slicing::{Calendar, parse_length};
use topsketch_engine::table::DEFAULT_MAX_SUMMARIES;
use topsketch_engine::units::parse_size;
use topsketch_scan::SplitOptions;

#[derive(Args)]
#[command(next_help_heading = "Groups and windows")]
pub struct SlicingArguments {
    /// Count separately for each value of this field, such as country. Repeat it to group by
    /// several fields
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    by: Vec<String>,

    /// Count in time windows of this length, such as 1h
    #[arg(long, value_name = "D", value_parser = parse_length)]
    window: Option<i64>,

    /// Slide the window by this step, such as 1m. Each step is counted in a time slice of its own
    /// [default: the window]
    #[arg(long, value_name = "D", value_parser = parse_length)]
    every: Option<i64>,

    /// Count each calendar period separately
    #[arg(long, value_parser = calendars(), ignore_case = true, conflicts_with_all = ["window", "every"])]
    per: Option<Calendar>,

    /// Fail if the input needs more summaries than this. There is one for each group in each time
    /// slice
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_SUMMARIES)]
    max_summaries: usize,

    /// The memory limit for all summaries together, such as 512MiB. At the limit they shrink, which
    /// widens their bounds
    ///
    /// For top the default is 2GiB, or no limit if you give --memory, --counters or --width. For
    /// sketch the default is no limit. Count-Min and heavy-keeper summaries cannot shrink, so with
    /// those the command fails at the limit.
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_memory: Option<usize>,
}

impl SlicingArguments {
    pub fn options(self) -> SplitOptions {
        let Self { by, window, every, per, max_summaries, max_memory } = self;
        SplitOptions {
            by,
            window,
            every,
            per,
            max_summaries: Some(max_summaries),
            max_memory,
            distinct: None,
        }
    }
}

fn calendars() -> impl TypedValueParser<Value = Calendar> {
    let week = PossibleValue::new("week").help("Weeks start on Monday");
    PossibleValuesParser::new(["hour".into(), "day".into(), week, "month".into(), "year".into()])
        .try_map(|name| name.parse())
}
