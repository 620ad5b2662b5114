//! A chart's window, slice and budget.

use serde::Deserialize;
use topsketch_engine::slicing::{LiveWindow, MAX_AHEAD_MS, aligned, window_and_slice};
use topsketch_engine::table::{GROUP_OVERHEAD, SUMMARY_OVERHEAD};
use topsketch_engine::text::grouped;
use topsketch_engine::units::{
    parse_duration, parse_size, show_duration, show_exact_size, show_size,
};
use topsketch_wire::{MAX_GROUP_BYTES, MAX_SUMMARY_BYTES};
use utoipa::ToSchema;

use super::tables::ALL_GROUPS_FACTOR;
use super::words::parse_optional;
use crate::error::{Result, invalid};

const SECOND: i64 = 1000;
const MAX_WINDOW: i64 = 3660 * 86_400 * SECOND;
/// A week of minutes.
const MAX_SLICES: i64 = 10_080;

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
    /// The most that the whole chart may take, from `64KiB`. At that limit its summaries shrink.
    pub max_memory: Option<String>,
}

/// Lengths are in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    pub window: i64,
    pub every: i64,
    pub memory: usize,
    pub max_memory: Option<usize>,
}

impl Settings {
    pub fn new(request: &SettingsRequest) -> Result<Self> {
        let length = |name, text: &Option<String>| match parse_optional(
            name,
            text.as_deref(),
            parse_duration,
        )? {
            Some(length) if !(SECOND..=MAX_WINDOW).contains(&length) || length % SECOND > 0 => {
                Err(invalid(format!("{name} must be whole seconds, from 1s to 3660d")))
            }
            length => Ok(length),
        };
        let (window, every) =
            window_and_slice(length("window", &request.window)?, length("every", &request.every)?);
        let window = window.min(MAX_WINDOW);
        let memory =
            parse_optional("memory", request.memory.as_deref(), parse_size)?.unwrap_or(32 << 10);

        let (window_text, every_text) = (show_duration(window), show_duration(every));
        if window % every > 0 || window / every > MAX_SLICES {
            return Err(invalid(format!(
                "the window must be a whole number of slices, at most {MAX_SLICES}; {window_text} in slices of {every_text} is not"
            )));
        }
        if !(1 << 10..=MAX_SUMMARY_BYTES).contains(&memory) {
            return Err(invalid("memory must be from 1KiB to 4MiB"));
        }
        let max_memory = parse_optional("max_memory", request.max_memory.as_deref(), parse_size)?;
        if max_memory.is_some_and(|bytes| bytes < 64 << 10) {
            return Err(invalid("max_memory must be at least 64KiB"));
        }
        Ok(Self { window, every, memory, max_memory })
    }

    /// Whether a request for `asked` finds these. It need not name the limit on memory.
    pub fn meet(self, asked: Self) -> bool {
        self == Self { max_memory: asked.max_memory.or(self.max_memory), ..asked }
    }

    /// Says so if even one busy group would not fit in the server's `memory`.
    pub fn warning(&self, memory: usize) -> Option<String> {
        let limit = memory.min(self.max_memory.unwrap_or(memory));
        let needed = |every| (1 + ALL_GROUPS_FACTOR) * Self { every, ..*self }.max_group_bytes();
        if needed(self.every) <= limit {
            return None;
        }
        let longer =
            [10, 60, 300, 900, 3600, 6 * 3600, 86_400, 7 * 86_400].map(|seconds| seconds * SECOND);
        let fits =
            longer.into_iter().find(|&every| self.window % every == 0 && needed(every) <= limit);
        Some(format!(
            "with {} slices, one busy group can take the chart to {}, and the limit is {}; there its summaries shrink, which widens their bounds. Try {}",
            grouped((self.window / self.every) as u64),
            show_size(needed(self.every)),
            show_size(limit),
            fits.map_or("a smaller memory".into(), |every| format!(
                "every {}",
                show_duration(every)
            ))
        ))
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
        write!(f, "window {window}, every {every}, memory {}", show_exact_size(self.memory))?;
        self.max_memory
            .iter()
            .try_for_each(|&bytes| write!(f, ", max_memory {}", show_exact_size(bytes)))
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
