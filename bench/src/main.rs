//! Measures the library beside its peers. `bench/run` runs this and the command line's benchmark.

mod accuracy;
mod count_min;
mod hour;
mod parsers;
mod peers;
mod plumbing;
mod race;
mod recall;
mod rising;
mod shared_window;
mod skews;
mod top_k;

/// The server's parser of Redis's requests, without the rest of the server.
#[path = "../../crates/topsketch-server/src/redis"]
#[allow(dead_code)]
mod redis {
    mod numbers;
    pub mod request;
}

/// The one limit that the parser takes from the server.
mod keys {
    pub const MAX_VALUE_BYTES: usize = 1 << 10;
}

use clap::{Parser, ValueEnum};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Accuracy,
    Recall,
    Rising,
    TopK,
    Unkind,
    CountMin,
    Classics,
    SharedWindow,
    Skews,
    Parsers,
    Index,
    Resp,
}

#[derive(Parser)]
struct Arguments {
    /// The parts to run; all by default
    parts: Vec<Part>,
}

fn main() -> anyhow::Result<()> {
    let Arguments { parts } = Arguments::parse();
    let wanted = |part: &&Part| parts.is_empty() || parts.contains(part);
    for part in Part::value_variants().iter().filter(wanted) {
        match part {
            Part::Accuracy => accuracy::run(),
            Part::Recall => recall::run(),
            Part::Rising => rising::run(),
            Part::TopK => top_k::leaders(),
            Part::Unkind => top_k::unkind(),
            Part::CountMin => count_min::run(),
            Part::Classics => top_k::classics(),
            Part::SharedWindow => shared_window::run(),
            Part::Skews => skews::run(),
            Part::Parsers => parsers::run(),
            Part::Index => plumbing::index(),
            Part::Resp => plumbing::resp(),
        }?;
    }
    Ok(())
}
