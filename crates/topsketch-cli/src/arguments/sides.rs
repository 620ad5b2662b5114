//! The options that divide one input into now and a baseline.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use topsketch::Rank;
use topsketch_scan::{Origin, SideOptions};

#[derive(Args)]
pub struct SideArguments {
    /// Compare the events from this time on with those before it. 14:05 means that time today, and
    /// 10m means 10 minutes ago
    #[arg(long, value_name = "T")]
    at: Option<String>,

    /// Compare the events that pass this condition, such as 'status>=500', with the others
    #[arg(long, value_name = "CONDITION", allow_hyphen_values = true, conflicts_with = "at")]
    focus: Option<String>,

    /// How to measure a key's rise. It compares the key's count now (came) with the count that its
    /// share of the baseline predicts (expected)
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
        PossibleValue::new("gain")
            .help("came − expected, which favours the keys with the most extra events"),
        PossibleValue::new("relative")
            .help("√came − √expected, which favours keys that were rare in the baseline"),
    ])
    .try_map(|name| name.parse())
}
