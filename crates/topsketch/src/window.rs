//! A sliding window.

use std::collections::BTreeMap;
use std::ops::{Range, RangeBounds};
use std::sync::Arc;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::key::AsKey;
use crate::sum::Sum;
use crate::summary::Summary;

/// Times lie within this many milliseconds of 1970, some 36 million years, so no sum overflows.
const FAR: i64 = 1 << 60;

/// The recent past, as a ring of *slices*: one summary for each interval, such as 60 of a minute.
///
/// Times are milliseconds since the Unix epoch, and slices are half-open and aligned to it. A window
/// reads no clock, and only [`advance`](Self::advance) moves it, so an event with a wrong time
/// cannot flush it. A slice takes no memory before its first event. A clone shares each slice until
/// either side changes it, so a reader can take one under a lock and work outside it.
///
/// ```
/// use std::time::Duration;
/// use topsketch::{TopK, Window};
///
/// let minute = Duration::from_secs(60);
/// let mut hour = Window::new(TopK::<str>::with_memory(32 << 10)?, 60 * minute, minute, 0)?;
/// hour.add(5_000, "Night Drive", 2)?;
/// hour.advance(1_800_000);
/// hour.add(1_800_000, "Low Tide", 1)?;
/// assert_eq!(hour.sum(..)?.chart(1).rows()[0].key, "Night Drive");
///
/// hour.advance(3_600_000);
/// assert_eq!(hour.sum(..)?.chart(1).rows()[0].key, "Low Tide");
/// assert!(hour.add(5_000, "Night Drive", 1).is_err());
/// # Ok::<(), topsketch::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Window<S> {
    empty: S,
    length: i64,
    slice: i64,
    end: i64,
    /// By their starts.
    slices: BTreeMap<i64, Arc<S>>,
}

impl<S: Summary> Window<S> {
    /// A window of `length`, a whole number of `slice`s, that ends with the slice of `now`. Each
    /// slice is an empty summary with the parameters of `like`, which must be one that merges.
    pub fn new(mut like: S, length: Duration, slice: Duration, now: i64) -> Result<Self> {
        like.check_merges(&like)?;
        like.clear();
        let uneven = format!("must be a whole number of slices of {slice:?}, not {length:?}");
        let (length, slice) = (milliseconds("window", length)?, milliseconds("slice", slice)?);
        if length % slice != 0 {
            return Err(Error::parameter("window", uneven));
        }
        let mut window =
            Self { empty: like, length, slice, end: i64::MIN, slices: BTreeMap::new() };
        window.advance(now);
        Ok(window)
    }

    /// The times that it holds.
    pub fn span(&self) -> Range<i64> {
        self.end - self.length..self.end
    }

    /// Moves the window to end with the slice of `now`, and drops the slices that leave it. It never
    /// moves back.
    pub fn advance(&mut self, now: i64) {
        self.end = self.end.max(self.start_of(now.clamp(-FAR, FAR)) + self.slice);
        self.slices = self.slices.split_off(&self.span().start);
    }

    /// Counts an event in its slice. One outside the [span](Self::span) is refused as
    /// [`Error::Late`] or [`Error::Early`].
    pub fn add(&mut self, time: i64, key: impl AsKey<S::Key>, weight: u64) -> Result<()> {
        self.slice_mut(time)?.add(key, weight)
    }

    /// The summary of the slice that holds `time`, to add a batch or merge a summary into.
    pub fn slice_mut(&mut self, time: i64) -> Result<&mut S> {
        if !self.span().contains(&time) {
            return Err(if time < self.end { Error::Late } else { Error::Early });
        }
        let slice = self.slices.entry(self.start_of(time));
        Ok(Arc::make_mut(slice.or_insert_with(|| self.empty.clone().into())))
    }

    /// The summary of the slice that holds `time`, if that is in use.
    pub fn slice(&self, time: i64) -> Option<&S> {
        self.span().contains(&time).then(|| self.slices.get(&self.start_of(time)))?.map(Arc::as_ref)
    }

    /// Each slice that is in use, with its times, from the oldest.
    pub fn slices(&self) -> impl DoubleEndedIterator<Item = (Range<i64>, &S)> {
        self.slices.iter().map(|(&start, summary)| (start..start + self.slice, &**summary))
    }

    /// The slices that start within `times`, read as one. `..` is the whole window.
    pub fn sum(&self, times: impl RangeBounds<i64>) -> Result<Sum<'_, S>> {
        Sum::new(
            self.slices
                .iter()
                .filter(|(start, _)| times.contains(start))
                .map(|(_, summary)| &**summary),
        )
    }

    /// Every byte that its summaries hold.
    pub fn memory_used(&self) -> usize {
        self.slices.values().map(Arc::as_ref).chain([&self.empty]).map(S::memory_used).sum()
    }

    fn start_of(&self, time: i64) -> i64 {
        time - time.rem_euclid(self.slice)
    }
}

fn milliseconds(name: &'static str, duration: Duration) -> Result<i64> {
    match i64::try_from(duration.as_millis()) {
        Ok(length @ 1..=FAR) if duration.subsec_nanos().is_multiple_of(1_000_000) => Ok(length),
        _ => Err(Error::parameter(
            name,
            format_args!("must be from 1 to {FAR} whole milliseconds, not {duration:?}"),
        )),
    }
}
