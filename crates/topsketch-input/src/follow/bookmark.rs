//! A place in a log that rotates. Servers store these, so their text and their checksums never change.

use std::io::{self, Read};

use crate::blocks::count_lines;

/// The length of a file's head. If two files differ in it, they are not compared further.
pub const HEAD_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, Default)]
pub struct Bookmark {
    /// The number of bytes of whole lines that have been read, without leading NULs. At 0, the
    /// bookmark names no file.
    pub bytes: u64,
    pub(super) identity: u64,
    /// The CRC-32 of those bytes, and of their head.
    checksum: u32,
    head: u32,
    /// Rotated files that were last changed by this time came before it. In nanoseconds since the Unix epoch.
    pub(super) since: u64,
}

pub(super) enum Match {
    /// The file starts with all that was read, which has this many lines.
    Whole(u64),
    /// The file has the same head, but is shorter than what was read.
    Shorter,
    Other,
}

fn extended(checksum: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(checksum);
    hasher.update(bytes);
    hasher.finalize()
}

impl Bookmark {
    pub(super) fn at_start(identity: u64, since: u64) -> Self {
        Self { identity, since, ..Self::default() }
    }

    /// Every field except `bytes`, as text.
    pub fn mark(&self) -> String {
        format!("{:x}.{:x}.{:x}.{:x}", self.identity, self.checksum, self.head, self.since)
    }

    pub fn parse(bytes: u64, mark: &str) -> Option<Self> {
        let numbers = mark.split('.').map(|number| u64::from_str_radix(number, 16).ok());
        let [identity, checksum, head, since] =
            numbers.collect::<Option<Vec<_>>>()?.try_into().ok()?;
        Some(Self { bytes, identity, checksum: checksum as u32, head: head as u32, since })
    }

    pub(super) fn pass(&mut self, bytes: &[u8]) {
        let in_head = (HEAD_BYTES as u64).saturating_sub(self.bytes).min(bytes.len() as u64);
        (self.checksum, self.head) =
            (extended(self.checksum, bytes), extended(self.head, &bytes[..in_head as usize]));
        self.bytes += bytes.len() as u64;
    }

    pub(super) fn compare(&self, content: impl Read) -> io::Result<Match> {
        let (mut content, mut chunk) = (content.take(self.bytes), vec![0; 64 << 10]);
        let (mut other, mut lines) = (Self::default(), 0);
        while other.bytes < HEAD_BYTES as u64 || other.head == self.head {
            let len @ 1.. = content.read(&mut chunk)? else { break };
            other.pass(&chunk[..len]);
            lines += count_lines(&chunk[..len]);
        }
        Ok(match other.bytes < self.bytes {
            true if other.head == self.head => Match::Shorter,
            false if other.checksum == self.checksum => Match::Whole(lines),
            _ => Match::Other,
        })
    }
}
