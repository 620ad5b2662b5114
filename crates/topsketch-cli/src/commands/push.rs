//! `push`: an edge, which sends the input's summaries to a server.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};
use serde_json::json;
use topsketch_edge::{Client, Outcome, Reading, Settings, Tally, Target};
use topsketch_engine::spec::usage;
use topsketch_engine::text::plural;
use topsketch_engine::units::{parse_duration, parse_size};
use topsketch_input::is_rotated;
use topsketch_scan::Input;
use topsketch_wire::check_name;

use crate::arguments::{InputArguments, read_token};
use crate::ending::{Interrupted, note};
use crate::monitor::Monitor;
use crate::output::{Format, OutputArguments, Records};

#[derive(Args)]
#[command(after_help = "\
Examples:
  topsketch push --server http://127.0.0.1:7070 --chart paths --id web-1 --follow access.log -f path
  topsketch push --server https://charts.example.com --token-file token --id backfill \\
    --chart hourly --chart daily plays.csv -f track --by country --time time")]
pub struct Arguments {
    /// The server's URL, such as http://127.0.0.1:7070. Repeat it to send to several servers, each
    /// at its own pace
    #[arg(long = "server", value_name = "URL", required = true)]
    servers: Vec<String>,

    /// The name of the stored chart to add the events to. Repeat it for several
    #[arg(long = "chart", value_name = "NAME", required = true, value_parser = parse_name)]
    charts: Vec<String>,

    /// The field with each event's group, such as country. Repeat it to group by several fields
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    by: Vec<String>,

    /// Count how many different values of this field, such as user, each key has in each group and
    /// time slice
    ///
    /// Each push process remembers only the values that it has read, and only until it ends.
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    distinct: Option<String>,

    /// A name for this sender (an edge), such as web-1. Input that is pushed again under the same
    /// name is counted only once
    #[arg(long, value_name = "NAME", value_parser = parse_name)]
    id: Option<String>,

    /// Keep reading the files as they grow and rotate, like tail -F. With --id, a restart resumes
    /// after the last line that the server counted
    #[arg(long, conflicts_with = "offset")]
    follow: bool,

    /// The field with each record's offset in a queue such as Kafka. With --id, a record that is
    /// delivered again is counted only once
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    offset: Option<String>,

    /// The field with each record's partition in the queue
    #[arg(
        long,
        value_name = "F",
        allow_hyphen_values = true,
        requires = "offset",
        conflicts_with = "follow"
    )]
    partition: Option<String>,

    /// Exit with 0 even if a file has events from before the chart's window. Those are never
    /// counted
    #[arg(long)]
    allow_late: bool,

    /// A file with the server's token
    #[arg(long, value_name = "F")]
    token_file: Option<PathBuf>,

    /// A PEM file with the certificates to trust for https, instead of the public authorities
    #[arg(long, value_name = "F", env = "SSL_CERT_FILE", hide_env_values = true, value_parser = OsStringValueParser::new().map(PathBuf::from))]
    ca_file: Option<PathBuf>,

    /// How often to send the summaries
    #[arg(long, value_name = "D", default_value = "2s", value_parser = parse_wait)]
    interval: Duration,

    /// How long to wait for an unreachable server: at the start, at the end, and while reading a
    /// file
    #[arg(long, value_name = "D", default_value = "30s", value_parser = parse_wait)]
    timeout: Duration,

    /// The memory limit for summaries that wait to be sent
    ///
    /// At the limit, the reading of a file pauses. With a pipe, the oldest summaries are dropped if
    /// the server is unreachable.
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
    let targets = targets(&arguments)?;
    let Arguments { id, interval, timeout, max_unsent, .. } = arguments;
    let reading = match (arguments.follow, &arguments.offset) {
        (true, _) => Reading::Followed,
        (_, Some(_)) => Reading::Queued,
        _ => Reading::Whole,
    };
    if id.is_some() && reading == Reading::Whole && arguments.input.has_relative_range() {
        return Err(usage(
            "--id needs each push to read the same events, so --since and --until must be times, not durations",
        ));
    }
    let (mut input, is_distinct) = (arguments.input.open()?, arguments.distinct.is_some());
    (input.options.by, input.options.timed) = (arguments.by, true);
    (input.options.partition, input.options.offset) = (arguments.partition, arguments.offset);
    input.options.count_distinct(arguments.distinct)?;
    if arguments.follow {
        check_followed(&input)?;
    }

    let monitor = Monitor::new(Default::default())?;
    monitor.stop_on(signal_hook::consts::SIGTERM)?;
    let settings = Settings { reading, id, is_distinct, interval, timeout, max_unsent, note };
    let (outcomes, scanned) = topsketch_edge::push(&input, &targets, &settings, &monitor.control)?;
    // A closed standard output must not change the exit code of the push.
    _ = print(arguments.output.format(), &outcomes);
    let is_endless = input.has_pipe() || arguments.follow;
    // A signal is the normal way to end a pipe, and a followed file has printed its notes already.
    let report = scanned?;
    let read = if arguments.follow { Ok(()) } else { monitor.conclude(report) };
    let read = read
        .or_else(|error| if is_endless && error.is::<Interrupted>() { Ok(()) } else { Err(error) });
    let checks = Vec::from_iter(
        outcomes
            .iter()
            .map(|outcome| check_all_counted(outcome, arguments.allow_late || is_endless)),
    );
    let mut failures =
        Vec::from_iter(outcomes.into_iter().filter_map(|outcome| outcome.ended.err()));
    let last = failures.pop();
    failures.iter().for_each(note);
    last.map_or(read, Err).and(checks.into_iter().collect())
}

/// Pairs each server with each chart, without repeats.
fn targets(
    Arguments { servers, charts, token_file, ca_file, .. }: &Arguments,
) -> Result<Vec<Target>> {
    let token = token_file.as_deref().map(read_token).transpose()?;
    let is_needed = servers.iter().any(|server| server.starts_with("https"));
    let read = |path: &PathBuf| {
        std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
    };
    let authorities = ca_file
        .as_ref()
        .filter(|path| is_needed && !path.as_os_str().is_empty())
        .map(read)
        .transpose()?;
    let (mut targets, mut seen) = (Vec::new(), HashSet::new());
    for server in servers {
        let client =
            Arc::new(Client::new(server, token.clone(), authorities.as_deref()).map_err(usage)?);
        let new = charts.iter().filter(|&chart| seen.insert((client.url().to_owned(), chart)));
        targets.extend(new.map(|chart| Target { client: client.clone(), chart: chart.clone() }));
    }
    Ok(targets)
}

fn check_followed(input: &Input) -> Result<()> {
    ensure!(
        !input.has_pipe(),
        usage("--follow needs the names of files; a pipe is followed without it")
    );
    let paths = input.sources.iter().filter_map(|source| source.path());
    let paths = paths.map(Path::canonicalize).collect::<Result<Vec<_>, _>>()?;
    for (at, path) in paths.iter().enumerate() {
        let name = path.display();
        ensure!(!paths[..at].contains(path), usage(format!("{name} is named twice")));
        if let Some(log) = paths.iter().find(|log| is_rotated(log, path)) {
            return Err(usage(format!(
                "{name} looks like a rotated copy of {}, so its lines would count twice; follow only the log itself",
                log.display()
            )));
        }
    }
    Ok(())
}

fn print(format: Format, outcomes: &[Outcome]) -> Result<()> {
    let mut records = Records::new(format);
    let has_several =
        outcomes.iter().any(|one| one.target.client.url() != outcomes[0].target.client.url());
    for Outcome { target: Target { client, chart }, tally, .. } in outcomes {
        let Tally { accepted, late, duplicate, refused, dropped, unsent } = *tally;
        let mut tally = json!({
            "server": client.url(), "chart": chart, "accepted": accepted, "late": late, "duplicate": duplicate,
            "refused": refused, "dropped": dropped, "unsent": unsent,
        });
        if let Some(fields) = tally.as_object_mut().filter(|_| !has_several) {
            fields.shift_remove("server");
        }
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

fn check_all_counted(Outcome { target, tally, .. }: &Outcome, may_be_late: bool) -> Result<()> {
    let lost = tally.refused.saturating_add(tally.dropped);
    ensure!(lost == 0, "{} for {} could not be counted", plural(lost, "event"), target.chart);
    ensure!(tally.late == 0 || may_be_late, "some events were late; --allow-late accepts that");
    Ok(())
}
