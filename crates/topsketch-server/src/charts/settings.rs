//! A chart's window, slice and budget.

use anyhow::Context;
use serde::Deserialize;
use topsketch_engine::slicing::{LiveWindow, MAX_AHEAD_MS, aligned, window_and_slice};
use topsketch_engine::table::{GROUP_OVERHEAD, SUMMARY_OVERHEAD};
use topsketch_engine::units::{parse_duration, parse_size, show_duration, show_exact_size};
use topsketch_wire::MAX_GROUP_BYTES;
use utoipa::ToSchema;

use crate::error::{Result, invalid};

const SECOND: i64 = 1000;
const MAX_WINDOW: i64 = 3660 * 86_400 * SECOND;
/// A week of minutes.
const MAX_SLICES: i64 = 10_080;
pub const MAX_MEMORY: usize = 4 << 20;

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Settings)]
pub struct SettingsRequest {
    /// A whole number of slices, at most 10,080. The default is `1h`.
    pub window: Option<String>,
    /// The length of a slice, in whole seconds. The default is `1m` where that suits the window.
    pub every: Option<String>,
    /// The budget of one group in one slice, from `1KiB` to `4MiB`. The default is `32KiB`.
    pub memory: Option<String>,
}

/// Lengths are in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    pub window: i64,
    pub every: i64,
    pub memory: usize,
}

impl Settings {
    pub fn new(request: &SettingsRequest) -> Result<Self> {
        let length = |name, text: &Option<String>| match text
            .as_deref()
            .map(parse_duration)
            .transpose()
            .context(name)
            .map_err(invalid)?
        {
            Some(length) if !(SECOND..=MAX_WINDOW).contains(&length) || length % SECOND > 0 => {
                Err(invalid(format!("{name} must be whole seconds, from 1s to 3660d")))
            }
            length => Ok(length),
        };
        let (window, every) =
            window_and_slice(length("window", &request.window)?, length("every", &request.every)?);
        let window = window.min(MAX_WINDOW);
        let memory = request.memory.as_deref().map(parse_size).transpose().context("memory");
        let memory = memory.map_err(invalid)?.unwrap_or(32 << 10);

        let (window_text, every_text) = (show_duration(window), show_duration(every));
        if window % every > 0 || window / every > MAX_SLICES {
            return Err(invalid(format!(
                "the window must be a whole number of slices, at most {MAX_SLICES}; {window_text} in slices of {every_text} is not"
            )));
        }
        if !(1 << 10..=MAX_MEMORY).contains(&memory) {
            return Err(invalid("memory must be from 1KiB to 4MiB"));
        }
        Ok(Self { window, every, memory })
    }

    pub fn at(&self, now: i64) -> LiveWindow {
        LiveWindow::new(self.window, self.every, now)
    }

    /// The length of all the slices that are kept: the window, the slice before it, which gives the
    /// previous ranks, and those after it, for clocks that run fast.
    pub fn kept(&self) -> i64 {
        self.every + self.window + aligned(MAX_AHEAD_MS - 1, self.every).1
    }

    pub fn max_group_bytes(&self) -> usize {
        let slices = (self.kept() / self.every) as usize;
        slices * (self.memory + SUMMARY_OVERHEAD) + GROUP_OVERHEAD + MAX_GROUP_BYTES
    }
}

impl std::fmt::Display for Settings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (window, every) = (show_duration(self.window), show_duration(self.every));
        write!(f, "window {window}, every {every}, memory {}", show_exact_size(self.memory))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(json: &str) -> Result<String> {
        Settings::new(&serde_json::from_str(json).unwrap()).map(|settings| settings.to_string())
    }

    #[test]
    fn defaults_suit_what_is_given() {
        for (json, shown) in [
            ("{}", "window 1h, every 1m, memory 32KiB"),
            (r#"{"window":"10s"}"#, "window 10s, every 1s, memory 32KiB"),
            (r#"{"window":"7d"}"#, "window 7d, every 1h, memory 32KiB"),
            (r#"{"every":"1d","memory":"5000"}"#, "window 60d, every 1d, memory 5000B"),
            (
                r#"{"window":"7d","every":"60s","memory":"4MiB"}"#,
                "window 7d, every 1m, memory 4MiB",
            ),
        ] {
            assert_eq!(settings(json).unwrap(), shown);
        }
    }

    #[test]
    fn absurd_settings_are_refused() {
        for json in [
            r#"{"window":"0s"}"#,
            r#"{"every":"500ms"}"#,
            r#"{"window":"90s","every":"1m"}"#,
            r#"{"window":"10081m","every":"1m"}"#,
            r#"{"window":"99999d"}"#,
            r#"{"memory":"1023"}"#,
            r#"{"memory":"4097KiB"}"#,
        ] {
            assert!(settings(json).is_err(), "{json}");
        }
    }
}
