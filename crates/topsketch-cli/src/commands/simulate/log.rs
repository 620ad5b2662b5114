//! A made-up access log of a shop, in the Combined format. Its addresses are private ones, and those
//! that are set aside for examples.

use std::io::Write;

use anyhow::Result;
use jiff::Timestamp;
use topsketch_input::simulate::Ranks;

/// From the most requested. A `#` stands for a number.
const PATHS: [&str; 10] = [
    "/products/#",
    "/",
    "/search?q=#",
    "/static/app.js",
    "/api/cart/#",
    "/static/site.css",
    "/products/#/reviews",
    "/login",
    "/checkout",
    "/orders/#",
];
const AGENTS: [&str; 5] = [
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) Chrome/140.0",
    "Mozilla/5.0 (iPhone) Safari/605.1",
    "Mozilla/5.0 (Linux; Android 15) Chrome/140.0",
    "Mozilla/5.0 (X11; Linux x86_64) Firefox/143.0",
    "curl/8.14",
];
const STATUSES: [u16; 5] = [200, 304, 302, 404, 500];

const INCIDENT_NETWORKS: [&str; 3] = ["192.0.2", "198.51.100", "203.0.113"];
const INCIDENT_HOSTS: u32 = 250;

/// During the incident, one request in this many is part of it.
const INCIDENT_EVERY: u32 = 10;

pub struct Log {
    clients: Ranks,
    paths: Ranks,
    numbers: Ranks,
    agents: Ranks,
    statuses: Ranks,
    chance: Ranks,
    clock: (i64, String),
}

impl Log {
    pub fn new(clients: Ranks, seed: u64) -> Self {
        let ranks = |count: usize, skew, salt: u64| {
            Ranks::new(count as u32, skew, seed ^ salt << 56)
                .expect("the count and the skew are valid")
        };
        Self {
            clients,
            paths: ranks(PATHS.len(), 1.0, 1),
            numbers: ranks(50_000, 1.0, 2),
            agents: ranks(AGENTS.len(), 1.5, 3),
            statuses: ranks(STATUSES.len(), 3.0, 4),
            chance: ranks(750_000, 0.0, 5),
            clock: (i64::MIN, String::new()),
        }
    }

    pub fn push_line(&mut self, second: i64, in_incident: bool, out: &mut Vec<u8>) -> Result<()> {
        if second != self.clock.0 {
            self.clock = (
                second,
                Timestamp::from_second(second)?.strftime("%d/%b/%Y:%H:%M:%S +0000").to_string(),
            );
        }
        let chance = self.chance.draw();
        let path = if in_incident && chance.is_multiple_of(INCIDENT_EVERY) {
            let host = chance / INCIDENT_EVERY;
            write!(
                out,
                "{}.{}",
                INCIDENT_NETWORKS[(host / INCIDENT_HOSTS) as usize % 3],
                1 + host % INCIDENT_HOSTS
            )?;
            format!("/export/{}/pdf", self.chance.draw())
        } else {
            let [a, b, c, _] = self.clients.draw().wrapping_mul(0x9e37_79b1).to_le_bytes();
            write!(out, "10.{c}.{b}.{a}")?;
            pick(&PATHS, &mut self.paths).replace('#', &self.numbers.draw().to_string())
        };
        let (status, agent) =
            (pick(&STATUSES, &mut self.statuses), pick(&AGENTS, &mut self.agents));
        let (time, bytes) = (&self.clock.1, 200 + chance / INCIDENT_EVERY % 9000);
        Ok(writeln!(out, r#" - - [{time}] "GET {path} HTTP/1.1" {status} {bytes} "-" "{agent}""#)?)
    }
}

fn pick<T: Copy>(choices: &[T], ranks: &mut Ranks) -> T {
    choices[ranks.draw() as usize - 1]
}
