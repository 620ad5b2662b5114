//! Conditions such as `status>=400`.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::net::IpAddr;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail, ensure};
use regex::bytes::Regex;
use topsketch_engine::spec::usage;
use topsketch_engine::text::quoted;
use topsketch_engine::time::{TimeError, TimeReader, Times};

use crate::address::{self, Network};
use crate::field::first_call;
use crate::number::{self, Number, Separators};

const AMBIGUOUS_VALUE: &str =
    "the date is ambiguous; write it with the year first, as in 2026-03-01";

#[derive(Clone, Debug)]
pub struct Filter {
    field: String,
    condition: String,
    written: String,
    /// What is inside the value's quotes, if it has any. They are part of it, though SQL's are not.
    unquoted: Option<Value>,
    test: Test,
    seen: Arc<Seen>,
}

/// Text has no types, so only the fields together show whether a condition means what it seems to.
#[derive(Debug, Default)]
struct Seen {
    /// A field that is the value with its quotes, and one that is the value without them.
    with_quotes: OnceLock<()>,
    without_quotes: OnceLock<()>,
    /// A field of the value's kind, and one of another kind.
    same_kind: OnceLock<()>,
    other_kind: OnceLock<Vec<u8>>,
    /// A date, of a field or the value, whose day and month could be either way round.
    ambiguous: OnceLock<Vec<u8>>,
}

#[derive(Clone, Debug)]
enum Test {
    Matches(Regex, bool),
    Equals(Value, bool),
    /// The orders, of a field to the value, that pass.
    Ordered(Value, &'static [Ordering]),
}

/// What a field is compared as.
#[derive(Clone, Debug)]
enum Value {
    Number(Number),
    Time(i64, String),
    /// Such as 03/05/2026, which equals only the same text.
    AmbiguousDate(String),
    Boolean(String),
    /// These two keep their text, for fields that are not addresses.
    Address(IpAddr, String),
    Network(Network, String),
    Text(String),
}

impl Filter {
    pub fn parse(condition: &str, times: &Times) -> Result<Self> {
        let (field, operator, written) = split(condition)
            .context("a condition is a field, one of = != < <= > >= ~ !~, and a value, such as 'status>=400'")?;
        if operator == "=" && written.starts_with(['<', '>']) {
            bail!(
                "the operators are written <= and >=; for a value that starts with < or >, write =="
            );
        }
        ensure!(operator != "<" || !written.starts_with('>'), "the operator <> is written !=");
        // Blanks after the operator are padding only if there are some before it too.
        let text = if condition[field.len()..].starts_with(' ') { written.trim() } else { written };
        let is_meant_as_network = text.split_once('/').is_some_and(|(start, bits)| {
            address::parse(start.as_bytes()).is_some()
                && (1..=3).contains(&bits.split(',').next().unwrap_or_default().len())
                && bits.starts_with(|c: char| c.is_ascii_digit())
        });
        if is_meant_as_network
            && operator.ends_with('=')
            && Network::parse(text.as_bytes()).is_none()
        {
            bail!(
                "a network reads like 10.0.0.0/8, with at most 32 or 128 bits, and a condition has one"
            );
        }
        let value = |is_order| Value::parse(text, is_order, times);
        let is_ambiguous = matches!(value(true), Value::AmbiguousDate(_));
        ensure!(!is_ambiguous || !operator.starts_with(['<', '>']), AMBIGUOUS_VALUE);
        let unquoted = ['\'', '"']
            .iter()
            .find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote))
            .map(|inside| Value::parse(inside, false, times));
        let test = match operator {
            "~" | "!~" => Test::Matches(Regex::new(text)?, operator == "~"),
            "<" => Test::Ordered(value(true), &[Less]),
            "<=" => Test::Ordered(value(true), &[Less, Equal]),
            ">" => Test::Ordered(value(true), &[Greater]),
            ">=" => Test::Ordered(value(true), &[Greater, Equal]),
            _ => Test::Equals(value(false), operator != "!="),
        };
        let (field, condition, written) = (field.into(), condition.into(), text.into());
        Ok(Self { field, condition, written, unquoted, test, seen: Arc::default() })
    }

    pub fn field(&self) -> &str {
        &self.field
    }

    /// Refuses `status>=500 and method=POST`, which would compare the status with all the rest as text.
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

    /// Refuses a condition that the fields it has tested show to be misread.
    pub(crate) fn check_fields(&self, option: &str, times: &Times) -> Result<()> {
        let Seen { with_quotes, without_quotes, same_kind, other_kind, ambiguous } = &*self.seen;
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

    /// Whether it compares numbers, and `field` may be either of two, as `1,200` may.
    pub(crate) fn is_unsure_of(&self, field: &[u8], separators: Separators) -> bool {
        matches!(self.test, Test::Ordered(Value::Number(_), _))
            && field.contains(&b',')
            && number::is_ambiguous(field, separators)
    }

    /// A field that is not of the value's kind is unequal to it, and neither less nor greater.
    pub(crate) fn holds(
        &self,
        field: &[u8],
        times: &mut TimeReader,
        separators: Separators,
    ) -> bool {
        match &self.test {
            Test::Matches(regex, wanted) => regex.is_match(field) == *wanted,
            Test::Equals(value, wanted) => {
                let is_equal = self.equals(value, field, times, separators);
                if let Some(inside) = &self.unquoted {
                    if is_equal {
                        self.seen.with_quotes.get_or_init(|| ());
                    } else if self.equals(inside, field, times, separators) {
                        self.seen.without_quotes.get_or_init(|| ());
                    }
                }
                is_equal == *wanted
            }
            Test::Ordered(..) if field.is_empty() => false,
            Test::Ordered(value, passing) => {
                let order = self.order(value, field, times, separators);
                order.is_some_and(|order| passing.contains(&order))
            }
        }
    }

    fn equals(
        &self,
        value: &Value,
        field: &[u8],
        times: &mut TimeReader,
        separators: Separators,
    ) -> bool {
        match value {
            Value::Boolean(text) => field.eq_ignore_ascii_case(text.as_bytes()),
            Value::Time(time, text) => match times.read(field) {
                Ok(read) => {
                    self.seen.same_kind.get_or_init(|| ());
                    read == *time
                        && below_milliseconds(field) == below_milliseconds(text.as_bytes())
                }
                Err(TimeError::Ambiguous) if starts_as_iso(text.as_bytes()) => {
                    self.seen.ambiguous.get_or_init(|| field.into());
                    false
                }
                Err(TimeError::NotInFormat) if starts_as_iso(field) => {
                    self.seen.other_kind.get_or_init(|| field.into());
                    false
                }
                Err(_) => false,
            },
            Value::AmbiguousDate(text) if starts_as_iso(field) => {
                self.seen.ambiguous.get_or_init(|| text.clone().into());
                false
            }
            _ => value.order_of(field, times, separators) == Some(Equal),
        }
    }

    fn order(
        &self,
        value: &Value,
        field: &[u8],
        times: &mut TimeReader,
        separators: Separators,
    ) -> Option<Ordering> {
        let seen = &*self.seen;
        let order = value.order_of(field, times, separators);
        if matches!(value, Value::Time(..))
            && order.is_none()
            && times.read(field) == Err(TimeError::Ambiguous)
        {
            seen.ambiguous.get_or_init(|| field.into());
        }
        if seen.same_kind.get().is_none() && !is_placeholder(field) {
            let is_same_kind = match value {
                // The start of a date, such as 2026-03, sorts among dates as text.
                Value::Text(text) if starts_as_iso(text.as_bytes()) && starts_as_iso(field) => {
                    text.bytes().all(|byte| byte.is_ascii_digit() || b"-T :.+Z".contains(&byte))
                }
                Value::Text(text) if self.unquoted.is_some() => field[0] == text.as_bytes()[0],
                Value::Text(_) => {
                    Number::parse_field(field, separators).is_none() && times.read(field).is_err()
                }
                _ => order.is_some() || self.is_unsure_of(field, separators),
            };
            if is_same_kind {
                seen.same_kind.get_or_init(|| ());
            } else {
                seen.other_kind.get_or_init(|| field.into());
            }
        }
        order
    }
}

impl Value {
    fn parse(text: &str, is_order: bool, times: &Times) -> Self {
        let bytes = text.as_bytes();
        let time = times.reader().read(bytes);
        // Without a year of four digits, it may be a version such as 1.2.10.
        let is_ambiguous = time == Err(TimeError::Ambiguous)
            && text.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() == 4);
        let is_boolean = ["true", "false"].iter().any(|it| text.eq_ignore_ascii_case(it));
        Number::parse(bytes)
            .map(Self::Number)
            .or_else(|| Some(Self::Address(address::parse(bytes)?, text.into())))
            .or_else(|| {
                Some(Self::Network(Network::parse(bytes).filter(|_| !is_order)?, text.into()))
            })
            .or_else(|| Some(Self::Time(time.ok()?, text.into())))
            .or_else(|| is_ambiguous.then(|| Self::AmbiguousDate(text.into())))
            .or_else(|| (is_boolean && !is_order).then(|| Self::Boolean(text.into())))
            .unwrap_or(Self::Text(text.into()))
    }

    fn order_of(
        &self,
        field: &[u8],
        times: &mut TimeReader,
        separators: Separators,
    ) -> Option<Ordering> {
        match self {
            Value::Number(number) => {
                Number::parse_field(field, separators).map(|field| field.compare(*number))
            }
            Value::Time(time, _) => times.read(field).ok().map(|field| field.cmp(time)),
            Value::Address(ours, text) => match address::parse(field) {
                Some(field) => (field.is_ipv4() == ours.is_ipv4()).then(|| field.cmp(ours)),
                None => Some(field.cmp(text.as_bytes())),
            },
            Value::Network(network, text) => match address::parse_first(field) {
                Some(field) => network.contains(field).then_some(Equal),
                None => Some(field.cmp(text.as_bytes())),
            },
            Value::Text(text) | Value::Boolean(text) | Value::AmbiguousDate(text) => {
                Some(field.cmp(text.as_bytes()))
            }
        }
    }
}

/// Whether it has a year and a dash, and agrees with ISO 8601's form for as far as both go.
fn starts_as_iso(text: &[u8]) -> bool {
    let fits = |(byte, form): (&u8, &u8)| byte == form || *form == b'0' && byte.is_ascii_digit();
    text.len() > 4 && text.iter().zip(b"0000-00-00").all(fits)
}

/// The digits of a time that reading it to the millisecond drops.
fn below_milliseconds(time: &[u8]) -> &[u8] {
    let seconds = time.windows(4).position(|it| it[0] == b':' && b".,".contains(&it[3]));
    let fraction = seconds.map_or(&[][..], |at| &time[at + 4..]);
    let digits = fraction.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let end = fraction[..digits].iter().rposition(|&digit| digit != b'0').map_or(0, |at| at + 1);
    fraction.get(3..end).unwrap_or_default()
}

/// Whether it stands for a missing value, in a field of any kind.
fn is_placeholder(field: &[u8]) -> bool {
    let words = ["-", "na", "n/a", "nan", "none", "null", "\\N"];
    words.iter().any(|word| field.eq_ignore_ascii_case(word.as_bytes()))
}

/// The field, the operator and the value. A function's parentheses may hold any characters.
fn split(condition: &str) -> Option<(&str, &'static str, &str)> {
    const OPERATORS: [&str; 9] = ["!=", "!~", "<=", ">=", "==", "=", "~", "<", ">"];
    let mut at = 0;
    loop {
        let rest = &condition[at..];
        if let Some(operator) = OPERATORS.into_iter().find(|operator| rest.starts_with(operator)) {
            let field = Some(condition[..at].trim()).filter(|field| !field.is_empty())?;
            return Some((field, operator, &rest[operator.len()..]));
        }
        let call = rest.starts_with('|').then(|| first_call(rest)).flatten();
        at += call.map_or(rest.chars().next()?.len_utf8(), |(_, len)| len);
    }
}
