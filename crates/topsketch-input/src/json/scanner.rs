//! Checks one JSON value and finds the wanted paths in it, building nothing.
//!
//! Most of a record is never wanted, and a general parser spends its time there. What is inside a
//! string is checked only if the string is wanted.
//!
//! Records mostly have the same members in the same order. So the text between the last record's
//! values is kept as its *shape*, and a record that repeats it has only its values scanned.

use std::ops::Range;

use super::known_text::KnownText;
use super::tokens::{expect, not_finite_end, number_end, skip_blanks, string_end};

pub const MAX_DEPTH: usize = 128;

/// No shape is kept for a record with this many members.
const MAX_MEMBERS: usize = 1024;

/// Finds paths such as `repo.name`. A name with a dot in it is matched too.
#[derive(Clone)]
pub struct Scanner {
    paths: Vec<Vec<u8>>,
    /// Each path's value in the last record, as it is written. Empty if it had none.
    pub found: Vec<Range<usize>>,
    /// The paths that went on into an array or a string, where it does not follow them, a bit each.
    pub unfinished: u64,
    /// Some of the paths whose value is a string with no escape, a bit each.
    pub plain_strings: u64,
    shape: Shape,
}

#[derive(Clone, Default)]
struct Shape {
    /// The record that it was taken from.
    record: Vec<u8>,
    members: Vec<Member>,
    /// The text after the last value.
    closing: KnownText,
}

impl Shape {
    /// Where the last value ends.
    fn end(&self) -> usize {
        self.members.last().map_or(0, |member| member.end)
    }
}

/// A member of the outermost object.
#[derive(Clone)]
struct Member {
    /// The text since the value before it, and where its own value ends.
    opening: KnownText,
    end: usize,
    /// The paths that end at it, and those that go on inside it.
    wanted: u64,
    inner: Open,
}

/// The paths whose first `matched` bytes lead to the value at hand, a bit each.
#[derive(Clone, Copy)]
struct Open {
    paths: u64,
    matched: usize,
    depth: usize,
}

impl Scanner {
    /// There are from 1 to 64 paths.
    pub fn new(paths: Vec<Vec<u8>>) -> Self {
        Self {
            found: vec![0..0; paths.len()],
            paths,
            unfinished: 0,
            plain_strings: 0,
            shape: Shape::default(),
        }
    }

    pub fn is_valid(text: &[u8]) -> bool {
        Self::new(vec![Vec::new()]).scan(text, text.len())
    }

    /// Whether the first `len` bytes of `text` are one JSON value. If more follow, which must not
    /// continue a number, its last bytes are read as quickly as the others.
    #[inline]
    pub fn scan(&mut self, text: &[u8], len: usize) -> bool {
        self.scan_by_shape(&text[..text.len().min(len + 16)], len).is_some()
            || self.scan_in_full(&text[..len])
    }

    #[inline(always)]
    fn scan_by_shape(&mut self, text: &[u8], len: usize) -> Option<()> {
        self.forget_last_record();
        let mut at = 0;
        for index in 0..self.shape.members.len() {
            let member = &self.shape.members[index];
            let (start, wanted) =
                (member.opening.end_in(text, at, &self.shape.record)?, member.wanted);
            // Of two values for one path, the later counts.
            self.plain_strings &= !(wanted | member.inner.paths);
            at = match *text.get(start)? {
                b'"' if member.inner.paths == 0 => {
                    let (end, is_escaped) = string_end(text, start + 1)?;
                    self.plain_strings |= if is_escaped { 0 } else { wanted };
                    end
                }
                b'1'..=b'9' => number_end(text, start)?,
                _ => self.rarer_value(text, start, member.inner)?,
            };
            bits(wanted).for_each(|path| self.found[path] = start..at);
        }
        (at > 0 && self.shape.closing.end_in(text, at, &self.shape.record)? == len).then_some(())
    }

    /// This is kept out of line so that the loop in `scan_by_shape` has enough registers.
    #[inline(never)]
    fn rarer_value(&mut self, text: &[u8], at: usize, open: Open) -> Option<usize> {
        self.value(text, at, open)
    }

    #[inline(always)]
    fn forget_last_record(&mut self) {
        match &mut self.found[..] {
            // This saves a call to `memset`.
            [only] => *only = 0..0,
            found => found.fill(0..0),
        }
        (self.unfinished, self.plain_strings) = (0, 0);
    }

    #[inline(never)]
    fn scan_in_full(&mut self, text: &[u8]) -> bool {
        self.forget_last_record();
        self.shape.members.clear();
        let all = Open { paths: u64::MAX >> (64 - self.paths.len()), matched: 0, depth: 0 };
        let end = self.value(text, skip_blanks(text, 0), all);
        let is_valid = end.is_some_and(|end| skip_blanks(text, end) == text.len());
        match is_valid && self.shape.members.len() < MAX_MEMBERS {
            true => {
                self.shape.closing = KnownText::new(text, self.shape.end(), text.len());
                text.clone_into(&mut self.shape.record);
            }
            false => self.shape.members.clear(),
        }
        is_valid
    }

    /// The end of the value that starts at `at`.
    #[inline(always)]
    fn value(&mut self, text: &[u8], at: usize, open: Open) -> Option<usize> {
        let word = |word: &[u8]| text[at..].starts_with(word).then_some(at + word.len());
        match *text.get(at)? {
            b'"' => {
                self.unfinished |= open.paths;
                string_end(text, at + 1).map(|(end, _)| end)
            }
            b'{' => self.object(text, at + 1, Open { depth: open.depth + 1, ..open }),
            b'[' => {
                self.unfinished |= open.paths;
                self.array(text, at + 1, Open { paths: 0, depth: open.depth + 1, ..open })
            }
            b't' => word(b"true"),
            b'f' => word(b"false"),
            b'n' => word(b"null"),
            _ => number_end(text, at).or_else(|| not_finite_end(text, at)),
        }
    }

    fn array(&mut self, text: &[u8], at: usize, open: Open) -> Option<usize> {
        items(text, at, b']', open.depth, |at| self.value(text, at, open))
    }

    fn object(&mut self, text: &[u8], at: usize, open: Open) -> Option<usize> {
        items(
            text,
            at,
            b'}',
            open.depth,
            #[inline(always)]
            |at| {
                let (end, escaped) = string_end(text, expect(text, at, b'"')?)?;
                let (wanted, inner) = match escaped && open.paths != 0 {
                    false => self.follow(&text[at + 1..end - 1], open),
                    true => self.follow(
                        serde_json::from_slice::<String>(&text[at..end]).ok()?.as_bytes(),
                        open,
                    ),
                };
                let start = skip_blanks(text, expect(text, skip_blanks(text, end), b':')?);
                let end = self.value(text, start, inner)?;
                bits(wanted).for_each(|path| self.found[path] = start..end);
                if open.depth == 1 && self.shape.members.len() < MAX_MEMBERS {
                    let opening = KnownText::new(text, self.shape.end(), start);
                    self.shape.members.push(Member { opening, end, wanted, inner });
                }
                Some(end)
            },
        )
    }

    /// The open paths that end at the member `name`, and those that go on inside it.
    #[inline(always)]
    fn follow(&self, name: &[u8], open: Open) -> (u64, Open) {
        let (mut ending, mut inside) = (0, 0);
        for path in bits(open.paths) {
            let rest = &self.paths[path][open.matched..];
            if rest.len() == name.len() {
                ending |= u64::from(rest.first() == name.first() && rest == name) << path;
            } else if matches!(rest.get(name.len()), Some(b'.' | b'[')) {
                inside |= u64::from(rest.starts_with(name)) << path;
            }
        }
        (ending, Open { paths: inside, matched: open.matched + name.len() + 1, ..open })
    }
}

#[inline(always)]
fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        bit
    })
}

/// The end of a list of items between commas, which `close` ends.
#[inline(always)]
fn items(
    text: &[u8],
    at: usize,
    close: u8,
    depth: usize,
    mut item: impl FnMut(usize) -> Option<usize>,
) -> Option<usize> {
    let mut at = skip_blanks(text, at);
    if depth > MAX_DEPTH {
        return None;
    }
    if *text.get(at)? == close {
        return Some(at + 1);
    }
    loop {
        at = skip_blanks(text, item(at)?);
        match *text.get(at)? {
            b',' => at = skip_blanks(text, at + 1),
            byte => return (byte == close).then_some(at + 1),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    use super::Scanner;

    fn value() -> impl Strategy<Value = Value> {
        let text = "[a\"\\\\é\n]{0,20}".prop_map(Value::from);
        let leaf = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map_into(),
            any::<i64>().prop_map_into(),
            Just(1e-7.into()),
            text
        ];
        leaf.prop_recursive(3, 20, 3, |inner| {
            let members = prop::collection::btree_map("[ab\"]", inner.clone(), 0..4);
            prop_oneof![1 => prop::collection::vec(inner, 0..3).prop_map_into(), 3 => members.prop_map(Value::from_iter)]
        })
    }

    #[test]
    fn only_the_last_of_two_values_can_make_a_path_a_plain_string() {
        for (path, record, last, is_plain) in [
            ("a", r#"{"a":"x","a":512}"#, "512", false),
            ("a", r#"{"a":"x","a":"\n"}"#, r#""\n""#, false),
            ("a.b", r#"{"a.b":"x","a":{"b":null}}"#, "null", false),
            ("a", r#"{"a":512,"a":"x"}"#, r#""x""#, true),
        ] {
            let mut scanner = Scanner::new(vec![path.into()]);
            // The second scan goes by the shape of the first.
            assert!((0..2).all(|_| scanner.scan(record.as_bytes(), record.len())));
            assert_eq!(&record[scanner.found[0].clone()], last);
            assert_eq!(scanner.plain_strings, u64::from(is_plain), "{record}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, ..crate::seeded() })]

        #[test]
        fn it_finds_what_a_general_parser_finds(values in prop::collection::vec(value(), 1..9), pretty: bool) {
            let paths = ["a", "a.b", "b.\".a", "\""];
            let mut scanner = Scanner::new(paths.map(Vec::from).into());
            for value in values {
                let text = if pretty { format!("{value:#}") } else { value.to_string() };
                assert!(scanner.scan(text.as_bytes(), text.len()));
                for (path, span) in paths.iter().zip(&scanner.found) {
                    let expected = path.split('.').try_fold(&value, |value, name| value.get(name));
                    assert_eq!(serde_json::from_str::<Value>(&text[span.clone()]).ok().as_ref(), expected);
                }
            }
        }

        #[test]
        fn it_accepts_what_a_general_parser_accepts(text in r#"(\{|\}|\[|\]|,|:|"a"|"a":|0|1|-|\.|e|null| ){0,9}"#) {
            let mut scanner = Scanner::new(vec![b"a".into()]);
            for text in [r#"{"a":1}"#.into(), format!(r#"{{"a":{text}}}"#), format!(r#"{{"a":{text}"#), text] {
                let valid = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
                assert_eq!(scanner.scan(format!("{text}\n1]}}{:16}", "").as_bytes(), text.len()), valid);
            }
        }
    }
}
