//! `serve`: the trending service.

use std::io::{self, Write};
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, ensure};
use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use topsketch_engine::spec::usage;
use topsketch_engine::units::parse_size;
use topsketch_server::{Config, Limits, Ports, Server, Token, parse_origin};
use tracing_subscriber::filter::LevelFilter;

use crate::arguments::read_token;

#[derive(Args)]
#[command(after_help = "\
Example:
  topsketch serve &
  curl -X PUT localhost:7070/v1/charts/plays
  curl localhost:7070/v1/charts/plays/events -d '{\"key\":\"Night Drive\",\"group\":\"DE\"}'
  curl 'localhost:7070/v1/charts/plays/top?group=DE&k=50'")]
pub struct Arguments {
    /// The address and port for HTTP. Port 0 picks a free port
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7070", value_parser = parse_address)]
    http: SocketAddr,

    /// Also answer Redis's CMS and TOPK commands, and the CHART commands, at this address, such as 127.0.0.1:6379
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    redis: Option<SocketAddr>,

    /// The folder in which the stored charts and the Redis keys are saved
    #[arg(long, value_name = "DIR", default_value = "topsketch-data")]
    data: PathBuf,

    /// Save nothing to disk, so all counts are lost when the server stops
    #[arg(long, conflicts_with_all = ["data", "fsync"])]
    in_memory: bool,

    /// When to flush writes to the disk. This matters only in a power cut: with either value,
    /// writes survive a crash of the server
    #[arg(long, value_name = "WHEN", value_enum, default_value_t = Fsync::Everysec)]
    fsync: Fsync,

    /// The lowest level to log: error, warn, info, debug or off. The log is JSON on standard error
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: LevelFilter,

    /// A file with the token that clients must send. It is required to listen on an address other
    /// than loopback
    #[arg(long, value_name = "F", help_heading = "Access")]
    token_file: Option<PathBuf>,

    /// A file with a second token, which can read everything and write nothing
    #[arg(long, value_name = "F", requires = "token_file", help_heading = "Access")]
    read_token_file: Option<PathBuf>,

    /// A site whose pages may call the API, such as https://example.com. Repeat it for more
    #[arg(long, value_name = "URL", value_parser = parse_origin, help_heading = "Access")]
    cors_origin: Vec<String>,

    /// Allow an address other than loopback without a token. Anyone who reaches the port can then
    /// read and write
    #[arg(long, conflicts_with = "token_file", help_heading = "Access")]
    allow_no_token: bool,

    /// A host name that clients may use for a server that has no token. localhost and IP addresses
    /// are always allowed
    #[arg(long, value_name = "NAME", help_heading = "Access")]
    allow_host: Vec<String>,

    /// The memory limit for all stored charts and Redis keys together
    #[arg(long, value_name = "SIZE", default_value = "1GiB", value_parser = parse_size, help_heading = "Limits")]
    max_memory: usize,

    /// The maximum number of stored charts
    #[arg(long, value_name = "N", default_value_t = Limits::DEFAULT.charts, value_parser = count(), help_heading = "Limits")]
    max_charts: usize,

    /// The maximum number of groups in one stored chart
    #[arg(long, value_name = "N", default_value_t = Limits::DEFAULT.groups, value_parser = count(), help_heading = "Limits")]
    max_groups: usize,

    /// The maximum number of open connections to each port
    #[arg(long, value_name = "N", default_value_t = Limits::DEFAULT.connections, value_parser = count(), help_heading = "Limits")]
    max_connections: usize,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Fsync {
    /// Within a second
    Everysec,
    /// Before each reply
    Always,
}

fn count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=10_000_000)
}

pub fn parse_address(text: &str) -> Result<SocketAddr> {
    let addresses =
        text.to_socket_addrs().context("give an address and a port, such as 127.0.0.1:7070")?;
    addresses.min_by_key(SocketAddr::is_ipv6).context("that name has no address")
}

pub fn run(arguments: Arguments) -> Result<()> {
    let read = |file: &Option<PathBuf>| file.as_deref().map(read_token).transpose();
    let (token, read_token) = (read(&arguments.token_file)?, read(&arguments.read_token_file)?);
    ensure!(
        read_token.is_none() || read_token != token,
        usage("--read-token-file has the same token as --token-file, so its holders could write")
    );
    let open = arguments
        .redis
        .into_iter()
        .chain([arguments.http])
        .find(|address| !address.ip().is_loopback());
    if let Some(address) = open.filter(|_| token.is_none() && !arguments.allow_no_token) {
        return Err(usage(format!(
            "other machines can reach {address}; give --token-file, or --allow-no-token to let anyone in"
        )));
    }
    let log = tracing_subscriber::fmt().json().flatten_event(true).with_target(false);
    log.with_max_level(arguments.log_level)
        .log_internal_errors(false)
        .with_writer(io::stderr)
        .init();
    let limits = Limits {
        memory: arguments.max_memory,
        charts: arguments.max_charts,
        groups: arguments.max_groups,
        connections: arguments.max_connections,
    };
    _ = rlimit::increase_nofile_limit(2 * limits.connections as u64 + 512);
    let stop = stop_flag()?;
    let server = Server::open(Config {
        data: Some(arguments.data).filter(|_| !arguments.in_memory),
        syncs_always: arguments.fsync == Fsync::Always,
        token: token.map(Token),
        read_token: read_token.map(Token),
        origins: arguments.cors_origin,
        hosts: arguments.allow_host,
        limits,
        is_demo: false,
        clock: Arc::new(topsketch_input::now),
    })?;
    server.run(listen(arguments.http, arguments.redis)?, &stop)
}

/// Returns a flag that Ctrl-C or SIGTERM sets. A second signal ends the process.
pub fn stop_flag() -> Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_shutdown(signal, 128 + signal, stop.clone())?;
        flag::register(signal, stop.clone())?;
    }
    // Past a limit on the size of files, a write must fail as it does on a full disk.
    #[cfg(unix)]
    flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
    Ok(stop)
}

/// Opens the ports, and prints their addresses once all are open.
pub fn listen(http: SocketAddr, redis: Option<SocketAddr>) -> Result<Ports> {
    let bind = |flag, address| {
        TcpListener::bind(address)
            .with_context(|| format!("cannot listen on {address}; {flag} chooses another address"))
    };
    let ports = Ports {
        http: bind("--http", http)?,
        redis: redis.map(|address| bind("--redis", address)).transpose()?,
    };
    for (scheme, port) in
        [("http", &ports.http)].into_iter().chain(ports.redis.iter().map(|port| ("redis", port)))
    {
        _ = writeln!(io::stderr(), "listening on {scheme}://{}", port.local_addr()?);
    }
    Ok(ports)
}
