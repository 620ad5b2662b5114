//! The requests that an edge makes, and the server's clock as they reveal it.

use std::io::{self, Write};
use std::net::IpAddr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::de::DeserializeOwned;
use topsketch_engine::time::Times;
use topsketch_wire::{Ack, ChartInfo, PROTOCOL, Positions, Problem, RunInfo, Runs, Stamp};
use ureq::http::{Response, Uri};
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};
use ureq::{Agent, Body, Proxy, ProxyProtocol, RequestBuilder};

const SLOW_BYTES_A_SECOND: u64 = 16 << 10;

pub struct Client {
    agent: Agent,
    url: String,
    token: Option<String>,
    /// How far the server's clock is ahead of ours, in milliseconds.
    offset: AtomicI64,
    /// Whether the server's last reply said that it keeps positions and can leave groups out.
    has_protocol_2: AtomicBool,
}

pub enum Failure {
    /// The failure may be temporary, so the request should be retried.
    Unavailable(Error),
    /// A certificate or a proxy blocks the request. At the start that is a mistake in the setup,
    /// and later it may be temporary.
    Blocked(Error),
    NoChart(Error),
    /// This payload would take the chart past a limit.
    OverLimit(Error),
    /// The payload does not follow the last one that the server has of this run.
    Conflict(Error),
    Fatal(Error),
}

impl Client {
    /// `authorities` are certificates in PEM, to trust instead of the public ones.
    pub fn new(url: &str, token: Option<String>, authorities: Option<&[u8]>) -> Result<Self> {
        let is_sound = |uri: Uri| {
            let is_plain = uri.query().is_none()
                && !uri.path().contains("/v1/charts")
                && uri.authority().is_some_and(|host| !host.as_str().contains('@'));
            matches!(uri.scheme_str(), Some("http" | "https")) && is_plain
        };
        ensure!(url.parse().is_ok_and(is_sound), "a server's URL reads like http://127.0.0.1:7070");
        let roots = authorities.map(roots).transpose()?.unwrap_or(RootCerts::WebPki);
        let seconds = |seconds| Some(Duration::from_secs(seconds));
        let config = Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(roots).build())
            .proxy(proxy(&url.parse()?)?)
            .http_status_as_error(false)
            .max_redirects(0)
            // The server closes a connection that has been idle for 10 seconds.
            .max_idle_age(Duration::from_secs(8))
            .timeout_connect(seconds(5))
            .timeout_recv_response(seconds(10))
            .timeout_recv_body(seconds(10))
            .timeout_global(seconds(120));
        Ok(Self {
            agent: config.build().into(),
            url: url.trim_end_matches('/').into(),
            token,
            offset: 0.into(),
            has_protocol_2: false.into(),
        })
    }

    /// The server's time.
    pub fn now(&self) -> i64 {
        topsketch_input::now() + self.offset.load(Relaxed)
    }

    pub(crate) fn has_protocol_2(&self) -> bool {
        self.has_protocol_2.load(Relaxed)
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// Fetches a chart's settings. It retries for up to `timeout` while the server is unavailable.
    pub fn settings(&self, chart: &str, timeout: Duration) -> Result<ChartInfo> {
        let start = Instant::now();
        self.retry(chart, || self.chart(chart), |_, _| start.elapsed() < timeout)
    }

    /// Sends one saved bundle. It retries for up to `timeout` while the server is unavailable.
    pub fn deliver(
        &self,
        chart: &str,
        stamp: &Stamp,
        bundle: &[u8],
        timeout: Duration,
    ) -> Result<Ack> {
        let (start, body) = (Instant::now(), gzipped(bundle)?);
        self.retry(chart, || self.send(chart, stamp, &body), |_, _| start.elapsed() < timeout)
    }

    /// Repeats `request` while the server is unavailable and `should_retry` agrees. That gets the
    /// error and the number of earlier failures.
    pub(crate) fn retry<T>(
        &self,
        chart: &str,
        request: impl Fn() -> Result<T, Failure>,
        should_retry: impl Fn(&Error, u32) -> bool,
    ) -> Result<T> {
        let mut failures = 0;
        loop {
            match request() {
                Ok(reply) => return Ok(reply),
                Err(Failure::Unavailable(error)) if should_retry(&error, failures) => {
                    back_off(failures)
                }
                Err(Failure::NoChart(error)) => {
                    bail!("{error}; make it with: curl -X PUT {}/v1/charts/{chart}", self.url)
                }
                Err(
                    Failure::Unavailable(error)
                    | Failure::Blocked(error)
                    | Failure::Conflict(error)
                    | Failure::OverLimit(error)
                    | Failure::Fatal(error),
                ) => return Err(error),
            }
            failures += 1;
        }
    }

    pub(crate) fn chart(&self, chart: &str) -> Result<ChartInfo, Failure> {
        self.get(chart).inspect(|info: &ChartInfo| self.set_clock(&info.now))
    }

    pub(crate) fn runs(&self, chart: &str, edge: &str) -> Result<Vec<RunInfo>, Failure> {
        self.get(&format!("{chart}/edges/{edge}")).map(|Runs { runs }| runs)
    }

    pub(crate) fn positions(&self, chart: &str, edge: &str) -> Result<Positions, Failure> {
        self.get(&format!("{chart}/edges/{edge}/positions"))
    }

    pub(crate) fn take_over(
        &self,
        chart: &str,
        edge: &str,
        run: &str,
    ) -> Result<Positions, Failure> {
        let url = format!("{}/v1/charts/{chart}/edges/{edge}/positions?run={run}", self.url);
        self.read(self.signed(self.agent.post(url)).send_empty())
    }

    pub(crate) fn send(&self, chart: &str, stamp: &Stamp, gzipped: &[u8]) -> Result<Ack, Failure> {
        let query =
            serde_urlencoded::to_string(stamp).map_err(|error| Failure::Fatal(error.into()))?;
        let request = self.agent.post(format!("{}/v1/charts/{chart}/sketches?{query}", self.url));
        let request =
            request.content_type("application/octet-stream").header("content-encoding", "gzip");
        // The wait starts once the body is in buffers, which a slow link may take long to drain.
        let timeout = Duration::from_secs(10 + gzipped.len() as u64 / SLOW_BYTES_A_SECOND);
        let request = request.config().timeout_recv_response(Some(timeout)).build();
        self.read(self.signed(request).send(gzipped)).inspect(|ack: &Ack| self.set_clock(&ack.now))
    }

    fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Failure> {
        self.read(self.signed(self.agent.get(format!("{}/v1/charts/{path}", self.url))).call())
    }

    fn signed<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        match &self.token {
            Some(token) => request.header("authorization", format!("Bearer {token}")),
            None => request,
        }
    }

    fn read<T: DeserializeOwned>(
        &self,
        reply: Result<Response<Body>, ureq::Error>,
    ) -> Result<T, Failure> {
        let failed = |error| self.unreachable(&error);
        let mut reply = reply.map_err(failed)?;
        let (status, body) = (reply.status(), reply.body_mut().read_to_vec().map_err(failed)?);
        if status.is_success() {
            self.has_protocol_2.store(reply.headers().contains_key(PROTOCOL.0), Relaxed);
            let foreign =
                |_| Failure::Fatal(anyhow!("{} does not answer as a topsketch server", self.url));
            return serde_json::from_slice(&body).map_err(foreign);
        }
        let cause = serde_json::from_slice(&body)
            .map_or(String::new(), |Problem { error }| format!(": {error}"));
        let error = anyhow!("{} answers {status}{cause}", self.url);
        Err(match status.as_u16() {
            408 | 429 | 500.. => Failure::Unavailable(error),
            404 => Failure::NoChart(error),
            409 => Failure::Conflict(error),
            422 => Failure::OverLimit(error),
            401 => Failure::Fatal(anyhow!("{error}; give it with --token-file")),
            _ => Failure::Fatal(error),
        })
    }

    fn unreachable(&self, error: &ureq::Error) -> Failure {
        let cause = format!("cannot reach {}: {error}", self.url);
        let remedy = match error {
            ureq::Error::ConnectProxyFailed(reason)
                if ["403", "405", "407"].iter().any(|code| reason.contains(code)) =>
            {
                "an edge needs the proxy to allow CONNECT to the server's port, also for http. Allow that, or name the server in NO_PROXY"
            }
            _ if cause.contains("CaUsedAsEndEntity") => {
                "the server's certificate says that it is an authority's. Make it again, with -addext basicConstraints=critical,CA:FALSE and -addext subjectAltName=DNS:NAME for openssl req"
            }
            _ if cause.contains("invalid peer certificate") => {
                "the certificate must name this host, and --ca-file gives the authorities to trust"
            }
            _ => return Failure::Unavailable(anyhow!(cause)),
        };
        Failure::Blocked(anyhow!("{cause}; {remedy}"))
    }

    fn set_clock(&self, now: &str) {
        if let Ok(now) = Times::default().parse_moment(now, 0) {
            self.offset.store(now - topsketch_input::now(), Relaxed);
        }
    }
}

pub fn gzipped(bundle: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(3));
    encoder.write_all(bundle)?;
    encoder.finish()
}

/// The proxy that the environment names for this server. An unusable one is an error, so that it is
/// never bypassed silently.
fn proxy(server: &Uri) -> Result<Option<Proxy>> {
    let proxy =
        Proxy::try_from_env().filter(|proxy| !is_loopback(server) && !proxy.is_no_proxy(server));
    ensure!(
        proxy
            .iter()
            .all(|proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https)),
        "the environment names a SOCKS proxy, and an edge can use only an HTTP proxy; unset it, or name the server in NO_PROXY"
    );
    Ok(proxy)
}

/// A loopback address must bypass the proxy, for which it would mean another machine.
fn is_loopback(uri: &Uri) -> bool {
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn roots(pem: &[u8]) -> Result<RootCerts> {
    let items = parse_pem(pem).collect::<Result<Vec<_>, _>>().context("the CA file is not PEM")?;
    let certificates = items.into_iter().filter_map(|item| match item {
        PemItem::Certificate(certificate) => Some(certificate),
        _ => None,
    });
    let certificates: Vec<_> = certificates.collect();
    ensure!(!certificates.is_empty(), "the CA file holds no certificate");
    Ok(RootCerts::new_with_certs(&certificates))
}

/// Waits between attempts: briefly at first, then up to two seconds. The jitter keeps edges that
/// lost their server together from all retrying at once.
pub fn back_off(failures: u32) {
    let most = 50 << failures.min(5);
    std::thread::sleep(Duration::from_millis(rand::random_range(most / 2..most)));
}
