//! Conditions such as `status>=400`.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::net::IpAddr;

use anyhow::{Context, Result, bail};
use regex::bytes::Regex;
use topsketch_engine::time::{TimeReader, Times};

use crate::address::{self, Network};
use crate::field::first_call;
use crate::number::{self, Number, Separators};

#[derive(Clone, Debug)]
pub struct Filter {
    field: String,
    /// The whole condition, and its value.
    pub(crate) written: (String, String),
    test: Test,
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
    Time(i64),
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
        let value = |is_order: bool| {
            let time =
                || times.reader().read(text.as_bytes()).ok().filter(|_| is_order).map(Value::Time);
            Number::parse(text.as_bytes())
                .map(Value::Number)
                .or_else(|| Some(Value::Address(address::parse(text.as_bytes())?, text.into())))
                .or_else(|| {
                    Some(Value::Network(
                        Network::parse(text.as_bytes()).filter(|_| !is_order)?,
                        text.into(),
                    ))
                })
                .or_else(time)
                .unwrap_or(Value::Text(text.into()))
        };
        let test = match operator {
            "~" | "!~" => Test::Matches(Regex::new(text)?, operator == "~"),
            "<" => Test::Ordered(value(true), &[Less]),
            "<=" => Test::Ordered(value(true), &[Less, Equal]),
            ">" => Test::Ordered(value(true), &[Greater]),
            ">=" => Test::Ordered(value(true), &[Greater, Equal]),
            _ => Test::Equals(value(false), operator != "!="),
        };
        Ok(Self { field: field.into(), written: (condition.into(), written.into()), test })
    }

    pub fn field(&self) -> &str {
        &self.field
    }

    /// The fields that would be compared if the value went on with `and` or `or`, which it cannot.
    pub(crate) fn joined_fields(&self) -> impl Iterator<Item = &str> {
        let value = &self.written.1;
        let after_blanks = value.match_indices(' ').map(|(at, _)| &value[at + 1..]);
        after_blanks.filter_map(|rest| {
            let (word, rest) = rest.split_once(' ')?;
            let joins = ["and", "or", "&&", "||"].iter().any(|it| word.eq_ignore_ascii_case(it));
            Some(split(rest.trim_start_matches([' ', '('])).filter(|_| joins)?.0)
        })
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
        let mut order = |value: &Value| match value {
            Value::Number(number) => {
                Number::parse_field(field, separators).map(|field| field.compare(*number))
            }
            Value::Time(time) => times.read(field).ok().map(|field| field.cmp(time)),
            Value::Address(ours, text) => match address::parse(field) {
                Some(field) => (field.is_ipv4() == ours.is_ipv4()).then(|| field.cmp(ours)),
                None => Some(field.cmp(text.as_bytes())),
            },
            Value::Network(network, text) => match address::parse_first(field) {
                Some(field) => network.contains(field).then_some(Equal),
                None => Some(field.cmp(text.as_bytes())),
            },
            Value::Text(text) => Some(field.cmp(text.as_bytes())),
        };
        match &self.test {
            Test::Matches(regex, wanted) => regex.is_match(field) == *wanted,
            Test::Equals(value, wanted) => (order(value) == Some(Equal)) == *wanted,
            Test::Ordered(value, passing) => {
                !field.is_empty() && order(value).is_some_and(|order| passing.contains(&order))
            }
        }
    }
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
