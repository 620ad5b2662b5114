//! A sliding window for many threads.

mod shard;

use std::borrow::Borrow;
use std::fmt;
use std::ops::Range;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use shard::Shard;

use crate::chart::{self, Bounds, Chart, Entry, RowLimit};
use crate::error::{Error, Result};
use crate::hash::{Hasher, halves, spread};
use crate::key::{AsKey, Key, Raw, RawOf};
use crate::sum::Sum;
use crate::top_k::{Algorithm, TopK};
use crate::window::{lengths, slice_end};

/// Keys are shared out among locks, each of which has at least this much of a slice's budget.
const LEAST_SHARD_BYTES: usize = 2 << 10;
const MOST_SHARDS: usize = 64;

/// A sliding window that many threads use through `&self`: a service's hot keys, or its rate limits.
///
/// [`add`](Self::add) counts a key and gives the bounds of its count over the whole window, at a cost that does
/// not grow with the slices. It reads no clock: each call brings the time, in milliseconds from any fixed moment.
///
/// # A rate limiter
///
/// Refuse a client whose `lower` is over the limit. It is proved to have sent so many, so no flood of others can
/// get an innocent client refused. A limiter on `upper` would let no excess through, and would refuse everyone in a flood.
///
/// ```
/// use std::net::IpAddr;
/// use std::time::{Duration, Instant};
/// use topsketch::{SharedWindow, TopK};
///
/// let (started, slice) = (Instant::now(), Duration::from_secs(10));
/// let now = || started.elapsed().as_millis() as i64;
/// let requests = SharedWindow::new(TopK::<IpAddr>::with_memory(256 << 10)?, 6 * slice, slice, now())?;
/// let is_allowed = |client: IpAddr| requests.add(now(), client, 1).is_ok_and(|sent| sent.lower <= 100);
///
/// let client = IpAddr::from([203, 0, 113, 7]);
/// let allowed = std::thread::scope(|scope| {
///     let threads = [(); 4].map(|()| scope.spawn(|| (0..50).filter(|_| is_allowed(client)).count()));
///     threads.map(|thread| thread.join().expect("the thread ends"))
/// });
/// assert_eq!(allowed.iter().sum::<usize>(), 100);
/// assert_eq!(requests.chart(now(), 1).rows()[0].key, client);
/// # Ok::<(), topsketch::Error>(())
/// ```
///
/// # Sizing it
///
/// Take a few large slices, not many small ones. An offender is counted only in the slices that track it, and in
/// a short slice it does not stand out from the crowd. Here the same 1,200 KiB of summaries catch every offender in 6 slices, and none in 60:
///
/// ```
/// use std::time::Duration;
/// use topsketch::{SharedWindow, TopK};
///
/// // In a minute, 1,000 offenders send 120 requests each, among 1,080,000 from clients that send one.
/// let missed = |slices: u32| -> topsketch::Result<usize> {
///     let (minute, like) = (Duration::from_secs(60), TopK::<u32>::with_memory((1200 << 10) / slices as usize)?);
///     let requests = SharedWindow::new(like, minute, minute / slices, 0)?;
///     for n in 0..1_200_000 {
///         requests.add(i64::from(n / 20), if n % 10 == 0 { n / 10 % 1000 } else { 1000 + n }, 1)?;
///     }
///     Ok((0..1000).filter(|&offender| requests.bounds(59_999, offender).lower <= 100).count())
/// };
/// assert_eq!((missed(6)?, missed(60)?), (0, 1000));
/// # Ok::<(), topsketch::Error>(())
/// ```
///
/// The price is a coarser edge: the window ends with the current slice, so six slices cover 50 to 60 seconds. Beside the
/// slices, the window keeps a sum for each key that a closed slice tracks. [`memory_used`](Self::memory_used) has both.
pub struct SharedWindow<K: Key + ?Sized> {
    shards: Box<[Padded<Mutex<Shard<K>>>]>,
    /// The end of the latest slice that any call has named. A shard catches up when it is next used.
    end: AtomicI64,
    length: i64,
    slice: i64,
    /// One shard's part of a slice.
    empty: TopK<K>,
    /// It picks a key's shard, with other bits than those that place the key inside it.
    hasher: Hasher,
    /// The most weight that a shard may hold, so that the sum of all fits.
    most_total: u64,
}

/// Two locks never share a line of the cache, or the pair of lines that a CPU fetches together.
#[repr(align(128))]
struct Padded<T>(T);

impl<K: Key + ?Sized> SharedWindow<K> {
    /// A window of `length`, a whole number of `slice`s, that ends with the slice of `now`. Each slice has the
    /// budget and the seed of `like`, which must be [Leaders](Algorithm::Leaders). Where strangers choose the keys, give it
    /// a secret seed.
    pub fn new(mut like: TopK<K>, length: Duration, slice: Duration, now: i64) -> Result<Self> {
        let Some(memory) = like.memory().filter(|_| like.algorithm() == Algorithm::Leaders) else {
            return Err(Error::parameter("algorithm", "must be leaders in a shared window"));
        };
        let ((length, slice), count) =
            (lengths(length, slice)?, (memory / LEAST_SHARD_BYTES).clamp(1, MOST_SHARDS));
        like.clear();
        like.shrink(memory / count)?;
        let end = slice_end(now, slice);
        Ok(Self {
            shards: (0..count).map(|_| Padded(Shard::new(like.clone(), end).into())).collect(),
            end: end.into(),
            length,
            slice,
            hasher: Hasher::new(!like.seed()),
            empty: like,
            most_total: u64::MAX / count as u64,
        })
    }

    /// Counts `key` `weight` times, and gives the bounds of its count in the window, this event included.
    ///
    /// The window first moves on to `now`, and never moves back. So a call whose time another thread has just passed
    /// counts in the later slice. It can fail with [`Error::Overflow`] only once the window's total is over 2⁵⁸.
    #[inline]
    pub fn add(&self, now: i64, key: impl AsKey<K>, weight: u64) -> Result<Bounds> {
        let key = key.as_key().raw();
        let mut shard = self.shard_of(now, key.borrow());
        if weight > self.most_total - shard.total {
            return Err(Error::Overflow);
        }
        shard.add(key.borrow(), weight);
        Ok(shard.bounds(key.borrow()))
    }

    /// The bounds of a key's count in the window, once that has moved on to `now`.
    pub fn bounds(&self, now: i64, key: impl AsKey<K>) -> Bounds {
        let key = key.as_key().raw();
        self.shard_of(now, key.borrow()).bounds(key.borrow())
    }

    /// The `k` keys with the greatest counts, once the window has moved on to `now`. It looks in each slice, so its bounds may be
    /// tighter than those of [`add`](Self::add). Other threads wait only while the current slice is copied.
    pub fn chart(&self, now: i64, k: usize) -> Chart<K::Owned> {
        self.draw(now, RowLimit::Top(k))
    }

    /// The same for every tracked key whose count may exceed `threshold`.
    pub fn above(&self, now: i64, threshold: u64) -> Chart<K::Owned> {
        self.draw(now, RowLimit::Above(threshold))
    }

    /// The times that it holds.
    pub fn span(&self) -> Range<i64> {
        let end = self.end.load(Relaxed);
        end - self.length..end
    }

    /// About every byte that it holds now.
    pub fn memory_used(&self) -> usize {
        let end = self.end.load(Relaxed);
        (0..self.shards.len()).map(|at| self.lock(at, end).memory_used()).sum()
    }

    /// Moves on to `now`, and gives the window's end.
    #[inline(always)]
    fn advance(&self, now: i64) -> i64 {
        match self.end.load(Relaxed) {
            end if now < end => end,
            _ => {
                let end = slice_end(now, self.slice);
                self.end.fetch_max(end, Relaxed).max(end)
            }
        }
    }

    #[inline(always)]
    fn shard_of(&self, now: i64, key: &RawOf<K>) -> MutexGuard<'_, Shard<K>> {
        self.lock(spread(halves(key.hashed(self.hasher))[1], self.shards.len()), self.advance(now))
    }

    /// No code of a caller's runs under a lock, so a panic cannot have left a shard half changed.
    #[inline(always)]
    fn lock(&self, at: usize, end: i64) -> MutexGuard<'_, Shard<K>> {
        let mut shard = self.shards[at].0.lock().unwrap_or_else(PoisonError::into_inner);
        shard.advance(end, self.length, &self.empty);
        shard
    }

    fn draw(&self, now: i64, limit: RowLimit) -> Chart<K::Owned> {
        // With every lock held, no shard is past the end that is read, so all cover the same times.
        let mut locked = Vec::from_iter((0..self.shards.len()).map(|at| self.lock(at, i64::MIN)));
        let end = self.advance(now);
        locked.iter_mut().for_each(|shard| shard.advance(end, self.length, &self.empty));
        let shards = Vec::from_iter(locked.into_iter().map(|shard| shard.slices()));
        // No two shards share a key, so their charts' rows are the candidates.
        let (mut entries, mut ceiling, mut total) = (Vec::new(), 0, 0);
        for slices in &shards {
            let chart = Sum::new(slices.iter().map(Borrow::<TopK<K>>::borrow))
                .expect("a shard's slices are alike, and their total fits")
                .draw(limit);
            (ceiling, total) = (chart.unlisted_max().max(ceiling), total + chart.total());
            entries.extend(
                chart
                    .into_rows()
                    .into_iter()
                    .map(|row| Entry::new(row.key, Bounds { lower: row.lower, upper: row.upper })),
            );
        }
        chart::owned::<K>(chart::draw(entries, ceiling, total, limit))
    }
}

impl<K: Key + ?Sized> fmt::Debug for SharedWindow<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedWindow").field("span", &self.span()).finish_non_exhaustive()
    }
}
