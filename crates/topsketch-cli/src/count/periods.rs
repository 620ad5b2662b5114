//! How time is cut into slices, and which slices a chart covers.

use anyhow::Result;
use clap::ValueEnum;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

const HOUR: i64 = 3_600_000;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Calendar {
    Hour,
    Day,
    /// From Monday
    Week,
    Month,
    Year,
}

#[derive(Clone, Debug)]
pub enum Periods {
    /// Slices of `every`, aligned to the Unix epoch. A chart covers a `window` of them.
    Sliding { window: i64, every: i64 },
    /// A chart covers one slice.
    Calendar(Calendar, TimeZone),
}

impl Periods {
    /// The start and end of the slice that holds `time`.
    pub fn slice(&self, time: i64) -> Result<(i64, i64)> {
        let (calendar, zone) = match self {
            Self::Sliding { every, .. } => {
                let start = time - time.rem_euclid(*every);
                return Ok((start, start + every));
            }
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
    pub fn chart_start(&self, (start, end): (i64, i64)) -> i64 {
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
