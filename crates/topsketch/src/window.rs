//! A sliding window.

use std::collections::BTreeMap;
use std::ops::{Range, RangeBounds};
use std::sync::Arc;
use std::time::Duration;

use crate::bundle::{Bundle, Label};
use crate::error::{Error, Result, alike};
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
        let (length, slice) = lengths(length, slice)?;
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
        self.end = self.end.max(slice_end(now, self.slice));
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

    /// Adds a window of the same length and slices, such as another server's, and moves on to the later of
    /// their ends. It adds all of that or, on an error, nothing.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        self.empty.check_merges(&other.empty)?;
        alike("the window's milliseconds", self.length, other.length)?;
        alike("a slice's milliseconds", self.slice, other.slice)?;
        let mut merged = self.clone();
        merged.advance(other.end - 1);
        for (&start, summary) in other.slices.range(merged.span().start..) {
            merged.slice_mut(start)?.merge(summary)?;
        }
        *self = merged;
        Ok(())
    }

    /// Its slices as a saved [`Bundle`], which the command line reads too. The first and the last are always
    /// there, and so give the span. It fails if the weight of all slices together passes [`u64::MAX`].
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut slices = BTreeMap::from(
            [self.span().start, self.end - self.slice].map(|start| (start, &self.empty)),
        );
        slices.extend(self.slices.iter().map(|(&start, summary)| (start, &**summary)));
        let mut bundle = Bundle::new(self.empty.clone());
        for (start, summary) in slices {
            bundle.add(Label::new(Some((start, start + self.slice)), None), summary.clone())?;
        }
        Ok(bundle.to_bytes())
    }

    /// Loads what [`to_bytes`](Self::to_bytes) gave, or any bundle of equal slices with no groups.
    ///
    /// ```
    /// use std::time::Duration;
    /// use topsketch::{TopK, Window};
    ///
    /// let minute = Duration::from_secs(60);
    /// let mut here = Window::new(TopK::<str>::new(), 60 * minute, minute, 0)?;
    /// here.add(0, "Night Drive", 2)?;
    /// let there = Window::from_bytes(&here.to_bytes()?)?;
    /// here.merge(&there)?;
    /// assert_eq!(here.sum(..)?.bounds("Night Drive").lower, 4);
    /// # Ok::<(), topsketch::Error>(())
    /// ```
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let bundle = Bundle::<S>::from_bytes(bytes)?;
        let wrong = || Error::WrongKind {
            expected: "a window".into(),
            found: "a single summary, groups or unequal slices".into(),
        };
        let times = |(label, _): (&Label, &S)| label.slice.filter(|_| label.group.is_none());
        let slices = bundle.iter().map(times).collect::<Option<Vec<_>>>().unwrap_or_default();
        let (&(start, first_end), &(_, end)) =
            slices.first().zip(slices.last()).ok_or_else(wrong)?;
        let [length, slice] =
            [end, first_end].map(|end| Duration::from_millis(end.abs_diff(start)));
        let mut window =
            Self::new(bundle.like().clone(), length, slice, end - 1).map_err(|_| wrong())?;
        for ((_, summary), (start, end)) in bundle.into_summaries().zip(slices) {
            if !window.span().contains(&start)
                || (window.start_of(start), start + window.slice) != (start, end)
            {
                return Err(wrong());
            }
            if summary.total() > 0 {
                window.slices.insert(start, summary.into());
            }
        }
        Ok(window)
    }

    fn start_of(&self, time: i64) -> i64 {
        time - time.rem_euclid(self.slice)
    }
}

/// The end of the slice that holds `time`.
pub(crate) fn slice_end(time: i64, slice: i64) -> i64 {
    let time = time.clamp(-FAR, FAR);
    time - time.rem_euclid(slice) + slice
}

/// The lengths of a window and of its slices, in milliseconds.
pub(crate) fn lengths(window: Duration, slice: Duration) -> Result<(i64, i64)> {
    match (milliseconds("window", window)?, milliseconds("slice", slice)?) {
        (window, slice) if window % slice == 0 => Ok((window, slice)),
        _ => Err(Error::parameter(
            "window",
            format_args!("must be a whole number of slices of {slice:?}, not {window:?}"),
        )),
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
