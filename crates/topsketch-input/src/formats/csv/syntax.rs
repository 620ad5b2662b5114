//! Where CSV's fields and records end (RFC 4180).
//!
//! A quote opens a field only at the field's start, and only if a proper closing quote follows.
//! Any other quote is an ordinary byte. So one stray quote spoils one line, not the rest of the file.

use std::ops::Range;

use memchr::{memchr, memrchr};

use crate::blocks::{Boundary, MAX_RECORD_BYTES};
use crate::byte_search;
use crate::options::Options;

/// A quote that stays open for longer is taken to be a stray one.
const MAX_QUOTED_BYTES: usize = MAX_RECORD_BYTES / 2;

#[derive(Clone, Copy, Debug)]
pub struct Syntax {
    pub delimiter: u8,
    /// Whether blanks around fields are only padding, as in `a, b, c`.
    pub padded: bool,
    quotes: bool,
    /// The escape character. In RFC 4180 it is the quote itself.
    escape: u8,
    comment: Option<u8>,
}

#[derive(Clone, Debug, Default)]
pub struct Field {
    /// The field's span, without its quotes.
    pub span: Range<usize>,
    /// Whether it has doubled quotes or other escapes.
    pub escaped: bool,
}

enum Quoted {
    /// The field, and the offset of what ends it.
    Closed(Field, usize),
    Stray,
    /// The text ends too soon to tell.
    Open,
}

impl Syntax {
    pub fn new(delimiter: u8, options: &Options) -> Self {
        let (quotes, escape, comment) =
            (options.quotes, options.escape.unwrap_or(b'"'), options.comment);
        Self { delimiter, padded: false, quotes, escape, comment }
    }

    pub fn with_padding(self, padded: bool) -> Self {
        Self { padded, ..self }
    }

    /// Whether `text` has a quote, an escape or a comment character, and so needs the full parser.
    pub fn has_special_bytes(self, text: &[u8]) -> bool {
        let has = |byte| memchr(byte, text).is_some();
        self.quotes && has(b'"')
            || self.escape != b'"' && has(self.escape)
            || self.comment.is_some_and(has)
    }

    /// Reads the field whose opening quote is at `open`. `is_whole` says that no more text follows.
    #[inline(always)]
    fn quoted(self, text: &[u8], open: usize, is_whole: bool) -> Quoted {
        let (mut from, mut escaped) = (open + 1, false);
        let limit = text.len().min(open + MAX_QUOTED_BYTES);
        while from < limit
            && let quote = byte_search::find(&text[..limit], from, [b'"', self.escape])
            && quote < limit
        {
            if text[quote] != b'"' || text.get(quote + 1) == Some(&b'"') {
                (from, escaped) = (quote + 2, true);
                continue;
            }
            let is_padding =
                |&&byte: &&u8| byte != self.delimiter && (byte == b' ' || byte == b'\r');
            let end = quote + 1 + text[quote + 1..].iter().take_while(is_padding).count();
            return match text.get(end) {
                None if !is_whole => Quoted::Open,
                Some(&byte) if byte != self.delimiter && byte != b'\n' => Quoted::Stray,
                _ => Quoted::Closed(Field { span: open + 1..quote, escaped }, end),
            };
        }
        if is_whole || limit < text.len() { Quoted::Stray } else { Quoted::Open }
    }

    /// Reads the record at `start` into `fields`. Gives the next record's start, and whether a field
    /// began with a stray quote.
    pub fn record(self, text: &[u8], mut start: usize, fields: &mut Vec<Field>) -> (usize, bool) {
        fields.clear();
        if self.is_comment(text, start) {
            return (text.len().min(byte_search::find(text, start, [b'\n']) + 1), false);
        }
        let mut has_stray = false;
        loop {
            while self.padded && text.get(start) == Some(&b' ') {
                start += 1;
            }
            let opens = self.quotes && text.get(start) == Some(&b'"');
            let (field, end) = match opens.then(|| self.quoted(text, start, true)) {
                Some(Quoted::Closed(field, end)) => (field, end),
                _ => {
                    has_stray |= opens;
                    let (end, escaped) = self.plain_end(text, start);
                    (
                        Field {
                            escaped,
                            ..plain(text, start, end, text.get(end) != Some(&self.delimiter))
                        },
                        end,
                    )
                }
            };
            fields.push(field);
            if text.get(end) != Some(&self.delimiter) {
                return (text.len().min(end + 1), has_stray);
            }
            start = end + 1;
        }
    }

    fn is_comment(self, text: &[u8], start: usize) -> bool {
        self.comment.is_some_and(|comment| text.get(start) == Some(&comment))
    }

    /// Where an unquoted field ends, and whether it has escapes.
    #[inline(always)]
    fn plain_end(self, text: &[u8], start: usize) -> (usize, bool) {
        if self.escape == b'"' {
            return (byte_search::find(text, start, [self.delimiter, b'\n']), false);
        }
        let mut from = start;
        loop {
            let end = byte_search::find(text, from, [self.delimiter, b'\n', self.escape]);
            if text.get(end) != Some(&self.escape) {
                return (end, from > start);
            }
            from = text.len().min(end + 2);
        }
    }

    /// The end of the record at `start`, unless the text ends too soon to tell.
    fn record_end(self, text: &[u8], mut start: usize) -> Option<usize> {
        if self.is_comment(text, start) {
            return Some(start + memchr(b'\n', &text[start..])? + 1);
        }
        loop {
            while self.padded && text.get(start) == Some(&b' ') {
                start += 1;
            }
            let end = match (self.quotes && text.get(start) == Some(&b'"'))
                .then(|| self.quoted(text, start, false))
            {
                Some(Quoted::Closed(_, end)) => end,
                Some(Quoted::Open) => return None,
                _ => self.plain_end(text, start).0,
            };
            start = end + 1;
            if *text.get(end)? == b'\n' {
                return Some(start);
            }
        }
    }

    /// Appends a field's value. An escape before an ordinary byte stays, as in a Windows path.
    pub fn unescape(self, text: &[u8], field: &Field, out: &mut Vec<u8>) {
        let mut rest = &text[field.span.clone()];
        let quote = if text[..field.span.start].ends_with(b"\"") { b'"' } else { self.escape };
        while field.escaped
            && let Some(at) =
                memchr::memchr2(quote, self.escape, rest).filter(|at| at + 1 < rest.len())
        {
            let is_special = [b'"', b'\n', self.delimiter, self.escape].contains(&rest[at + 1]);
            out.extend_from_slice(&rest[..at + usize::from(!is_special)]);
            out.push(rest[at + 1]);
            rest = &rest[at + 2..];
        }
        out.extend_from_slice(rest);
    }

    fn starts_field(self, before: &[u8]) -> bool {
        let last = before.iter().rev().find(|&&byte| !(self.padded && byte == b' '));
        last.is_none_or(|&byte| byte == self.delimiter || byte == b'\n')
    }
}

/// An unquoted field. The last field of a line leaves out the CR of a CRLF.
#[inline(always)]
pub fn plain(text: &[u8], start: usize, end: usize, is_last: bool) -> Field {
    Field {
        span: start..end - usize::from(is_last && text[start..end].last() == Some(&b'\r')),
        escaped: false,
    }
}

impl Boundary for Syntax {
    fn last_end(&mut self, text: &[u8]) -> Option<usize> {
        if !self.quotes || self.escape != b'"' || self.comment.is_some() {
            return std::iter::successors(self.record_end(text, 0), |&end| {
                self.record_end(text, end)
            })
            .last();
        }
        // Of the stretches outside quotes, `last` is the latest with a line end.
        let (mut from, mut last, mut line_end) = (0, 0..0, byte_search::find(text, 0, [b'\n']));
        let mut quote = memchr(b'"', text).unwrap_or(text.len());
        loop {
            if line_end < from {
                line_end = byte_search::find(text, from, [b'\n']);
            }
            if line_end < quote {
                last = line_end..quote;
            }
            if quote == text.len() {
                break;
            }
            from = match self.starts_field(&text[..quote]).then(|| self.quoted(text, quote, false))
            {
                Some(Quoted::Closed(_, end)) => end,
                Some(Quoted::Open) => break,
                _ => quote + 1,
            };
            quote = byte_search::find(text, from, [b'"']);
        }
        memrchr(b'\n', &text[last.clone()]).map(|at| last.start + at + 1)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn records(syntax: Syntax, text: &[u8]) -> Vec<Vec<Vec<u8>>> {
        let (mut start, mut fields, mut records) = (0, Vec::new(), Vec::new());
        while start < text.len() {
            start = syntax.record(text, start, &mut fields).0;
            let value = |field: &Field| {
                let mut value = Vec::new();
                syntax.unescape(text, field, &mut value);
                value
            };
            records.push(fields.iter().map(value).collect());
        }
        records
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, ..crate::seeded() })]

        #[test]
        fn what_a_writer_wrote_is_read_back(
            rows in prop::collection::vec(prop::collection::vec("[a,\" \r\n]{0,5}".prop_map(String::into_bytes), 2), 0..5),
            crlf: bool,
        ) {
            let end = if crlf { csv::Terminator::CRLF } else { csv::Terminator::Any(b'\n') };
            let mut writer = csv::WriterBuilder::new().terminator(end).from_writer(Vec::new());
            rows.iter().for_each(|row| writer.write_record(row).unwrap());
            assert_eq!(records(Syntax::new(b',', &Options::default()), &writer.into_inner().unwrap()), rows);
        }

        #[test]
        fn a_cut_changes_no_record_of_any_text(text in "[a,\"\" \r\n#!]{0,30}", padded: bool, quotes: bool, escapes: bool, comments: bool) {
            let options = Options { quotes, escape: escapes.then_some(b'!'), comment: comments.then_some(b'#'), ..Options::default() };
            let (text, mut syntax) = (text.as_bytes(), Syntax::new(b',', &options).with_padding(padded));
            for seen in 0..=text.len() {
                let (before, after) = text.split_at(syntax.last_end(&text[..seen]).unwrap_or(0));
                assert_eq!([records(syntax, before), records(syntax, after)].concat(), records(syntax, text));
            }
        }
    }
}
