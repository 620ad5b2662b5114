//! Cuts callers' keys and weights into the batches that the algorithms take.

use std::borrow::Borrow;
use std::ptr;

use crate::error::{Error, Result, grown};
use crate::hash::{Hasher, halves};
use crate::kernel::{List, prefetch};
use crate::key::{AsKey, Key, Raw, RawOf, View};

/// The most events in a batch. Its scratch arrays stay in the first-level cache.
pub const BATCH: usize = 512;

/// A batch has a fixed cost, which fewer events than this do not repay.
const LEAST_BATCH: usize = 24;

/// Strings that average at most this many bytes apart are taken to come from one buffer, in order.
const NEAR_BYTES: usize = 64;

/// How far ahead in such a buffer to prefetch. From 2 to 6 KiB ran alike.
const PREFETCH_BYTES: usize = 4 << 10;

/// From 1 to [`BATCH`] events.
pub trait Batch<R: Raw + ?Sized> {
    fn keys(&self) -> impl ExactSizeIterator<Item = &R>;
    fn key(&self, at: usize) -> &R;
    fn weight(&self, at: usize) -> u64;

    /// Hashes every key. In a loop of their own, the hashes overlap in the CPU.
    #[inline(always)]
    fn hash_into<'a>(&self, space: &'a mut List<u64>, hasher: Hasher) -> &'a [u64] {
        let len = self.keys().len();
        if !self.is_from_one_buffer() {
            return space.fill(
                len,
                #[inline(always)]
                |at| self.key(at).hashed(hasher),
            );
        }
        space.fill(
            len,
            #[inline(always)]
            |at| {
                prefetch(ptr::from_ref(self.key(at)).cast::<u8>().wrapping_add(PREFETCH_BYTES));
                self.key(at).hashed(hasher)
            },
        )
    }

    /// Whether the keys seem to be strings that follow one another in memory, so that later keys lie
    /// just beyond them. Prefetching beyond scattered strings would cost 15%.
    #[inline(always)]
    fn is_from_one_buffer(&self) -> bool {
        let (len, address) = (self.keys().len(), |at| ptr::from_ref(self.key(at)).addr());
        matches!(self.key(0).view(), View::Bytes(_))
            && address(len - 1).wrapping_sub(address(0)) <= len * NEAR_BYTES
    }
}

/// A batch's hashes, each in two halves, which is how Count-Min's vector loops want them. The
/// classics use it too: Misra–Gries ran slower on [`Batch::hash_into`].
pub struct Hashes {
    low: [u32; BATCH],
    high: [u32; BATCH],
    len: usize,
}

impl Hashes {
    #[inline(always)]
    pub fn new() -> Self {
        Self { low: [0; BATCH], high: [0; BATCH], len: 0 }
    }

    /// Hashes every key. In a loop of their own, the hashes overlap in the CPU.
    #[inline(always)]
    pub fn fill<R: Raw + ?Sized>(&mut self, hasher: Hasher, batch: &impl Batch<R>) {
        self.len = batch.keys().len();
        for ((low, high), key) in self.low.iter_mut().zip(&mut self.high).zip(batch.keys()) {
            [*low, *high] = halves(key.hashed(hasher));
        }
    }

    /// The low and the high halves, eight at a time. The last eight may be padded.
    #[inline(always)]
    pub fn eights(&self) -> impl Iterator<Item = (&[u32; 8], &[u32; 8])> {
        let eights = self.len().div_ceil(8);
        self.low.as_chunks().0[..eights].iter().zip(self.high.as_chunks().0)
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len.min(BATCH)
    }

    #[inline(always)]
    pub fn get(&self, event: usize) -> u64 {
        u64::from(self.low[event]) | u64::from(self.high[event]) << 32
    }
}

/// A summary, as far as counting goes.
pub trait Sink<R: Raw + ?Sized> {
    fn total(&self) -> u64;

    /// Counts one event. The total has room for it.
    fn add_one(&mut self, key: &R, weight: u64);

    /// Counts `batch`, whose weights sum to `weight`. The total has room for that.
    fn add_batch(&mut self, batch: &impl Batch<R>, weight: u64);
}

/// Takes a batch's keys, with the way to the raw form of each.
pub trait Counter<R: ?Sized> {
    fn count<T>(self, keys: &[T], raw: impl Fn(&T) -> &R);
}

/// Counts a batch in `sink`. `weight` gives each event's, and they sum to `total`.
struct Weighted<'a, S, W> {
    sink: &'a mut S,
    weight: W,
    total: u64,
}

impl<R: Raw + ?Sized, S: Sink<R>, W: Fn(usize) -> u64> Counter<R> for Weighted<'_, S, W> {
    #[inline(always)]
    fn count<T>(self, keys: &[T], raw: impl Fn(&T) -> &R) {
        let Self { sink, weight, total } = self;
        if keys.len() >= LEAST_BATCH {
            return sink.add_batch(&Events { keys, raw, weight }, total);
        }
        keys.iter().enumerate().for_each(|(at, key)| sink.add_one(raw(key), weight(at)));
    }
}

struct Events<'a, T, F, W> {
    keys: &'a [T],
    raw: F,
    weight: W,
}

impl<R: Raw + ?Sized, T, F: Fn(&T) -> &R, W: Fn(usize) -> u64> Batch<R> for Events<'_, T, F, W> {
    #[inline(always)]
    fn keys(&self) -> impl ExactSizeIterator<Item = &R> {
        self.keys.iter().map(
            #[inline(always)]
            |key| (self.raw)(key),
        )
    }

    #[inline(always)]
    fn key(&self, at: usize) -> &R {
        (self.raw)(&self.keys[at])
    }

    #[inline(always)]
    fn weight(&self, at: usize) -> u64 {
        (self.weight)(at)
    }
}

/// Counts each key once.
pub fn add_all<K: Key + ?Sized, T: AsKey<K>>(
    sink: &mut impl Sink<RawOf<K>>,
    mut keys: impl Iterator<Item = T>,
) -> Result<()> {
    // Integers and references come from memory faster in longer runs. Larger items would crowd the cache.
    let usual_step = if size_of::<T>() <= size_of::<&[u8]>() { 4 * BATCH } else { BATCH };
    // No iterator lives to give 2⁶³ keys, so only a total above that can overflow. Such a call
    // takes all its keys first, in order to fail with nothing changed.
    let step = if sink.total() > u64::MAX / 2 { usize::MAX } else { usual_step };
    if step == usual_step && keys.size_hint().1.is_some_and(|most| most < LEAST_BATCH) {
        keys.for_each(|key| sink.add_one(key.as_key().raw().borrow(), 1));
        return Ok(());
    }
    let mut taken = Vec::new();
    loop {
        taken.extend(keys.by_ref().take(step));
        grown(sink.total(), taken.len() as u64)?;
        for keys in taken.chunks(BATCH) {
            K::count(keys, Weighted { sink, weight: |_| 1, total: keys.len() as u64 });
        }
        if taken.len() < step {
            return Ok(());
        }
        taken.clear();
    }
}

/// Counts each key with the weight at the same index.
pub fn add_weighted<K: Key + ?Sized, T: AsKey<K>>(
    sink: &mut impl Sink<RawOf<K>>,
    keys: &[T],
    weights: &[u64],
) -> Result<()> {
    if keys.len() != weights.len() {
        let (keys, weights) = (keys.len(), weights.len());
        let reason = format!("must be as many as the keys: there are {weights} for {keys}");
        return Err(Error::parameter("weights", reason));
    }
    weights.iter().try_fold(sink.total(), |total, &weight| grown(total, weight))?;
    for (keys, weights) in keys.chunks(BATCH).zip(weights.chunks(BATCH)) {
        K::count(keys, Weighted { sink, weight: |at| weights[at], total: weights.iter().sum() });
    }
    Ok(())
}
