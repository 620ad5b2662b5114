//! Decides when a stream's time has passed a deadline. One event is not enough, since its clock may
//! be wrong.

use std::collections::VecDeque;

/// Each event past the deadline adds 1 to a lead, and any other takes 1 off. The deadline has
/// passed when the lead reaches 3, or half of log2 of the number of events if that is more. So a
/// few wrong clocks among very many events never build the lead by chance.
#[derive(Default)]
pub struct Watermark {
    events: u64,
    lead: u32,
    /// The earliest time of the votes that make the lead.
    earliest: i64,
}

impl Watermark {
    /// Gives a time that the stream has reached, once that is confirmed.
    #[inline]
    pub fn vote(&mut self, time: i64, deadline: i64) -> Option<i64> {
        self.events += 1;
        if time < deadline {
            self.lead = self.lead.saturating_sub(1);
            return None;
        }
        self.earliest = if self.lead == 0 { time } else { self.earliest.min(time) };
        self.lead += 1;
        (self.lead >= (self.events.ilog2() / 2).max(3)).then(|| {
            self.lead = 0;
            self.earliest
        })
    }
}

/// Events count as arriving in real time while their times are this near to the clock's.
const MAX_LAG_MS: i64 = 60_000;

/// Tells how far a stream's time has come while it is silent.
#[derive(Default)]
pub struct IdleClock {
    /// The times of the last few events, so that one wrong clock is not enough.
    times: VecDeque<i64>,
    /// When the last of them came.
    arrival: i64,
}

impl IdleClock {
    pub fn note(&mut self, times: &[i64], now: i64) {
        self.times.extend(&times[times.len().saturating_sub(3)..]);
        self.times.drain(..self.times.len().saturating_sub(3));
        self.arrival = now;
    }

    /// The last event's time plus the time since it arrived, if it arrived in real time. On a quiet
    /// stream the two events before it may be much older, so they need only be within a day of the
    /// clock.
    pub fn reached(&self, now: i64) -> Option<i64> {
        let last = *self.times.back()?;
        let is_replay =
            self.times.iter().any(|time| time.abs_diff(self.arrival) > 1440 * MAX_LAG_MS as u64);
        let is_live = last.abs_diff(self.arrival) < MAX_LAG_MS as u64 && !is_replay;
        is_live.then(|| last.min(self.arrival) + (now - self.arrival))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What each of `times` makes of a deadline of 100.
    fn votes(watermark: &mut Watermark, times: &[i64]) -> Vec<Option<i64>> {
        times.iter().map(|&time| watermark.vote(time, 100)).collect()
    }

    #[test]
    fn three_events_confirm_the_earliest_of_their_times() {
        let reached = votes(&mut Watermark::default(), &[99, 130, 100, 9_000, 140]);
        assert_eq!(reached, [None, None, None, Some(100), None]);
    }

    #[test]
    fn wrong_clocks_among_right_ones_confirm_nothing() {
        let times = [9_000, 9_000, 50, 50].repeat(1000);
        assert!(votes(&mut Watermark::default(), &times).iter().all(Option::is_none));
    }

    #[test]
    fn a_lead_that_was_lost_leaves_no_time_behind() {
        let reached = votes(&mut Watermark::default(), &[101, 50, 200, 300, 250]);
        assert_eq!(reached.last(), Some(&Some(200)));
    }

    #[test]
    fn silence_moves_time_only_after_events_that_came_as_they_happened() {
        let (now, mut idle_clock) = (1_000_000_000, IdleClock::default());
        idle_clock.note(&[now - 9_000, now - 2_000], now);
        assert_eq!(idle_clock.reached(now + 5_000), Some(now + 3_000));
        idle_clock.note(&[now - 60_000], now);
        assert_eq!(idle_clock.reached(now + 5_000), None);
        idle_clock.note(&[7, 8, now], now);
        assert_eq!(idle_clock.reached(now + 5_000), None);
    }

    #[test]
    fn a_long_stream_needs_a_longer_lead() {
        let mut watermark = Watermark::default();
        votes(&mut watermark, &vec![50; 1 << 20]);
        let reached = votes(&mut watermark, &[100; 10]);
        assert_eq!(reached.iter().position(Option::is_some), Some(9));
    }
}
