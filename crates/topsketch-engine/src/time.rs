//! Times, as milliseconds since the Unix epoch.

use anyhow::{Context, Result, anyhow};
use bstr::ByteSlice;
use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::{DateTimeParser, Pieces};
use jiff::tz::{Offset, TimeZone};

use crate::spec::{Spelling, usage};
use crate::text::quoted;
use crate::units::{digits, parse_duration};

/// Spellings beside ISO 8601's, each with the longer before any that it starts with.
const DATES: [&str; 14] = [
    "%d/%b/%Y:",
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%B %d, %Y",
    "%b %d, %Y",
    "%B %d %Y",
    "%b %d %Y",
    "%a, %d %b %Y",
    "%d/%b/%Y",
];
const CLOCKS: [&str; 4] = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];

/// From the year 1 to 9997, which leaves room to round a time to any period.
pub fn is_in_range(time: &i64) -> bool {
    (-62_135_596_800_000..253_339_228_800_000).contains(time)
}

/// Tells the time. A test gives one that it moves itself.
pub type Clock = std::sync::Arc<dyn Fn() -> i64 + Send + Sync>;

/// RFC 3339, in UTC.
pub fn show(time: i64) -> String {
    Timestamp::from_millisecond(time).map_or_else(|_| format!("{time} ms"), |time| time.to_string())
}

/// How to read times.
#[derive(Clone, Debug)]
pub struct Times {
    /// A `strptime` format, instead of the usual spellings.
    pub format: Option<String>,
    /// The zone of times that name none.
    pub zone: TimeZone,
    /// For errors, which name the option that gives a format.
    pub spelling: Spelling,
    /// Tells the present, which gives a year to times that have none.
    pub clock: Option<fn() -> i64>,
}

impl Default for Times {
    fn default() -> Self {
        Self { format: None, zone: TimeZone::UTC, spelling: Spelling::default(), clock: None }
    }
}

impl Times {
    /// A name such as `Europe/Berlin`, an offset such as `+02:00`, or `local`.
    pub fn parse_zone(name: &str) -> Result<TimeZone> {
        if name.eq_ignore_ascii_case("local") {
            return Ok(TimeZone::system());
        }
        let zone = DateTimeParser::new().parse_time_zone(name);
        zone.map_err(|_| anyhow!("a zone reads like Europe/Berlin, UTC, +02:00 or local"))
    }

    /// A time, a time of day today, or a duration before `now`.
    pub fn parse_moment(&self, text: &str, now: i64) -> Result<i64> {
        let usual = Self { format: None, ..self.clone() };
        let time =
            self.reader().read(text.as_bytes()).or_else(|_| usual.reader().read(text.as_bytes()));
        let today = || {
            let (clock, len) = clock(text.trim().as_bytes())?;
            let date = self.zone.to_datetime(Timestamp::from_millisecond(now).ok()?).date();
            instant(date.to_datetime(clock), None, &self.zone).filter(|_| len == text.trim().len())
        };
        time.or_else(|error| today().ok_or(error)).or_else(|error| {
            match (parse_duration(text), error) {
                (Ok(duration), _) => Ok(now - duration),
                (_, TimeError::Ambiguous) => Err(anyhow!(self.explain(error, text.as_bytes()))),
                _ => Err(anyhow!(
                    "give a time such as 2026-03-01T10:00:00Z, or a duration before now such as 15m"
                )),
            }
        })
    }

    /// Refuses a format in which no time could be read, by writing one in it and reading that back.
    pub fn check_format(&self) -> Result<()> {
        let Some(format) = &self.format else { return Ok(()) };
        let sample = Timestamp::from_second(1_772_359_200)?.to_zoned_datetime(TimeZone::UTC);
        let cause = match jiff::fmt::strtime::format(format, &sample) {
            _ if format.replace("%%", "").contains("%Z") => {
                "%Z is a zone's abbreviation, which may mean several; write it out as text and give {tz}, or use %z for an offset"
            }
            Err(_) => "it has a directive that strptime does not",
            Ok(text) if self.formatted(format, text.as_bytes()).is_none() => {
                "it does not give both a month and a day, or cannot be read back"
            }
            Ok(_) => return Ok(()),
        };
        Err(usage(format!(
            "{} {format:?}: {}",
            self.spelling.of("time_format"),
            self.spelling.fill(cause)
        )))
    }

    /// Reads the options `since` and `until`.
    pub fn parse_range(
        &self,
        since: Option<&str>,
        until: Option<&str>,
        now: i64,
    ) -> Result<(Option<i64>, Option<i64>)> {
        let moment = |name, text: &str| {
            let place = || format!("{} {text:?}", self.spelling.of(name));
            self.parse_moment(text, now).with_context(place).map_err(usage)
        };
        let since = since.map(|text| moment("since", text)).transpose()?;
        match (since, until.map(|text| moment("until", text)).transpose()?) {
            (Some(since), Some(until)) if since >= until => {
                Err(usage(self.spelling.fill("{since} must be before {until}")))
            }
            range => Ok(range),
        }
    }

    /// Whether a time that names no zone is read as UTC.
    pub fn is_utc(&self) -> bool {
        self.zone == TimeZone::UTC
    }

    pub fn reader(&self) -> TimeReader<'_> {
        TimeReader { times: self, last_text: Vec::new(), last: Err(TimeError::Blank) }
    }

    /// Says why `text` is not a time.
    pub fn explain(&self, error: TimeError, text: &[u8]) -> String {
        let (text, option) = (quoted(text), self.spelling.of("time_format"));
        match error {
            TimeError::Blank | TimeError::Unknown => {
                format!("{text} is not a time; {option} can describe other spellings")
            }
            TimeError::NotInFormat => format!("{text} is not a time in the given {option}"),
            TimeError::Ambiguous => format!(
                "the date {text} is ambiguous; say how to read it with {option}, such as '%d/%m/%Y %H:%M'"
            ),
        }
    }

    fn parse(&self, text: &[u8]) -> Result<i64, TimeError> {
        let time = match (&self.format, text) {
            (_, b"") => return Err(TimeError::Blank),
            (Some(format), _) => self.formatted(format, text).ok_or(TimeError::NotInFormat)?,
            _ => match unix(text).or_else(|| self.iso(text).map(Ok)) {
                Some(time) => time?,
                None => self.by_weekday_or_month(text).map_or_else(|| self.by_date(text), Ok)?,
            },
        };
        if is_in_range(&time) { Ok(time) } else { Err(TimeError::Unknown) }
    }

    fn formatted(&self, format: &str, text: &[u8]) -> Option<i64> {
        let parts = BrokenDownTime::parse(format, text).ok()?;
        match parts.to_timestamp() {
            Ok(time) => Some(floored(time)),
            Err(_) if parts.year().is_none() && parts.iso_week_year().is_none() => {
                self.in_latest_year(&parts)
            }
            Err(_) => {
                let named = parts.iana_time_zone().map(TimeZone::get).transpose().ok()?;
                instant(parts.to_datetime().ok()?, None, named.as_ref().unwrap_or(&self.zone))
            }
        }
    }

    /// The latest such time that is not in the future.
    fn in_latest_year(&self, parts: &BrokenDownTime) -> Option<i64> {
        let latest = self.clock?() + crate::slicing::MAX_AHEAD_MS;
        let year = TimeZone::UTC.to_datetime(Timestamp::from_millisecond(latest).ok()?).year();
        let (month, day, time) =
            (parts.month()?, parts.day()?, parts.to_time().unwrap_or_default());
        // The 29th of February may be eight years back.
        let dates = (year - 8..=year + 1).rev().filter_map(|year| Date::new(year, month, day).ok());
        dates
            .filter_map(|date| instant(date.to_datetime(time), parts.offset(), &self.zone))
            .find(|&time| time <= latest)
    }

    /// The spellings whose year comes last or not at all: those of ctime, `date`, Twitter and syslog.
    fn by_weekday_or_month(&self, text: &[u8]) -> Option<i64> {
        const FORMATS: [&str; 3] = ["%a %b %e %T%.f %Y", "%a %b %e %T %z %Y", "%b %e %T%.f"];
        text.first().filter(|first| first.is_ascii_alphabetic())?;
        let text = text.replace(" UTC ", " +0000 ").replace(" GMT ", " +0000 ");
        FORMATS.into_iter().find_map(|format| self.formatted(format, &text))
    }

    fn iso(&self, text: &[u8]) -> Option<i64> {
        let pieces = Pieces::parse(text).ok()?;
        let time = pieces.date().to_datetime(pieces.time().unwrap_or_default());
        let offset = pieces.to_numeric_offset();
        let named = if offset.is_none() { pieces.to_time_zone().ok()? } else { None };
        instant(time, offset, named.as_ref().unwrap_or(&self.zone))
    }

    /// A date, then perhaps a time of day, then perhaps a zone.
    fn by_date(&self, text: &[u8]) -> Result<i64, TimeError> {
        let date = |format: &str| {
            let (parts, len) = BrokenDownTime::parse_prefix(format, text).ok()?;
            Some((parts.to_date().ok().filter(|date| date.year() >= 1000)?, len))
        };
        let (date, len) = match DATES.into_iter().find_map(date) {
            Some(found) => found,
            None => day_and_month(text, date)?,
        };
        let rest = text[len..]
            .strip_prefix(b",")
            .or(text[len..].strip_prefix(b"T"))
            .unwrap_or(&text[len..]);
        let rest = rest.trim_ascii_start();
        let (time, len) = clock(rest).unwrap_or((Time::midnight(), 0));
        let offset = match rest[len..].trim_ascii_start() {
            b"" => None,
            b"Z" | b"UTC" | b"GMT" => Some(Offset::UTC),
            // After a date alone, `-05` is as likely an hour as an offset.
            _ if len == 0 => return Err(TimeError::Unknown),
            zone => {
                // Go follows the offset with the zone's name, and perhaps a reading of another clock.
                let zone = match zone.split_once_str(" ") {
                    Some((offset, name))
                        if name.first().is_some_and(|first| {
                            first.is_ascii_uppercase() || b"+-".contains(first)
                        }) =>
                    {
                        offset
                    }
                    _ => zone,
                };
                let offset = |format| BrokenDownTime::parse(format, zone).ok()?.offset();
                Some(
                    ["%z", "%:z", "%:::z"]
                        .into_iter()
                        .find_map(offset)
                        .ok_or(TimeError::Unknown)?,
                )
            }
        };
        instant(date.to_datetime(time), offset, &self.zone).ok_or(TimeError::Unknown)
    }
}

/// The time of day that `text` starts with, and its length. Log4j writes a comma before the fraction.
fn clock(text: &[u8]) -> Option<(Time, usize)> {
    if text.get(8) == Some(&b',') && text.get(9).is_some_and(u8::is_ascii_digit) {
        return clock(&[&text[..8], b".", &text[9..]].concat());
    }
    CLOCKS.into_iter().find_map(|format| {
        let (parts, len) = BrokenDownTime::parse_prefix(format, text).ok()?;
        Some((parts.to_time().ok()?, len))
    })
}

fn instant(time: DateTime, offset: Option<Offset>, zone: &TimeZone) -> Option<i64> {
    let time = offset.map_or_else(|| zone.to_timestamp(time), |offset| offset.to_timestamp(time));
    time.ok().map(floored)
}

fn floored(time: Timestamp) -> i64 {
    time.as_millisecond() - i64::from(time.subsec_nanosecond() % 1_000_000 < 0)
}

/// Seconds since 1970, or by their size milliseconds, microseconds or nanoseconds.
fn unix(text: &[u8]) -> Option<Result<i64, TimeError>> {
    let (whole, fraction) = text.split_at(memchr::memchr(b'.', text).unwrap_or(text.len()));
    let number = digits(whole)?;
    let fraction = fraction.get(1..).unwrap_or_default();
    if !fraction.iter().all(u8::is_ascii_digit) {
        return None;
    }
    // 20260301 is more likely a date than a moment in 1970.
    if matches!(whole.len(), 8 | 12 | 14 | 17)
        && (19..=21).contains(&digits(&whole[..2])?)
        && Pieces::parse(&whole[..8]).is_ok()
    {
        return Some(Err(TimeError::Ambiguous));
    }
    let milliseconds = fraction
        .iter()
        .chain(b"000")
        .take(3)
        .fold(0, |sum, byte| 10 * sum + u64::from(byte - b'0'));
    Some(Ok(match number {
        ..100_000_000_000 => 1000 * number + milliseconds,
        100_000_000_000..100_000_000_000_000 => number,
        100_000_000_000_000..100_000_000_000_000_000 => number / 1000,
        _ => number / 1_000_000,
    } as i64))
}

/// A date that starts with two numbers, if it means the same whichever is the month.
fn day_and_month(
    text: &[u8],
    date: impl Fn(&str) -> Option<(Date, usize)>,
) -> Result<(Date, usize), TimeError> {
    let mut readings =
        ["%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"].into_iter().filter_map(date);
    let short_year = |format| {
        BrokenDownTime::parse_prefix(format, text).is_ok_and(|(parts, _)| parts.to_date().is_ok())
    };
    match readings.next() {
        Some(first) if readings.all(|other| other == first) => Ok(first),
        Some(_) => Err(TimeError::Ambiguous),
        None if ["%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%m-%y", "%d-%b-%y", "%d %b %y"]
            .into_iter()
            .any(|format| has_short_year(text) && short_year(format)) =>
        {
            Err(TimeError::Ambiguous)
        }
        None => Err(TimeError::Unknown),
    }
}

fn has_short_year(text: &[u8]) -> bool {
    text.split(|byte| !byte.is_ascii_alphanumeric()).nth(2).is_some_and(|year| year.len() == 2)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeError {
    Blank,
    Unknown,
    NotInFormat,
    Ambiguous,
}

/// Remembers the last time, since neighbouring records often share one.
pub struct TimeReader<'a> {
    times: &'a Times,
    last_text: Vec<u8>,
    last: Result<i64, TimeError>,
}

impl TimeReader<'_> {
    #[inline]
    pub fn read(&mut self, text: &[u8]) -> Result<i64, TimeError> {
        if text != self.last_text {
            self.last = self.times.parse(text.trim_ascii());
            text.clone_into(&mut self.last_text);
        }
        self.last
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(times: &Times, text: &str) -> Result<String, TimeError> {
        times.reader().read(text.as_bytes()).map(show)
    }

    #[test]
    fn every_spelling_gives_the_same_time() {
        for text in [
            "2026-03-01T10:00:00Z",
            "2026-03-01T12:00:00+02:00",
            "2026-03-01 10:00",
            " 2026-03-01 10:00:00.000 ",
            "1 Mar 2026 10:00",
            "1 MARCH 2026 10:00",
            "01-Mar-2026 10:00:00",
            "Mar 1, 2026 10:00 AM",
            "March 1, 2026, 10:00:00 am",
            "01/Mar/2026:05:00:00 -0500",
            "Sun, 01 Mar 2026 10:00:00 GMT",
            "2026/03/01 10:00",
            "2026-3-1 10:00",
            "01.03.2026 10:00",
            "2026-03-01 10:00:00 UTC",
            "2026-03-01 11:00:00 +01:00",
            "2026-03-01T11:00:00[Europe/Berlin]",
            "Sun Mar  1 10:00:00 2026",
            "Sun Mar 01 10:00:00 UTC 2026",
            "Sun Mar 01 11:00:00 +0100 2026",
            "2026-03-01 11:00:00.000000000 +0100 CET m=+0.000012",
            "2026-03-01 10:00:00,000",
            "01 Mar 2026 10:00:00,000",
            "1772359200",
            "1772359200.0",
            "1772359200000",
            "1772359200000000000",
        ] {
            assert_eq!(
                read(&Times::default(), text).as_deref(),
                Ok("2026-03-01T10:00:00Z"),
                "{text}"
            );
        }
        assert_eq!(read(&Times::default(), "2026-03-01").unwrap(), "2026-03-01T00:00:00Z");
        assert_eq!(read(&Times::default(), "1772359200.25").unwrap(), "2026-03-01T10:00:00.25Z");
        assert_eq!(read(&Times::default(), "3/25/2026").unwrap(), "2026-03-25T00:00:00Z");
    }

    #[test]
    fn doubtful_dates_are_never_guessed() {
        for text in ["01/03/2026", "1/3/2026 10:00", "01-03-2026", "1/3/26", "1-Mar-26", "20260301"]
        {
            assert_eq!(read(&Times::default(), text), Err(TimeError::Ambiguous), "{text}");
        }
        for text in ["202603011000", "20260301100000", "20260301100000123"] {
            assert_eq!(read(&Times::default(), text), Err(TimeError::Ambiguous), "{text}");
        }
        assert_eq!(read(&Times::default(), "2026-03-01-05"), Err(TimeError::Unknown));
        for text in
            ["soon", "2026-02-30", "31/02/2026", "2026-03-01 25:00", "2026-03-01 10:00 PST", "-5"]
        {
            assert_eq!(read(&Times::default(), text), Err(TimeError::Unknown), "{text}");
        }
    }

    #[test]
    fn what_a_time_leaves_out_comes_from_the_present() {
        let (zone, now) = (Times::parse_zone("+11:00").unwrap(), || 1_772_377_200_000);
        let times = Times { zone, clock: Some(now), ..Times::default() };
        // There it is 02:00 on 2 March 2026.
        assert_eq!(read(&times, "Mar  2 01:59:00").unwrap(), "2026-03-01T14:59:00Z");
        assert_eq!(read(&times, "Mar  2 02:02:00").unwrap(), "2025-03-01T15:02:00Z");
        assert_eq!(read(&times, "Feb 29 11:00:00").unwrap(), "2024-02-29T00:00:00Z");
        assert_eq!(show(times.parse_moment("14:05", now()).unwrap()), "2026-03-02T03:05:00Z");
        for (format, works) in [
            ("%b %e %H:%M:%S", true),
            ("%s", true),
            ("%F %T %Z", false),
            ("%H:%M", false),
            ("%F %!", false),
        ] {
            let checked = Times { format: Some(format.into()), ..times.clone() }.check_format();
            assert_eq!(checked.is_ok(), works, "{format}");
        }
    }

    #[test]
    fn a_format_and_a_zone_apply() {
        let times = Times {
            format: Some("%d/%m/%Y %H:%M".into()),
            zone: Times::parse_zone("+01:00").unwrap(),
            ..Times::default()
        };
        assert_eq!(read(&times, "01/03/2026 11:00").unwrap(), "2026-03-01T10:00:00Z");
        assert_eq!(show(times.parse_moment("2026-03-01", 0).unwrap()), "2026-02-28T23:00:00Z");
        let named = Times { format: Some("%F %R %Q".into()), ..times };
        assert_eq!(read(&named, "2026-03-01 19:00 Asia/Tokyo").unwrap(), "2026-03-01T10:00:00Z");
    }
}
