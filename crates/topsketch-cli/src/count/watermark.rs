//! Decides that a stream's time has passed a deadline. One event cannot: its clock may be wrong.

/// An event past the deadline votes for, and any other against. The lead that it takes grows with
/// the stream, so that a few wrong clocks among very many events never build one by chance.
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
