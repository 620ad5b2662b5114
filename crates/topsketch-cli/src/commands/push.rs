//! `push`: an edge, which sends the input's summaries to a server.

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::json;
use topsketch_edge::{Client, Edge, Settings, Tally};
use topsketch_engine::spec::usage;
use topsketch_engine::text::plural;
use topsketch_engine::units::{parse_duration, parse_size};
use topsketch_scan::lock;
use topsketch_wire::check_name;

use crate::arguments::{InputArguments, read_token};
use crate::ending::{Interrupted, note};
use crate::monitor::Monitor;
use crate::output::{Format, OutputArguments, Records};

#[derive(Args)]
#[command(after_help = "\
Examples:
  tail -n 0 -F access.log | topsketch push --server http://127.0.0.1:7070 --chart paths -f path
  topsketch push --server https://charts.example.com --token-file token --id backfill \\
    --chart hourly --chart daily plays.csv -f track --by country --time time")]
pub struct Arguments {
    /// The server, such as http://127.0.0.1:7070
    #[arg(long, value_name = "URL")]
    server: String,

    /// The chart to feed. Repeat it to feed several from one read
    #[arg(long = "chart", value_name = "NAME", required = true, value_parser = parse_name)]
    charts: Vec<String>,

    /// The field with each event's group. Repeat it for a compound group
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    by: Vec<String>,

    /// Count a key once for each different value of this field, in each group and slice
    ///
    /// Each edge knows only its own values, and forgets them when it ends.
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    distinct: Option<String>,

    /// Name this edge. Pushing the same input again under the same name then counts once
    #[arg(long, value_name = "NAME", value_parser = parse_name)]
    id: Option<String>,

    /// Succeed even if a file has events from before the chart's window
    #[arg(long)]
    allow_late: bool,

    /// A file with the server's token
    #[arg(long, value_name = "F")]
    token_file: Option<PathBuf>,

    /// Certificates in PEM to trust for https, instead of the public authorities
    #[arg(long, value_name = "F", env = "SSL_CERT_FILE", hide_env_values = true)]
    ca_file: Option<PathBuf>,

    /// How often to send
    #[arg(long, value_name = "D", default_value = "2s", value_parser = parse_wait)]
    interval: Duration,

    /// How long to wait for a server that is away: at the start, at the end, and in a file
    #[arg(long, value_name = "D", default_value = "30s", value_parser = parse_wait)]
    timeout: Duration,

    /// How much may wait to be sent. Past it a file's reading pauses, and a pipe's oldest summaries
    /// are dropped if the server is away
    #[arg(long, value_name = "SIZE", default_value = "64MiB", value_parser = parse_size)]
    max_unsent: usize,

    #[command(flatten)]
    output: OutputArguments,

    #[command(flatten)]
    input: InputArguments,
}

fn parse_name(text: &str) -> Result<String> {
    check_name(text).map(|()| text.into())
}

fn parse_wait(text: &str) -> Result<Duration> {
    Ok(Duration::from_millis(parse_duration(text)?.try_into()?))
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { mut charts, id, interval, timeout, max_unsent, .. } = arguments;
    let moves = arguments.input.has_relative_range();
    let mut input = arguments.input.open()?;
    (input.options.by, input.options.timed) = (arguments.by, true);
    let is_distinct = arguments.distinct.is_some();
    input.options.count_distinct(arguments.distinct)?;
    if id.is_some() && moves {
        return Err(usage(
            "--id needs each push to read the same events, so --since and --until must be times, not durations",
        ));
    }
    let mut seen = std::collections::HashSet::new();
    charts.retain(|chart| seen.insert(chart.clone()));
    let token = arguments.token_file.as_deref().map(read_token).transpose()?;
    let ca_file = arguments.ca_file.filter(|_| arguments.server.starts_with("https"));
    let read = |path: PathBuf| {
        std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
    };
    let client = Client::new(&arguments.server, token, ca_file.map(read).transpose()?.as_deref())
        .map_err(usage)?;

    let monitor = Monitor::new(Default::default())?;
    monitor.stop_on(signal_hook::consts::SIGTERM)?;
    let settings =
        Settings { charts: charts.clone(), id, is_distinct, interval, timeout, max_unsent, note };
    let edge = [Mutex::new(Edge::connect(client, settings, monitor.control.progress.clone())?)];
    let tick = || lock(&edge[0]).tick();
    let scanned = monitor.control.scan_with(&input, &edge, tick, || Ok(Vec::new()));
    let (tallies, flushed) = lock(&edge[0]).finish();
    // Whether anyone reads this must not hide how the push went.
    _ = print(arguments.output.format(), &charts, &tallies);
    let read = monitor.conclude(scanned?);
    flushed?;
    // A signal is how a pipe ends.
    read.or_else(
        |error| if input.has_pipe() && error.is::<Interrupted>() { Ok(()) } else { Err(error) },
    )?;
    let may_be_late = arguments.allow_late || input.has_pipe();
    charts.iter().zip(tallies).try_for_each(|(chart, tally)| judge(chart, tally, may_be_late))
}

fn print(format: Format, charts: &[String], tallies: &[Tally]) -> Result<()> {
    let mut records = Records::new(format);
    for (chart, &Tally { accepted, late, duplicate, refused, dropped, unsent }) in
        charts.iter().zip(tallies)
    {
        let tally = json!({
            "chart": chart, "accepted": accepted, "late": late, "duplicate": duplicate,
            "refused": refused, "dropped": dropped, "unsent": unsent,
        });
        records.print(None, tally)?;
        if late > 0 {
            note(format!(
                "{} left out of {chart}, being from before its window",
                plural(late, "late event")
            ));
        }
    }
    Ok(records.finish("")?)
}

fn judge(chart: &str, tally: Tally, may_be_late: bool) -> Result<()> {
    let lost = tally.refused.saturating_add(tally.dropped);
    ensure!(lost == 0, "{} for {chart} could not be counted", plural(lost, "event"));
    ensure!(tally.late == 0 || may_be_late, "some events were late; --allow-late accepts that");
    Ok(())
}
