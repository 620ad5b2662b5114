//! Numbers, sizes and durations, as people write them.

use anyhow::{Context, Result, anyhow};
use bytesize::ByteSize;
use jiff::{Span, SpanRelativeTo};

/// Up to 19 decimal digits, which always fit.
#[inline]
pub fn digits(text: &[u8]) -> Option<u64> {
    let digit =
        |sum: u64, byte: &u8| byte.is_ascii_digit().then(|| 10 * sum + u64::from(byte - b'0'));
    if matches!(text.len(), 1..20) { text.iter().try_fold(0, digit) } else { None }
}

/// Such as `64KiB`, `1.5 MB` or `4096`.
pub fn parse_size(text: &str) -> Result<usize> {
    let size = text.trim().parse::<ByteSize>().ok().and_then(|size| size.as_u64().try_into().ok());
    size.context("a size reads like 64KiB, 4MiB or 50000")
}

/// Such as `64 KiB` or `53.1 KiB`.
pub fn show_size(bytes: usize) -> String {
    ByteSize(bytes as u64).to_string().replace(".0 ", " ")
}

/// Such as `32KiB` or `5000B`, which reads back as the same size.
pub fn show_exact_size(bytes: usize) -> String {
    in_largest_unit(bytes as i64, &[(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")], "B")
}

/// Such as `90s` or `7d`, from milliseconds.
pub fn show_duration(length: i64) -> String {
    in_largest_unit(
        length,
        &[(86_400_000, "d"), (3_600_000, "h"), (60_000, "m"), (1000, "s")],
        "ms",
    )
}

fn in_largest_unit(amount: i64, units: &[(i64, &str)], least: &str) -> String {
    let whole = units.iter().copied().find(|(unit, _)| amount >= *unit && amount % unit == 0);
    let (unit, name) = whole.unwrap_or((1, least));
    format!("{}{name}", amount / unit)
}

/// Such as `90s`, `1h30m` or `7d`, in milliseconds. A day is 24 hours.
pub fn parse_duration(text: &str) -> Result<i64> {
    let span = text.trim().to_lowercase().parse::<Span>().ok().filter(|span| !span.is_negative());
    let duration = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
    match duration {
        Some(duration) if duration.subsec_nanos() % 1_000_000 == 0 => {
            Ok(duration.as_millis().try_into()?)
        }
        _ => Err(anyhow!(
            "a duration reads like 90s, 15m, 1h or 7d, in units from ms to weeks, up to 10,000 years"
        )),
    }
}
