//! From what a reader types to a word of the text.

use topsketch_input::split_words;

use super::text::Reading;

/// How many words are offered in place of one that was not read.
const OFFERED: usize = 5;

/// The text's own spelling of `typed`, whatever the case and the punctuation. A word that the text
/// lacks stays as it was typed.
pub fn spelling<'a>(reading: &Reading<'a>, typed: &'a str) -> &'a str {
    let wanted = plain(typed);
    let exact = reading.vocabulary().find(|&word| word == typed);
    exact.or_else(|| reading.vocabulary().find(|word| plain(word) == wanted)).unwrap_or(typed)
}

/// The most frequent words that contain `typed`, or else its first word.
pub fn similar<'a>(reading: &Reading<'a>, typed: &str) -> Vec<&'a str> {
    let containing = |part: &str| -> Vec<_> {
        let words = reading.truth.iter().map(|&(word, _)| word);
        words.filter(|word| !part.is_empty() && plain(word).contains(part)).take(OFFERED).collect()
    };
    let wanted = plain(typed);
    let found = containing(&wanted);
    match wanted.split_once(' ') {
        Some((first, _)) if found.is_empty() => containing(first),
        _ => found,
    }
}

/// The words of `text` in lower case, with one blank between them.
fn plain(text: &str) -> String {
    let words = split_words(text).unwrap_or_default();
    words.iter().map(String::from_utf8_lossy).collect::<Vec<_>>().join(" ")
}
