//! One group's summary, with a buffer in front of it.
//!
//! DuckDB gives a group's rows one at a time, among those of the others. Counting each at once would miss the cache
//! on nearly every row, so they wait until they make a batch. A group of a few rows never gets a summary at all.

use std::borrow::Cow;

use anyhow::Result;
use topsketch::TopK;
use topsketch_engine::Strings;
use topsketch_engine::any::Typed;

/// A run of so many rows is a batch already.
const LEAST_RUN: usize = 128;

/// The buffer takes half of what the summary does, within these bounds, so that small groups stay small.
const LEAST_BYTES: usize = 1 << 10;
const MOST_BYTES: usize = 32 << 10;

/// What a waiting key takes beside its own bytes.
const SPAN_BYTES: usize = 8;

/// A type of key that can wait as bytes. An integer takes eight.
pub trait Waiting: Typed + 'static {
    fn from_bytes(bytes: &[u8]) -> Self::Item<'_>;
}

impl Waiting for [u8] {
    #[inline(always)]
    fn from_bytes(bytes: &[u8]) -> &[u8] {
        bytes
    }
}

impl Waiting for u64 {
    #[inline(always)]
    fn from_bytes(bytes: &[u8]) -> u64 {
        bytes.first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes))
    }
}

impl Waiting for i64 {
    #[inline(always)]
    fn from_bytes(bytes: &[u8]) -> i64 {
        <u64 as Waiting>::from_bytes(bytes) as i64
    }
}

pub struct Buffered<K: Waiting + ?Sized> {
    keys: Strings,
    /// Empty while all are 1.
    weights: Vec<u64>,
    /// The bytes that the buffer may still take.
    room: usize,
    budget: usize,
    summary: Option<Box<TopK<K>>>,
}

impl<K: Waiting + ?Sized> Clone for Buffered<K> {
    fn clone(&self) -> Self {
        Self {
            keys: self.keys.clone(),
            weights: self.weights.clone(),
            summary: self.summary.clone(),
            ..*self
        }
    }
}

fn count<'a, K: Waiting + ?Sized>(
    summary: &mut TopK<K>,
    keys: impl Iterator<Item = &'a [u8]>,
    weights: &[u64],
) -> Result<()> {
    let keys = keys.map(K::from_bytes);
    Ok(if weights.is_empty() {
        summary.add_all(keys)
    } else {
        summary.add_weighted(&Vec::from_iter(keys), weights)
    }?)
}

impl<K: Waiting + ?Sized> Buffered<K> {
    pub fn new(budget: usize) -> Self {
        Self {
            keys: Strings::default(),
            weights: Vec::new(),
            room: LEAST_BYTES,
            budget,
            summary: None,
        }
    }

    /// Counts `keys`. `weights` is empty if all are 1.
    #[inline]
    pub fn add(&mut self, keys: &[&[u8]], weights: &[u64]) -> Result<()> {
        if keys.len() >= LEAST_RUN {
            return count(self.summary()?, keys.iter().copied(), weights);
        }
        keys.iter()
            .enumerate()
            .try_for_each(|(at, key)| self.push(key, weights.get(at).copied().unwrap_or(1)))
    }

    #[inline(always)]
    fn push(&mut self, key: &[u8], weight: u64) -> Result<()> {
        let Some(room) = self.room.checked_sub(key.len() + SPAN_BYTES) else {
            return self.flush_with(key, weight);
        };
        if weight != 1 || !self.weights.is_empty() {
            self.weights.resize(self.keys.len(), 1);
            self.weights.push(weight);
        }
        self.keys.push(key);
        self.room = room;
        Ok(())
    }

    /// Counts the buffer, and then a key that did not fit in it.
    #[inline(never)]
    fn flush_with(&mut self, key: &[u8], weight: u64) -> Result<()> {
        let (mut keys, mut weights) =
            (std::mem::take(&mut self.keys), std::mem::take(&mut self.weights));
        let summary = self.summary()?;
        count(summary, keys.iter(), &weights)?;
        summary.add(K::from_bytes(key), weight)?;
        self.room = (summary.memory_used() / 2).clamp(LEAST_BYTES, MOST_BYTES);
        keys.clear();
        weights.clear();
        (self.keys, self.weights) = (keys, weights);
        Ok(())
    }

    fn summary(&mut self) -> Result<&mut TopK<K>> {
        Ok(match &mut self.summary {
            Some(summary) => summary,
            none => none.insert(TopK::with_memory(self.budget)?.into()),
        })
    }

    pub fn merge(&mut self, other: &Self) -> Result<()> {
        match (&mut self.summary, &other.summary) {
            (Some(ours), Some(theirs)) => ours.merge(theirs)?,
            (ours @ None, theirs) => ours.clone_from(theirs),
            (Some(_), None) => {}
        }
        self.add(&Vec::from_iter(other.keys.iter()), &other.weights)
    }

    /// The summary of all that was added.
    pub fn counted(&self) -> Result<Cow<'_, TopK<K>>> {
        let mut summary = match &self.summary {
            Some(summary) => Cow::Borrowed(&**summary),
            None => Cow::Owned(TopK::with_memory(self.budget)?),
        };
        if !self.keys.is_empty() {
            count(summary.to_mut(), self.keys.iter(), &self.weights)?;
        }
        Ok(summary)
    }
}
