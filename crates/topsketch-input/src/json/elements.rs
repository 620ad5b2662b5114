//! Finds the records of JSON that is not one a line: an array's elements, or one value after
//! another.

use std::ops::Range;

use crate::blocks::Boundary;
use crate::json::tokens::string_end;

/// What lies between the records and around them.
pub enum Piece {
    /// `[` or `]`, by how it changes the number of open arrays.
    Bracket(i64),
    Record(Range<usize>),
}

/// Each whole piece, with its end. Brackets are only paired here; the scanner checks the rest.
pub fn pieces(text: &[u8]) -> impl Iterator<Item = (Piece, usize)> {
    let is_separator = |byte: &u8| byte.is_ascii_whitespace() || *byte == b',';
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + text[at..].iter().position(|byte| !is_separator(byte))?;
        at = match text[start] {
            b'[' | b']' => start + 1,
            b'{' => object_end(text, start)?,
            b'"' => string_end(text, start + 1)?.0,
            _ => {
                start
                    + text[start..]
                        .iter()
                        .position(|byte| is_separator(byte) || b"[]{".contains(byte))?
            }
        };
        let piece = match text[start] {
            b'[' => Piece::Bracket(1),
            b']' => Piece::Bracket(-1),
            _ => Piece::Record(start..at),
        };
        Some((piece, at))
    })
}

fn object_end(text: &[u8], mut at: usize) -> Option<usize> {
    let mut depth = 0;
    loop {
        let byte = *text.get(at)?;
        at += 1;
        match byte {
            b'"' => at = string_end(text, at)?.0,
            b'{' => depth += 1,
            b'}' if depth == 1 => return Some(at),
            b'}' => depth -= 1,
            _ => {}
        }
    }
}

#[derive(Default)]
pub struct Elements {
    open_arrays: i64,
}

impl Boundary for Elements {
    const STARTS_AT_ANY_LINE: bool = false;

    fn last_end(&mut self, text: &[u8]) -> Option<usize> {
        pieces(text).fold(None, |_, (piece, end)| {
            if let Piece::Bracket(change) = piece {
                self.open_arrays += change;
            }
            Some(end)
        })
    }

    fn finish(&mut self, text: &[u8]) -> (usize, Option<&'static str>) {
        let end = self.last_end(text).unwrap_or(0);
        let is_whole = self.open_arrays == 0
            && text[end..].iter().all(|byte| byte.is_ascii_whitespace() || *byte == b',');
        (end, (!is_whole).then_some("its JSON ends before every quote and bracket is closed"))
    }
}
