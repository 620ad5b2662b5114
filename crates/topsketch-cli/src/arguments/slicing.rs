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
    /// Count each value of this field apart. Repeat it for a compound group
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    by: Vec<String>,

    /// Count over a sliding window of this length, such as 1h
    #[arg(long, value_name = "D", value_parser = parse_length)]
    window: Option<i64>,

    /// The step by which the window slides, and the length of a slice [default: the window]
    #[arg(long, value_name = "D", value_parser = parse_length)]
    every: Option<i64>,

    /// Count each calendar period apart
    #[arg(long, value_parser = calendars(), ignore_case = true, conflicts_with_all = ["window", "every"])]
    per: Option<Calendar>,

    /// The most summaries to hold, one for each group in each slice
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_SUMMARIES)]
    max_summaries: usize,

    /// The most memory for all summaries together. At the limit they shrink, which widens their bounds
    ///
    /// The default for top is 2GiB, and no limit with --memory, --counters or --width. A Count-Min or a
    /// heavy-keeper cannot shrink, so for those the limit is an error, and sketch has none by default.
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
    let week = PossibleValue::new("week").help("From Monday");
    PossibleValuesParser::new(["hour".into(), "day".into(), week, "month".into(), "year".into()])
        .try_map(|name| name.parse())
}
