//! Counts more names than fit in memory. Each goes to one of many parts of a file by its hash, and each
//! part is then counted alone, or split again if it has too many names.
//!
//! The file has no name, so the system removes it however the process ends.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Mutex;
use std::sync::mpsc::sync_channel;

use anyhow::{Context, Result};
use rapidhash::v3::{RapidSecrets, rapidhash_v3_nano_inline};
use topsketch_input::Progress;

use crate::counts::ExactCounts;
use crate::lock;

/// With this many parts, each part of ten million names is counted within a core's cache.
const PARTS: usize = 256;
const BLOCK_BYTES: usize = 16 << 10;

/// A part's counts must have room for the longest names, or splitting it would never end.
const MIN_COUNT_BYTES: usize = 4 << 20;

pub const ALTERED: &str = "a temporary file was altered";

pub struct Spill {
    /// How often its names have been split before. This seeds the hash, so that they fall apart
    /// differently each time, and the same way on every run.
    depth: u64,
    secrets: RapidSecrets,
    blocks: Mutex<Blocks>,
    /// The option that needs the file, as the user writes it.
    option: String,
}

/// A block is records of one part, and then the place of that part's previous block. A record is its
/// weight, its name's length and its name.
struct Blocks {
    file: Option<File>,
    len: u64,
    last: Vec<Place>,
}

/// A block's start and length. Both are 0 where there is none.
type Place = [u64; 2];

/// One thread's write buffers, one for each part. They must be flushed before the spill is counted.
pub struct Buffers(Box<[Vec<u8>; PARTS]>);

impl Default for Buffers {
    fn default() -> Self {
        Self(Box::new([const { Vec::new() }; PARTS]))
    }
}

/// The threads that counting may use beside the caller's, and the bytes for each. A growing hash
/// table can briefly double those.
#[derive(Clone, Copy)]
pub struct Resources {
    pub threads: usize,
    pub bytes: usize,
}

enum Part {
    Counted(ExactCounts),
    Split(Box<Spill>),
}

impl Spill {
    pub fn new(option: String) -> Self {
        Self::at_depth(0, option)
    }

    fn at_depth(depth: u64, option: String) -> Self {
        let blocks = Blocks { file: None, len: 0, last: vec![[0; 2]; PARTS] }.into();
        Self { depth, secrets: RapidSecrets::seed(depth), blocks, option }
    }

    #[inline]
    fn part_of(&self, name: &[u8]) -> usize {
        rapidhash_v3_nano_inline::<true, false>(name, &self.secrets) as usize % PARTS
    }

    #[inline]
    pub fn push(&self, buffers: &mut Buffers, name: &[u8], weight: u64) -> Result<()> {
        let part = self.part_of(name);
        let buffer = &mut buffers.0[part];
        push_number(weight, buffer);
        push_number(name.len() as u64, buffer);
        buffer.extend_from_slice(name);
        // The margin mostly keeps a buffer from doubling.
        if buffer.len() >= BLOCK_BYTES - 256 { self.write(part, buffer) } else { Ok(()) }
    }

    pub fn flush(&self, buffers: &mut Buffers) -> Result<()> {
        let mut filled = buffers.0.iter_mut().enumerate().filter(|(_, buffer)| !buffer.is_empty());
        filled.try_for_each(|(part, buffer)| self.write(part, buffer))
    }

    #[cold]
    fn write(&self, part: usize, buffer: &mut Vec<u8>) -> Result<()> {
        lock(&self.blocks).append(part, buffer).with_context(|| {
            let folder = std::env::temp_dir();
            format!(
                "{} cannot write its temporary files in {} (TMPDIR)",
                self.option,
                folder.display()
            )
        })?;
        buffer.clear();
        buffer.shrink_to(BLOCK_BYTES);
        Ok(())
    }

    /// Gives each name once, with its count. Other threads count the next parts meanwhile.
    pub fn count(
        &self,
        resources: Resources,
        progress: &Progress,
        counted: &mut dyn FnMut(&[u8], u64) -> Result<()>,
    ) -> Result<()> {
        std::thread::scope(|scope| {
            let start = |first| {
                let (sender, parts) = sync_channel(0);
                let mut own = (first..PARTS).step_by(resources.threads);
                scope.spawn(move || {
                    // Parts are about equal, so each starts with room for the names of the last.
                    let mut len = 0;
                    own.try_for_each(|part| {
                        let loaded = self.load(part, len, resources.bytes);
                        if let Ok(Part::Counted(counts)) = &loaded {
                            len = counts.len();
                        }
                        sender.send(loaded).ok()
                    })
                });
                parts
            };
            let threads = Vec::from_iter((0..resources.threads).map(start));
            for thread in threads.iter().cycle().take(PARTS).take_while(|_| !progress.is_stopped())
            {
                match thread.recv()?? {
                    Part::Counted(counts) => {
                        counts.iter().try_for_each(|(name, count)| counted(name, count))?
                    }
                    Part::Split(spill) => spill.count(resources, progress, counted)?,
                }
            }
            Ok(())
        })
    }

    fn load(&self, part: usize, expected_len: usize, max_bytes: usize) -> Result<Part> {
        let (mut counts, mut block, mut buffers) =
            (ExactCounts::with_capacity(expected_len), Vec::new(), Buffers::default());
        let mut overflow = None::<Box<Self>>;
        let mut move_out = |counts: &mut ExactCounts, spill: &Self| {
            counts.iter().try_for_each(|(name, count)| spill.push(&mut buffers, name, count))?;
            counts.clear();
            spill.flush(&mut buffers)
        };
        let mut place = lock(&self.blocks).last[part];
        while place[1] > 0 {
            place = lock(&self.blocks).read(place, &mut block)?;
            let mut records = &block[..];
            while !records.is_empty() {
                let weight = take_number(&mut records).context(ALTERED)?;
                counts.add(take_counted(&mut records).context(ALTERED)?, weight);
            }
            if counts.bytes() > max_bytes.max(MIN_COUNT_BYTES) {
                let deeper = || Self::at_depth(self.depth + 1, self.option.clone()).into();
                move_out(&mut counts, overflow.get_or_insert_with(deeper))?;
            }
        }
        let Some(spill) = overflow else { return Ok(Part::Counted(counts)) };
        move_out(&mut counts, &spill).map(|()| Part::Split(spill))
    }
}

impl Blocks {
    fn append(&mut self, part: usize, records: &mut Vec<u8>) -> io::Result<()> {
        records.extend(self.last[part].map(u64::to_le_bytes).as_flattened());
        match &mut self.file {
            Some(file) => file.write_all(records),
            None => self.file.insert(tempfile::tempfile()?).write_all(records),
        }?;
        self.last[part] = [self.len, records.len() as u64];
        self.len += records.len() as u64;
        Ok(())
    }

    /// Reads a block's `records`, and gives the place of the one before it.
    fn read(&mut self, [start, len]: Place, records: &mut Vec<u8>) -> Result<Place> {
        let file = self.file.as_mut().context(ALTERED)?;
        records.resize(len as usize, 0);
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(records)?;
        let (rest, place) = records.split_last_chunk::<16>().context(ALTERED)?;
        let place = [0, 1].map(|at| u64::from_le_bytes(place.as_chunks().0[at]));
        records.truncate(rest.len());
        Ok(place)
    }
}

/// Nearly every number here is small, and then takes one byte.
#[inline]
pub fn push_number(number: u64, out: &mut Vec<u8>) {
    out.push(number.min(255) as u8);
    if number >= 255 {
        out.extend(number.to_le_bytes());
    }
}

#[inline]
pub fn take_number(bytes: &mut &[u8]) -> Option<u64> {
    match *bytes.split_off_first()? {
        255 => Some(u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?)),
        small => Some(small.into()),
    }
}

/// Reads a length, and then that many bytes.
#[inline]
pub fn take_counted<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = take_number(bytes)?;
    bytes.split_off(..len as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_with_too_many_names_is_split_again() {
        let (spill, mut buffers) = (Spill::new("--exact".into()), Buffers::default());
        let names = (0u32..).map(|n| [&n.to_le_bytes()[..], &[0; 10_000]].concat());
        let in_first_part = names.filter(|name| spill.part_of(name) == 0);
        let mut names: Vec<_> = in_first_part.take(MIN_COUNT_BYTES / 10_000 + 50).collect();
        names.iter().chain(&names).for_each(|name| spill.push(&mut buffers, name, 3).unwrap());
        spill.flush(&mut buffers).unwrap();

        let mut counted = Vec::new();
        let mut keep = |name: &[u8], count| {
            counted.push((name.to_vec(), count));
            Ok(())
        };
        spill.count(Resources { threads: 2, bytes: 0 }, &Progress::default(), &mut keep).unwrap();
        counted.sort();
        names.sort();
        assert!(counted.into_iter().eq(names.into_iter().map(|name| (name, 6))));
    }
}
