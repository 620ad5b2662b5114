//! The size of a Count-Min.

use clap::Args;
use topsketch_engine::spec::SketchSpec;

#[derive(Args)]
pub struct SizingArguments {
    /// How much too high an estimate may be, as a share of the total of all counts [default: 0.001]
    #[arg(long, value_name = "E", allow_negative_numbers = true)]
    epsilon: Option<f64>,

    /// The greatest probability that a key's estimate is too high by more than that [default: 0.01]
    #[arg(long, value_name = "D", allow_negative_numbers = true)]
    delta: Option<f64>,

    /// The number of counters in each row of the sketch, instead of --epsilon
    #[arg(long, value_name = "N", requires = "depth", conflicts_with_all = ["epsilon", "delta"])]
    width: Option<usize>,

    /// The number of rows in the sketch, instead of --delta
    #[arg(long, value_name = "N", requires = "width")]
    depth: Option<usize>,
}

impl SizingArguments {
    pub fn spec(&self) -> SketchSpec {
        let Self { epsilon, delta, width, depth } = *self;
        SketchSpec { epsilon, delta, dimensions: width.zip(depth), ..SketchSpec::default() }
    }
}
