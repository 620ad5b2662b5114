//! Cuts callers' keys and weights into the batches that the algorithms take.

use std::marker::PhantomData;

use crate::error::{Error, Result, grown};
use crate::hash::{Hasher, halves};
use crate::key::{AsKey, Key, Raw, RawOf};

/// The most events in a batch. Its scratch arrays stay in the first-level cache.
pub const BATCH: usize = 512;

/// A batch has a fixed cost, which fewer events than this do not repay.
const LEAST_BATCH: usize = 24;

/// At most [`BATCH`] events.
pub trait Batch<R: Raw + ?Sized> {
    fn keys(&self) -> impl ExactSizeIterator<Item = &R>;
    fn key(&self, at: usize) -> &R;
    fn weight(&self, at: usize) -> u64;
}

/// A batch's hashes, each in two halves, which is how vector loops want them.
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

struct Events<'a, K: ?Sized, T, W> {
    keys: &'a [T],
    weight: W,
    key_type: PhantomData<K>,
}

impl<K: Key + ?Sized, T: AsKey<K>, W: Fn(usize) -> u64> Batch<RawOf<K>> for Events<'_, K, T, W> {
    #[inline(always)]
    fn keys(&self) -> impl ExactSizeIterator<Item = &RawOf<K>> {
        self.keys.iter().map(|key| key.as_key().raw())
    }

    #[inline(always)]
    fn key(&self, at: usize) -> &RawOf<K> {
        self.keys[at].as_key().raw()
    }

    #[inline(always)]
    fn weight(&self, at: usize) -> u64 {
        (self.weight)(at)
    }
}

#[inline(always)]
fn add_batch<R: Raw + ?Sized>(sink: &mut impl Sink<R>, batch: &impl Batch<R>, weight: u64) {
    if batch.keys().len() >= LEAST_BATCH {
        return sink.add_batch(batch, weight);
    }
    batch.keys().enumerate().for_each(|(at, key)| sink.add_one(key, batch.weight(at)));
}

/// Counts each key once.
pub fn add_all<K: Key + ?Sized, T: AsKey<K>>(
    sink: &mut impl Sink<RawOf<K>>,
    mut keys: impl Iterator<Item = T>,
) -> Result<()> {
    // No iterator lives to give 2⁶³ keys, so only a total above that can overflow. Such a call
    // takes all its keys first, in order to fail with nothing changed.
    let step = if sink.total() > u64::MAX / 2 { usize::MAX } else { BATCH };
    if step == BATCH && keys.size_hint().1.is_some_and(|most| most < LEAST_BATCH) {
        keys.for_each(|key| sink.add_one(key.as_key().raw(), 1));
        return Ok(());
    }
    let mut taken = Vec::new();
    loop {
        taken.extend(keys.by_ref().take(step));
        grown(sink.total(), taken.len() as u64)?;
        for keys in taken.chunks(BATCH) {
            let batch = Events::<K, _, _> { keys, weight: |_| 1, key_type: PhantomData };
            add_batch(sink, &batch, keys.len() as u64);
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
        let batch = Events::<K, _, _> { keys, weight: |at| weights[at], key_type: PhantomData };
        add_batch(sink, &batch, weights.iter().sum());
    }
    Ok(())
}
