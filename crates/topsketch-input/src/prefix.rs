//! What syslog, the journal, Docker and Kubernetes put before each line that a program wrote.

use std::sync::LazyLock;

use regex::bytes::Regex;

const PATTERN: &str = r"(?x-u) ^
    (?: \[pod/[^\]]+\]\x20                                      # kubectl logs --prefix
      | (?:\x1b\[[\d;]+m)? [\w.-]+ \x20+ \|                     # docker compose logs, perhaps in colour
        (?:\x1b\[0m)? \x20 (?:\x1b\[0m)? )?
    (?: <\d+>1 \x20 (?:\S+\x20){5}                              # RFC 5424, with its structured data
        (?: - | (?: \[ (?:[^\]\\]|\\.)* \] )+ ) \x20 (?:\xEF\xBB\xBF)?
      | (?:<\d+>)?                                              # syslog and the journal: a time,
        (?: [A-Z][a-z]{2} \x20+ \d+ \x20 \d\d:[\d:.]+
          | \d{4}-\d\d-\d\dT\S+
          | [A-Z][a-z]{2} \x20 \d{4}-\d\d-\d\d \x20 [\d:]+ \x20 \S+
          | \[ \x20* \d+\.\d+ \] | \d+\.\d+ ) \x20
        (?: [\w.:-]*\w \x20 )? [\w./@-]+ (?:\[[\w.]+\])? : \x20+  # perhaps a host, and a program
      | \d{4}-\d\d-\d\dT\S+ \x20 (?: std(?:out|err) \x20 [FP] \x20 )?  # --timestamps; a container runtime
    )?";

/// Each thread has a clone, since a regular expression is slower when shared.
#[derive(Clone)]
pub struct Prefix(Regex);

impl Prefix {
    pub fn new() -> Self {
        static REGEX: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(PATTERN).expect("the pattern is valid"));
        Self(REGEX.clone())
    }

    /// The length of the line's prefix, which is 0 if it has none.
    pub fn len(&self, line: &[u8]) -> usize {
        self.0.find(line).map_or(0, |found| found.end())
    }

    pub fn strip<'l>(&self, line: &'l [u8]) -> &'l [u8] {
        &line[self.len(line)..]
    }
}
