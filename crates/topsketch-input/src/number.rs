//! Numbers in fields.

use std::cmp::Ordering;
use std::io::Write;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;
use topsketch_engine::text::quoted;
use topsketch_engine::units::digits;

use crate::report::RecordError;

/// What a source's `1,200` and `1.000` mean.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Separators {
    /// A point starts the decimals, and a lone comma may too.
    #[default]
    Unknown,
    /// A table with commas between its columns has decimal points, so a comma in a number is for
    /// thousands.
    CommaTable,
    /// Semicolons between columns are mostly a sign of decimal commas, so either may be for thousands.
    SemicolonTable,
}

/// Whether `text` has a single comma or point that could be for thousands as well as for decimals.
pub fn is_ambiguous(text: &[u8], separators: Separators) -> bool {
    let marks: &[u8] = match separators {
        Separators::CommaTable => b"",
        Separators::Unknown => b",",
        Separators::SemicolonTable => b",.",
    };
    let Some((whole, [mark, decimals @ ..])) = text.split_at_checked(text.len().wrapping_sub(4))
    else {
        return false;
    };
    marks.contains(mark)
        && whole.len() <= 3
        && !whole.starts_with(b"0")
        && digits(whole).and(digits(decimals)).is_some()
}

/// A number with thousands separators or a decimal comma, rewritten with neither. `None` if it is
/// not such a number, or is ambiguous.
fn without_separators(text: &[u8], separators: Separators) -> Option<Vec<u8>> {
    // Groups have three digits, or in India two before the last.
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        let grouped = |mark| format!(r"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{2,3}})*{mark}[0-9]{{3}}");
        let [comma, point, blank] = [",", r"\.", r"[ '’_\u{a0}\u{202f}]"].map(grouped);
        let spellings = format!(
            r"({comma})(\.[0-9]+)?|({point})(,[0-9]+)?|({blank})([.,][0-9]+)?|([0-9]+)(,[0-9]+)"
        );
        Regex::new(&format!("^([-+])?(?:{spellings})$")).expect("the pattern is valid")
    });
    let is_candidate = matches!(text.last(), Some(b'0'..=b'9'))
        && !is_ambiguous(text.strip_prefix(b"-").unwrap_or(text), separators);
    let parts = is_candidate.then(|| NUMBER.captures(text))??;
    // A number in another locale's spelling shows that the source's other numbers may be misread
    // too.
    let is_foreign = match separators {
        Separators::CommaTable => parts.get(4).or(parts.get(9)).is_some(),
        Separators::Unknown => parts.get(4).is_some(),
        Separators::SemicolonTable => false,
    };
    if is_foreign {
        return None;
    }
    let mut plain = Vec::new();
    for (at, part) in
        parts.iter().enumerate().skip(1).filter_map(|(at, part)| Some((at, part?.as_bytes())))
    {
        match at {
            1 => plain.extend(part),
            _ if at % 2 == 0 => plain.extend(part.iter().filter(|byte| byte.is_ascii_digit())),
            _ => plain.extend([b".", &part[1..]].concat()),
        }
    }
    Some(plain)
}

/// A whole number that is not negative, however it is spelt: `3`, ` 3 `, `3.0`, `3e0` or `3 000`.
#[inline]
pub fn weight(text: &[u8], column: usize, separators: Separators) -> Result<u64, RecordError> {
    digits(text).map_or_else(|| unusual_weight(text.trim_ascii(), column, separators), Ok)
}

/// Parses a weight that is not a field of a record, such as an argument of a Redis command.
#[inline]
pub fn parse_weight(text: &[u8]) -> Result<u64, String> {
    let plain = || plain_weight(text.trim_ascii(), text.trim_ascii(), 0);
    digits(text).map_or_else(plain, Ok).map_err(|error| match error {
        RecordError::Malformed(cause)
        | RecordError::Fractional(cause)
        | RecordError::Fatal(cause) => cause,
        _ => "the weight is empty".into(),
    })
}

fn unusual_weight(text: &[u8], column: usize, separators: Separators) -> Result<u64, RecordError> {
    if is_ambiguous(text, separators) {
        let cause = "is ambiguous: its separator may be for thousands or for decimals; write it as plain digits";
        return Err(RecordError::Malformed(format!("the weight {} {cause}", quoted(text))));
    }
    let rewritten = Number::parse(text).is_none().then(|| without_separators(text, separators));
    plain_weight(rewritten.flatten().as_deref().unwrap_or(text), text, column)
}

/// `text` has no separators, and stands for what was `written`.
fn plain_weight(text: &[u8], written: &[u8], column: usize) -> Result<u64, RecordError> {
    // A log writes `-` for no size.
    if matches!(text, b"" | b"-") {
        return Err(RecordError::Empty(column));
    }
    let error = |what| format!("the weight {} {what}", quoted(written));
    let Some(number) = Number::parse(text) else {
        let separated =
            text.iter().all(|byte| byte.is_ascii_digit() || !byte.is_ascii_alphabetic());
        let hint = if separated && text[0].is_ascii_digit() {
            "is not plain digits"
        } else {
            "is not a number"
        };
        return Err(RecordError::Malformed(error(hint)));
    };
    // As a float, a long decimal would lose its last digits.
    let text = str::from_utf8(text).unwrap_or_default();
    let whole = text.split_once('.').filter(|(_, zeros)| zeros.bytes().all(|byte| byte == b'0'));
    match (whole.map_or(text, |(whole, _)| whole).parse(), number.float) {
        (Ok(weight), _) => Ok(weight),
        (_, ..0.0) => Err(RecordError::Malformed(error("is negative"))),
        (_, float) if float >= u64::MAX as f64 => {
            Err(RecordError::Fatal(error("is more than a summary can count")))
        }
        (_, float) if float.fract() == 0.0 && (float == 0.0 || text.contains(['e', 'E'])) => {
            Ok(float as u64)
        }
        _ => Err(RecordError::Fractional(error("is not a whole number"))),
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

    /// Like [`Number::parse`], for a field, which may have thousands separators or a decimal comma.
    #[inline]
    pub fn parse_field(text: &[u8], separators: Separators) -> Option<Self> {
        Self::parse(text)
            .or_else(|| Self::parse(&without_separators(text.trim_ascii(), separators)?))
    }

    pub fn compare(self, other: Self) -> Ordering {
        match (self.integer, other.integer) {
            (Some(ours), Some(theirs)) => ours.cmp(&theirs),
            _ => (self.float + 0.0).total_cmp(&(other.float + 0.0)),
        }
    }
}

/// A number as its digits times a power of ten. As floats, 0.285 times 100 would round to 28.
#[derive(Clone, Copy)]
pub struct Decimal {
    digits: i128,
    exponent: i32,
}

impl Decimal {
    /// Digits after the first 19 are dropped, so that a product of two always fits.
    pub fn parse(text: &[u8], separators: Separators) -> Option<Self> {
        let text = text.trim_ascii();
        if is_ambiguous(text, separators) {
            return None;
        } else if Number::parse(text).is_none() {
            return Self::parse(&without_separators(text, separators)?, Separators::CommaTable);
        }
        let text = text.to_str().ok()?;
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (mut digits, mut exponent) = (0, i32::from(exponent.parse::<i16>().ok()?));
        exponent -= mantissa.split_once('.').map_or(0, |(_, decimals)| decimals.len() as i32);
        for digit in mantissa.bytes().filter(u8::is_ascii_digit) {
            if digits < 10i128.pow(18) {
                digits = 10 * digits + i128::from(digit - b'0');
            } else {
                exponent += 1;
            }
        }
        Some(Self { digits: if text.starts_with('-') { -digits } else { digits }, exponent })
    }

    /// Appends the product, rounded to a whole number. A half goes away from zero.
    pub fn push_times(self, factor: Self, out: &mut Vec<u8>) {
        let (digits, exponent) = (self.digits * factor.digits, self.exponent + factor.exponent);
        let power = 10i128.checked_pow(exponent.unsigned_abs());
        let product = match exponent {
            0.. if digits != 0 => power.and_then(|power| digits.checked_mul(power)),
            _ => Some(power.map_or(0, |power| (digits + digits.signum() * (power / 2)) / power)),
        };
        match product {
            Some(product) => push_integer(product, out),
            None => _ = write!(out, "{digits}e{exponent}"),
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
        let weight =
            |text: &str| super::weight(text.as_bytes(), 0, super::Separators::Unknown).ok();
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
