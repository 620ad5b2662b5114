//! A chart's settings: how they are read, compared and changed, and the times that follow from them.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use topsketch_engine::slicing::{LiveWindow, MAX_AHEAD_MS, aligned, window_and_slice};
use topsketch_engine::table::{GROUP_OVERHEAD, SUMMARY_OVERHEAD};
use topsketch_engine::text::grouped;
use topsketch_engine::units::{
    parse_duration, parse_size, show_duration, show_exact_size, show_size,
};
use topsketch_wire::{MAX_GROUP_BYTES, MAX_SUMMARY_BYTES};
use utoipa::ToSchema;

use super::parse::parse_optional;
use super::tables::ALL_GROUPS_FACTOR;
use crate::error::{Reason, RequestError, Result, invalid};

const SECOND: i64 = 1000;
const MAX_WINDOW: i64 = 3660 * 86_400 * SECOND;
/// A week of minutes.
const MAX_SLICES: i64 = 10_080;

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Settings)]
pub struct SettingsRequest {
    /// The time that a chart covers: a whole number of slices, at most 10,080. The default is `1h`.
    pub window: Option<String>,
    /// The length of a slice, in whole seconds. The default is `1m` where that suits the window.
    pub every: Option<String>,
    /// The memory budget of one group in one slice, from `1KiB` to `4MiB`. The default is `32KiB`.
    pub memory: Option<String>,
    /// The most memory that the whole stored chart may use, at least `64KiB`. At that limit its
    /// summaries shrink.
    pub max_memory: Option<String>,
    /// How long slices are kept for queries: a whole number of slices, at most 10,080. The default
    /// is the window.
    pub keep: Option<String>,
    /// Whether the chart can be read without a token. The default is false.
    pub public: Option<bool>,
}

/// Lengths are in milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    pub window: i64,
    pub every: i64,
    pub memory: usize,
    pub max_memory: Option<usize>,
    pub keep: Option<i64>,
    pub is_public: bool,
    /// Events before this time stay late after the window is lengthened. The receipts of those
    /// slices may be gone, so a retry would count twice.
    pub late_before: Option<i64>,
    /// Slices before this time were discarded under earlier settings, and must not pass for empty ones.
    pub discarded_before: Option<i64>,
}

impl SettingsRequest {
    pub fn parse(json: Value) -> Result<Self> {
        serde_json::from_value(json).map_err(Self::unreadable)
    }

    pub fn unreadable(error: serde_json::Error) -> RequestError {
        invalid(format!(
            r#"the settings must be JSON like {{"window":"1h","every":"1m","memory":"32KiB"}}: {error}"#
        ))
    }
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
        let keep = length("keep", &request.keep)?;
        if let Some(keep) =
            keep.filter(|keep| *keep < window || keep % every > 0 || keep / every > MAX_SLICES)
        {
            return Err(invalid(format!(
                "keep must be at least the window of {window_text}, and a whole number of slices of {every_text}, at most {MAX_SLICES}; {} is not. A longer keep needs a longer every",
                show_duration(keep)
            )));
        }
        let is_public = request.public.unwrap_or(false);
        Ok(Self { window, every, memory, max_memory, keep, is_public, ..Self::default() })
    }

    /// The request that gives these settings.
    pub fn request(&self) -> SettingsRequest {
        SettingsRequest {
            window: Some(show_duration(self.window)),
            every: Some(show_duration(self.every)),
            memory: Some(show_exact_size(self.memory)),
            max_memory: self.max_memory.map(show_exact_size),
            keep: self.keep.map(show_duration),
            public: Some(self.is_public),
        }
    }

    /// Whether `request` asks for these. `max_memory`, `keep` and `public` are compared only if it names them.
    pub fn matches(&self, request: &SettingsRequest) -> Result<bool> {
        let asked = Self::new(request)?;
        Ok((self.window, self.every, self.memory) == (asked.window, asked.every, asked.memory)
            && asked.max_memory.is_none_or(|bytes| self.max_memory == Some(bytes))
            && asked.keep.is_none_or(|keep| keep == self.retention())
            && request.public.is_none_or(|is_public| is_public == self.is_public))
    }

    /// These settings with `changes` applied, where null restores the default. `closed_at` is the
    /// present time, or `None` if the chart has never counted an event and so has discarded none.
    pub fn changed(&self, changes: Map<String, Value>, closed_at: Option<i64>) -> Result<Self> {
        let every = SettingsRequest::parse(changes.clone().into())?.every;
        if parse_optional("every", every.as_deref(), parse_duration)?
            .is_some_and(|every| every != self.every)
        {
            return Err(Reason::Conflict.because(format!(
                "every cannot change, since the counts are in slices of {}; make another chart",
                show_duration(self.every)
            )));
        }
        let mut request = json!(self.request());
        for (name, value) in changes.into_iter().filter(|(name, _)| name != "every") {
            request[name] = value;
        }
        Ok(Self {
            late_before: closed_at.map(|now| self.at(now).start),
            discarded_before: closed_at.map(|now| self.first_kept(now)).max(self.discarded_before),
            ..Self::new(&SettingsRequest::parse(request)?)?
        })
    }

    /// A warning if even one busy group would not fit in the server's `memory` or in `max_memory`.
    pub fn warning(&self, memory: usize) -> Option<String> {
        let limit = memory.min(self.max_memory.unwrap_or(memory));
        let needed = |every| (1 + ALL_GROUPS_FACTOR) * Self { every, ..*self }.max_group_bytes();
        if needed(self.every) <= limit {
            return None;
        }
        let longer =
            [10, 60, 300, 900, 3600, 6 * 3600, 86_400, 7 * 86_400].map(|seconds| seconds * SECOND);
        let fits = longer.into_iter().find(|&every| {
            self.window % every == 0 && self.retention() % every == 0 && needed(every) <= limit
        });
        Some(format!(
            "with {} slices, one busy group can take the chart to {}, and the limit is {}; there its summaries shrink, which widens their bounds. Try {}",
            grouped((self.retention() / self.every) as u64),
            show_size(needed(self.every)),
            show_size(limit),
            fits.map_or("a smaller memory".into(), |every| format!(
                "every {}",
                show_duration(every)
            ))
        ))
    }

    /// The window at the time `now`, which tells timely events from late and future ones.
    pub fn at(&self, now: i64) -> LiveWindow {
        let mut window = LiveWindow::new(self.window, self.every, now);
        window.start = window.start.max(self.late_before.unwrap_or(i64::MIN));
        window
    }

    /// The end of the current slice.
    pub fn end(&self, now: i64) -> i64 {
        aligned(now, self.every).1
    }

    /// The longest range that can be asked for.
    pub fn retention(&self) -> i64 {
        self.keep.unwrap_or(self.window)
    }

    /// Fails unless a query can ask for a window of this length.
    pub fn check_length(&self, window: i64) -> Result<()> {
        if window <= 0 || window % self.every > 0 || window > self.retention() {
            let [every, most] = [self.every, self.retention()].map(show_duration);
            return Err(invalid(format!("window must be whole slices of {every}, at most {most}")));
        }
        Ok(())
    }

    /// The start of the oldest slice to keep. One extra slice is kept, to give the previous ranks.
    pub fn first_kept(&self, now: i64) -> i64 {
        self.end(now) - self.retention() - self.every
    }

    /// `length`, plus one slice before it, plus the slices after it that senders with fast clocks
    /// may fill.
    pub fn with_margins(&self, length: i64) -> i64 {
        self.every + length + aligned(MAX_AHEAD_MS - 1, self.every).1
    }

    pub fn max_group_bytes(&self) -> usize {
        let slices = (self.with_margins(self.retention()) / self.every) as usize;
        slices * (self.memory + SUMMARY_OVERHEAD) + GROUP_OVERHEAD + MAX_GROUP_BYTES
    }
}

impl std::fmt::Display for Settings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (window, every) = (show_duration(self.window), show_duration(self.every));
        write!(f, "window {window}, every {every}, memory {}", show_exact_size(self.memory))?;
        if let Some(bytes) = self.max_memory {
            write!(f, ", max_memory {}", show_exact_size(bytes))?;
        }
        if let Some(keep) = self.keep {
            write!(f, ", keep {}", show_duration(keep))?;
        }
        f.write_str(if self.is_public { ", public" } else { "" })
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
            r#"{"keep":"59m"}"#,
            r#"{"keep":"3630s"}"#,
            r#"{"keep":"10081m"}"#,
            r#"{"memory":"1023"}"#,
            r#"{"memory":"4097KiB"}"#,
        ] {
            assert!(settings(json).is_err(), "{json}");
        }
    }
}
