//! Cuts text into blocks of whole records.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use bytesize::ByteSize;

use crate::extract::Parser;
use crate::parallel::{Job, Next, Reader};
use crate::part::BrokenSeam;
use crate::report::{Place, Report};
use crate::stream::Stream;

/// A block is large enough that handing the reader between threads costs little, and small enough
/// to stay in the cache.
pub const BLOCK_BYTES: usize = 128 << 10;

pub const MAX_RECORD_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Block {
    pub bytes: Vec<u8>,
    /// How many line ends it has.
    pub lines: usize,
    lines_before: u64,
    /// The last line before it that names the fields, where a format has such lines.
    pub header: Option<Arc<[u8]>>,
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
    /// Whether reading can start after a line end, with nothing known of what came before.
    const STARTS_AT_ANY_LINE: bool = true;

    /// The end of the last whole record in `text`, which starts with a record.
    fn last_end(&mut self, text: &[u8]) -> Option<usize>;

    /// Takes the input's last bytes. Returns how many of them to parse, and the error if the input
    /// is cut short.
    fn finish(&mut self, text: &[u8]) -> (usize, Option<&'static str>) {
        (text.len(), None)
    }

    /// The last line of a block that names the fields of the records after it.
    fn last_header<'t>(&self, _text: &'t [u8]) -> Option<&'t [u8]> {
        None
    }

    /// What a record is called, and the most bytes that one may have.
    fn limit(&self) -> (&'static str, usize) {
        ("record", MAX_RECORD_BYTES)
    }
}

impl Job<'_> {
    /// Parses a text stream, or only this source's part of it. `lines` is the number of lines that
    /// the caller has already skipped.
    pub fn run_text<B: Boundary>(
        &self,
        mut stream: Stream,
        boundary: B,
        mut lines: u64,
        parser: impl Parser<Block>,
    ) -> Result<Report> {
        let (source, mut has_seam) = (self.plan.source, false);
        match source.part().zip(stream.raw_start().filter(|_| B::STARTS_AT_ANY_LINE)) {
            Some((part, start)) => {
                stream = source.open_part(start, self.progress)?;
                lines = if part.start == 0 { lines } else { 0 };
                has_seam = Some(part.end) < source.size();
            }
            None if source.is_later_part() => return Ok(Report::default()),
            None => {}
        }
        self.run(
            Blocks {
                stream,
                boundary,
                has_seam,
                carry: Vec::new(),
                lines,
                lines_to_skip: source.lines_to_skip().unwrap_or(0),
                is_at_line_end: true,
                header: None,
                end: None,
            },
            parser,
        )
    }
}

struct Blocks<B> {
    stream: Stream,
    boundary: B,
    /// Whether another part of the file starts where the stream ends.
    has_seam: bool,
    /// The start of the next block.
    carry: Vec<u8>,
    lines: u64,
    lines_to_skip: u64,
    is_at_line_end: bool,
    header: Option<Arc<[u8]>>,
    end: Option<Next>,
}

impl<B: Boundary> Blocks<B> {
    /// Drops the lines that were counted before. They may still name the fields.
    fn skip(&mut self, bytes: &mut Vec<u8>) {
        let last =
            memchr::memchr_iter(b'\n', bytes).nth((self.lines_to_skip - self.lines - 1) as usize);
        let skipped = &bytes[..last.map_or(bytes.len(), |end| end + 1)];
        self.header = self.boundary.last_header(skipped).map(Into::into).or(self.header.take());
        self.lines += count_lines(skipped);
        bytes.drain(..skipped.len());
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
                    if self.has_seam && self.boundary.last_end(bytes).unwrap_or(0) < bytes.len() {
                        return Err(BrokenSeam.into());
                    }
                    let (len, error) = self.boundary.finish(bytes);
                    self.end = Some(error.map_or(Next::End, |error| Next::Cut(anyhow!(error))));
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
        self.is_at_line_end = block.bytes.last().map_or(self.is_at_line_end, |&last| last == b'\n');
        if self.lines < self.lines_to_skip {
            self.skip(&mut block.bytes);
        }
        block.header.clone_from(&self.header);
        if let Some(header) = self.boundary.last_header(&block.bytes) {
            self.header = Some(header.into());
        }
        block.lines_before = self.lines;
        block.lines = count_lines(&block.bytes) as usize;
        self.lines += block.lines as u64;
        Ok(Next::Unit)
    }

    fn is_drained(&self) -> bool {
        self.end.is_some()
    }

    fn lines(&self) -> Option<u64> {
        self.is_at_line_end.then_some(self.lines)
    }
}
