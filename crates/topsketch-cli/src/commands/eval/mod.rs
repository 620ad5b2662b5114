//! `eval`: every algorithm in the same memory, against exact counts.

mod plot;
mod score;

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use hashbrown::HashMap;
use score::Score;
use topsketch::{Algorithm, TopK};
use topsketch_engine::Events;
use topsketch_engine::spec::usage;
use topsketch_engine::text::{grouped, plural};
use topsketch_engine::units::{parse_size, show_size};
use topsketch_input::Sink;
use topsketch_scan::{BatchedSummary, lock};

use crate::arguments::InputArguments;
use crate::monitor::Monitor;
use crate::output::{OutputArguments, Records};

#[derive(Args)]
pub struct Arguments {
    /// The number of top keys that each algorithm must find
    #[arg(short, value_name = "N", default_value_t = 100, value_parser = value_parser!(u32).range(1..=1_000_000))]
    k: u32,

    /// The memory for each algorithm
    #[arg(long, value_name = "SIZE", default_value = "64KiB", value_parser = parse_size)]
    memory: usize,

    /// Write an SVG plot of each key's estimate against its true count to this file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,

    /// The seed of the hash functions
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// The memory limit for the exact counts, which grow with the number of different keys
    #[arg(long, value_name = "SIZE", default_value = "4GiB", value_parser = parse_size)]
    max_exact: usize,

    #[command(flatten)]
    output: OutputArguments,

    #[command(flatten)]
    input: InputArguments,
}

struct Comparison {
    summaries: Vec<(BatchedSummary<TopK<[u8]>>, Duration)>,
    exact: HashMap<Vec<u8>, u64>,
    key_bytes: usize,
    max_exact: usize,
}

impl Comparison {
    fn exact_bytes(&self) -> usize {
        self.exact.allocation_size() + self.key_bytes
    }
}

impl Sink for Comparison {
    fn accept(&mut self, events: &Events) -> Result<()> {
        for (summary, time) in &mut self.summaries {
            let start = Instant::now();
            summary.accept(events)?;
            *time += start.elapsed();
        }
        for (at, key) in events.keys.iter().enumerate() {
            let count = self.exact.entry_ref(key).or_insert(0);
            self.key_bytes += if *count == 0 { key.len() } else { 0 };
            *count = count.checked_add(events.weight(at)).ok_or(topsketch::Error::Overflow)?;
        }
        let most = show_size(self.max_exact);
        ensure!(
            self.exact_bytes() <= self.max_exact,
            "the exact counts need over {most}; give less input, or raise --max-exact"
        );
        Ok(())
    }
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { k, memory, plot, seed, max_exact, output, input } = arguments;
    let (k, input) = (k as usize, input.open()?);
    let destination = plot.as_deref().map(|path| input.destination(path)).transpose()?;
    let mut summaries = Vec::new();
    for &algorithm in Algorithm::ALL {
        for conservative in
            [false, true].into_iter().take(if algorithm == Algorithm::CountMin { 2 } else { 1 })
        {
            let builder = TopK::builder()
                .algorithm(algorithm)
                .memory(memory)
                .seed(seed)
                .conservative(conservative);
            let has_heap = matches!(algorithm, Algorithm::CountMin | Algorithm::HeavyKeeper);
            let top =
                if has_heap { builder.candidates(k) } else { builder }.build().map_err(usage)?;
            summaries.push((BatchedSummary::new(top), Duration::ZERO));
        }
    }
    let sinks =
        [Mutex::new(Comparison { summaries, exact: HashMap::new(), key_bytes: 0, max_exact })];
    let monitor = Monitor::new(Default::default())?;
    let report = monitor.control.scan(&input, &sinks)?;
    let comparison = lock(&sinks[0]);
    if comparison.exact.is_empty() {
        monitor.conclude(report)?;
        anyhow::bail!("the input has no events to compare the algorithms on");
    }

    let (mut records, mut panels) = (Records::new(output.format()), Vec::new());
    for (summary, time) in &comparison.summaries {
        let score = Score::new(&summary.snapshot()?, &comparison.exact, k);
        records.print(None, score.record(time.as_nanos() as f64 / report.events as f64))?;
        panels.push(score);
    }
    if let Some(destination) = destination {
        destination.write(|out| Ok(out.write_all(plot::draw(&panels)?.as_bytes())?))?;
    }
    let keys = comparison.exact.len();
    records.finish(&format!(
        "{} of {}, whose exact counts take {}. Each algorithm has {}.\n\
         Recall is the share of the true top {} that was found. Errors are those of every key's estimate.\n\
         For Count-Min, over is how many keys err by more than e·N/w, and allowed is δ times the keys.\n",
        plural(report.events, "event"),
        plural(keys as u64, "key"),
        show_size(comparison.exact_bytes()),
        show_size(memory),
        grouped(k.min(keys) as u64),
    ))?;
    monitor.conclude(report)
}
