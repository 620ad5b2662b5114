//! Users' bytes and our numbers, as text that only shows.

mod grid;

use std::fmt::Write;

use bstr::ByteSlice;
pub use grid::{Align, Grid};
use unicode_general_category::{GeneralCategory as Category, get_general_category};

/// Escapes what a terminal would act on or hide, and bytes that are not UTF-8.
pub fn for_terminal(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in ByteSlice::utf8_chunks(bytes) {
        for character in chunk.valid().chars() {
            _ = match (character, get_general_category(character)) {
                ('\t' | '\n' | '\r', _) => write!(text, "{}", character.escape_default()),
                (..='\x7f', Category::Control) => write!(text, "\\x{:02x}", character as u8),
                // Joiners are part of emoji and of several scripts.
                ('\u{200c}' | '\u{200d}', _) => text.write_char(character),
                (
                    _,
                    Category::Control
                    | Category::Format
                    | Category::LineSeparator
                    | Category::ParagraphSeparator,
                ) => {
                    write!(text, "{}", character.escape_unicode())
                }
                _ => text.write_char(character),
            };
        }
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\x{byte:02x}"));
    }
    text
}

/// A key for a table. Its backslashes are doubled, so that no two keys look alike.
pub fn key_for_terminal(key: &[u8]) -> String {
    for_terminal(&key.replace(br"\", br"\\"))
}

/// Writes the fields of a compound key or group into `key`, with tabs between them. If `escaped`, their own
/// tabs and backslashes are escaped, so that [`split_key`] can undo it.
#[inline]
pub fn join_key<'a, 'v>(
    fields: impl Iterator<Item = &'v [u8]>,
    escaped: bool,
    key: &'a mut Vec<u8>,
) -> &'a [u8] {
    key.clear();
    for field in fields {
        let mut start = 0;
        for at in memchr::memchr2_iter(b'\t', b'\\', field).filter(|_| escaped) {
            key.extend_from_slice(&field[std::mem::replace(&mut start, at + 1)..at]);
            key.extend_from_slice(if field[at] == b'\t' { br"\t" } else { br"\\" });
        }
        key.extend_from_slice(&field[start..]);
        key.push(b'\t');
    }
    &key[..key.len() - 1]
}

/// The fields of a key or a group that is made of so many `fields`.
pub fn split_key(key: &[u8], fields: usize) -> Vec<Vec<u8>> {
    if fields <= 1 {
        return vec![key.into()];
    }
    let unescape = |field: &[u8]| {
        bstr::join(br"\", field.split_str(br"\\").map(|piece| piece.replace(br"\t", b"\t")))
    };
    key.split_str("\t").map(unescape).collect()
}

/// Such as `1,234,567`.
pub fn grouped(number: u64) -> String {
    thousands::Separable::separate_with_commas(&number)
}

pub fn plural(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// With enough decimals to show a small share.
pub fn percent(share: f64) -> String {
    match 100.0 * share {
        0.0 => "0%".into(),
        ..0.01 => "<0.01%".into(),
        percent @ ..10.0 => format!("{percent:.2}%"),
        percent => format!("{percent:.1}%"),
    }
}

/// Users' text for a message: quoted, escaped, and cut if it is long.
pub fn quoted(text: impl AsRef<[u8]>) -> String {
    const SHOWN: usize = 60;
    let text = text.as_ref();
    let shown = bstr::BStr::new(&text[..text.len().min(SHOWN)]);
    format!("{shown:?}{}", if text.len() > SHOWN { "…" } else { "" })
}

/// Names for a message, of which the first hundred are shown.
pub fn listed(names: impl IntoIterator<Item: AsRef<str>>) -> String {
    let plain = |name: &str| {
        (1..40).contains(&name.len()) && !name.contains(|c: char| c == ',' || c.is_control())
    };
    let mut names = names.into_iter();
    let shown = names.by_ref().take(100);
    let mut shown: Vec<_> = shown
        .map(|name| if plain(name.as_ref()) { name.as_ref().into() } else { quoted(name.as_ref()) })
        .collect();
    shown.extend(names.next().map(|_| "…".into()));
    shown.join(", ")
}
