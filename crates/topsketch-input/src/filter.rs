//! Conditions such as `status>=400`.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use anyhow::{Context, Result, bail};
use regex::bytes::Regex;

use crate::number::Number;
use topsketch_engine::time::{TimeReader, Times};

#[derive(Clone, Debug)]
pub struct Filter {
    field: String,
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
    Text(String),
}

impl Filter {
    pub fn parse(condition: &str, times: &Times) -> Result<Self> {
        const OPERATORS: [&str; 9] = ["!=", "!~", "<=", ">=", "==", "=", "~", "<", ">"];
        let split = |(at, _)| {
            let operator =
                OPERATORS.into_iter().find(|operator| condition[at..].starts_with(operator))?;
            Some((condition[..at].trim(), operator, &condition[at + operator.len()..]))
        };
        let (field, operator, written) = (condition.char_indices().find_map(split))
            .filter(|(field, ..)| !field.is_empty())
            .context("a condition is a field, one of = != < <= > >= ~ !~, and a value, such as 'status>=400'")?;
        if operator == "=" && written.starts_with(['<', '>']) {
            bail!(
                "the operators are written <= and >=; for a value that starts with < or >, write =="
            );
        }
        // Blanks after the operator are padding only if there are some before it too.
        let text = if condition[field.len()..].starts_with(' ') { written.trim() } else { written };
        let value = |as_time: bool| {
            let time =
                || times.reader().read(text.as_bytes()).ok().filter(|_| as_time).map(Value::Time);
            Number::parse(text.as_bytes())
                .map(Value::Number)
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
        Ok(Self { field: field.into(), test })
    }

    pub fn field(&self) -> &str {
        &self.field
    }

    /// A field that is not of the value's kind is unequal to it, and neither less nor greater.
    pub(crate) fn holds(&self, field: &[u8], times: &mut TimeReader) -> bool {
        let mut order = |value: &Value| match value {
            Value::Number(number) => Number::parse(field).map(|field| field.compare(*number)),
            Value::Time(time) => times.read(field).ok().map(|field| field.cmp(time)),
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
