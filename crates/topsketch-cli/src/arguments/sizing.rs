//! The size of a Count-Min.

use clap::Args;
use topsketch::{CountMin, CountMinBuilder, Key, Update};

#[derive(Args)]
pub struct SizingArguments {
    /// The error, as a share of the total [default: 0.001]
    #[arg(long, value_name = "E", allow_negative_numbers = true)]
    epsilon: Option<f64>,

    /// The most that a key's chance of a greater error may be [default: 0.01]
    #[arg(long, value_name = "D", allow_negative_numbers = true)]
    delta: Option<f64>,

    /// The cells in a row, instead of --epsilon
    #[arg(long, value_name = "N", requires = "depth", conflicts_with_all = ["epsilon", "delta"])]
    width: Option<usize>,

    /// The rows, instead of --delta
    #[arg(long, value_name = "N", requires = "width")]
    depth: Option<usize>,
}

impl SizingArguments {
    pub fn builder<K: Key + ?Sized, U: Update>(&self) -> CountMinBuilder<K, U> {
        match self.width.zip(self.depth) {
            Some((width, depth)) => CountMin::builder().dimensions(width, depth),
            None => {
                CountMin::builder().error(self.epsilon.unwrap_or(0.001), self.delta.unwrap_or(0.01))
            }
        }
    }
}
