//! A source's bytes, with a buffer that lets format detection look at the first lines.

use std::io::{self, ErrorKind, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::blocks::count_lines;

/// A format is detected from this many lines, or from fewer if they are very long or slow to
/// arrive.
const HEAD_LINES: u64 = 100;
const HEAD_BYTES: usize = 1 << 20;

/// A pipe's first records wait this long for others, and their times of arrival are off by as much.
const HEAD_WAIT: Duration = Duration::from_millis(200);

pub struct Stream {
    reader: Box<dyn Read + Send>,
    /// The bytes that were read ahead, which `read` returns first.
    head: io::Cursor<Vec<u8>>,
    /// How the reader ended while it was read ahead.
    end: Option<io::Result<()>>,
    /// For a pipe: a flag that makes a read return `WouldBlock` while the pipe is idle.
    non_blocking: Option<Arc<AtomicBool>>,
    /// When a pipe's first line has waited long enough for others.
    deadline: Option<Instant>,
    /// Whether its bytes are the source's own, neither unpacked nor decoded.
    is_raw: bool,
}

/// The first lines of a text.
pub struct Head<'a> {
    pub text: &'a [u8],
    /// Whether waiting could bring more lines.
    pub may_grow: bool,
}

impl Stream {
    pub fn new(reader: Box<dyn Read + Send>, non_blocking: Option<Arc<AtomicBool>>) -> Self {
        Self {
            reader,
            head: io::Cursor::default(),
            end: None,
            non_blocking,
            deadline: None,
            is_raw: true,
        }
    }

    /// Whether it is a pipe, whose records should be counted as they come.
    pub fn is_live(&self) -> bool {
        self.non_blocking.is_some()
    }

    pub fn through<R: Read + Send + 'static>(
        self,
        layer: impl FnOnce(Self) -> io::Result<R>,
    ) -> io::Result<Self> {
        let non_blocking = self.non_blocking.clone();
        Ok(Self { is_raw: false, ..Self::new(Box::new(layer(self)?), non_blocking) })
    }

    /// Where in the source reading would start, if its bytes are the source's own.
    pub fn raw_start(&self) -> Option<u64> {
        self.is_raw.then(|| self.head.position())
    }

    /// Decodes the stream to UTF-8 without a byte order mark. Bytes that are not UTF-8 pass
    /// unchanged.
    pub fn decoded(mut self, encoding: Option<&'static Encoding>) -> io::Result<Self> {
        // The decoder waits for three bytes, which would hold back a pipe's short first line.
        if encoding.is_none()
            && ![b"\xef", b"\xfe", b"\xff"].iter().any(|bom| self.starts_with(*bom))
        {
            return Ok(self);
        }
        let mut decoder = DecodeReaderBytesBuilder::new();
        let encoding = encoding.filter(|&encoding| encoding != encoding_rs::UTF_8);
        decoder.encoding(encoding).utf8_passthru(true).strip_bom(true).bom_override(true);
        self.through(|stream| Ok(decoder.build(stream)))
    }

    /// Whether the stream starts with `magic`. It reads only as many bytes as it needs to decide.
    pub fn starts_with(&mut self, magic: &[u8]) -> bool {
        while self.head.get_ref().len() < magic.len()
            && magic.starts_with(self.head.get_ref())
            && self.read_ahead()
        {}
        self.head.get_ref().starts_with(magic)
    }

    /// What has come once there are `len` bytes, or the stream has ended.
    pub fn peek(&mut self, len: usize) -> &[u8] {
        while self.head.get_ref().len() < len && self.read_ahead() {}
        self.head.get_ref()
    }

    /// Reads ahead, at least to the end of a line, and on a pipe only briefly beyond.
    pub fn head(&mut self) -> Head<'_> {
        self.head_past(0)
    }

    /// Like [`Stream::head`], but waits for at least one more line.
    pub fn longer_head(&mut self) -> Head<'_> {
        self.head_past(count_lines(self.head.get_ref()))
    }

    fn head_past(&mut self, before: u64) -> Head<'_> {
        let is_full = |head: &[u8]| head.len() >= HEAD_BYTES || count_lines(head) >= HEAD_LINES;
        while !is_full(self.head.get_ref()) {
            if self.is_live() && count_lines(self.head.get_ref()) > before {
                self.set_non_blocking(true);
                if Instant::now() >= *self.deadline.get_or_insert(Instant::now() + HEAD_WAIT) {
                    break;
                }
            }
            if !self.read_ahead() {
                break;
            }
        }
        self.set_non_blocking(false);
        let head = self.head.get_ref();
        let text = &head[..head.len().min(HEAD_BYTES)];
        let last_end = memchr::memchr_iter(b'\n', text).take(HEAD_LINES as usize).last();
        let is_whole = matches!(self.end, Some(Ok(()))) && !is_full(head);
        let text = last_end.filter(|_| !is_whole).map_or(text, |end| &text[..=end]);
        Head { text, may_grow: self.end.is_none() && !is_full(head) }
    }

    /// Passes over the first `len` bytes of the head.
    pub fn skip(&mut self, len: usize) {
        self.head.set_position(len as u64);
    }

    fn set_non_blocking(&self, non_blocking: bool) {
        if let Some(flag) = &self.non_blocking {
            flag.store(non_blocking, Relaxed);
        }
    }

    /// Reads more bytes into the head, and returns whether any came.
    fn read_ahead(&mut self) -> bool {
        if self.end.is_some() {
            return false;
        }
        let mut chunk = [0; 16 << 10];
        match self.reader.read(&mut chunk) {
            Ok(0) => self.end = Some(Ok(())),
            Ok(len) => self.head.get_mut().extend_from_slice(&chunk[..len]),
            Err(error) if error.kind() == ErrorKind::WouldBlock => return false,
            Err(error) => self.end = Some(Err(error)),
        }
        self.end.is_none()
    }

    /// Appends to `buffer` until it has `len` bytes, or on a pipe what has come. Gives false at the
    /// end. After an error, `buffer` has all that came before it.
    pub fn fill(&mut self, buffer: &mut Vec<u8>, len: usize) -> io::Result<bool> {
        let mut filled = buffer.len();
        buffer.resize(len.max(filled + 1), 0);
        let outcome = loop {
            match self.read(&mut buffer[filled..]) {
                Ok(0) => break Ok(false),
                Ok(len) => filled += len,
                Err(error) => break Err(error),
            }
            if filled == buffer.len() || self.is_live() {
                break Ok(true);
            }
        };
        buffer.truncate(filled);
        outcome
    }
}

impl Read for Stream {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        match (self.head.read(out)?, &mut self.end) {
            (0, None) => self.reader.read(out),
            (0, Some(end)) if !out.is_empty() => std::mem::replace(end, Ok(())).map(|()| 0),
            (len, _) => Ok(len),
        }
    }
}
