//! How time is cut into slices, which slices a chart covers, and which events are late or in the
//! future.

use std::str::FromStr;

use anyhow::{Result, bail, ensure};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use crate::spec::{Spelling, usage};
use crate::units::parse_duration;

const HOUR: i64 = 3_600_000;
const MOST_STEPS: i64 = 100_000;

/// A start and an end, which is not included, in milliseconds since the Unix epoch.
pub type Slice = (i64, i64);

/// The one slice of events that are not split by time.
pub const ALL_TIME: Slice = (i64::MIN, i64::MAX);

/// How far after a server's clock an event's time may be.
pub const MAX_AHEAD_MS: i64 = 60_000;

/// The slice of length `every` that holds `time`. Slices are aligned to the Unix epoch.
#[inline]
pub fn aligned(time: i64, every: i64) -> Slice {
    let start = time - time.rem_euclid(every);
    (start, start + every)
}

/// A window's length and its slices', in milliseconds, where a user gave one or neither.
pub fn window_and_slice(window: Option<i64>, every: Option<i64>) -> (i64, i64) {
    let [second, minute, hour, day] = [1000, 60_000, 3_600_000, 86_400_000];
    let sixty = every.filter(|every| hour % every > 0).map(|every| every.saturating_mul(60));
    let window = window.or(sixty).unwrap_or(hour);
    let suits = |every: &i64| window % every == 0 && window / every <= 1440;
    (window, every.or([minute, hour, day].into_iter().find(suits)).unwrap_or(second))
}

/// How much of a window counts as now for rising keys, unless the user says: a sixth, in whole slices.
pub fn default_recent(window: i64, every: i64) -> i64 {
    (window / every / 6).max(1) * every
}

/// The window that ends with the slice of a clock's time, as a server and its edges see it.
#[derive(Clone, Copy)]
pub struct LiveWindow {
    pub every: i64,
    /// Earlier events are late.
    pub start: i64,
    /// Events from this time on are in the future.
    pub future: i64,
    /// The slice that was last asked for.
    last: Slice,
}

pub enum Arrival {
    Late,
    Timely(Slice),
    Future,
}

impl LiveWindow {
    pub fn new(window: i64, every: i64, now: i64) -> Self {
        let last = aligned(now, every);
        Self { every, start: last.1 - window, future: now + MAX_AHEAD_MS, last }
    }

    #[inline]
    pub fn place(&mut self, time: i64) -> Arrival {
        if time >= self.future {
            return Arrival::Future;
        }
        if time < self.start {
            return Arrival::Late;
        }
        if !(self.last.0..self.last.1).contains(&time) {
            self.last = aligned(time, self.every);
        }
        Arrival::Timely(self.last)
    }
}

/// Finds the slices of events' times. Neighbours mostly share one, so it keeps the last.
#[derive(Clone)]
pub struct Slicer {
    pub periods: Option<Periods>,
    pub last: Slice,
}

impl Slicer {
    /// Without `periods`, every event is in [`ALL_TIME`].
    pub fn new(periods: Option<Periods>) -> Self {
        Self { last: if periods.is_some() { (0, 0) } else { ALL_TIME }, periods }
    }

    #[inline]
    pub fn slice(&mut self, time: i64) -> Result<Slice> {
        if !(self.last.0..self.last.1).contains(&time)
            && let Some(periods) = &self.periods
        {
            self.last = periods.slice(time)?;
        }
        Ok(self.last)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Calendar {
    Hour,
    Day,
    /// From Monday.
    Week,
    Month,
    Year,
}

impl FromStr for Calendar {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match &name.to_lowercase()[..] {
            "hour" => Self::Hour,
            "day" => Self::Day,
            "week" => Self::Week,
            "month" => Self::Month,
            "year" => Self::Year,
            _ => bail!("a period is hour, day, week, month or year"),
        })
    }
}

#[derive(Clone, Debug)]
pub enum Periods {
    /// Slices of `every`. A chart covers a `window` of them.
    Sliding { window: i64, every: i64 },
    /// A chart covers one slice.
    Calendar(Calendar, TimeZone),
}

/// Reads the length of a window or a step.
pub fn parse_length(text: &str) -> Result<i64> {
    let length = parse_duration(text)?;
    ensure!((1..=366 * 24 * HOUR).contains(&length), "it must be from 1ms to 366d");
    Ok(length)
}

impl Periods {
    /// From the options of these names. Either length alone gives windows that do not overlap.
    pub fn new(
        [window, every]: [Option<i64>; 2],
        per: Option<Calendar>,
        zone: &TimeZone,
        spelling: Spelling,
    ) -> Result<Option<Self>> {
        let refuse = |sentence| Err(usage(spelling.fill(sentence)));
        match (per, window.or(every).zip(every.or(window))) {
            (Some(_), Some(_)) => refuse("{per} cannot be used with {window} or {every}"),
            (_, Some((window, every))) if window % every != 0 => {
                refuse("{window} must be a whole number of {every} steps")
            }
            (_, Some((window, every))) if window / every > MOST_STEPS => {
                refuse("{window} can have at most 100000 steps; raise {every}")
            }
            (_, Some((window, every))) => Ok(Some(Self::Sliding { window, every })),
            (per, None) => Ok(per.map(|calendar| Self::Calendar(calendar, zone.clone()))),
        }
    }

    /// The slice that holds `time`.
    pub fn slice(&self, time: i64) -> Result<Slice> {
        let (calendar, zone) = match self {
            Self::Sliding { every, .. } => return Ok(aligned(time, *every)),
            Self::Calendar(calendar, zone) => (calendar, zone),
        };
        let local = Timestamp::from_millisecond(time)?.to_zoned_datetime(zone.clone());
        let date = local.date();
        let (first, length) = match calendar {
            Calendar::Hour => {
                // A zone's offset may change by half an hour, which makes that hour a short one.
                let start =
                    time - (time + 1000 * i64::from(local.offset().seconds())).rem_euclid(HOUR);
                let before = zone.preceding(Timestamp::from_millisecond(time + 1)?).next();
                let after = zone.following(local.timestamp()).next();
                let [before, after] = [before, after]
                    .map(|change| change.map(|change| change.timestamp().as_millisecond()));
                return Ok((
                    start.max(before.unwrap_or(i64::MIN)),
                    (start + HOUR).min(after.unwrap_or(i64::MAX)),
                ));
            }
            Calendar::Day => (date, 1.day()),
            Calendar::Week => {
                (date.checked_sub(date.weekday().to_monday_zero_offset().days())?, 1.week())
            }
            Calendar::Month => (date.first_of_month(), 1.month()),
            Calendar::Year => (date.first_of_year(), 1.year()),
        };
        let midnight =
            |date: jiff::civil::Date| anyhow::Ok(zone.to_timestamp(date.into())?.as_millisecond());
        let (start, end) = (midnight(first)?, midnight(first.checked_add(length)?)?);
        // Where clocks go back across midnight, the repeated minutes belong to the new day.
        if time >= end { self.slice(time + HOUR) } else { Ok((start, end)) }
    }

    /// The start of the chart that ends with `slice`.
    pub fn chart_start(&self, (start, end): Slice) -> i64 {
        match self {
            Self::Sliding { window, .. } => end - window,
            Self::Calendar(..) => start,
        }
    }

    /// Whether an event is in several charts.
    pub fn overlap(&self) -> bool {
        matches!(self, Self::Sliding { window, every } if window > every)
    }
}
