//! The values that clients write, which mean the same on every port.

use anyhow::Context;
use topsketch_input::quoted;
use topsketch_input::time::{TimeReader, Times};
use topsketch_input::units::parse_duration;
use topsketch_wire::Cut;

use super::Range;
use super::answers::MAX_ROWS;
use crate::refusal::{Result, invalid};

impl Range {
    pub fn parse(group: Option<Vec<u8>>, window: Option<&str>, end: Option<&str>) -> Result<Self> {
        // A query string turns the `+` of a zone into a blank.
        let moment = |text: &str| {
            let times = Times::default();
            times.parse_moment(text).or_else(|_| times.parse_moment(&text.replace(' ', "+")))
        };
        Ok(Self {
            group: group.filter(|group| !group.is_empty()),
            window: window.map(parse_duration).transpose().context("window").map_err(invalid)?,
            end: end.map(moment).transpose().context("end").map_err(invalid)?,
        })
    }
}

pub fn parse_cut(k: Option<&str>, above: Option<&str>) -> Result<Cut> {
    match (k.map(str::parse), above) {
        (None, None) => Ok(Cut::Top(10)),
        (Some(Ok(k @ 1..=MAX_ROWS)), None) => Ok(Cut::Top(k)),
        (Some(_), None) => Err(invalid(format!("k must be from 1 to {MAX_ROWS}"))),
        (None, Some(above)) => Cut::above(above).context("above").map_err(invalid),
        (Some(_), Some(_)) => Err(invalid("give k or above, not both")),
    }
}

#[inline]
pub fn parse_time(times: &mut TimeReader, text: &[u8]) -> Result<i64> {
    times
        .read(text)
        .map_err(|_| invalid(format!("the time {} is not RFC 3339 or Unix seconds", quoted(text))))
}
