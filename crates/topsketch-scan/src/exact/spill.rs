//! Counts more keys than fit in memory. Events go to one of many files by their key's hash, and
//! each file is then counted alone, or split again if it has too many keys.
//!
//! The files have no names, so the system removes them however the process ends.

use std::fs::File;
use std::hash::BuildHasher;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::sync::Mutex;

use anyhow::{Context, Result};
use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};
use topsketch_engine::Strings;
use topsketch_engine::spec::Spelling;
use topsketch_input::Progress;

use crate::lock;

const PARTS: usize = 64;
const BUFFER_BYTES: usize = 16 << 10;

/// The most that one part's counts may take. Growth can briefly double it.
const COUNT_BYTES: usize = 12 << 20;

/// A record is its weight, its name's length and its name. A name is its chart's number and its key.
const HEAD_BYTES: usize = 12;
const CHART_BYTES: usize = 4;

pub struct Spill {
    /// Seeded at random, so that a part which is split again falls apart differently.
    hasher: DefaultHashBuilder,
    parts: [Mutex<Option<File>>; PARTS],
    spelling: Spelling,
}

/// One thread's way into a spill. It must be flushed.
pub struct Buffers<'a> {
    spill: &'a Spill,
    parts: [Vec<u8>; PARTS],
}

impl Buffers<'_> {
    #[inline]
    pub fn push(&mut self, chart: usize, key: &[u8], weight: u64) -> Result<()> {
        let part = (self.spill.hasher.hash_one((chart, key)) >> 32) as usize % PARTS;
        let buffer = &mut self.parts[part];
        buffer.extend_from_slice(&weight.to_le_bytes());
        buffer.extend_from_slice(&((CHART_BYTES + key.len()) as u32).to_le_bytes());
        buffer.extend_from_slice(&u32::try_from(chart)?.to_le_bytes());
        buffer.extend_from_slice(key);
        if buffer.len() >= BUFFER_BYTES { self.write(part) } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        (0..PARTS).try_for_each(
            |part| if self.parts[part].is_empty() { Ok(()) } else { self.write(part) },
        )
    }

    fn write(&mut self, part: usize) -> Result<()> {
        let (mut file, buffer) = (lock(&self.spill.parts[part]), &mut self.parts[part]);
        let mut write = || match &mut *file {
            Some(file) => file.write_all(buffer),
            None => file.insert(tempfile::tempfile()?).write_all(buffer),
        };
        let folder = std::env::temp_dir;
        write().with_context(|| {
            let option = self.spill.spelling.of("exact");
            format!("{option} cannot write its temporary files in {} (TMPDIR)", folder().display())
        })?;
        buffer.clear();
        buffer.shrink_to(2 * BUFFER_BYTES);
        Ok(())
    }
}

impl Spill {
    pub fn new(spelling: Spelling) -> Self {
        let parts = [const { Mutex::new(None) }; PARTS];
        Self { hasher: DefaultHashBuilder::default(), parts, spelling }
    }

    pub fn buffers(&self) -> Buffers<'_> {
        Buffers { spill: self, parts: [const { Vec::new() }; PARTS] }
    }

    /// Gives each chart's keys, once each, with their counts.
    pub fn count(
        &self,
        progress: &Progress,
        counted: &mut dyn FnMut(usize, &[u8], u64),
    ) -> Result<()> {
        let mut counts = Counts::default();
        for mut file in self
            .parts
            .iter()
            .filter_map(|part| lock(part).take())
            .take_while(|_| !progress.is_stopped())
        {
            file.rewind()?;
            let (mut records, mut name) =
                (BufReader::with_capacity(4 * BUFFER_BYTES, file), Vec::new());
            let overflow = Self::new(self.spelling);
            let (mut buffers, mut is_split) = (overflow.buffers(), false);
            while let Some(weight) = read_record(&mut records, &mut name)? {
                counts.add(&name, weight);
                if counts.bytes() > COUNT_BYTES {
                    counts.drain(|chart, key, count| buffers.push(chart, key, count))?;
                    is_split = true;
                }
            }
            if is_split {
                counts.drain(|chart, key, count| buffers.push(chart, key, count))?;
                buffers.flush()?;
                counts = Counts::default();
                overflow.count(progress, counted)?;
            } else {
                counts.drain(|chart, key, count| {
                    counted(chart, key, count);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }
}

fn read_record(records: &mut BufReader<File>, name: &mut Vec<u8>) -> io::Result<Option<u64>> {
    if records.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut head = [0; HEAD_BYTES];
    records.read_exact(&mut head)?;
    let [weight @ .., a, b, c, d] = head;
    name.resize(u32::from_le_bytes([a, b, c, d]) as usize, 0);
    records.read_exact(name)?;
    Ok(Some(u64::from_le_bytes(weight)))
}

#[derive(Default)]
struct Counts {
    hasher: DefaultHashBuilder,
    places: HashTable<u32>,
    names: Strings,
    counts: Vec<u64>,
}

impl Counts {
    fn add(&mut self, name: &[u8], weight: u64) {
        let name_at = |&at: &u32| self.names.get(at as usize);
        match self.places.entry(
            self.hasher.hash_one(name),
            |at| name_at(at) == name,
            |at| self.hasher.hash_one(name_at(at)),
        ) {
            Entry::Occupied(place) => self.counts[*place.get() as usize] += weight,
            Entry::Vacant(place) => {
                place.insert(self.counts.len() as u32);
                self.names.push(name);
                self.counts.push(weight);
            }
        }
    }

    fn bytes(&self) -> usize {
        self.names.byte_len() + 24 * self.counts.len()
    }

    fn drain(&mut self, mut visit: impl FnMut(usize, &[u8], u64) -> Result<()>) -> Result<()> {
        for (name, &count) in self.names.iter().zip(&self.counts) {
            let (chart, key) =
                name.split_first_chunk::<CHART_BYTES>().context("a temporary file was altered")?;
            visit(u32::from_le_bytes(*chart) as usize, key, count)?;
        }
        self.places.clear();
        self.names.clear();
        self.counts.clear();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_with_too_many_keys_is_split_again() {
        let spill = Spill::new(Spelling::Flags);
        let keys = (0u32..).map(|n| [&n.to_le_bytes()[..], &[0; 50_000]].concat());
        let in_first_part = |key: &Vec<u8>| {
            ((spill.hasher.hash_one((7usize, &key[..])) >> 32) as usize).is_multiple_of(PARTS)
        };
        let mut keys: Vec<_> = keys.filter(in_first_part).take(COUNT_BYTES / 50_000 + 50).collect();
        let mut buffers = spill.buffers();
        keys.iter().chain(&keys).for_each(|key| buffers.push(7, key, 3).unwrap());
        buffers.flush().unwrap();

        let mut counted = Vec::new();
        spill
            .count(&Progress::default(), &mut |chart, key, count| {
                counted.push((key.to_vec(), chart, count))
            })
            .unwrap();
        counted.sort();
        keys.sort();
        assert!(counted.into_iter().eq(keys.into_iter().map(|key| (key, 7, 6))));
    }
}
