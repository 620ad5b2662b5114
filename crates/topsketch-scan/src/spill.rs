//! Counts more names than fit in memory. Each goes to one of many files by its hash, and each file is
//! then counted alone, or split again if it has too many names.
//!
//! The files have no names, so the system removes them however the process ends.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::sync::Mutex;

use anyhow::{Context, Result};
use rapidhash::v3::{RapidSecrets, rapidhash_v3_seeded};
use topsketch_engine::parallel;
use topsketch_input::Progress;

use crate::counts::Counts;
use crate::lock;

const PARTS: usize = 64;
const BUFFER_BYTES: usize = 16 << 10;

/// A part's counts must have room for the longest names, or splitting it would never end.
const LEAST_COUNT_BYTES: usize = 4 << 20;

/// A record is its weight, its name's length and its name.
const HEAD_BYTES: usize = 12;

pub struct Spill {
    /// How often its names have been split before. This seeds the hash, so that they fall apart
    /// differently each time, and the same way on every run.
    depth: u64,
    secrets: RapidSecrets,
    parts: [Mutex<Option<File>>; PARTS],
    /// The option that needs the files, as the user writes it.
    option: String,
}

/// One thread's way into a spill. It must be flushed.
pub struct Buffers([Vec<u8>; PARTS]);

impl Default for Buffers {
    fn default() -> Self {
        Self([const { Vec::new() }; PARTS])
    }
}

/// What counting may use: so many threads, each with so many bytes. Growth can briefly double those.
#[derive(Clone, Copy)]
pub struct Room {
    pub threads: usize,
    pub bytes: usize,
}

/// One thread's part: its counts, or the spill into which it was split.
#[derive(Default)]
struct Part {
    file: Option<File>,
    counts: Counts,
    overflow: Option<Spill>,
}

impl Spill {
    pub fn new(option: String) -> Self {
        Self::at_depth(0, option)
    }

    fn at_depth(depth: u64, option: String) -> Self {
        let parts = [const { Mutex::new(None) }; PARTS];
        Self { depth, secrets: RapidSecrets::seed(depth), parts, option }
    }

    #[inline]
    fn part_of(&self, name: &[u8]) -> usize {
        rapidhash_v3_seeded(name, &self.secrets) as usize % PARTS
    }

    #[inline]
    pub fn push(&self, buffers: &mut Buffers, name: &[u8], weight: u64) -> Result<()> {
        let part = self.part_of(name);
        let buffer = &mut buffers.0[part];
        buffer.extend_from_slice(&weight.to_le_bytes());
        buffer.extend_from_slice(&(name.len() as u32).to_le_bytes());
        buffer.extend_from_slice(name);
        if buffer.len() >= BUFFER_BYTES { self.write(part, buffer) } else { Ok(()) }
    }

    pub fn flush(&self, buffers: &mut Buffers) -> Result<()> {
        let mut filled = buffers.0.iter_mut().enumerate().filter(|(_, buffer)| !buffer.is_empty());
        filled.try_for_each(|(part, buffer)| self.write(part, buffer))
    }

    fn write(&self, part: usize, buffer: &mut Vec<u8>) -> Result<()> {
        let mut file = lock(&self.parts[part]);
        let mut write = || match &mut *file {
            Some(file) => file.write_all(buffer),
            None => file.insert(tempfile::tempfile()?).write_all(buffer),
        };
        write().with_context(|| {
            let folder = std::env::temp_dir();
            format!(
                "{} cannot write its temporary files in {} (TMPDIR)",
                self.option,
                folder.display()
            )
        })?;
        buffer.clear();
        buffer.shrink_to(2 * BUFFER_BYTES);
        Ok(())
    }

    /// Gives each name once, with its count, and leaves the spill empty.
    pub fn count(
        &self,
        room: Room,
        progress: &Progress,
        counted: &mut dyn FnMut(&[u8], u64) -> Result<()>,
    ) -> Result<()> {
        let mut parts = Vec::from_iter((0..room.threads).map(|_| Part::default()));
        for files in self.parts.chunks(room.threads).take_while(|_| !progress.is_stopped()) {
            parts.iter_mut().zip(files).for_each(|(part, file)| part.file = lock(file).take());
            parallel::for_each(&mut parts, room.threads, |part| self.load(part, room.bytes))?;
            for part in &mut parts {
                part.counts.iter().try_for_each(|(name, count)| counted(name, count))?;
                part.counts.clear();
                if let Some(overflow) = part.overflow.take() {
                    part.counts = Counts::default();
                    overflow.count(Room { threads: 1, ..room }, progress, counted)?;
                }
            }
        }
        Ok(())
    }

    fn load(&self, Part { file, counts, overflow }: &mut Part, most_bytes: usize) -> Result<()> {
        let Some(mut file) = file.take() else { return Ok(()) };
        file.rewind()?;
        let mut records = BufReader::with_capacity(4 * BUFFER_BYTES, file);
        let (mut name, mut buffers) = (Vec::new(), Buffers::default());
        let deeper = || Self::at_depth(self.depth + 1, self.option.clone());
        let mut move_out = |counts: &mut Counts, spill: &Self| {
            counts.iter().try_for_each(|(name, count)| spill.push(&mut buffers, name, count))?;
            counts.clear();
            spill.flush(&mut buffers)
        };
        while let Some(weight) = read_record(&mut records, &mut name)? {
            if counts.add(&name, weight) && counts.bytes() > most_bytes.max(LEAST_COUNT_BYTES) {
                move_out(counts, overflow.get_or_insert_with(deeper))?;
            }
        }
        overflow.as_ref().map_or(Ok(()), |spill| move_out(counts, spill))
    }
}

#[inline]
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_with_too_many_names_is_split_again() {
        let (spill, mut buffers) = (Spill::new("--exact".into()), Buffers::default());
        let names = (0u32..).map(|n| [&n.to_le_bytes()[..], &[0; 50_000]].concat());
        let in_first_part = names.filter(|name| spill.part_of(name) == 0);
        let mut names: Vec<_> = in_first_part.take(LEAST_COUNT_BYTES / 50_000 + 50).collect();
        names.iter().chain(&names).for_each(|name| spill.push(&mut buffers, name, 3).unwrap());
        spill.flush(&mut buffers).unwrap();

        let mut counted = Vec::new();
        let mut keep = |name: &[u8], count| {
            counted.push((name.to_vec(), count));
            Ok(())
        };
        spill.count(Room { threads: 2, bytes: 0 }, &Progress::default(), &mut keep).unwrap();
        counted.sort();
        names.sort();
        assert!(counted.into_iter().eq(names.into_iter().map(|name| (name, 6))));
    }
}
