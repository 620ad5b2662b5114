//! Lets an event pass only if its key and value are a new pair in its group and slice.
//!
//! Pairs are compared whole. Past a limit, the oldest slice's go to temporary files. Whether a later
//! event of that slice is new is then *deferred*, until the files are *settled*: each pair that they hold
//! only as deferred passes then.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use topsketch_engine::Events;
use topsketch_engine::slicing::Slice;
use topsketch_engine::spec::Spelling;
use topsketch_engine::table::{Counter, StagedTable};
use topsketch_input::Progress;

use crate::counts::ExactCounts;
use crate::spill::{ALTERED, Buffers, Resources, Spill, push_number, take_counted, take_number};

/// The most that pairs take in memory. Settling takes as much again.
pub const MOST_PAIR_BYTES: usize = 32 << 20;

const MAX_THREADS: usize = 4;

/// Names go to the files once this many bytes of them are waiting.
const WAITING_BYTES: usize = 4 << 10;

/// The files may grow this much, or to thrice their settled size, before repeats are dropped from them.
const MAX_DEFERRED_BYTES: u64 = 1 << 30;

/// The weights of a pair in the files.
const DEFERRED: u64 = 0;
const PASSED: u64 = 1;

/// A callback that receives the slice, the group and the key of each new pair.
pub trait OnNewPair: FnMut(Slice, &[u8], &[u8]) -> Result<()> {}
impl<F: FnMut(Slice, &[u8], &[u8]) -> Result<()>> OnNewPair for F {}

pub fn into_table<S: Counter>(table: &mut StagedTable<S>) -> impl OnNewPair {
    |slice, group: &[u8], key: &[u8]| table.push(slice, group, (key, 1), || ())
}

struct Pairs {
    /// A number that no other slice has. The name of each pair starts with it.
    number: u64,
    /// The slice's pairs, or `None` once they have moved to the files.
    held: Option<ExactCounts>,
    spilled_bytes: u64,
}

pub struct Distinct {
    slices: BTreeMap<Slice, Pairs>,
    last_number: u64,
    held_bytes: usize,
    max_bytes: usize,
    threads: usize,
    spill: Spill,
    buffers: Buffers,
    /// Names on their way to the files, with their weights. They wait because a CPU stalls if it
    /// hashes a name that it has just written in pieces.
    waiting: Events,
    /// The bytes in the files of pairs that passed, of deferred pairs, and of slices that were
    /// retired.
    passed_bytes: u64,
    deferred_bytes: u64,
    retired_bytes: u64,
    name: Vec<u8>,
    spelling: Spelling,
}

impl Distinct {
    pub fn new(max_bytes: usize, threads: usize, spelling: Spelling) -> Self {
        Self {
            slices: BTreeMap::new(),
            last_number: 0,
            held_bytes: 0,
            max_bytes,
            threads: threads.min(MAX_THREADS),
            spill: Spill::new(spelling.of("distinct")),
            buffers: Buffers::default(),
            waiting: Events::default(),
            passed_bytes: 0,
            deferred_bytes: 0,
            retired_bytes: 0,
            name: Vec::new(),
            spelling,
        }
    }

    /// Takes the event `at` of `events`.
    #[inline]
    pub fn push(
        &mut self,
        slice: Slice,
        events: &Events,
        at: usize,
        mut pass: impl OnNewPair,
    ) -> Result<()> {
        if self.insert(slice, events, at, DEFERRED)? {
            pass(slice, events.group(at), events.keys.get(at))?;
        }
        if self.deferred_bytes > MAX_DEFERRED_BYTES.max(2 * self.passed_bytes) {
            self.settle(pass)?;
        }
        Ok(())
    }

    /// Takes an event that was counted elsewhere, so that its repeats do not pass.
    pub fn remember(&mut self, slice: Slice, events: &Events, at: usize) -> Result<()> {
        self.insert(slice, events, at, PASSED).map(drop)
    }

    /// Gives whether the pair is known to be new. If it goes to the files, it has this `weight` there.
    #[inline]
    fn insert(&mut self, slice: Slice, events: &Events, at: usize, weight: u64) -> Result<bool> {
        let pairs = self.slices.entry(slice).or_insert_with(|| {
            self.last_number += 1;
            Pairs { number: self.last_number, held: Some(ExactCounts::default()), spilled_bytes: 0 }
        });
        let Some(held) = &mut pairs.held else {
            let names = &mut self.waiting.keys;
            let before = names.byte_len();
            names.push_with(|out| write_name(pairs.number, events, at, out));
            self.waiting.weights.push(weight);
            let bytes = (names.byte_len() - before) as u64;
            pairs.spilled_bytes += bytes;
            *(if weight == PASSED { &mut self.passed_bytes } else { &mut self.deferred_bytes }) +=
                bytes;
            if names.byte_len() >= WAITING_BYTES {
                self.spill_waiting()?;
            }
            return Ok(false);
        };
        self.name.clear();
        write_name(pairs.number, events, at, &mut self.name);
        let before = held.bytes();
        let is_new = held.add(&self.name, 0);
        self.held_bytes += held.bytes() - before;
        if self.held_bytes > self.max_bytes {
            self.spill_oldest()?;
        }
        Ok(is_new)
    }

    fn spill_waiting(&mut self) -> Result<()> {
        for (name, &weight) in self.waiting.keys.iter().zip(&self.waiting.weights) {
            self.spill.push(&mut self.buffers, name, weight)?;
        }
        self.waiting.clear();
        Ok(())
    }

    /// In an input that is in order, no more events come for the oldest slices, so nothing is deferred.
    #[cold]
    fn spill_oldest(&mut self) -> Result<()> {
        for pairs in self.slices.values_mut() {
            let Some(held) = pairs.held.take_if(|_| self.held_bytes > self.max_bytes / 4 * 3)
            else {
                continue;
            };
            self.held_bytes -= held.bytes();
            for (name, _) in held.iter() {
                pairs.spilled_bytes += name.len() as u64;
                self.spill.push(&mut self.buffers, name, PASSED)?;
            }
            self.passed_bytes += pairs.spilled_bytes;
        }
        Ok(())
    }

    /// The size of the events that may yet pass.
    pub fn deferred_bytes(&self) -> u64 {
        self.deferred_bytes
    }

    /// Forgets the slices that start before `time`. What they have deferred never passes.
    pub fn retire(&mut self, time: i64) {
        while let Some(oldest) = self.slices.first_entry().filter(|oldest| oldest.key().0 < time) {
            let Pairs { held, spilled_bytes, .. } = oldest.remove();
            self.held_bytes -= held.map_or(0, |held| held.bytes());
            self.retired_bytes += spilled_bytes;
        }
    }

    /// Lets the deferred events pass that are new, and keeps their pairs for the events to come.
    pub fn settle(&mut self, pass: impl OnNewPair) -> Result<()> {
        let is_mostly_retired = self.retired_bytes > self.passed_bytes / 2;
        if self.deferred_bytes > 0 || is_mostly_retired {
            self.read_back(true, pass)
        } else {
            Ok(())
        }
    }

    /// Like [`Distinct::settle`], at the end of the input.
    pub fn finish(mut self, pass: impl OnNewPair) -> Result<()> {
        if self.deferred_bytes > 0 { self.read_back(false, pass) } else { Ok(()) }
    }

    fn read_back(&mut self, keeps: bool, mut pass: impl OnNewPair) -> Result<()> {
        self.spill_waiting()?;
        self.spill.flush(&mut self.buffers)?;
        let spill = std::mem::replace(&mut self.spill, Spill::new(self.spelling.of("distinct")));
        (self.passed_bytes, self.deferred_bytes, self.retired_bytes) = (0, 0, 0);
        let spilled = self.slices.iter_mut().filter(|(_, pairs)| pairs.held.is_none());
        let mut slices = BTreeMap::from_iter(spilled.map(|(&slice, pairs)| {
            pairs.spilled_bytes = 0;
            (pairs.number, (slice, &mut pairs.spilled_bytes))
        }));
        let resources = Resources { threads: self.threads, bytes: self.max_bytes / MAX_THREADS };
        // What was read before Ctrl-C still counts, so nothing stops this.
        spill.count(resources, &Progress::default(), &mut |name, weight| {
            let (number, group, key) = read_name(name).context(ALTERED)?;
            let Some((slice, spilled_bytes)) = slices.get_mut(&number) else { return Ok(()) };
            if weight == DEFERRED {
                pass(*slice, group, key)?;
            }
            if keeps {
                **spilled_bytes += name.len() as u64;
                self.passed_bytes += name.len() as u64;
                self.spill.push(&mut self.buffers, name, PASSED)?;
            }
            Ok(())
        })
    }
}

/// Appends a pair's name: its slice's number, its group and its key, each after its length, and its
/// value.
#[inline]
fn write_name(number: u64, events: &Events, at: usize, name: &mut Vec<u8>) {
    push_number(number, name);
    for text in [events.group(at), events.keys.get(at)] {
        push_number(text.len() as u64, name);
        name.extend_from_slice(text);
    }
    name.extend_from_slice(events.values.get(at));
}

#[inline]
fn read_name(mut name: &[u8]) -> Option<(u64, &[u8], &[u8])> {
    Some((take_number(&mut name)?, take_counted(&mut name)?, take_counted(&mut name)?))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// Slices are retired and the files settled on the way, as an edge does it.
    #[test]
    fn each_pair_passes_once_at_any_limit() {
        for max_bytes in [0, 300, 4000, MOST_PAIR_BYTES] {
            let mut distinct = Distinct::new(max_bytes, 2, Spelling::Flags);
            let (mut pairs, mut passed) = (BTreeSet::new(), Vec::new());
            let mut pass = |slice: Slice, group: &[u8], key: &[u8]| {
                passed.push((slice.0, group.to_vec(), key.to_vec()));
                Ok(())
            };
            for step in 0..6000u64 {
                let random =
                    step.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23).wrapping_mul(step | 1);
                // Such texts would run together if their lengths were lost.
                let [group, key, value] = [8, 20, 32]
                    .map(|shift| "a".repeat((random >> shift) as usize % 7).into_bytes());
                let (oldest, mut events) = (step as i64 / 1000, Events::default());
                let start = oldest + (random >> 44) as i64 % 3;
                events.keys.push(&key);
                events.groups.push(&group);
                events.values.push(&value);
                distinct.push((start, start + 1), &events, 0, &mut pass).unwrap();
                pairs.insert((start, group, key, value));
                if step % 1000 == 999 && step < 5000 {
                    distinct.settle(&mut pass).unwrap();
                    distinct.retire(oldest + 1);
                }
            }
            distinct.finish(&mut pass).unwrap();
            passed.sort();
            assert!((1000..4000).contains(&pairs.len()), "{}", pairs.len());
            assert!(pairs.into_iter().map(|(start, group, key, _)| (start, group, key)).eq(passed));
        }
    }
}
