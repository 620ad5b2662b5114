//! Tracks that break out in one country, one after another: each climbs while the last one fades.

use std::ops::Range;

/// The demo's dashboard opens on this country's rising tracks.
pub const COUNTRY: &str = "DE";

/// No other play is of these tracks.
const TRACKS: Range<u32> = 156_000..160_000;

/// A track climbs for `CLIMB_MS` up to `PEAK_SHARE` of the country's plays, and then fades for as
/// long.
const CLIMB_MS: i64 = 300_000;
const PEAK_SHARE: f64 = 0.4;

/// When the demo starts, the first track has already climbed for this long, so it leads at once.
const HEAD_START_MS: i64 = 240_000;

#[derive(Clone, Copy)]
pub struct Breakouts {
    first_release: i64,
}

impl Breakouts {
    pub fn new(now: i64) -> Self {
        Self { first_release: now - HEAD_START_MS }
    }

    /// The track of a play at `time`, if it is one that breaks out. `chance` is uniform from 0 to 1.
    pub fn track(self, time: i64, chance: f64) -> Option<u32> {
        let age = time - self.first_release;
        let latest = u32::try_from(age.div_euclid(CLIMB_MS)).ok()?;
        let climbed = (age % CLIMB_MS) as f64 / CLIMB_MS as f64;
        let number = if chance < PEAK_SHARE * climbed.powi(2) {
            latest
        } else if 1.0 - chance < PEAK_SHARE * (1.0 - climbed).powi(2) {
            latest.checked_sub(1)?
        } else {
            return None;
        };
        Some(TRACKS.start + number % TRACKS.len() as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of 1,000 plays at `time`, those of the track with this number.
    fn plays(number: u32, time: i64) -> usize {
        let chances = (0..1000).map(|at| (f64::from(at) + 0.5) / 1000.0);
        let tracks = chances.map(|chance| Breakouts::new(0).track(time, chance));
        tracks.filter(|&track| track == Some(TRACKS.start + number)).count()
    }

    #[test]
    fn each_track_comes_from_nothing_and_gives_way_to_the_next() {
        for number in [0, 1, 500] {
            let at = |climbs: i64| plays(number, (i64::from(number) + climbs) * CLIMB_MS);
            assert_eq!([at(-1), at(0), at(1), at(2)], [0, 256, 16, 0], "track {number}");
        }
    }
}
