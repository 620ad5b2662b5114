//! Cuts text into blocks of whole records.

use anyhow::{Result, anyhow};
use bytesize::ByteSize;

use crate::parallel::{Next, Reader};
use crate::report::Place;
use crate::stream::Stream;

/// Large enough that taking turns costs little, and small enough to stay in the cache.
pub const BLOCK_BYTES: usize = 128 << 10;

pub const MAX_RECORD_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Block {
    pub bytes: Vec<u8>,
    lines_before: u64,
}

impl Block {
    pub fn place(&self, offset: usize) -> Place {
        Place::Line(self.lines_before + count_lines(&self.bytes[..offset]) + 1)
    }
}

pub fn count_lines(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64
}

/// Where a format's records end.
pub trait Boundary: Send {
    /// The end of the last whole record in `text`, which starts with a record.
    fn last_end(&mut self, text: &[u8]) -> Option<usize>;

    /// Given the input's last bytes: how many to parse, and why the input is not whole, if it is not.
    fn finish(&mut self, text: &[u8]) -> (usize, Option<&'static str>) {
        (text.len(), None)
    }

    /// What a record is called, and the most bytes that one may have.
    fn limit(&self) -> (&'static str, usize) {
        ("record", MAX_RECORD_BYTES)
    }
}

pub struct Blocks<B> {
    stream: Stream,
    boundary: B,
    /// The start of the next block.
    carry: Vec<u8>,
    lines: u64,
    end: Option<Next>,
}

impl<B: Boundary> Blocks<B> {
    /// `lines` have been skipped already.
    pub fn new(stream: Stream, boundary: B, lines: u64) -> Self {
        Self { stream, boundary, carry: Vec::new(), lines, end: None }
    }

    /// Reads until `bytes` holds a whole record or the input ends, and gives the block's length.
    fn read(&mut self, bytes: &mut Vec<u8>) -> Result<usize> {
        let (record, limit) = self.boundary.limit();
        loop {
            // Two bytes more let a record of the greatest length have its line end.
            let wanted = (2 * bytes.len()).clamp(BLOCK_BYTES, limit + 2);
            match self.stream.fill(bytes, wanted) {
                Ok(true) => {}
                Ok(false) => {
                    let (len, fault) = self.boundary.finish(bytes);
                    self.end = Some(fault.map_or(Next::End, |fault| Next::Cut(anyhow!(fault))));
                    return Ok(len);
                }
                Err(error) => {
                    self.end = Some(Next::Cut(error.into()));
                    return Ok(self.boundary.last_end(bytes).unwrap_or(0));
                }
            }
            if let Some(end) = self.boundary.last_end(bytes) {
                return Ok(end);
            }
            if bytes.len() >= limit + 2 {
                let (place, limit) = (Place::Line(self.lines + 1), ByteSize(limit as u64));
                return Err(anyhow!(
                    "{place}: the {record} is longer than the limit of {limit:.0}"
                ));
            }
        }
    }
}

impl<B: Boundary> Reader for Blocks<B> {
    type Unit = Block;

    fn next(&mut self, block: &mut Block) -> Result<Next> {
        if let Some(end) = self.end.take() {
            return Ok(end);
        }
        block.bytes.clear();
        block.bytes.append(&mut self.carry);
        let len = self.read(&mut block.bytes)?;
        self.carry.extend_from_slice(&block.bytes[len..]);
        block.bytes.truncate(len);
        block.lines_before = self.lines;
        self.lines += count_lines(&block.bytes);
        Ok(Next::Unit)
    }

    fn is_drained(&self) -> bool {
        self.end.is_some()
    }
}
