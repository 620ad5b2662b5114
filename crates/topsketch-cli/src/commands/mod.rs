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
    /// List the most frequent keys of files or a pipe
    ///
    /// The result is a chart: a ranked list of keys with their counts. Each key's true count is at
    /// least `lower` and at most `upper`; with the default algorithm `count` equals `upper`, so it
    /// may be too high but never too low. A row is `certain` if no key outside the chart can have a
    /// greater count (with --above, if its count is proved to be above the threshold).
    Top(Box<top::Arguments>),
    /// List the keys whose share of the events rose, since a time or compared with other input
    ///
    /// It compares two sides, called now and the baseline. A key's true count now is at least
    /// `lower` and at most `upper`, and its true rise lies from `rise_lower` to `rise_upper`. A row
    /// is `certain` if no key outside the list can have risen more (with --above, if its rise is
    /// proved to be above the threshold).
    Rising(Box<rising::Arguments>),
    /// List the most frequent values of each field in one pass, or the values that rose
    Overview(Box<overview::Arguments>),
    /// Save a Count-Min sketch of the input, which can estimate the count of any key
    Sketch(Box<sketch::Arguments>),
    /// Look up the counts of given keys in a saved summary
    Query(query::Arguments),
    /// Merge saved summaries into one file
    Merge(merge::Arguments),
    /// List the most frequent keys of a saved summary, or print its parameters
    Show(show::Arguments),
    /// Calculate the dimensions, memory and error of a Count-Min sketch
    Size(size::Arguments),
    /// Measure the accuracy of every algorithm on your input, against exact counts
    Eval(Box<eval::Arguments>),
    /// Generate sample data: plays of music tracks, or a web server's access log
    Simulate(simulate::Arguments),
    /// Run a server that keeps live charts over HTTP, and can answer Redis's CMS and TOPK commands
    #[cfg(feature = "service")]
    Serve(serve::Arguments),
    /// Count files or a pipe locally, and send the summaries to a server
    #[cfg(feature = "service")]
    Push(Box<push::Arguments>),
    /// Run a server and its dashboard on simulated plays, to try them out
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
