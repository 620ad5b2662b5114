//! The options that say which keys a chart lists.

use clap::Args;
use topsketch_engine::Limit;

#[derive(Args)]
pub struct LimitArguments {
    /// How many rows, at most 1000000
    #[arg(short, value_name = "N", default_value = "10", value_parser = Limit::top)]
    k: Limit,

    /// Instead of the top k, every tracked key that may exceed this count, or this share such as 1%
    #[arg(long, value_name = "N|P%", value_parser = Limit::above, conflicts_with = "k")]
    above: Option<Limit>,
}

impl LimitArguments {
    pub fn limit(&self) -> Limit {
        self.above.unwrap_or(self.k)
    }
}
