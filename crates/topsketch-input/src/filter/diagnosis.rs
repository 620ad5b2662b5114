//! Finds conditions that cannot mean what their author intended, so that they fail instead of giving a
//! wrong chart.

use std::sync::OnceLock;

use anyhow::Result;
use topsketch_engine::spec::usage;
use topsketch_engine::text::quoted;
use topsketch_engine::time::{TimeError, TimeReader, Times};

use super::value::{Value, starts_as_iso};
use super::{Filter, Test, split};
use crate::number::{Number, Separators};

pub const AMBIGUOUS_VALUE: &str =
    "the date is ambiguous; write it with the year first, as in 2026-03-01";

/// What the tested fields have shown. Text has no types, so a mistake shows only in all of them together.
#[derive(Debug, Default)]
pub struct Evidence {
    /// Set once a field equalled the value with its quotes, and once one equalled it without them.
    with_quotes: OnceLock<()>,
    without_quotes: OnceLock<()>,
    /// Set once a field was of the value's kind, such as a number or a time.
    same_kind: OnceLock<()>,
    /// The first field that was of another kind.
    other_kind: OnceLock<Vec<u8>>,
    /// The first date, in a field or the value, whose day and month could be either way round.
    ambiguous: OnceLock<Vec<u8>>,
}

impl Evidence {
    pub fn note_quotes(&self, equals_quoted: bool, equals_unquoted: impl FnOnce() -> bool) {
        if equals_quoted {
            self.with_quotes.get_or_init(|| ());
        } else if equals_unquoted() {
            self.without_quotes.get_or_init(|| ());
        }
    }

    /// One field of the value's kind clears the condition, so later fields need no check.
    pub fn needs_kind(&self) -> bool {
        self.same_kind.get().is_none()
    }

    pub fn note_same_kind(&self) {
        self.same_kind.get_or_init(|| ());
    }

    pub fn note_other_kind(&self, field: &[u8]) {
        self.other_kind.get_or_init(|| field.into());
    }

    pub fn note_ambiguous_date(&self, date: &[u8]) {
        self.ambiguous.get_or_init(|| date.into());
    }
}

impl Filter {
    /// Notes whether `field`, which is not empty, is of the kind that `<` and `>` compare it as.
    pub(super) fn note_kind(
        &self,
        value: &Value,
        field: &[u8],
        has_order: bool,
        times: &mut TimeReader,
        separators: Separators,
    ) {
        if is_placeholder(field) {
            return;
        }
        let is_same_kind = match value {
            // The start of a date, such as 2026-03, sorts among dates as text.
            Value::Text(text) if starts_as_iso(text.as_bytes()) && starts_as_iso(field) => {
                text.bytes().all(|byte| byte.is_ascii_digit() || b"-T :.+Z".contains(&byte))
            }
            Value::Text(text) if self.unquoted.is_some() => field[0] == text.as_bytes()[0],
            Value::Text(_) => {
                Number::parse_field(field, separators).is_none() && times.read(field).is_err()
            }
            _ => has_order || self.is_ambiguous_number(field, separators),
        };
        if is_same_kind {
            self.evidence.note_same_kind();
        } else {
            self.evidence.note_other_kind(field);
        }
    }

    /// Rejects `status>=500 and method=POST`, which would compare the status with all the rest as
    /// text.
    pub(crate) fn check_is_single(
        &self,
        option: &str,
        times: &Times,
        is_field: impl Fn(&str) -> bool,
    ) -> Result<()> {
        if !self.joined_fields().any(is_field) {
            return Ok(());
        }
        let remedy = "a condition has no `and` or `or`. Give {where} once for each that must hold, or for either of two values use ~, as in 'status~^(404|500)$'";
        Err(self.error(option, times, &times.spelling.fill(remedy)))
    }

    /// The fields that would be compared if the value went on with `and` or `or`, which it cannot.
    fn joined_fields(&self) -> impl Iterator<Item = &str> {
        let (value, is_regex) = (&self.written, matches!(self.test, Test::Matches(..)));
        let after_words = value.match_indices(' ').filter_map(move |(at, _)| {
            let (word, rest) = value[at + 1..].split_once(' ')?;
            let joins = ["and", "or", "&&", "||"].iter().any(|it| word.eq_ignore_ascii_case(it));
            (joins || !is_regex && ["&", "|"].contains(&word)).then_some(rest)
        });
        // In a URL's query, a ? or a = comes before the first &.
        let after_sign = value.split_once(['&', '|']).and_then(|(before, rest)| {
            (!is_regex && !before.contains(['?', '='])).then(|| rest.trim_start_matches(['&', '|']))
        });
        after_words.chain(after_sign).filter_map(|rest| {
            let rest = rest.trim_start_matches([' ', '(']);
            let rest = rest.strip_prefix("not ").or(rest.strip_prefix("NOT ")).unwrap_or(rest);
            Some(split(rest)?.0)
        })
    }

    /// Fails if the fields that were tested show that the condition is a mistake.
    pub(crate) fn check_fields(&self, option: &str, times: &Times) -> Result<()> {
        let Evidence { with_quotes, without_quotes, same_kind, other_kind, ambiguous } =
            &*self.evidence;
        let cause = if let Some(date) = ambiguous.get() {
            match self.test {
                Test::Equals(Value::AmbiguousDate(_), _) => AMBIGUOUS_VALUE.into(),
                _ => times.explain(TimeError::Ambiguous, date),
            }
        } else if without_quotes.get().is_some() && with_quotes.get().is_none() {
            "quotes are part of a value, and the field has none; write it without them".into()
        } else if let Some(example) = other_kind.get().filter(|_| same_kind.get().is_none()) {
            let kind = match self.test {
                Test::Ordered(Value::Number(_), _) => "a number",
                Test::Ordered(Value::Time(..), _) | Test::Equals(..) if times.format.is_some() => {
                    "a time in the given format"
                }
                Test::Ordered(Value::Time(..), _) => "a time",
                _ if self.unquoted.is_some() => "text, since quotes are part of it",
                _ => "neither a number nor a time",
            };
            format!(
                "the value is {kind}, so it cannot be compared with the field's, such as {}",
                quoted(example)
            )
        } else {
            return Ok(());
        };
        Err(self.error(option, times, &cause))
    }

    fn error(&self, option: &str, times: &Times, cause: &str) -> anyhow::Error {
        usage(format!("{} {}: {cause}", times.spelling.of(option), quoted(&self.condition)))
    }
}

/// Whether `field` is a word for a missing value, which a column of any kind may have.
fn is_placeholder(field: &[u8]) -> bool {
    let words = ["-", "na", "n/a", "nan", "none", "null", "\\N"];
    words.iter().any(|word| field.eq_ignore_ascii_case(word.as_bytes()))
}
