//! A running server, and requests to it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};
use ureq::Agent;
use ureq::http::{HeaderMap, Request};

use crate::support::{Folder, Running, Truth, eventually};

pub struct Server {
    pub process: Running,
    pub address: String,
    /// Sent with each request.
    pub headers: Vec<(&'static str, String)>,
    agent: Agent,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    headers: HeaderMap,
    pub bytes: Vec<u8>,
}

impl Server {
    pub fn start(folder: &Folder, options: &str) -> Self {
        Self::launch(folder, &format!("topsketch serve --http 127.0.0.1:0 {options}"))
    }

    pub fn launch(folder: &Folder, line: &str) -> Self {
        let process = folder.start(line);
        let line = process.error_line();
        let address =
            line.strip_prefix("listening on http://").unwrap_or_else(|| panic!("{line}")).into();
        let config =
            Agent::config_builder().http_status_as_error(false).proxy(None).max_idle_connections(0);
        Self { process, address, headers: Vec::new(), agent: config.build().into() }
    }

    /// In memory, with a chart `c` of these settings.
    pub fn with_chart(options: &str, settings: &str) -> Self {
        let server = Self::start(&Folder::new(), &format!("--in-memory {options}"));
        server.send("PUT", "c", settings).is(201);
        server
    }

    /// Kills it, and starts it again on the same port once `meanwhile` has run.
    pub fn restart(self, folder: &Folder, options: &str, meanwhile: impl FnOnce()) -> Self {
        let Self { process, address, .. } = self;
        drop(process);
        meanwhile();
        Self::launch(folder, &format!("topsketch serve --http {address} {options}"))
    }

    #[track_caller]
    pub fn stop(self) -> String {
        self.process.signal("TERM");
        self.process.wait().ok().err
    }

    pub fn push(&self, options: &str) -> String {
        format!("topsketch push --server http://{} --chart c -o json {options}", self.address)
    }

    /// `path` is under `/v1/charts/` unless it starts with a slash.
    #[track_caller]
    pub fn request(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Reply {
        let base = if path.starts_with('/') { "" } else { "/v1/charts/" };
        let request =
            Request::builder().method(method).uri(format!("http://{}{base}{path}", self.address));
        let all = self
            .headers
            .iter()
            .map(|(name, value)| (*name, &value[..]))
            .chain(headers.iter().copied());
        let request = all.fold(request, |request, (name, value)| request.header(name, value));
        let mut reply = match body {
            [] if matches!(method, "GET" | "HEAD" | "OPTIONS") => {
                self.agent.run(request.body(()).unwrap())
            }
            body => self.agent.run(request.body(body).unwrap()),
        }
        .unwrap();
        let bytes = reply.body_mut().with_config().read_to_vec().unwrap();
        Reply { status: reply.status().as_u16(), headers: reply.headers().clone(), bytes }
    }

    #[track_caller]
    pub fn send(&self, method: &str, path: &str, body: impl AsRef<[u8]>) -> Reply {
        self.request(method, path, &[], body.as_ref())
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.send("GET", path, "").is(200)
    }

    #[track_caller]
    pub fn add(&self, events: Value) -> Reply {
        self.send("POST", "c/events", events.to_string())
    }

    #[track_caller]
    pub fn total(&self) -> u64 {
        self.get("c/top")["total"].as_u64().unwrap()
    }

    #[track_caller]
    pub fn await_total(&self, total: u64) {
        eventually(|| (self.total() == total).then_some(()));
    }

    pub fn metrics(&self) -> String {
        self.send("GET", "/metrics", "").text()
    }

    pub fn connect(&self, start: impl AsRef<[u8]>) -> TcpStream {
        connect(&self.address, start)
    }
}

pub fn connect(address: &str, start: impl AsRef<[u8]>) -> TcpStream {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(40))).unwrap();
    stream.write_all(start.as_ref()).unwrap();
    stream
}

/// Reads until `end` has come.
#[track_caller]
pub fn read_until(stream: &mut TcpStream, end: &str) -> String {
    let (mut text, mut byte) = (Vec::new(), [0]);
    while !text.ends_with(end.as_bytes()) {
        stream
            .read_exact(&mut byte)
            .unwrap_or_else(|_| panic!("only {}", String::from_utf8_lossy(&text)));
        text.push(byte[0]);
    }
    String::from_utf8_lossy(&text).into()
}

impl Reply {
    /// All its values, between commas.
    pub fn header(&self, name: &str) -> String {
        let values = self.headers.get_all(name).into_iter().map(|value| value.to_str().unwrap());
        values.collect::<Vec<_>>().join(", ")
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into()
    }

    #[track_caller]
    pub fn is(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        serde_json::from_slice(&self.bytes).unwrap_or_default()
    }

    #[track_caller]
    pub fn refuses(self, status: u16, cause: &str) {
        let problem = self.is(status);
        assert!(problem["error"].as_str().is_some_and(|error| error.contains(cause)), "{problem}");
    }
}

/// In Unix seconds.
pub fn now() -> i64 {
    topsketch_input::now() / 1000
}

pub fn counts(accepted: u64, late: u64) -> Value {
    json!({ "accepted": accepted, "late": late })
}

/// Each group's true counts in `simulate`'s CSV, and under `""` those of all.
pub fn truths(csv: &str) -> std::collections::BTreeMap<&str, Truth> {
    let mut truths = std::collections::BTreeMap::<_, Truth>::new();
    for line in csv.lines().filter(|line| !line.starts_with("time")) {
        let [_, group, key] = line.split(',').collect::<Vec<_>>()[..] else { panic!("{line}") };
        [group, ""].into_iter().for_each(|group| truths.entry(group).or_default().add(key, 1));
    }
    truths
}
