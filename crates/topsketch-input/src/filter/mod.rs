//! Conditions such as `status>=400`: how they are parsed, and how a field is tested.
//!
//! `value` compares fields by the type of the condition's value. `diagnosis` finds the conditions that
//! cannot mean what their author intended.

mod diagnosis;
mod value;

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use diagnosis::{AMBIGUOUS_VALUE, Evidence};
use regex::bytes::Regex;
use topsketch_engine::time::{TimeError, TimeReader, Times};
use value::{Value, below_milliseconds, starts_as_iso};

use crate::address::{self, Network};
use crate::field::first_call;
use crate::number::{self, Separators};

#[derive(Clone, Debug)]
pub struct Filter {
    field: String,
    /// The whole condition and its value, as the user wrote them.
    condition: String,
    written: String,
    /// The value without its quotes, if it has any. Unlike in SQL, quotes are part of a value, so
    /// this serves only the diagnosis.
    unquoted: Option<Value>,
    test: Test,
    evidence: Arc<Evidence>,
}

#[derive(Clone, Debug)]
enum Test {
    Matches(Regex, bool),
    Equals(Value, bool),
    /// The field passes if its ordering against the value is one of these.
    Ordered(Value, &'static [Ordering]),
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
        let text = if condition.trim_start()[field.len()..].starts_with(' ') {
            written.trim()
        } else {
            written
        };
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
                "give one network, such as 10.0.0.0/8, with a prefix of at most 32 bits for IPv4 or 128 for IPv6"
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
        Ok(Self { field, condition, written, unquoted, test, evidence: Arc::default() })
    }

    pub(crate) fn field(&self) -> &str {
        &self.field
    }

    /// Whether the condition compares numbers and `field` could be either of two, as `1,200` could.
    pub(crate) fn is_ambiguous_number(&self, field: &[u8], separators: Separators) -> bool {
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
                    self.evidence
                        .note_quotes(is_equal, || self.equals(inside, field, times, separators));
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
                    self.evidence.note_same_kind();
                    read == *time
                        && below_milliseconds(field) == below_milliseconds(text.as_bytes())
                }
                Err(TimeError::Ambiguous) if starts_as_iso(text.as_bytes()) => {
                    self.evidence.note_ambiguous_date(field);
                    false
                }
                Err(TimeError::NotInFormat) if starts_as_iso(field) => {
                    self.evidence.note_other_kind(field);
                    false
                }
                Err(_) => false,
            },
            Value::AmbiguousDate(text) if starts_as_iso(field) => {
                self.evidence.note_ambiguous_date(text.as_bytes());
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
        let order = match value {
            Value::Time(time, _) => {
                let read = times.read(field);
                if read == Err(TimeError::Ambiguous) {
                    self.evidence.note_ambiguous_date(field);
                }
                read.ok().map(|read| read.cmp(time))
            }
            _ => value.order_of(field, times, separators),
        };
        if self.evidence.needs_kind() {
            self.note_kind(value, field, order.is_some(), times, separators);
        }
        order
    }
}

/// Splits a condition into its field, operator and value. A function's parentheses may hold any
/// characters.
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
