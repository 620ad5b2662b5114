//! The options that choose and size a top-K.

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use topsketch::Algorithm;
use topsketch_engine::spec::TopSpec;
use topsketch_engine::units::parse_size;

#[derive(Args)]
#[command(next_help_heading = "Summary")]
pub struct SummaryArguments {
    /// The budget of one summary: of a thread, or of one group in one slice
    ///
    /// The default is 1MiB; 256KiB with --by or --per; and 64KiB with both or with a window. It is
    /// more where -k needs more.
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<usize>,

    /// How to count
    #[arg(long, default_value = "leaders", value_parser = algorithms())]
    algorithm: Algorithm,

    /// Size space-saving or misra-gries by its counters, instead of by memory
    #[arg(long, value_name = "M", conflicts_with = "memory")]
    counters: Option<usize>,

    /// Size count-min or heavy-keeper by its cells in a row, instead of by memory
    #[arg(long, value_name = "N", requires = "depth", conflicts_with = "memory")]
    width: Option<usize>,

    /// The rows that go with --width
    #[arg(long, value_name = "N", requires = "width")]
    depth: Option<usize>,

    /// Give count-min conservative updates
    #[arg(long)]
    conservative: bool,

    /// The base of heavy-keeper's decay, above 0 and below 1 [default: 0.9]
    #[arg(long, value_name = "B")]
    decay: Option<f64>,

    /// Seed the hash. Only summaries with the same seed merge
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

fn algorithms() -> impl TypedValueParser<Value = Algorithm> {
    PossibleValuesParser::new(Algorithm::ALL.iter().map(|algorithm| algorithm.name()))
        .try_map(|name| name.parse())
}

impl SummaryArguments {
    pub fn spec(self) -> TopSpec {
        let Self { memory, algorithm, counters, width, depth, conservative, decay, seed } = self;
        let dimensions = width.zip(depth);
        TopSpec {
            algorithm,
            seed,
            memory,
            counters,
            dimensions,
            candidates: None,
            conservative,
            decay,
        }
    }
}
