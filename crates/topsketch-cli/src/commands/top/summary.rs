//! The options that choose and size a top-K.

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use topsketch::{Algorithm, TopK};
use topsketch_input::units::{parse_size, show_size};

use crate::count::{Periods, Slicing};
use crate::ending::usage;

/// The default budget has this much for each row: a few slots, and their share of the tail.
pub const BYTES_A_ROW: usize = 640;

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
    pub algorithm: Algorithm,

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
    /// An empty summary with space for `rows`.
    pub fn build(
        &self,
        rows: usize,
        slicing: Option<&Slicing>,
        is_grouped: bool,
    ) -> Result<TopK<[u8]>> {
        let least = match slicing.map(|slicing| &slicing.periods) {
            None => 1 << 20,
            Some(None) => 256 << 10,
            Some(Some(Periods::Calendar(..))) if !is_grouped => 256 << 10,
            Some(_) => 64 << 10,
        };
        let mut builder = TopK::builder()
            .algorithm(self.algorithm)
            .seed(self.seed)
            .conservative(self.conservative);
        let dimensions = self.width.zip(self.depth);
        if self.counters.is_none() && dimensions.is_none() {
            builder = builder
                .memory(self.memory.unwrap_or((BYTES_A_ROW * rows).next_power_of_two().max(least)));
        }
        if matches!(self.algorithm, Algorithm::CountMin | Algorithm::HeavyKeeper) {
            builder = builder.candidates(rows);
        }
        builder =
            self.counters.into_iter().fold(builder, |builder, counters| builder.counters(counters));
        builder = dimensions
            .into_iter()
            .fold(builder, |builder, (width, depth)| builder.dimensions(width, depth));
        self.decay
            .into_iter()
            .fold(builder, |builder, decay| builder.decay(decay))
            .build()
            .map_err(usage)
    }
}

/// What to try when a chart of summaries `like` this one leaves doubt.
pub fn remedy(like: &TopK<[u8]>, can_be_exact: bool) -> String {
    let exact = if can_be_exact { ", or --exact for exact counts" } else { "" };
    match (like.algorithm(), like.memory()) {
        (Algorithm::HeavyKeeper, _) => {
            "heavy-keeper proves nothing; the default algorithm does.".into()
        }
        (Algorithm::CountMin, _) => "Try a wider sketch, or the default algorithm.".into(),
        (_, Some(memory @ ..=0x2000_0000)) => {
            format!("Try --memory {}{exact}.", show_size(8 * memory).replace(' ', ""))
        }
        (_, Some(_)) => format!("Try a smaller -k{exact}."),
        (_, None) => format!("Try more --counters{exact}."),
    }
}
