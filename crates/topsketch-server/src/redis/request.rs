//! Requests: arrays of bulk strings, or inline commands as a person types them.
//!
//! `redis-protocol` reads no inline commands, sets no limits, and starts a large request again with each packet.
//! `bench/run library resp` times the two.

use std::ops::Index;

use super::numbers::integer;
use crate::keys::MAX_VALUE_BYTES;

const MAX_INLINE_BYTES: usize = 64 << 10;

/// `$`, a sign, 19 digits and the line's end.
const MAX_HEAD_BYTES: usize = 23;

#[derive(Clone, Copy)]
pub struct Limits {
    bytes: usize,
    words: usize,
}

impl Limits {
    /// Enough to restore the largest value.
    pub const USUAL: Self = Self { bytes: MAX_VALUE_BYTES + (1 << 20), words: 1 << 20 };
    pub const UNAUTHENTICATED: Self = Self { bytes: 16 << 10, words: 16 };
}

/// The words of a request, or the last of them.
#[derive(Clone, Copy)]
pub struct Words<'a> {
    bytes: &'a [u8],
    spans: &'a [[u32; 2]],
}

impl<'a> Words<'a> {
    #[inline]
    pub fn len(self) -> usize {
        self.spans.len()
    }

    #[inline]
    pub fn get(self, at: usize) -> Option<&'a [u8]> {
        self.spans.get(at).map(|&[start, end]| &self.bytes[start as usize..end as usize])
    }

    #[inline]
    pub fn skip(self, words: usize) -> Self {
        Self { spans: self.spans.get(words..).unwrap_or_default(), ..self }
    }

    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = &'a [u8]> {
        self.spans.iter().map(move |&[start, end]| &self.bytes[start as usize..end as usize])
    }

    /// Two at a time. An odd one at the end is left out.
    #[inline]
    pub fn pairs(self) -> impl ExactSizeIterator<Item = (&'a [u8], &'a [u8])> {
        let word = move |[start, end]: [u32; 2]| &self.bytes[start as usize..end as usize];
        self.spans.as_chunks().0.iter().map(move |&[a, b]| (word(a), word(b)))
    }

    /// At least the bytes of all the words.
    #[inline]
    pub fn byte_len(self) -> usize {
        self.bytes.len()
    }
}

impl Index<usize> for Words<'_> {
    type Output = [u8];

    #[inline]
    fn index(&self, at: usize) -> &[u8] {
        let [start, end] = self.spans[at];
        &self.bytes[start as usize..end as usize]
    }
}

pub struct Request<'a> {
    /// As it came.
    pub raw: &'a [u8],
    /// None for a blank line.
    pub words: Words<'a>,
}

/// After one, nothing more can be read from the connection.
pub type ProtocolError = &'static str;

/// It keeps its place in a request that has not all come, so no byte is read twice.
#[derive(Default)]
pub struct Parser {
    at: usize,
    words_left: usize,
    spans: Vec<[u32; 2]>,
    unquoted: Vec<u8>,
}

impl Parser {
    /// The request at the start of `input`. After `None`, call again with more at the end.
    #[inline]
    pub fn next<'a>(
        &'a mut self,
        input: &'a [u8],
        limits: Limits,
    ) -> Result<Option<Request<'a>>, ProtocolError> {
        if self.at == 0 {
            self.spans.clear();
            match input.first() {
                None => return Ok(None),
                Some(b'*') => {}
                Some(_) => return self.inline(input),
            }
            let Some((words, at)) = head(input, 0, "invalid multibulk length")? else {
                return Ok(None);
            };
            if words > limits.words as i64 {
                return Err("invalid multibulk length");
            }
            (self.words_left, self.at) = (words.max(0) as usize, at);
        }
        while self.words_left > 0 {
            if input.get(self.at).is_some_and(|&byte| byte != b'$') {
                return Err("expected '$'");
            }
            let Some((len, start)) = head(input, self.at, "invalid bulk length")? else {
                return Ok(None);
            };
            if !(0..=limits.bytes as i64 - start as i64).contains(&len) {
                return Err("invalid bulk length");
            }
            let end = start + len as usize;
            match input.get(end..end + 2) {
                None => return Ok(None),
                Some(b"\r\n") => self.spans.push([start as u32, end as u32]),
                Some(_) => return Err("a bulk string is longer than its length"),
            }
            (self.words_left, self.at) = (self.words_left - 1, end + 2);
        }
        let raw = &input[..std::mem::take(&mut self.at)];
        Ok(Some(Request { raw, words: Words { bytes: raw, spans: &self.spans } }))
    }

    fn inline<'a>(&'a mut self, input: &'a [u8]) -> Result<Option<Request<'a>>, ProtocolError> {
        let Some(end) = memchr::memchr(b'\n', &input[..input.len().min(MAX_INLINE_BYTES)]) else {
            return if input.len() < MAX_INLINE_BYTES {
                Ok(None)
            } else {
                Err("too big inline request")
            };
        };
        let mut rest = input[..end].trim_ascii();
        // A web page can have a browser post commands here. Its first lines give it away.
        let is_host = rest.get(..5).is_some_and(|start| start.eq_ignore_ascii_case(b"host:"));
        if is_host || rest.ends_with(b" HTTP/1.1") || rest.ends_with(b" HTTP/1.0") {
            return Err("this port speaks Redis's protocol, not HTTP");
        }
        self.unquoted.clear();
        while !rest.is_empty() {
            let start = self.unquoted.len() as u32;
            rest = unquote(rest, &mut self.unquoted)
                .ok_or("unbalanced quotes in request")?
                .trim_ascii_start();
            self.spans.push([start, self.unquoted.len() as u32]);
        }
        Ok(Some(Request {
            raw: &input[..=end],
            words: Words { bytes: &self.unquoted, spans: &self.spans },
        }))
    }

    pub fn bytes(&self) -> usize {
        size_of::<[u32; 2]>() * self.spans.capacity()
    }

    /// Gives back what a request of many words took.
    pub fn shrink(&mut self) {
        if self.at == 0 && self.spans.capacity() > 4096 {
            self.spans = Vec::new();
        }
    }
}

/// The number on the line at `at`, after its first byte, and where the next line starts.
#[inline(always)]
fn head(
    input: &[u8],
    at: usize,
    error: ProtocolError,
) -> Result<Option<(i64, usize)>, ProtocolError> {
    let digit = |byte: u8| i64::from(byte - b'0');
    match input[at..] {
        [_, only @ b'0'..=b'9', b'\r', b'\n', ..] => Ok(Some((digit(only), at + 4))),
        [_, tens @ b'1'..=b'9', ones @ b'0'..=b'9', b'\r', b'\n', ..] => {
            Ok(Some((10 * digit(tens) + digit(ones), at + 5)))
        }
        ref line => match line.iter().take(MAX_HEAD_BYTES).position(|&byte| byte == b'\n') {
            Some(end) => {
                let number = line[1..end].strip_suffix(b"\r").and_then(integer);
                Ok(Some((number.ok_or(error)?, at + end + 1)))
            }
            None if line.len() < MAX_HEAD_BYTES => Ok(None),
            None => Err(error),
        },
    }
}

/// Appends the first word of `text` to `out`, and gives the rest. Quotes work as in `redis-cli`.
fn unquote<'a>(mut text: &'a [u8], out: &mut Vec<u8>) -> Option<&'a [u8]> {
    let mut quote = None;
    loop {
        let hex = |digits: [u8; 2]| hex::decode(digits).ok().map(|bytes| bytes[0]);
        let (byte, len) = match (quote, text) {
            (None, []) => return Some(text),
            (None, [blank, ..]) if blank.is_ascii_whitespace() => return Some(text),
            (None, &[opening @ (b'"' | b'\''), ref rest @ ..]) => {
                (quote, text) = (Some(opening), rest);
                continue;
            }
            (Some(_), []) => return None,
            (Some(opening), [closing, rest @ ..]) if opening == *closing => {
                return rest.first().is_none_or(u8::is_ascii_whitespace).then_some(rest);
            }
            (Some(b'"'), &[b'\\', b'x', high, low, ..]) if hex([high, low]).is_some() => {
                (hex([high, low])?, 4)
            }
            (Some(b'"'), &[b'\\', letter, ..]) => {
                let at = b"nrtba".iter().position(|&known| known == letter);
                (at.map_or(letter, |at| b"\n\r\t\x08\x07"[at]), 2)
            }
            (Some(b'\''), [b'\\', b'\'', ..]) => (b'\'', 2),
            (_, &[byte, ..]) => (byte, 1),
        };
        out.push(byte);
        text = &text[len..];
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The requests, when the input comes `step` bytes at a time.
    fn parse(input: &[u8], step: usize) -> Result<Vec<Vec<Vec<u8>>>, ProtocolError> {
        let (mut parser, mut start, mut requests) = (Parser::default(), 0, Vec::new());
        for end in (0..input.len()).step_by(step).chain([input.len()]) {
            while let Some(request) = parser.next(&input[start..end], Limits::USUAL)? {
                start += request.raw.len();
                requests.push(request.words.iter().map(Vec::from).collect());
            }
        }
        Ok(requests)
    }

    #[test]
    fn inline_commands_have_quotes() {
        let words = parse(b" a\t\"b c\\x41\\n\\\"\" 'd\\'\\n' \"\"\r\n\n", 1).unwrap();
        assert_eq!(words, [vec![&b"a"[..], b"b cA\n\"", b"d'\\n", b""], vec![]]);
        assert!(parse(b"a \"b\"c\n", 1).is_err() && parse(b"a 'b\n", 1).is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn what_a_client_encodes_is_read_back(words in prop::collection::vec(any::<Vec<u8>>(), 0..12), step in 1..50usize) {
            let mut input = format!("*{}\r\n", words.len()).into_bytes();
            words.iter().for_each(|word| input.extend([format!("${}\r\n", word.len()).as_bytes(), word, b"\r\n"].concat()));
            prop_assert_eq!(parse(&input.repeat(2), step), Ok(vec![words; 2]));
        }

        #[test]
        fn any_bytes_give_the_same_however_they_are_cut(input in "([*$][-0-3]{0,2}\r\n|[a\"'\\\\ \r\n]){0,14}") {
            prop_assert_eq!(parse(input.as_bytes(), 1), parse(input.as_bytes(), 1000));
        }
    }
}
