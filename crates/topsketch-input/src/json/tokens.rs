//! Where JSON's strings, numbers and blanks end.

use crate::byte_search;

#[inline(always)]
pub fn expect(text: &[u8], at: usize, byte: u8) -> Option<usize> {
    (*text.get(at)? == byte).then_some(at + 1)
}

#[inline(always)]
pub fn skip_blanks(text: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\t' | b'\r' | b'\n') = text.get(at) {
        at += 1;
    }
    at
}

/// The end of the string whose content starts at `at`, and whether it has escapes.
#[inline(always)]
pub fn string_end(text: &[u8], mut at: usize) -> Option<(usize, bool)> {
    let mut escaped = false;
    loop {
        let rest = text.get(at..)?;
        match rest.first_chunk().map(|&bytes| byte_search::mask(bytes, [b'"', b'\\'])) {
            Some(0) => {
                at += 16;
                continue;
            }
            Some(mask) => at += mask.trailing_zeros() as usize,
            None => at += rest.iter().position(|&byte| byte == b'"' || byte == b'\\')?,
        }
        if text[at] == b'"' {
            return Some((at + 1, escaped));
        }
        (at, escaped) = (at + 2, true);
    }
}

/// The end of the digits at `at`, if there are any. Counting them at once saves a guess at how many.
#[inline(always)]
fn digits_end(text: &[u8], at: usize) -> Option<usize> {
    let len =
        match text[at..].first_chunk().map(|&bytes| byte_search::digits(bytes).trailing_ones()) {
            Some(len @ ..16) => len as usize,
            _ => text[at..].iter().take_while(|byte| byte.is_ascii_digit()).count(),
        };
    (len > 0).then_some(at + len)
}

#[inline(always)]
pub fn number_end(text: &[u8], at: usize) -> Option<usize> {
    let start = at + usize::from(text[at] == b'-');
    let mut end = digits_end(text, start)?;
    if text[start] == b'0' && end > start + 1 {
        return None;
    }
    if text.get(end) == Some(&b'.') {
        end = digits_end(text, end + 1)?;
    }
    if let Some(b'e' | b'E') = text.get(end) {
        end = digits_end(
            text,
            end + 1 + usize::from(matches!(text.get(end + 1), Some(b'+' | b'-'))),
        )?;
    }
    Some(end)
}

/// The end of `NaN` or `Infinity`. They are not JSON, but Python writes them.
#[cold]
pub fn not_finite_end(text: &[u8], at: usize) -> Option<usize> {
    let word = ["NaN", "Infinity", "-Infinity"]
        .into_iter()
        .find(|word| text[at..].starts_with(word.as_bytes()));
    word.map(|word| at + word.len())
}
