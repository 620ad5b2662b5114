//! Texts as runs of numbered words, and the few that the server keeps.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::{Arc, LazyLock};

use hashbrown::HashMap;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use topsketch_input::simulate::{Ranks, title};
use topsketch_input::split_words;

use crate::error::{Reason, Result, invalid};

const MAX_BYTES: usize = 16 << 20;
const MAX_WORDS: usize = 3_000_000;
const MAX_DISTINCT: usize = 300_000;
const MAX_WORD_BYTES: usize = 1024;
const KEPT: usize = 4;

/// The name of the text that is always there.
const PLAYS: &str = "plays";

pub struct Text {
    name: String,
    /// The distinct words, in the order of their first appearance.
    words: Vec<String>,
    run: Vec<u32>,
}

/// The first so many words of a text.
pub struct Reading<'a> {
    words: &'a [String],
    run: &'a [u32],
    /// Each word with its true count, in a chart's order.
    pub truth: Vec<(&'a str, u64)>,
}

#[derive(Default)]
pub struct Texts(Mutex<VecDeque<Arc<Text>>>);

impl Text {
    fn new(name: String, run: impl Iterator<Item: AsRef<str>>) -> Result<Self> {
        let (mut numbers, mut text) =
            (HashMap::<String, u32>::new(), Self { name, words: Vec::new(), run: Vec::new() });
        for word in run {
            text.run.push(*numbers.entry_ref(word.as_ref()).or_insert_with(|| {
                text.words.push(word.as_ref().into());
                text.words.len() as u32 - 1
            }));
            if text.run.len() > MAX_WORDS
                || text.words.len() > MAX_DISTINCT
                || word.as_ref().len() > MAX_WORD_BYTES
            {
                return Err(Reason::TooLarge.because(
                    "the explorer takes up to 3,000,000 words, 300,000 of them different, of up to 1,024 bytes each",
                ));
            }
        }
        if text.run.is_empty() { Err(invalid("the text has no words")) } else { Ok(text) }
    }

    pub fn describe(&self) -> Value {
        json!({ "name": self.name, "words": self.run.len(), "distinct": self.words.len() })
    }

    /// The first `words` words, or by default the whole text.
    pub fn read(&self, words: Option<usize>) -> Reading<'_> {
        let run = &self.run[..words.unwrap_or(usize::MAX).clamp(1, self.run.len())];
        let mut counts = vec![0; self.words.len()];
        run.iter().for_each(|&word| counts[word as usize] += 1);
        let mut truth: Vec<_> = self
            .words
            .iter()
            .map(String::as_str)
            .zip(counts)
            .filter(|&(_, count)| count > 0)
            .collect();
        truth.sort_unstable_by_key(|&(word, count)| (Reverse(count), word));
        Reading { words: &self.words, run, truth }
    }
}

impl<'a> Reading<'a> {
    pub fn words(&self) -> impl ExactSizeIterator<Item = &'a str> {
        let words = self.words;
        self.run.iter().map(move |&word| &words[word as usize][..])
    }

    /// The different words of the whole text, read or not.
    pub fn vocabulary(&self) -> impl Iterator<Item = &'a str> {
        self.words.iter().map(String::as_str)
    }

    pub fn count(&self, word: &str) -> Option<u64> {
        self.truth.iter().find(|(known, _)| *known == word).map(|&(_, count)| count)
    }
}

#[derive(Deserialize)]
pub struct WordsParameters {
    words: Option<usize>,
}

impl WordsParameters {
    /// The words read, one a line, for `topsketch top` to count.
    pub fn answer(&self, text: &Text) -> Result<String> {
        Ok(text.read(self.words).words().flat_map(|word| [word, "\n"]).collect())
    }
}

impl Texts {
    /// Keeps `text` under `name`, in place of the oldest.
    pub fn add(&self, name: String, text: &str) -> Result<Value> {
        if text.len() > MAX_BYTES {
            return Err(Reason::TooLarge.because("the explorer takes up to 16 MiB of text"));
        }
        let words = split_words(text)
            .ok_or_else(|| Reason::TooLarge.because("a word is over 1 MiB long"))?;
        let text = Text::new(name, words.iter().map(String::from_utf8_lossy))?;
        let (described, mut kept) = (text.describe(), self.0.lock());
        kept.retain(|other| other.name != text.name);
        kept.push_front(text.into());
        kept.truncate(KEPT);
        Ok(described)
    }

    pub fn get(&self, name: &str) -> Result<Arc<Text>> {
        static SIMULATED: LazyLock<Result<Arc<Text>>> = LazyLock::new(|| {
            Text::new(
                PLAYS.into(),
                Ranks::new(50_000, 1.0, 1).into_iter().flatten().take(200_000).map(title),
            )
            .map(Arc::new)
        });
        if name == PLAYS {
            return SIMULATED.clone();
        }
        let text = self.0.lock().iter().find(|text| text.name == name).cloned();
        text.ok_or_else(|| {
            Reason::NotFound.because("the server no longer has this text; give it again")
        })
    }
}
