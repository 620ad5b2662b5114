//! The chart of a sliding window, at a cost that does not grow with the window.
//!
//! It is the chart that a [`Sum`](topsketch::Sum) of the window's slices gives, to the last bound. A sum
//! goes through every slice for each chart. This adds the slice that enters and subtracts the one that
//! leaves, so a step costs about what changed.
//!
//! For each key that some slice tracks, it keeps the sum of `lower`, and the key's *excess*: the sum of
//! `upper` less that slice's `untracked_max`. A key's count is at most its excess plus all the slices'
//! `untracked_max`, so the keys with the greatest excess are the *candidates* for the chart. Only they
//! are looked up in the slices that are not exact.

use std::cmp::Ordering;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use hashbrown::hash_table::Entry as Place;
use hashbrown::{DefaultHashBuilder, HashTable};
use topsketch::internal::{Entry, Floors, RowLimit, draw, entries, entry, looked_up};
use topsketch::{Algorithm, Label};

use crate::answer::{Answer, Bytes};
use crate::slicing::Slice;
use crate::table::{Slices, within};
use crate::{Limit, Top};

#[derive(Default)]
pub struct RunningSum {
    /// What was added. These never change, so exactly that is subtracted.
    held: Slices<Top>,
    /// Those of them whose counts are not exact.
    inexact: Slices<Top>,
    /// Every slice of the window that starts before this is held.
    added_until: Option<i64>,
    total: u64,
    /// The sum of the slices' `untracked_max`, and of their floors.
    ceiling: u64,
    floors: Floors,
    keys: Vec<Key>,
    places: HashTable<u32>,
    free: Vec<u32>,
    hasher: DefaultHashBuilder,
    /// The bytes of the keys that are too long to be held in place.
    long_bytes: usize,
    /// Every key that does not rank below the `bar` is a candidate. With no bar, none need be.
    candidates: Vec<Candidate>,
    bar: Option<(i128, Bytes)>,
    /// How many keys the last chart of the keys above a threshold had to rank.
    ranked: usize,
}

/// A place in `keys` is free if its `lower` is 0 and it is no candidate.
#[derive(Clone, Default)]
struct Key {
    excess: i128,
    lower: u64,
    bytes: Bytes,
    is_candidate: bool,
}

struct Candidate {
    at: u32,
    /// What its `count` and its `upper` have over its `lower`, once it has been looked up.
    gaps: Option<[u64; 2]>,
}

/// By excess descending, then by key.
#[inline]
fn rank(a: (i128, &Bytes), b: (i128, &Bytes)) -> Ordering {
    b.0.cmp(&a.0).then_with(|| a.1.cmp(b.1))
}

impl Key {
    #[inline]
    fn rank(&self, other: &Self) -> Ordering {
        rank((self.excess, &self.bytes), (other.excess, &other.bytes))
    }

    #[inline]
    fn reaches(&self, bar: &Option<(i128, Bytes)>) -> bool {
        bar.as_ref()
            .is_some_and(|(excess, key)| rank((self.excess, &self.bytes), (*excess, key)).is_le())
    }
}

fn gaps(top: &Top, key: &[u8]) -> [u64; 2] {
    let Entry { count, lower, upper, .. } = entry(top, key);
    [count - lower, upper - lower]
}

impl RunningSum {
    /// Moves on to those of a group's `slices` that start within `window`. It never moves back.
    pub fn slide(&mut self, slices: &Slices<Top>, window: Range<i64>) -> Result<()> {
        self.slide_partly(slices, window, &mut { usize::MAX }).map(drop)
    }

    /// The same, but each slice that it adds uses up one of `allowance`. Gives those that it still lacks.
    pub fn slide_partly<'a>(
        &mut self,
        slices: &'a Slices<Top>,
        window: Range<i64>,
        allowance: &mut usize,
    ) -> Result<Vec<&'a Top>> {
        while let Some(&oldest) = self.held.keys().next().filter(|oldest| oldest.0 < window.start) {
            self.subtract(oldest);
        }
        let from = self.added_until.replace(window.end).unwrap_or(i64::MIN).max(window.start);
        let mut lacking = Vec::new();
        if from >= window.end {
            return Ok(lacking);
        }
        for (&slice, top) in within(slices, from..window.end) {
            if self.held.contains_key(&slice) {
                continue;
            }
            if *allowance > 0 {
                *allowance -= 1;
                self.add(slice, top.clone())?;
            } else {
                self.added_until = self.added_until.min(Some(slice.0));
                lacking.push(&**top);
            }
        }
        Ok(lacking)
    }

    /// The least and the most that a key can have had, from one lookup. Where a slice does not track the key,
    /// the most includes that slice's whole `untracked_max`.
    #[inline]
    pub fn bounds(&self, key: &[u8]) -> [u64; 2] {
        let is_it = |&at: &u32| self.keys[at as usize].bytes[..] == *key;
        match self.places.find(self.hasher.hash_one(key), is_it) {
            Some(&at) => {
                let Key { excess, lower, .. } = self.keys[at as usize];
                [lower, (i128::from(self.ceiling) + excess) as u64]
            }
            None => [0, self.ceiling],
        }
    }

    /// Takes out a slice that is about to change. The next slide puts it back.
    pub fn forget(&mut self, slice: Slice) {
        self.subtract(slice);
        self.added_until = self.added_until.min(Some(slice.0));
    }

    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    /// What it takes in memory, apart from the slices.
    pub fn bytes(&self) -> usize {
        self.keys.capacity() * size_of::<Key>()
            + self.places.allocation_size()
            + self.long_bytes
            + self.free.capacity() * size_of::<u32>()
            + self.candidates.capacity() * size_of::<Candidate>()
    }

    fn add(&mut self, slice: Slice, top: Arc<Top>) -> Result<()> {
        self.total = self.total.checked_add(top.total()).ok_or(topsketch::Error::Overflow)?;
        let ceiling = top.untracked_max();
        // A Count-Min overestimates even while it tracks every key.
        if ceiling > 0 || top.algorithm() == Algorithm::CountMin {
            self.ceiling += ceiling;
            self.floors.add(&top);
            self.change_gaps(&top, u64::wrapping_add);
            self.inexact.insert(slice, top.clone());
        }
        for Entry { key, lower, upper, .. } in entries(&top) {
            let at = self.place(key);
            self.keys[at as usize].lower += lower;
            self.raise(at, i128::from(upper) - i128::from(ceiling));
        }
        self.held.insert(slice, top);
        Ok(())
    }

    fn subtract(&mut self, slice: Slice) {
        let Some(top) = self.held.remove(&slice) else { return };
        let ceiling = top.untracked_max();
        self.total -= top.total();
        if self.inexact.remove(&slice).is_some() {
            self.ceiling -= ceiling;
            self.floors.subtract(&top);
            self.change_gaps(&top, u64::wrapping_sub);
        }
        for Entry { key, lower, upper, .. } in entries(&top) {
            let is_it = |&at: &u32| self.keys[at as usize].bytes[..] == *key;
            let place = self.places.find_entry(self.hasher.hash_one(key), is_it);
            let place = place.expect("the key was added with this slice");
            let at = *place.get();
            self.keys[at as usize].lower -= lower;
            if self.keys[at as usize].lower > 0 {
                self.raise(at, i128::from(ceiling) - i128::from(upper));
            } else {
                place.remove();
                if !self.keys[at as usize].is_candidate {
                    self.release(at);
                }
            }
        }
    }

    fn change_gaps(&mut self, top: &Top, with: fn(u64, u64) -> u64) {
        for Candidate { at, gaps: sums } in &mut self.candidates {
            if let Some([count, upper]) = sums {
                let gaps = gaps(top, &self.keys[*at as usize].bytes);
                (*count, *upper) = (with(*count, gaps[0]), with(*upper, gaps[1]));
            }
        }
    }

    /// A key's place, which is made if need be.
    #[inline]
    fn place(&mut self, key: &[u8]) -> u32 {
        let bytes_at = |&at: &u32| &self.keys[at as usize].bytes[..];
        let hash_at = |at: &u32| self.hasher.hash_one(bytes_at(at));
        match self.places.entry(self.hasher.hash_one(key), |at| bytes_at(at) == key, hash_at) {
            Place::Occupied(place) => *place.get(),
            Place::Vacant(place) => {
                let new = Key { bytes: Bytes::from_slice(key), ..Key::default() };
                self.long_bytes += if new.bytes.spilled() { key.len() } else { 0 };
                let at = self.free.pop().unwrap_or(self.keys.len() as u32);
                match self.keys.get_mut(at as usize) {
                    Some(free) => *free = new,
                    None => self.keys.push(new),
                }
                *place.insert(at).get()
            }
        }
    }

    fn release(&mut self, at: u32) {
        let Key { bytes, .. } = std::mem::take(&mut self.keys[at as usize]);
        self.long_bytes -= if bytes.spilled() { bytes.len() } else { 0 };
        self.free.push(at);
    }

    /// Adds to a key's excess, and makes it a candidate if it reaches the bar.
    #[inline]
    fn raise(&mut self, at: u32, by: i128) {
        let key = &mut self.keys[at as usize];
        key.excess += by;
        if !key.is_candidate && key.reaches(&self.bar) {
            key.is_candidate = true;
            self.candidates.push(Candidate { at, gaps: None });
        }
    }

    /// Drops the candidates that have left the window or are below the bar.
    fn prune(&mut self) {
        let mut candidates = std::mem::take(&mut self.candidates);
        candidates.retain(|&Candidate { at, .. }| {
            let key = &mut self.keys[at as usize];
            key.is_candidate = key.lower > 0 && key.reaches(&self.bar);
            if key.lower == 0 {
                self.release(at);
            }
            self.keys[at as usize].is_candidate
        });
        self.candidates = candidates;
    }

    /// Makes the first `wanted` candidates the strongest keys, and the next one the strongest of the
    /// others. Twice as many are kept, so that going through all the keys is rarely needed.
    fn rank_first(&mut self, wanted: usize) {
        self.prune();
        let is_short = self.candidates.len() <= wanted && self.candidates.len() < self.places.len();
        if is_short {
            for (at, key) in
                (0..).zip(&mut self.keys).filter(|(_, key)| key.lower > 0 && !key.is_candidate)
            {
                key.is_candidate = true;
                self.candidates.push(Candidate { at, gaps: None });
            }
            self.bar = Some((i128::MIN, Bytes::new()));
        }
        if self.candidates.len() > 3 * wanted {
            let last = self.select(2 * wanted);
            self.bar = Some((last.excess, last.bytes.clone()));
            for Candidate { at, .. } in self.candidates.drain(2 * wanted + 1..) {
                self.keys[at as usize].is_candidate = false;
            }
        }
        if wanted < self.candidates.len() {
            self.select(wanted);
        }
    }

    /// Puts the candidate of this rank in its place, with the stronger ones before it.
    fn select(&mut self, rank: usize) -> &Key {
        let key = |candidate: &Candidate| &self.keys[candidate.at as usize];
        key(self.candidates.select_nth_unstable_by(rank, |a, b| key(a).rank(key(b))).1)
    }

    /// The most that the candidate at `index` can have had, or 0 if there are not so many.
    fn at_most(&self, index: usize) -> u64 {
        let excess = |candidate: &Candidate| self.keys[candidate.at as usize].excess;
        self.candidates.get(index).map_or(0, |one| (i128::from(self.ceiling) + excess(one)) as u64)
    }

    /// Ranks the keys that a chart must look at first, and gives their number.
    fn choose(&mut self, limit: RowLimit) -> usize {
        let wanted = match limit {
            RowLimit::Top(k) if self.inexact.is_empty() => k,
            RowLimit::Top(k) if self.held.len() == 1 => k.max(self.places.len()),
            RowLimit::Top(k) => looked_up(k),
            RowLimit::Above(threshold) => loop {
                self.rank_first(self.ranked);
                if self.at_most(self.ranked) <= threshold {
                    let above =
                        (0..self.candidates.len()).filter(|&at| self.at_most(at) > threshold);
                    let above = above.count();
                    self.ranked = above + above / 4;
                    if above < self.candidates.len() {
                        self.select(above);
                    }
                    return above;
                }
                self.ranked = 2 * self.ranked + 64;
            },
        };
        self.rank_first(wanted);
        wanted.min(self.candidates.len())
    }

    /// The chart of the window.
    pub fn answer(&mut self, label: Label, limit: Limit) -> Answer {
        let limit = limit.resolve(self.total);
        let chosen = self.choose(limit);
        let ceiling = self.at_most(chosen).max(self.floors.greatest());
        let entries = self.candidates[..chosen].iter_mut().map(|candidate| {
            let Key { bytes: key, lower, .. } = &self.keys[candidate.at as usize];
            let [count, upper] = *candidate.gaps.get_or_insert_with(|| {
                let each = self.inexact.values().map(|top| gaps(top, key));
                each.fold([0, 0], |a, b| [a[0] + b[0], a[1] + b[1]])
            });
            Entry { key: &key[..], count: lower + count, lower: *lower, upper: lower + upper }
        });
        Answer::new(label, draw(entries.collect(), ceiling, self.total, limit), Bytes::from_slice)
    }
}
