//! The options that say which keys a chart lists.

use clap::{Args, value_parser};
use topsketch_wire::Cut;

#[derive(Args)]
pub struct CutArguments {
    /// How many rows, at most 1000000
    #[arg(short, value_name = "N", default_value_t = 10, value_parser = value_parser!(u32).range(1..=1_000_000))]
    k: u32,

    /// Instead of the top k, every tracked key that may exceed this count, or this share such as 1%
    #[arg(long, value_name = "N|P%", value_parser = Cut::above, conflicts_with = "k")]
    above: Option<Cut>,
}

impl CutArguments {
    pub fn cut(&self) -> Cut {
        self.above.unwrap_or(Cut::Top(self.k as usize))
    }
}
