//! The subcommands.

#[cfg(feature = "service")]
mod demo;
mod eval;
mod manual;
mod merge;
mod overview;
#[cfg(feature = "service")]
mod push;
mod query;
mod rising;
#[cfg(feature = "service")]
mod serve;
mod show;
mod simulate;
mod size;
mod sketch;
mod top;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Chart the most frequent keys of files or a pipe
    Top(Box<top::Arguments>),
    /// List the keys whose share rose, since a time or against a baseline
    Rising(Box<rising::Arguments>),
    /// Chart each field of a file in one pass, or what rose in each
    Overview(Box<overview::Arguments>),
    /// Save a Count-Min of the input, which estimates any key's count
    Sketch(Box<sketch::Arguments>),
    /// Give the bounds of keys' counts, from a saved summary
    Query(query::Arguments),
    /// Add saved summaries
    Merge(merge::Arguments),
    /// Print a saved top-K's chart, or any saved summary's parameters
    Show(show::Arguments),
    /// Work out a Count-Min's dimensions, bytes and error
    Size(size::Arguments),
    /// Compare every algorithm, in the same memory, with exact counts of the input
    Eval(Box<eval::Arguments>),
    /// Print made-up plays of tracks whose popularity follows Zipf's law, or a made-up access log
    Simulate(simulate::Arguments),
    /// Serve charts of a sliding window over HTTP, and Redis's CMS and TOPK commands
    #[cfg(feature = "service")]
    Serve(serve::Arguments),
    /// Summarise files or a pipe, and send the summaries to a server
    #[cfg(feature = "service")]
    Push(Box<push::Arguments>),
    /// See it at work: the service and its dashboard, on simulated plays
    #[cfg(feature = "service")]
    Demo(demo::Arguments),
    /// Print a shell's completion script
    Completions(manual::Completions),
    /// Print the man page
    Man,
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Top(arguments) => top::run(*arguments),
            Self::Rising(arguments) => rising::run(*arguments),
            Self::Overview(arguments) => overview::run(*arguments),
            Self::Sketch(arguments) => sketch::run(*arguments),
            Self::Query(arguments) => query::run(arguments),
            Self::Merge(arguments) => merge::run(arguments),
            Self::Show(arguments) => show::run(arguments),
            Self::Size(arguments) => size::run(&arguments),
            Self::Eval(arguments) => eval::run(*arguments),
            Self::Simulate(arguments) => simulate::run(&arguments),
            #[cfg(feature = "service")]
            Self::Serve(arguments) => serve::run(arguments),
            #[cfg(feature = "service")]
            Self::Push(arguments) => push::run(*arguments),
            #[cfg(feature = "service")]
            Self::Demo(arguments) => demo::run(&arguments),
            Self::Completions(arguments) => manual::completions(&arguments),
            Self::Man => manual::man(),
        }
    }
}
