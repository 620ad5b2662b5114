//! `sketch`: saves a Count-Min of the input.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use topsketch::KeyType;
use topsketch_engine::answer::Columns;
use topsketch_engine::any;
use topsketch_engine::slicing::ALL_TIME;
use topsketch_engine::spec::{SketchSpec, Spec, usage};
use topsketch_scan::Split;

use crate::arguments::{InputArguments, KeySpelling, SizingArguments, SlicingArguments};
use crate::monitor::Monitor;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Layout {
    Native,
    /// The same hashes, sizing and bytes as Apache Spark's CountMinSketch
    Spark,
}

#[derive(Args)]
pub struct Arguments {
    /// The file to save the sketch in. Use - for standard output. With groups or time slices, the
    /// file is a bundle with a sketch for each
    #[arg(long, value_name = "FILE")]
    save: PathBuf,

    #[command(flatten)]
    sizing: SizingArguments,

    /// Use conservative updates, which give tighter estimates. Such a sketch cannot be used with
    /// merge --subtract
    #[arg(long)]
    conservative: bool,

    /// The hash functions and file format
    #[arg(long, value_enum, default_value_t = Layout::Native)]
    layout: Layout,

    /// The type of the keys. Spark hashes the integer 42 and the text "42" differently
    #[arg(long, value_enum, value_name = "TYPE", default_value_t = KeySpelling::Text)]
    key_type: KeySpelling,

    /// The seed of the hash function. Only sketches with the same seed can be merged
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    seed: i128,

    #[command(flatten)]
    input: InputArguments,

    #[command(flatten)]
    slicing: SlicingArguments,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { save, sizing, conservative, layout, key_type, seed, input, slicing } =
        arguments;
    let mut input = input.open()?;
    let destination = input.destination(&save)?;
    let split = Split::new(slicing.options(), &mut input)?;
    let mut spec = SketchSpec { conservative, ..sizing.spec() };
    if layout == Layout::Native {
        spec.seed = seed.try_into().map_err(|_| usage("--seed is an unsigned 64-bit integer"))?;
    } else if conservative || !split.is_whole() {
        return Err(usage("Spark's layout has no conservative updates, groups or slices"));
    } else {
        let seed = seed.try_into().map_err(|_| usage("Spark's --seed is a signed 32-bit integer"));
        spec.spark_seed = Some(seed?);
    }
    let key_type = match key_type {
        KeySpelling::Text => KeyType::Bytes,
        KeySpelling::Integer => KeyType::Signed,
        KeySpelling::Hex => {
            return Err(usage("--key-type hex is for query; sketch reads text or integer"));
        }
    };
    let empty = any::build(&Spec::Sketch(spec), key_type).map_err(usage)?;
    // A sum of conservative sketches is looser than one sketch of everything.
    let shares = if conservative { 1 } else { input.options.threads.get() };
    let monitor = Monitor::new(Columns::default())?;
    let (table, mut report) = split.count(&input, &empty, shares, &monitor.control)?;
    let stopped_early = monitor.control.is_interrupted() && !input.has_pipe();
    destination.write_if_whole(&mut report, stopped_early, |out| {
        match table.get(ALL_TIME, b"") {
            Some(sketch) if layout == Layout::Spark => {
                Ok(out.write_all(&sketch.to_spark_bytes()?)?)
            }
            _ => table.save(out),
        }
    })?;
    monitor.conclude(report)
}
