//! Keeps only the arrays at one path of JSON documents, which may be of any size.

use std::io::{self, Read};

use topsketch_engine::text::quoted;

use crate::json::scanner::MAX_DEPTH;
use crate::stream::Stream;

/// A reader that passes on the wanted arrays. Of the other text it keeps only the line ends, so
/// that errors name the right lines.
pub struct ArraysAt {
    stream: Stream,
    wanted: Vec<u8>,
    /// The path to the current value, and for each open bracket the length of the path to that
    /// bracket.
    path: Vec<u8>,
    open: Vec<usize>,
    /// The start of the last string, which is a name if a colon follows.
    string: Vec<u8>,
    in_string: bool,
    is_escaped: bool,
    /// How many brackets are open around the wanted array, while it is read.
    inside: Option<usize>,
    is_found: bool,
}

impl ArraysAt {
    pub fn new(stream: Stream, path: &str) -> Self {
        let path = path.strip_prefix("$.").unwrap_or(path).trim_start_matches('.');
        let wanted = path.strip_suffix("[]").unwrap_or(path).into();
        let (path, open, string) = Default::default();
        Self {
            stream,
            wanted,
            path,
            open,
            string,
            in_string: false,
            is_escaped: false,
            inside: None,
            is_found: false,
        }
    }

    fn keeps(&mut self, byte: u8) -> io::Result<bool> {
        let was_inside = self.inside.is_some();
        if self.in_string {
            self.in_string = self.is_escaped || byte != b'"';
            self.is_escaped = !self.is_escaped && byte == b'\\';
            if self.in_string && !was_inside && self.string.len() <= self.wanted.len() {
                self.string.push(byte);
            }
            return Ok(was_inside);
        }
        match byte {
            b'"' => {
                self.in_string = true;
                self.string.clear();
            }
            b':' if !was_inside => {
                self.path.truncate(self.open.last().copied().unwrap_or(0));
                self.path.extend((!self.path.is_empty()).then_some(b'.'));
                self.path.append(&mut self.string);
            }
            b'{' | b'[' if self.open.len() > 2 * MAX_DEPTH => {
                return Err(io::Error::other(format!(
                    "its JSON is nested more than {MAX_DEPTH} deep"
                )));
            }
            b'{' | b'[' => {
                if byte == b'[' && !was_inside && self.path == self.wanted {
                    (self.inside, self.is_found) = (Some(self.open.len()), true);
                }
                self.open.push(self.path.len());
                // An array of documents is as good as one document after another.
                if byte == b'[' && self.inside.is_none() && !self.path.is_empty() {
                    self.path.extend_from_slice(b"[]");
                }
            }
            b'}' | b']' => {
                self.path.truncate(self.open.pop().unwrap_or(0));
                self.inside = self.inside.filter(|&around| around < self.open.len());
            }
            _ => {}
        }
        Ok(was_inside || self.inside.is_some() || byte == b'\n')
    }
}

impl Read for ArraysAt {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            let (len, mut kept) = (self.stream.read(out)?, 0);
            if len == 0 && !self.open.is_empty() {
                return Err(io::Error::other(
                    "its JSON ends before every quote and bracket is closed",
                ));
            }
            if len == 0 && !self.is_found {
                return Err(io::Error::other(format!(
                    "it has no array at {}",
                    quoted(&self.wanted)
                )));
            }
            for at in 0..len {
                out[kept] = out[at];
                kept += usize::from(self.keeps(out[at])?);
            }
            if kept > 0 || len == 0 {
                return Ok(kept);
            }
        }
    }
}
