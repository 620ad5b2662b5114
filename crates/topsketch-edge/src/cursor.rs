//! Where the reading of an input stands, in terms that a later push can find again.
//!
//! An input is a *run*, named after its first event. The server keeps how many of the run's events
//! it has, and their digest. So a push of the same input, or of a longer one, skips those events,
//! and can tell if they differ. Stored receipts depend on these digests, so their definition must
//! never change.

use rapidhash::v3::{RapidSecrets, rapidhash_v3_seeded};
use topsketch_engine::Events;

pub struct Cursor {
    pub run: String,
    /// The events read.
    pub number: u64,
    /// The digest of the events read, if a later push can find this run again.
    digest: Option<u64>,
    has_own_times: bool,
}

impl Cursor {
    /// A run that no other push shares.
    pub fn unique() -> Self {
        Self {
            run: format!("{:032x}", rand::random::<u128>()),
            number: 0,
            digest: None,
            has_own_times: false,
        }
    }

    /// A run under a name that no other push has.
    pub fn called(run: String) -> Self {
        Self { run, ..Self::unique() }
    }

    /// The run of the input that starts with `events`. Where they have no times of their own, the
    /// first says little, so the file's name counts too. A name that is `taken` gets the next suffix.
    pub fn named(events: &Events, file: Option<&str>, taken: &mut Vec<u64>) -> Self {
        let has_own_times = file.is_none();
        let first = digest(hash(file.unwrap_or_default().as_bytes()), events, 0, has_own_times);
        taken.push(first);
        let run = format!("{first:016x}-{}", taken.iter().filter(|&&other| other == first).count());
        Self { run, number: 0, digest: Some(0), has_own_times }
    }

    pub fn is_named(&self) -> bool {
        self.digest.is_some()
    }

    pub fn digest(&self) -> Option<String> {
        self.digest.map(|digest| format!("{digest:016x}"))
    }

    #[inline]
    pub fn pass(&mut self, events: &Events, at: usize) {
        self.number += 1;
        self.digest = self.digest.map(|before| digest(before, events, at, self.has_own_times));
    }
}

fn digest(before: u64, events: &Events, at: usize, has_own_times: bool) -> u64 {
    let time = if has_own_times { events.times[at] } else { 0 };
    let value = if events.values.is_empty() { 0 } else { hash(events.values.get(at)) };
    let words = [
        before ^ value,
        hash(events.keys.get(at)),
        hash(events.group(at)),
        events.weight(at),
        time as u64,
    ];
    hash(words.map(u64::to_le_bytes).as_flattened())
}

fn hash(bytes: &[u8]) -> u64 {
    rapidhash_v3_seeded(bytes, &const { RapidSecrets::seed_cpp(0) })
}
