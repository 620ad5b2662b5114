//! `sketch`: saves a Count-Min of the input.

use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::Result;
use clap::{Args, ValueEnum};
use topsketch::{Conservative, CountMin, Key, Plain};

use crate::arguments::{Input, InputArguments, SizingArguments, SlicingArguments};
use crate::count::{Counter, Sliced, Slicing, Whole, lock};
use crate::ending::usage;
use crate::monitor::Monitor;
use crate::saved::{Destination, KeySpelling};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Layout {
    Native,
    /// Apache Spark's hashes, sizing and bytes
    Spark,
}

#[derive(Args)]
pub struct Arguments {
    /// Where to save it; - is standard output. With groups or slices it is a bundle
    #[arg(long, value_name = "FILE")]
    save: PathBuf,

    #[command(flatten)]
    sizing: SizingArguments,

    /// Raise cells only as far as needed: tighter estimates, but nothing can be subtracted
    #[arg(long)]
    conservative: bool,

    /// How keys are placed and the file is written
    #[arg(long, value_enum, default_value_t = Layout::Native)]
    layout: Layout,

    /// What the keys are. Spark hashes the integer 42 and the text "42" differently
    #[arg(long, value_enum, value_name = "TYPE", default_value_t = KeySpelling::Text)]
    key_type: KeySpelling,

    /// Seed the hash. Only sketches with the same seed merge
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
    let slicing = slicing.apply(&mut input)?;
    if layout == Layout::Spark && (conservative || slicing.is_some()) {
        return Err(usage("Spark's layout has no conservative updates, groups or slices"));
    }
    let job = Job { input, slicing, destination, sizing, conservative, layout, seed };
    match key_type {
        KeySpelling::Text => job.run::<[u8]>(),
        KeySpelling::Integer => job.run::<i64>(),
        KeySpelling::Hex => Err(usage("--key-type hex is for query; sketch reads text or integer")),
    }
}

struct Job {
    input: Input,
    slicing: Option<Slicing>,
    destination: Destination,
    sizing: SizingArguments,
    conservative: bool,
    layout: Layout,
    seed: i128,
}

impl Job {
    fn run<K: Key + ?Sized>(&self) -> Result<()>
    where
        CountMin<K, Plain>: Counter,
        CountMin<K, Conservative>: Counter,
    {
        if self.layout == Layout::Spark {
            let seed = self
                .seed
                .try_into()
                .map_err(|_| usage("Spark's --seed is a signed 32-bit integer"))?;
            return self.count(
                self.sizing.builder::<K, _>().spark(seed).build(),
                CountMin::to_spark_bytes,
            );
        }
        let seed =
            self.seed.try_into().map_err(|_| usage("--seed is an unsigned 64-bit integer"))?;
        match self.conservative {
            true => self
                .count(self.sizing.builder::<K, Conservative>().seed(seed).build(), |sketch| {
                    Ok(sketch.to_bytes())
                }),
            false => self.count(self.sizing.builder::<K, Plain>().seed(seed).build(), |sketch| {
                Ok(sketch.to_bytes())
            }),
        }
    }

    fn count<S: Counter>(
        &self,
        empty: topsketch::Result<S>,
        to_bytes: fn(&S) -> topsketch::Result<Vec<u8>>,
    ) -> Result<()> {
        let (empty, monitor) = (empty.map_err(usage)?, Monitor::new()?);
        let Input { sources, options } = &self.input;
        let (report, bytes) = if let Some(slicing) = self.slicing.clone() {
            let sinks = [Mutex::new(Sliced::new(empty, slicing, options.group.is_some()))];
            (
                monitor.scan(sources, options, &sinks, |_| Ok(String::new()))?,
                lock(&sinks[0]).bundle()?.to_bytes(),
            )
        } else {
            // A sum of conservative sketches is looser than one sketch of everything.
            let sinks =
                Whole::each(&empty, if self.conservative { 1 } else { options.threads.get() });
            (
                monitor.scan(sources, options, &sinks, |_| Ok(String::new()))?,
                to_bytes(&Whole::merged(&sinks)?)?,
            )
        };
        let stopped_early = monitor.is_interrupted() && !self.input.has_pipe();
        self.destination.write_if_whole(&report, stopped_early, || Ok(bytes))?;
        monitor.conclude(report)
    }
}
