//! Follows any path through valid JSON: into arrays, and into strings that hold more JSON. The
//! scanner finds the paths that do neither, and is several times faster.

use std::borrow::Cow;

use bstr::ByteSlice;
use topsketch_engine::Strings;
use topsketch_engine::text::quoted;

use super::scanner::Scanner;
use super::tokens::string_end;
use crate::names::{Step, after_name, first_step};
use crate::number;
use crate::report::RecordError;

/// Adds the value at `path`, which is empty if there is none, or with `[]` one for each element. Says
/// whether the path led anywhere. Errors name the whole `field`.
pub fn find(json: &[u8], path: &str, field: &str, out: &mut Strings) -> Result<bool, RecordError> {
    if path.is_empty() {
        let mut outcome = Ok(());
        out.push_with(|out| outcome = decode(field, json, out));
        return outcome.map(|()| true);
    }
    let inner = match (json[0], first_step(path)) {
        (b'"', _) => return find_in_text(&unquoted(json), path, field, out),
        (b'{', _) => {
            let named =
                members(json).filter_map(|(name, value)| Some((value, after_name(path, &name)?)));
            named.max_by_key(|(_, rest)| path.len() - rest.len())
        }
        (b'[', Some((Step::At(at), rest))) => items(json).nth(at).map(|value| (value, rest)),
        (b'[', Some((Step::Each, rest))) => {
            let mut is_found = rest.is_empty();
            for value in items(json) {
                is_found |= find(value, rest, field, out)?;
            }
            return Ok(is_found);
        }
        _ => None,
    };
    match inner {
        Some((value, rest)) => find(value, rest, field, out),
        None => Ok(nothing(out)),
    }
}

/// Like [`find`], for text that may not be JSON at all.
pub fn find_in_text(
    text: &[u8],
    path: &str,
    field: &str,
    out: &mut Strings,
) -> Result<bool, RecordError> {
    match text.trim_ascii() {
        json @ [b'{' | b'[', ..] if Scanner::is_valid(json) => find(json, path, field, out),
        _ => Ok(nothing(out)),
    }
}

fn nothing(out: &mut Strings) -> bool {
    out.push(b"");
    false
}

/// The names and values of a valid JSON object.
pub fn members(object: &[u8]) -> impl Iterator<Item = (Cow<'_, [u8]>, &[u8])> {
    let mut items = items(object);
    std::iter::from_fn(move || Some((unquoted(items.next()?), items.next()?)))
}

/// The elements of a valid array, or an object's names and values alternately.
fn items(json: &[u8]) -> impl Iterator<Item = &[u8]> {
    let (inside, mut at) = (&json[1..json.len() - 1], 0);
    std::iter::from_fn(move || {
        let (start, mut depth) = (at, 0);
        while let Some(&byte) = inside.get(at).filter(|byte| depth > 0 || !b",:".contains(byte)) {
            depth +=
                i32::from(matches!(byte, b'{' | b'[')) - i32::from(matches!(byte, b'}' | b']'));
            at = if byte == b'"' { string_end(inside, at + 1)?.0 } else { at + 1 };
        }
        at += 1;
        Some(inside.get(start..at - 1)?.trim_ascii()).filter(|item| !item.is_empty())
    })
}

/// A string's text, which is empty if it has a bad escape.
fn unquoted(string: &[u8]) -> Cow<'_, [u8]> {
    match string.contains(&b'\\') {
        true => serde_json::from_slice::<String>(string).unwrap_or_default().into_bytes().into(),
        false => string[1..string.len() - 1].into(),
    }
}

/// Appends a value as the text that it is in every format. Null and NaN have none.
pub fn decode(field: &str, written: &[u8], out: &mut Vec<u8>) -> Result<(), RecordError> {
    match written[0] {
        b'{' | b'[' => return Err(not_single_value(field, written)),
        b'n' | b'N' => {}
        b'"' if !written.contains(&b'\\') => out.extend_from_slice(&written[1..written.len() - 1]),
        b'"' => out.extend(
            serde_json::from_slice::<String>(written)
                .map_err(|_| {
                    RecordError::Malformed(format!("field {} has a bad escape", quoted(field)))
                })?
                .bytes(),
        ),
        _ if written.last().is_some_and(u8::is_ascii_alphabetic) => out.extend_from_slice(written),
        // As a float, a long number would lose its last digits.
        _ if written.find_byteset("eE").is_none() => {
            out.extend_from_slice(number::without_trailing_zeros(written))
        }
        _ => match written.to_str_lossy().parse::<f64>() {
            Ok(float) if float.is_finite() => number::push_float(float, out),
            _ => out.extend_from_slice(written),
        },
    }
    Ok(())
}

/// The error for a `field` whose value is the object or array `json`. It suggests a path that goes on.
#[cold]
fn not_single_value(field: &str, json: &[u8]) -> RecordError {
    let advice = if json[0] == b'[' {
        format!(
            "is an array, not a single value; {} gives each element",
            quoted(format!("{field}[]"))
        )
    } else {
        let plain = members(json).find(|(_, value)| !matches!(value[0], b'{' | b'['));
        match plain.or_else(|| members(json).next()) {
            Some((name, _)) => {
                let example = quoted(format!("{field}.{}", name.as_bstr()));
                format!("is an object; name a field in it, as in {example}")
            }
            None => "is an empty object".into(),
        }
    };
    RecordError::NotSingleValue(format!("field {} {advice}", quoted(field)))
}
