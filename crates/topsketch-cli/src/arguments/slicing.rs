//! The options that split events by group and time.

use anyhow::{Result, ensure};
use clap::Args;
use topsketch_input::units::parse_duration;

use super::Input;
use crate::count::{Calendar, Periods, Slicing};
use crate::ending::usage;

const MOST_STEPS: i64 = 100_000;

#[derive(Args)]
#[command(next_help_heading = "Groups and windows")]
pub struct SlicingArguments {
    /// Count each value of this field apart
    #[arg(long, value_name = "F")]
    by: Option<String>,

    /// Count over a sliding window of this length, such as 1h
    #[arg(long, value_name = "D", value_parser = parse_length)]
    window: Option<i64>,

    /// The step by which the window slides, and the length of a slice [default: the window]
    #[arg(long, value_name = "D", value_parser = parse_length)]
    every: Option<i64>,

    /// Count each calendar period apart
    #[arg(long, value_enum, ignore_case = true, conflicts_with_all = ["window", "every"])]
    per: Option<Calendar>,

    /// The most summaries to hold, one for each group in each slice
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    max_summaries: usize,
}

impl SlicingArguments {
    /// `None` if all events go in one summary. Makes `input` read each event's group and time.
    pub fn apply(self, input: &mut Input) -> Result<Option<Slicing>> {
        let periods = match (self.per, self.window.or(self.every), self.every.or(self.window)) {
            (Some(calendar), ..) => {
                Some(Periods::Calendar(calendar, input.options.times.zone.clone()))
            }
            (_, Some(window), Some(every)) if window % every != 0 => {
                return Err(usage("--window must be a whole number of --every steps"));
            }
            (_, Some(window), Some(every)) if window / every > MOST_STEPS => {
                return Err(usage(format!(
                    "--window can have at most {MOST_STEPS} steps; raise --every"
                )));
            }
            (_, window, every) => {
                window.zip(every).map(|(window, every)| Periods::Sliding { window, every })
            }
        };
        input.options.timed = periods.is_some();
        input.options.group = self.by;
        let is_split = periods.is_some() || input.options.group.is_some();
        Ok(is_split.then_some(Slicing { periods, max_summaries: self.max_summaries }))
    }
}

fn parse_length(text: &str) -> Result<i64> {
    let length = parse_duration(text)?;
    ensure!((1..=366 * 86_400_000).contains(&length), "it must be from 1ms to 366d");
    Ok(length)
}
