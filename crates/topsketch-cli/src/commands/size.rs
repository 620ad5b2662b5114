//! `size`: calculates a Count-Min's dimensions, memory and error.

use std::f64::consts::E;

use anyhow::Result;
use clap::Args;
use serde_json::json;
use topsketch::Plain;
use topsketch_engine::spec::usage;
use topsketch_engine::text::{grouped, percent};
use topsketch_engine::units::{parse_size, show_size};

use crate::arguments::SizingArguments;
use crate::output::{OutputArguments, Records};

/// What a hash map spends on a key beyond its bytes: a pointer, a length, a count and free slots.
const MAP_BYTES_A_KEY: u64 = 32;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    sizing: SizingArguments,

    /// Choose the widest sketch that fits in this much memory, such as 1MiB, instead of --epsilon
    #[arg(long, value_name = "SIZE", value_parser = parse_size, conflicts_with_all = ["epsilon", "width"])]
    memory: Option<usize>,

    /// The expected number of events, or sum of their weights. With it, the error is given as a
    /// count
    #[arg(long, value_name = "N")]
    total: Option<u64>,

    /// The expected number of different keys. With it, the memory is compared with that of exact
    /// counting
    #[arg(long, value_name = "N")]
    keys: Option<u64>,

    /// The length of a key in bytes, for the comparison with exact counting
    #[arg(long, value_name = "N", default_value_t = 20)]
    key_bytes: u32,

    #[command(flatten)]
    output: OutputArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let cell_bytes =
        if arguments.total.is_some_and(|total| total > u32::MAX.into()) { 8 } else { 4 };
    let builder = arguments.sizing.spec().builder::<[u8], Plain>();
    let (mut width, depth) = builder.planned_dimensions().map_err(usage)?;
    if let Some(memory) = arguments.memory {
        let fitted = builder.dimensions(memory / cell_bytes / depth, depth).planned_dimensions();
        (width, _) = fitted.map_err(|error| {
            usage(format!("--memory {} is out of range: {error}", show_size(memory)))
        })?;
    }
    let (bytes, epsilon, delta) =
        (width * depth * cell_bytes, E / width as f64, (-(depth as f64)).exp());
    let error_bound = arguments.total.map(|total| (epsilon * total as f64) as u64);
    let key_bytes = MAP_BYTES_A_KEY + u64::from(arguments.key_bytes);
    let exact_bytes = arguments.keys.map(|keys| keys.saturating_mul(key_bytes));

    let error = error_bound.map_or_else(|| format!("{} of the total", percent(epsilon)), grouped);
    let mut legend = format!(
        "The sketch takes {}. An estimate is never too low, and is too high by more than {error} for at most {} of keys.\n\
         An exact count takes about {key_bytes} bytes a key, so it is the larger from {} keys on",
        show_size(bytes),
        percent(delta),
        grouped(bytes as u64 / key_bytes + 1),
    );
    legend += &exact_bytes
        .map_or(".\n".into(), |exact| format!(", and takes {} here.\n", show_size(exact as usize)));
    let mut records = Records::new(arguments.output.format());
    let record = json!({
        "width": width, "depth": depth, "bytes": bytes, "error_bound": error_bound,
        "epsilon": epsilon, "delta": delta, "exact_bytes": exact_bytes,
    });
    records.print(None, record)?;
    Ok(records.finish(&legend)?)
}
