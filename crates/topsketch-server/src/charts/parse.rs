//! Parses the parameters that HTTP and the Redis port share.

use anyhow::Context;
use topsketch_engine::rising::Threshold;
use topsketch_engine::spec::Spelling;
use topsketch_engine::text::quoted;
use topsketch_engine::time::{TimeReader, Times};
use topsketch_engine::units::parse_duration;
use topsketch_engine::{Limit, MAX_ROWS, RisingQuery};

use super::Range;
use super::query::RisingKeys;
use crate::error::{Result, invalid};

impl Range {
    pub fn parse(
        group: Option<Vec<u8>>,
        window: Option<&str>,
        end: Option<&str>,
        now: i64,
    ) -> Result<Self> {
        // A query string turns the `+` of a zone into a blank.
        let moment = |text: &str| {
            let times = Times::default();
            times
                .parse_moment(text, now)
                .or_else(|_| times.parse_moment(&text.replace(' ', "+"), now))
        };
        Ok(Self {
            group: group.filter(|group| !group.is_empty()),
            window: parse_optional("window", window, parse_duration)?,
            end: parse_optional("end", end, moment)?,
            is_recent: false,
        })
    }
}

impl RisingKeys {
    pub fn parse([k, above, rank, baseline]: [Option<String>; 4]) -> Result<Self> {
        let k = k.map(|k| parse_limit(Some(&k), None)).transpose()?.map(Limit::rows);
        let above = parse_optional("above", above.as_deref(), Threshold::parse)?;
        let rank = rank.as_deref().map(str::parse).transpose()?.unwrap_or_default();
        Ok(Self {
            query: RisingQuery::new(k, above, rank, Spelling::Keywords)?,
            baseline: parse_optional("baseline", baseline.as_deref(), parse_duration)?,
            has_sparklines: false,
            allows_empty_side: false,
        })
    }
}

/// Reads `true` or `false`.
pub fn parse_switch(name: &'static str, text: Option<&str>) -> Result<Option<bool>> {
    parse_optional(name, text, |text| {
        text.to_lowercase().parse().ok().context("give true or false")
    })
}

/// Reads a value that may be left out. An error starts with its `name`.
pub(super) fn parse_optional<T>(
    name: &'static str,
    text: Option<&str>,
    parse: impl FnOnce(&str) -> anyhow::Result<T>,
) -> Result<Option<T>> {
    text.map(parse).transpose().context(name).map_err(invalid)
}

pub fn parse_limit(k: Option<&str>, above: Option<&str>) -> Result<Limit> {
    match (k.map(str::parse), above) {
        (None, None) => Ok(Limit::default()),
        (Some(Ok(k @ 1..=MAX_ROWS)), None) => Ok(Limit::Top(k)),
        (Some(_), None) => Err(invalid(format!("k must be from 1 to {MAX_ROWS}"))),
        (None, Some(above)) => Limit::above(above).context("above").map_err(invalid),
        (Some(_), Some(_)) => Err(invalid("give k or above, not both")),
    }
}

#[inline]
pub fn parse_time(times: &mut TimeReader, text: &[u8]) -> Result<i64> {
    times
        .read(text)
        .map_err(|_| invalid(format!("the time {} is not RFC 3339 or Unix seconds", quoted(text))))
}
