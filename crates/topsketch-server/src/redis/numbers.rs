//! Numbers as Redis reads and writes them.

/// Only the canonical spelling: no `+`, no leading zero, no `-0`.
#[inline]
pub fn integer(text: &[u8]) -> Option<i64> {
    match text {
        [digit @ b'0'..=b'9'] => Some((digit - b'0').into()),
        [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] => str::from_utf8(text).ok()?.parse().ok(),
        _ => None,
    }
}

/// As C's `strtod` reads it, so also in hexadecimal.
pub fn float(text: &[u8]) -> Option<f64> {
    let text = str::from_utf8(text).ok().filter(|text| text.len() <= 5000)?.to_ascii_lowercase();
    let Some(hexadecimal) = text.strip_prefix('+').unwrap_or(&text).strip_prefix("0x") else {
        return text.parse().ok();
    };
    let (digits, exponent) = hexadecimal.split_once('p').unwrap_or((hexadecimal, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let value = u128::from_str_radix(&format!("{whole}{fraction}"), 16)
        .ok()
        .filter(|_| !digits.contains('+'))?;
    Some(
        value as f64
            * (f64::from(exponent.parse::<i32>().ok()?) - 4.0 * fraction.len() as f64).exp2(),
    )
}

/// A value from 0 to 1, in the fewest digits that give it back.
pub fn show_fraction(value: f64) -> String {
    let plain = value.to_string();
    if value >= 0.001 || plain.len() <= "0.000001".len() { plain } else { format!("{value:e}") }
}
