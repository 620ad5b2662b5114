//! A field as a user writes it: a name, and perhaps functions after it, as in `path|dir(2)|lower`.

use anyhow::{Context, Result};
use topsketch_engine::spec::usage;
use topsketch_engine::text::quoted;

use crate::functions::{self, Function};
use crate::number::Separators;

/// A function's name, and what is in its parentheses.
type Call<'a> = (&'a str, Option<&'a str>);

pub struct Field<'a> {
    pub name: &'a str,
    calls: Vec<Call<'a>>,
}

impl<'a> Field<'a> {
    /// The longest name that the source `has` wins, so that a column called `a|lower` keeps its name.
    pub fn parse(written: &'a str, has: impl Fn(&str) -> bool) -> Self {
        let mut field = Self { name: written, calls: Vec::new() };
        for (bar, _) in written.rmatch_indices('|') {
            if let Some(calls) = calls(&written[bar..]).filter(|_| !has(field.name)) {
                field = Self { name: written[..bar].trim_end(), calls };
            }
        }
        field
    }

    pub fn functions(&self, separators: Separators) -> Result<Vec<Function>> {
        let make = |&(name, argument): &Call| {
            let function = functions::find(name).expect("only known functions are parsed");
            (function.make)(argument, separators)
                .with_context(|| format!("the function {name} of {}", quoted(self.name)))
                .map_err(usage)
        };
        self.calls.iter().map(make).collect()
    }
}

/// Parses `text` as a chain of function calls, or returns `None` if it has anything else.
fn calls(mut text: &str) -> Option<Vec<Call<'_>>> {
    let mut calls = Vec::new();
    while !text.trim_start().is_empty() {
        let (call, len) = first_call(text)?;
        calls.push(call);
        text = &text[len..];
    }
    Some(calls)
}

/// If `text` starts with `|` and a call of a known function, returns that call and its length.
pub fn first_call(text: &str) -> Option<(Call<'_>, usize)> {
    let rest = text.trim_start().strip_prefix('|')?.trim_start();
    let (name, rest) =
        rest.split_at(rest.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(rest.len()));
    functions::find(name)?;
    let close = if rest.starts_with('(') { Some(closing(rest)?) } else { None };
    let len = text.len() - rest.len() + close.map_or(0, |close| close + 1);
    Some(((name, close.map(|close| &rest[1..close])), len))
}

/// Where the parenthesis that `text` starts with closes. A regular expression may have others that are
/// escaped or in a class.
fn closing(text: &str) -> Option<usize> {
    let (mut bytes, mut depth, mut in_class) = (text.bytes().enumerate(), 0, false);
    loop {
        match (bytes.next()?, in_class) {
            ((_, b'\\'), _) => _ = bytes.next(),
            ((_, byte @ (b'[' | b']')), _) => in_class = byte == b'[',
            ((_, b'('), false) => depth += 1,
            ((at, b')'), false) if depth == 1 => return Some(at),
            ((_, b')'), false) => depth -= 1,
            _ => {}
        }
    }
}
