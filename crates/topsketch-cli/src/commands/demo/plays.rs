//! The demo's plays. A country listens to the world's favourites, to its own, and to the hits of the
//! moment, which rise and fade.

use std::borrow::Cow;
use std::ops::Range;

use anyhow::{Context, Result};
use topsketch_engine::Events;
use topsketch_input::simulate::{Ranks, country, push_title};

use super::breakouts::{self, Breakouts};

/// Each region is an edge that sends the plays of every fourth country.
pub const REGIONS: [&str; 4] = ["edge-north", "edge-east", "edge-south", "edge-west"];

const COUNTRIES: u32 = 200;
const TRACKS: u32 = 50_000;

/// The time between two plays of one region. All regions together have 1.8 million plays an hour.
const MS_A_PLAY: i64 = 8;

/// A hit comes out this often, and its plays peak halfway through its life.
const HIT_EVERY_MS: i64 = 100_000;
const HIT_LIFE_MS: u32 = 1_500_000;

pub struct Plays {
    countries: Vec<(u32, Cow<'static, str>)>,
    country: Ranks,
    track: Ranks,
    uniform: Ranks,
    breakouts: Breakouts,
}

impl Plays {
    pub fn new(region: usize, breakouts: Breakouts) -> Result<Self> {
        let ranks = |keys, skew, stream: u64| {
            Ranks::new(keys, skew, 4 * region as u64 + stream).context("the skew is out of range")
        };
        let own = (1..=COUNTRIES).skip(region).step_by(REGIONS.len());
        let countries: Vec<_> = own.map(|rank| (rank, country(rank))).collect();
        Ok(Self {
            country: ranks(countries.len() as u32, 0.9, 0)?,
            track: ranks(TRACKS, 0.9, 1)?,
            uniform: ranks(HIT_LIFE_MS / 2, 0.0, 2)?,
            countries,
            breakouts,
        })
    }

    pub fn fill(&mut self, times: Range<i64>, events: &mut Events) {
        for time in times.filter(|time| time % MS_A_PLAY == 0) {
            let at = self.country.draw() as usize - 1;
            let track =
                self.breakout(at, time).unwrap_or_else(|| self.choose(self.countries[at].0, time));
            events.keys.push_with(|out| push_title(track, out));
            events.groups.push(self.countries[at].1.as_bytes());
            events.times.push(time);
        }
    }

    fn breakout(&mut self, country_at: usize, time: i64) -> Option<u32> {
        if self.countries[country_at].1 != breakouts::COUNTRY {
            return None;
        }
        self.breakouts.track(time, f64::from(self.uniform.draw()) / f64::from(HIT_LIFE_MS / 2))
    }

    fn choose(&mut self, country: u32, time: i64) -> u32 {
        let draw = self.uniform.draw();
        match draw % 10 {
            0..4 => self.track.draw(),
            4..8 => (self.track.draw() + 613 * country) % TRACKS,
            _ => {
                let hit = ((time - i64::from(draw + self.uniform.draw())) / HIT_EVERY_MS) as u32;
                // A hit catches on in some of the countries, and the others have one of their own.
                let reach = hit.wrapping_mul(0x9e37_79b1) >> 29;
                let local = if (country + hit) % 8 <= reach { 0 } else { country };
                TRACKS + (hit % 500) * (COUNTRIES + 11) + local
            }
        }
    }
}
