//! The options that say which keys a chart lists.

use clap::Args;
use topsketch_engine::Limit;

#[derive(Args)]
pub struct LimitArguments {
    /// The number of keys to list, at most 1000000
    #[arg(short, value_name = "N", default_value = "10", value_parser = Limit::top)]
    k: Limit,

    /// Instead of the top k, list every key whose count may be above this threshold: a number, or a
    /// share of the total such as 1%
    ///
    /// Only keys that the summary tracks by name can be listed. A note says when others may be
    /// above the threshold too.
    #[arg(long, value_name = "N|P%", value_parser = Limit::above, conflicts_with = "k")]
    above: Option<Limit>,
}

impl LimitArguments {
    pub fn limit(&self) -> Limit {
        self.above.unwrap_or(self.k)
    }
}
