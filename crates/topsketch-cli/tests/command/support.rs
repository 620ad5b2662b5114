//! A folder to run commands in, and checks on what they print.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_topsketch");

const PATIENCE: Duration = Duration::from_secs(40);

/// The folder of real files and recordings, where there is one.
pub fn shared() -> Option<PathBuf> {
    let folder = std::env::var_os("TOPSKETCH_SHARED").map(PathBuf::from);
    if folder.is_none() {
        // The test runner holds back what `eprintln` prints.
        let test = std::thread::current().name().unwrap().to_owned();
        _ = writeln!(std::io::stderr(), "skipped {test}: TOPSKETCH_SHARED is not set");
    }
    folder
}

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with(name: &str, content: impl AsRef<[u8]>) -> Self {
        let folder = Self::new();
        folder.write(name, content);
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path().join(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path().join(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    fn shell(&self, line: &str) -> Command {
        let folder = Path::new(BINARY).parent().unwrap().display();
        let mut shell = Command::new("bash");
        shell.args(["-ec", line]).current_dir(self.path()).stdin(Stdio::null());
        shell.env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
        shell
    }

    pub fn run(&self, line: &str) -> Run {
        Run::new(line, self.shell(line).output().unwrap())
    }

    /// Starts one command, with a pipe to its input that stays open.
    pub fn start(&self, line: &str) -> Running {
        let mut shell = self.shell(&format!("exec {line}"));
        shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = shell.spawn().unwrap();
        let (out, err) = (lines(child.stdout.take().unwrap()), lines(child.stderr.take().unwrap()));
        Running { line: line.into(), child, out, err }
    }
}

pub fn run(line: &str) -> Run {
    Folder::new().run(line)
}

pub struct Running {
    line: String,
    child: Child,
    out: Receiver<String>,
    err: Receiver<String>,
}

impl Running {
    pub fn send(&mut self, input: impl AsRef<[u8]>) {
        self.child.stdin.as_mut().unwrap().write_all(input.as_ref()).unwrap();
    }

    #[track_caller]
    pub fn output_line(&self) -> String {
        self.out.recv_timeout(PATIENCE).unwrap()
    }

    #[track_caller]
    pub fn error_line(&self) -> String {
        self.err.recv_timeout(PATIENCE).unwrap()
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, name: &str) {
        run(&format!("kill -{name} {}", self.child.id())).ok();
    }

    /// Waits for it to end by itself, with its input still open.
    #[track_caller]
    pub fn wait(mut self) -> Run {
        let status = eventually(|| self.child.try_wait().unwrap());
        let [stdout, stderr] = [&self.out, &self.err]
            .map(|lines| lines.iter().flat_map(|line| (line + "\n").into_bytes()).collect());
        Run::new(&self.line, Output { status, stdout, stderr })
    }

    pub fn finish(mut self) -> Run {
        self.child.stdin.take();
        self.wait()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn lines(pipe: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, lines) = channel();
    std::thread::spawn(move || {
        BufReader::new(pipe).lines().try_for_each(|line| sender.send(line.unwrap()))
    });
    lines
}

/// Waits for what another process will soon do.
#[track_caller]
pub fn eventually<T>(mut found: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = found() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[derive(Debug)]
pub struct Run {
    line: String,
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Run {
    fn new(line: &str, output: Output) -> Self {
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        let run = Self { line: line.into(), code: output.status.code(), out, err };
        assert!(!run.err.contains("panicked"), "{run:?}");
        run
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.ends(0, "")
    }

    /// Checks that the command succeeded and wrote nothing to standard error.
    #[track_caller]
    pub fn quiet(self) -> Self {
        assert_eq!(self.err, "", "{}", self.line);
        self.ok()
    }

    #[track_caller]
    pub fn ends(self, code: i32, message: &str) -> Self {
        assert!(
            self.code == Some(code) && self.err.contains(message),
            "{}\nshould end with {code} and {message:?}, not {:?} and {:?}",
            self.line,
            self.code,
            self.err
        );
        self
    }

    #[track_caller]
    pub fn objects(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn object(&self) -> Value {
        let [object] = self.objects().try_into().unwrap_or_else(|_| panic!("{self:?}"));
        object
    }

    /// TSV rows that are exact and certain, as `count label key`, joined by commas.
    #[track_caller]
    pub fn exact(&self) -> String {
        let row = |line: &str| {
            let fields: Vec<_> = line.split('\t').collect();
            assert_eq!(fields[1..4], [fields[0], fields[0], "true"], "{}: {line}", self.line);
            format!("{} {}", fields[0], fields[4..].join(" "))
        };
        self.out.lines().map(row).collect::<Vec<_>>().join(", ")
    }
}

pub fn rows(chart: &Value) -> &[Value] {
    chart["rows"].as_array().unwrap()
}

pub fn keys(chart: &Value) -> Vec<&str> {
    rows(chart).iter().map(|row| row["key"].as_str().unwrap()).collect()
}

pub fn certain(chart: &Value) -> usize {
    rows(chart).iter().filter(|row| row["certain"] == true).count()
}

#[track_caller]
pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

/// True counts, by key.
#[derive(Default)]
pub struct Truth(pub HashMap<String, u64>);

impl Truth {
    pub fn of<'a>(keys: impl IntoIterator<Item = &'a str>) -> Self {
        let mut truth = Self::default();
        keys.into_iter().for_each(|key| truth.add(key, 1));
        truth
    }

    pub fn add(&mut self, key: &str, weight: u64) {
        *self.0.entry(key.into()).or_default() += weight;
    }

    /// In a chart's order.
    pub fn top(&self, k: usize) -> Vec<&str> {
        let mut keys: Vec<_> = self.0.keys().map(String::as_str).collect();
        keys.sort_by_key(|&key| (std::cmp::Reverse(self.0[key]), key));
        keys.into_iter().take(k).collect()
    }

    /// Checks the chart's bounds and other claims against the true counts.
    #[track_caller]
    pub fn check(&self, chart: &Value) {
        assert_eq!(chart["total"], self.0.values().sum::<u64>());
        let listed: std::collections::HashSet<_> = keys(chart).into_iter().collect();
        let unlisted = self.0.iter().filter(|(key, _)| !listed.contains(key.as_str()));
        let unlisted = unlisted.map(|(_, &count)| count).max().unwrap_or(0);
        assert!(unlisted <= number(&chart["unlisted_max"]), "an unlisted key has {unlisted}");
        for row in rows(chart) {
            let count = self.0[row["key"].as_str().unwrap()];
            assert!((number(&row["lower"])..=number(&row["upper"])).contains(&count), "{row}");
            assert!(row["certain"] == false || count >= unlisted, "{row}");
        }
    }

    /// Checks that the chart is the true top `k`, with exact counts.
    #[track_caller]
    pub fn check_exact(&self, chart: &Value, k: usize) {
        self.check(chart);
        assert_eq!(keys(chart), self.top(k));
        assert!(rows(chart).iter().all(|row| row["lower"] == row["upper"]));
        assert_eq!(certain(chart), rows(chart).len());
    }
}
