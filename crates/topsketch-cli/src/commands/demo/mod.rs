//! `demo`: the service in memory, fed with simulated plays through real edges.

mod breakouts;
mod plays;

use std::io::{self, Write};
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use breakouts::Breakouts;
use clap::Args;
use plays::{Plays, REGIONS};
use topsketch_edge::{Client, Edge, Reading, Settings, Target};
use topsketch_engine::Events;
use topsketch_engine::spec::usage;
use topsketch_input::{Progress, Sink};
use topsketch_server::{Config, Limits, Server};

use super::serve::{listen, parse_address, stop_flag};
use crate::ending::note;

const CHART: &str = "plays";
const MINUTE: i64 = 60_000;
const TICK: Duration = Duration::from_millis(250);

#[derive(Args)]
pub struct Arguments {
    /// The loopback address and port for the dashboard. Port 0 picks a free port
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7070", value_parser = parse_address)]
    http: SocketAddr,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    if !arguments.http.ip().is_loopback() {
        return Err(usage("the demo has no token, so it listens only on loopback"));
    }
    let config = Config {
        data: None,
        syncs_always: false,
        token: None,
        read_token: None,
        origins: Vec::new(),
        hosts: Vec::new(),
        limits: Limits::DEFAULT,
        is_demo: true,
        clock: Arc::new(topsketch_input::now),
    };
    let (server, stop) = (Server::open(config)?, stop_flag()?);
    server.create_chart(CHART)?;
    let ports = listen(arguments.http, None)?;
    let url = format!("http://{}", ports.http.local_addr()?);
    _ = writeln!(
        io::stderr(),
        "Open {url} to see a track break out in Germany, among simulated plays in 200 countries. Ctrl-C ends it."
    );
    let breakouts = Breakouts::new(topsketch_input::now());
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        let (url, stop, is_over) = (&url, &stop, &is_over);
        let serving =
            scope.spawn(|| server.run(ports, is_over).inspect_err(|_| stop.store(true, Relaxed)));
        let feed = |region| {
            scope.spawn(move || {
                feed(url, region, breakouts, stop)
                    .unwrap_or_else(|error| note(format!("an edge stopped: {error:#}")))
            })
        };
        // The edges end first, so that none finds its server gone.
        Vec::from_iter((0..REGIONS.len()).map(feed)).into_iter().for_each(|edge| _ = edge.join());
        while !stop.load(Relaxed) {
            thread::sleep(TICK);
        }
        is_over.store(true, Relaxed);
        serving.join().expect("the server panicked")
    })
}

/// Sends a region's last hour, and then its plays as they come.
fn feed(url: &str, region: usize, breakouts: Breakouts, stop: &AtomicBool) -> Result<()> {
    let settings = Settings {
        reading: Reading::Whole,
        id: Some(REGIONS[region].into()),
        is_distinct: false,
        interval: 2 * TICK,
        timeout: Duration::from_secs(10),
        max_unsent: 64 << 20,
        note,
    };
    let (client, progress) = (Client::new(url, None, None)?.into(), Progress::default());
    let mut edge = Edge::connect(
        &[Target { client, chart: CHART.into() }],
        &settings,
        settings.timeout,
        progress.clone(),
    )?;
    let (mut plays, mut events) = (Plays::new(region, breakouts)?, Events::default());
    let mut reached = topsketch_input::now() / MINUTE * MINUTE - 59 * MINUTE;
    while !stop.load(Relaxed) && !progress.is_stopped() {
        let now = topsketch_input::now();
        // After a sleep of the machine, only the last hour is made up for.
        let from = reached.clamp(now - 60 * MINUTE, now);
        reached = now.min(from + MINUTE);
        events.clear();
        plays.fill(from..reached, &mut events);
        edge.accept(&events)?;
        edge.tick();
        if reached == now {
            thread::sleep(TICK);
        }
    }
    edge.finish().remove(0).ended
}
