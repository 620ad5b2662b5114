//! Words: the matches of `\p{L}[\p{L}\p{M}]*`, in lower case.

use std::sync::LazyLock;

use bstr::ByteSlice;
use topsketch_engine::spec::Spelling;
use topsketch_engine::{MAX_KEY_BYTES, Strings};
use unicode_general_category::{GeneralCategory as Category, get_general_category};

use crate::report::RecordError;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    /// A letter, with its lower case if that is one character and does not depend on its
    /// neighbours.
    Letter(Option<char>),
    Mark,
    Other,
}

fn classify(character: char) -> Class {
    match get_general_category(character) {
        Category::LowercaseLetter | Category::ModifierLetter | Category::OtherLetter => {
            Class::Letter(Some(character))
        }
        Category::UppercaseLetter | Category::TitlecaseLetter => {
            let mut lower = character.to_lowercase();
            Class::Letter(if lower.len() == 1 && character != 'Σ' { lower.next() } else { None })
        }
        Category::NonspacingMark | Category::SpacingMark | Category::EnclosingMark => Class::Mark,
        _ => Class::Other,
    }
}

/// The classes of the characters of one or two bytes.
static COMMON: LazyLock<Vec<Class>> = LazyLock::new(|| ('\0'..'\u{800}').map(classify).collect());

/// The words of `text`, or `None` if one is too long to be a key.
pub fn split_words(text: &str) -> Option<Strings> {
    let mut words = Strings::default();
    push_all(text.as_bytes(), &mut words, Spelling::Flags).ok().map(|()| words)
}

/// Adds each word of `text`. A word that touches bytes which are not UTF-8 is only a piece of one,
/// so it is left out, and makes the text malformed.
pub fn push_all(text: &[u8], words: &mut Strings, spelling: Spelling) -> Result<(), RecordError> {
    let mut after_invalid = false;
    for chunk in ByteSlice::utf8_chunks(text) {
        let before_invalid = !chunk.invalid().is_empty();
        let in_word = |character| classify(character) != Class::Other;
        let valid =
            if after_invalid { chunk.valid().trim_start_matches(in_word) } else { chunk.valid() };
        push_valid(if before_invalid { valid.trim_end_matches(in_word) } else { valid }, words)?;
        after_invalid |= before_invalid;
    }
    if after_invalid {
        let cause = "some words are not UTF-8; set {encoding} to that of the file";
        return Err(RecordError::Malformed(spelling.fill(cause)));
    }
    Ok(())
}

fn push_valid(text: &str, words: &mut Strings) -> Result<(), RecordError> {
    let common = &COMMON[..];
    let class = |character: char| {
        common.get(character as usize).copied().unwrap_or_else(|| classify(character))
    };
    let mut characters = text.char_indices();
    while let Some((start, first)) =
        characters.find(|&(_, character)| matches!(class(character), Class::Letter(_)))
    {
        let len = words.push_with(|word| {
            let (begin, mut simple, mut next) = (word.len(), true, Some((start, first)));
            while let Some((_, character)) = next {
                match class(character) {
                    Class::Letter(Some(lower)) => push_character(lower, word),
                    Class::Letter(None) => simple = false,
                    Class::Mark => push_character(character, word),
                    Class::Other => break,
                }
                next = characters.next();
            }
            if !simple {
                word.truncate(begin);
                word.extend(
                    text[start..next.map_or(text.len(), |(end, _)| end)].to_lowercase().bytes(),
                );
            }
            word.len() - begin
        });
        if len > MAX_KEY_BYTES {
            return Err(RecordError::too_long("word"));
        }
    }
    Ok(())
}

#[inline(always)]
fn push_character(character: char, out: &mut Vec<u8>) {
    let mut bytes = [0; 4];
    let len = out.len() + character.encode_utf8(&mut bytes).len();
    // A copy of fixed length is one store, where a variable one is a call.
    out.extend_from_slice(&bytes);
    out.truncate(len);
}

/// The end of the last character of `text` that no word contains.
pub fn last_break(text: &[u8]) -> Option<usize> {
    let is_break =
        |character| character != char::REPLACEMENT_CHARACTER && classify(character) == Class::Other;
    text.char_indices().rev().find(|&(_, _, character)| is_break(character)).map(|(_, end, _)| end)
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use proptest::prelude::*;

    static WORD: LazyLock<regex::Regex> =
        LazyLock::new(|| regex::Regex::new(r"\p{L}[\p{L}\p{M}]*").unwrap());

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn words_are_those_of_the_expression(text in "[aZ яЁ'1Σσİǅß\u{301}中。ẞ𐐀\u{fffd}-]{0,40}") {
            let words = super::split_words(&text).unwrap();
            let expected: Vec<_> = WORD.find_iter(&text).map(|word| word.as_str().to_lowercase()).collect();
            assert!(words.iter().eq(expected.iter().map(String::as_bytes)));
        }
    }
}
