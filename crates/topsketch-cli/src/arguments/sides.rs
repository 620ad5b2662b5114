//! The options that divide one input into now and a baseline.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use topsketch::Rank;
use topsketch_scan::{Origin, SideOptions};

#[derive(Args)]
pub struct SideArguments {
    /// Compare the events from this time on with those before it. 14:05 is today, and 10m counts back from now
    #[arg(long, value_name = "T")]
    at: Option<String>,

    /// Compare the events that pass this condition, such as 'status>=500', with the others
    #[arg(long, value_name = "CONDITION", allow_hyphen_values = true, conflicts_with = "at")]
    focus: Option<String>,

    /// How to measure a rise, against what a key would have had at its old share
    #[arg(long, ignore_case = true, default_value = "gain", value_parser = ranks())]
    pub rank: Rank,
}

impl SideArguments {
    pub fn options(self, baseline: Vec<PathBuf>) -> SideOptions {
        let baseline = (!baseline.is_empty()).then_some(Origin::Files(baseline));
        SideOptions { at: self.at, focus: self.focus, baseline }
    }
}

fn ranks() -> impl TypedValueParser<Value = Rank> {
    PossibleValuesParser::new([
        PossibleValue::new("gain").help("came − expected, which favours the most extra events"),
        PossibleValue::new("relative")
            .help("√came − √expected, which favours what broke out from little"),
    ])
    .try_map(|name| name.parse())
}
