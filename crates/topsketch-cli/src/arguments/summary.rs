//! The options that choose and size a top-K.

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use topsketch::Algorithm;
use topsketch_engine::spec::TopSpec;
use topsketch_engine::units::parse_size;

#[derive(Args)]
#[command(next_help_heading = "Summary")]
pub struct SummaryArguments {
    /// The memory for one summary, such as 16MiB. More memory gives tighter bounds
    ///
    /// A summary is the data structure that counts keys. There is one for each thread, or one for
    /// each group in each time slice.
    ///
    /// The default is 1MiB, or 256KiB with --by or --per, or 64KiB with both or with --window. A
    /// large -k raises the default.
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<usize>,

    /// The algorithm that counts the keys
    ///
    /// leaders is topsketch's own algorithm. It tracks the most frequent keys in a table, and
    /// bounds the counts of all others with small shared counters. Its counts are exact until the
    /// memory is full. The others are the published algorithms of those names.
    #[arg(long, default_value = "leaders", value_parser = algorithms())]
    algorithm: Algorithm,

    /// For space-saving and misra-gries: the number of counters, instead of --memory
    #[arg(long, value_name = "M", conflicts_with = "memory")]
    counters: Option<usize>,

    /// For count-min and heavy-keeper: the number of counters in each row, instead of --memory
    #[arg(long, value_name = "N", requires = "depth", conflicts_with = "memory")]
    width: Option<usize>,

    /// For count-min and heavy-keeper: the number of rows. It needs --width
    #[arg(long, value_name = "N", requires = "width")]
    depth: Option<usize>,

    /// For count-min: use conservative updates, which give tighter estimates
    #[arg(long)]
    conservative: bool,

    /// For heavy-keeper: the base of the decay probability, above 0 and below 1 [default: 0.9]
    #[arg(long, value_name = "B")]
    decay: Option<f64>,

    /// The seed of the hash function. Only summaries with the same seed can be merged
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
