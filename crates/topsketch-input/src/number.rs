//! Numbers in fields.

use std::cmp::Ordering;
use std::io::Write;

use bstr::ByteSlice;
use topsketch_engine::units::digits;

use crate::report::RecordError;
use topsketch_engine::text::quoted;

/// A whole number that is not negative, however it is spelt: `3`, ` 3 `, `3.0` or `3e0`.
#[inline]
pub fn weight(text: &[u8], column: usize) -> Result<u64, RecordError> {
    digits(text).map_or_else(|| unusual_weight(text.trim_ascii(), column), Ok)
}

/// A weight that came with no record around it.
#[inline]
pub fn parse_weight(text: &[u8]) -> Result<u64, String> {
    weight(text, 0).map_err(|fault| match fault {
        RecordError::Empty(_) => "the weight is empty".into(),
        RecordError::Malformed(cause) | RecordError::Fatal(cause) => cause,
    })
}

fn unusual_weight(text: &[u8], column: usize) -> Result<u64, RecordError> {
    // A log writes `-` for no size.
    if matches!(text, b"" | b"-") {
        return Err(RecordError::Empty(column));
    }
    let fault = |what| format!("the weight {} {what}", quoted(text));
    let Some(number) = Number::parse(text) else {
        let separated =
            text.iter().all(|byte| byte.is_ascii_digit() || !byte.is_ascii_alphabetic());
        let hint = if separated && text[0].is_ascii_digit() {
            "is not plain digits"
        } else {
            "is not a number"
        };
        return Err(RecordError::Malformed(fault(hint)));
    };
    // As a float, a long decimal would lose its last digits.
    let text = str::from_utf8(text).unwrap_or_default();
    let whole = text.split_once('.').filter(|(_, zeros)| zeros.bytes().all(|byte| byte == b'0'));
    match (whole.map_or(text, |(whole, _)| whole).parse(), number.float) {
        (Ok(weight), _) => Ok(weight),
        (_, ..0.0) => Err(RecordError::Malformed(fault("is negative"))),
        (_, float) if float >= u64::MAX as f64 => {
            Err(RecordError::Fatal(fault("is more than a summary can count")))
        }
        (_, float) if float.fract() == 0.0 && (float == 0.0 || text.contains(['e', 'E'])) => {
            Ok(float as u64)
        }
        _ => Err(RecordError::Malformed(fault("is not a whole number"))),
    }
}

/// A number to compare. Integers compare exactly, however long.
#[derive(Clone, Copy, Debug)]
pub struct Number {
    integer: Option<i128>,
    float: f64,
}

impl Number {
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Self> {
        if let Some(integer) = digits(text) {
            return Some(Self { integer: Some(integer.into()), float: integer as f64 });
        }
        let text = str::from_utf8(text.trim_ascii()).ok()?;
        let float = text.parse().ok().filter(|float: &f64| float.is_finite())?;
        Some(Self { integer: text.parse().ok(), float })
    }

    pub fn compare(self, other: Self) -> Ordering {
        match (self.integer, other.integer) {
            (Some(ours), Some(theirs)) => ours.cmp(&theirs),
            _ => (self.float + 0.0).total_cmp(&(other.float + 0.0)),
        }
    }
}

/// Appends a typed float as a key, so that `42.0` is the `42` of every other format.
pub fn push_float(float: impl std::fmt::Display, out: &mut Vec<u8>) {
    _ = write!(out, "{float}");
}

/// A decimal as a key: `1.50` is `1.5`, and `42.0` is `42`.
pub fn without_trailing_zeros(decimal: &[u8]) -> &[u8] {
    if !decimal.contains(&b'.') {
        return decimal;
    }
    let shorter = decimal.trim_end_with(|digit| digit == '0');
    shorter.strip_suffix(b".").unwrap_or(shorter)
}

#[inline]
pub fn push_integer(integer: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(integer).as_bytes());
}

#[cfg(test)]
mod tests {
    #[test]
    fn weights_are_whole_and_not_negative() {
        let weight = |text: &str| super::weight(text.as_bytes(), 0).ok();
        for (text, value) in
            [("3", 3), (" 3 ", 3), ("3.0", 3), ("+3", 3), ("1.5E+3", 1500), ("-0", 0)]
        {
            assert_eq!(weight(text), Some(value), "{text}");
        }
        assert_eq!(weight("18446744073709551615.00"), Some(u64::MAX));
        for text in
            ["-1", "2.5", "1,000", "x", "NaN", "inf", "18446744073709551616", "9007199254740993.5"]
        {
            assert_eq!(weight(text), None, "{text}");
        }
    }
}
