//! `simulate`: prints made-up plays or requests, the same for the same seed.

mod log;

use std::io::{self, Write};

use anyhow::Result;
use clap::{Args, value_parser};
use topsketch_engine::spec::usage;
use topsketch_engine::time::{self, Times};
use topsketch_engine::units::parse_duration;
use topsketch_input::simulate::{Ranks, country, push_track};

const DEFAULT_START: i64 = 1_772_359_200_000;

#[derive(Args)]
#[command(
    after_help = "It prints one track on each line. With --groups, --duration or --start, it prints CSV with the columns time, country and track."
)]
pub struct Arguments {
    /// The number of plays, or of log lines
    #[arg(long, value_name = "N", default_value_t = 1_000_000)]
    events: u64,

    /// The number of different tracks
    #[arg(long, value_name = "N", default_value_t = 1_000_000, value_parser = value_parser!(u32).range(1..))]
    keys: u32,

    /// How unequal the tracks' popularity is (the exponent of Zipf's law). At 0 all are equally
    /// popular
    #[arg(long, value_name = "S", default_value_t = 1.0, allow_negative_numbers = true)]
    skew: f64,

    /// The seed of the random numbers. The same seed gives the same output
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// Spread the plays over this many countries, each with its own favourites
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    groups: Option<u32>,

    /// Spread the plays evenly over this length of time, such as 24h [default: 1h]
    #[arg(long, value_name = "D", value_parser = parse_duration)]
    duration: Option<i64>,

    /// The time of the first play. A duration such as 1h means that long ago [default:
    /// 2026-03-01T10:00:00Z]
    #[arg(long, value_name = "T", value_parser = |text: &str| Times::default().parse_moment(text, topsketch_input::now()))]
    start: Option<i64>,

    /// Print a web server's access log instead. --keys and --skew then apply to the clients'
    /// addresses
    #[arg(long, conflicts_with = "groups")]
    log: bool,

    /// Add an incident to the last sixth of the log: 750 addresses from three networks start to
    /// request /export/ID/pdf
    #[arg(long, requires = "log", conflicts_with = "groups")]
    incident: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let &Arguments { events, keys, skew, seed, groups, duration, start, log, incident } = arguments;
    let ranks = |keys, skew, seed| {
        Ranks::new(keys, skew, seed).ok_or_else(|| usage("--skew must be from 0 to 100"))
    };
    let (mut tracks, mut countries) =
        (ranks(keys, skew, seed)?, ranks(groups.unwrap_or(1), 1.0, !seed)?);
    let mut log = log.then(|| log::Log::new(tracks.clone(), seed));
    let is_table = log.is_none() && (groups.is_some() || duration.is_some() || start.is_some());
    let mut text = Vec::from(if is_table { "time,country,track\n" } else { "" });
    let mut clock = (i64::MIN, String::new());
    for event in 0..events {
        if text.len() >= 64 << 10 {
            io::stdout().write_all(&text)?;
            text.clear();
        }
        let second = || {
            let elapsed =
                i128::from(duration.unwrap_or(3_600_000)) * i128::from(event) / i128::from(events);
            (start.unwrap_or(DEFAULT_START) + elapsed as i64).div_euclid(1000)
        };
        if let Some(log) = &mut log {
            log.push_line(second(), incident && event >= events - events / 6, &mut text)?;
            continue;
        }
        let mut rank = tracks.draw();
        if is_table {
            let second = second();
            if second != clock.0 {
                clock = (second, time::show(1000 * second));
            }
            let group = countries.draw();
            write!(text, "{},{},", clock.1, country(group))?;
            // Each country shuffles neighbouring ranks in its own way.
            rank = Some((rank - 1) ^ ((group - 1) % 16))
                .filter(|&other| other < keys)
                .map_or(rank, |other| other + 1);
        }
        push_track(rank, &mut text);
        text.push(b'\n');
    }
    Ok(io::stdout().write_all(&text)?)
}
