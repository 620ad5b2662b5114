//! Redis's top-K: HeavyKeeper's buckets, and `k` slots that are kept nearly as a heap.
//!
//! Clients' tests assert which item an update pushes out and how ties are listed, so the slots
//! follow Redis's rules exactly. Only the random numbers for decay differ: their generator is part
//! of the state, so that replaying a journal gives the very same list.

use std::cmp::Reverse;
use std::hint::select_unpredictable;

use super::murmur::{for_each_place, hashes};
use super::pages::Pages;

const FINGERPRINT_SEED: u32 = 1919;

/// Counts below this have their chance of decay in a table.
const TABLE: usize = 64;

/// What a slot costs, with the allocator's share of its item.
const SLOT_BYTES: usize = 48;

#[derive(Clone, Copy, Default)]
pub struct Bucket {
    pub fingerprint: u32,
    pub count: u32,
}

/// An entry of the top-K list. A vacant slot has no item and a count of 0.
#[derive(Clone, Default)]
pub struct Slot {
    pub item: Option<Box<[u8]>>,
    pub count: u32,
}

#[derive(Clone)]
pub struct HeavyKeeper {
    pub width: u32,
    pub depth: u32,
    pub decay: Decay,
    pub buckets: Pages<Bucket>,
    slots: Box<[Slot]>,
    /// The slots' fingerprints, side by side for a quick search.
    fingerprints: Box<[u32]>,
    item_bytes: usize,
}

#[derive(Clone)]
pub struct Decay {
    pub base: f64,
    /// The state of a wyrand generator.
    pub random: u64,
    /// A trial succeeds if 32 random bits are below its count's entry.
    chances: [u64; TABLE],
}

/// What a weight does to a bucket.
enum Contest {
    /// The bucket's owner keeps it, with this count.
    Kept(u32),
    /// The added item owns the bucket, with this count.
    Taken(u32),
}

impl Decay {
    pub fn new(base: f64) -> Option<Self> {
        let chances =
            std::array::from_fn(|count| (base.powi(count as i32) * (1u64 << 32) as f64) as u64);
        (base > 0.0 && base <= 1.0).then_some(Self { base, random: 0, chances })
    }

    #[inline(always)]
    fn draw(&mut self) -> u64 {
        self.random = self.random.wrapping_add(0xa076_1d64_78bd_642f);
        let product = u128::from(self.random) * u128::from(self.random ^ 0xe703_7ed1_a0b4_28db);
        (product >> 64) as u64 ^ product as u64
    }

    /// A random number above 0 and below 1.
    fn uniform(&mut self) -> f64 {
        ((self.draw() >> 12) as f64 + 0.5) / (1u64 << 52) as f64
    }

    /// Whether one trial lowers `count`. Past the table, it must pass the table's last chance and then
    /// the rest of its own.
    #[inline(always)]
    fn decays(&mut self, count: u32) -> bool {
        let draw = self.draw() >> 32;
        if draw < self.chances[TABLE - 1] {
            let beyond = count.saturating_sub(TABLE as u32 - 1);
            return self.uniform() < self.base.powf(beyond.into());
        }
        draw < self.chances[(count as usize).min(TABLE - 1)]
    }

    /// Runs `trials` trials of decay on another item's `count`. The number of failures between two
    /// successes is drawn in one step.
    fn contest(&mut self, mut count: u32, mut trials: u32) -> Contest {
        if self.base == 1.0 {
            return if trials < count {
                Contest::Kept(count - trials)
            } else {
                Contest::Taken(trials - count + 1)
            };
        }
        while count > 0 {
            let failures = self.uniform().ln() / (-self.base.powf(count.into())).ln_1p();
            if failures >= trials.into() {
                return Contest::Kept(count);
            }
            (count, trials) = (count - 1, trials - failures as u32 - 1);
        }
        Contest::Taken(trials + 1)
    }

    /// About how many successes `trials` can have in one bucket.
    pub fn steps(&self, trials: u32) -> u64 {
        if self.base == 1.0 { 1 } else { u64::from(trials).min((1.0 / (1.0 - self.base)) as u64) }
    }
}

pub fn fingerprint(item: &[u8]) -> u32 {
    hashes(item, [FINGERPRINT_SEED])[0]
}

impl HeavyKeeper {
    /// The memory of a top-K of this shape, without its items.
    pub fn bytes_of(k: u64, width: u64, depth: u64) -> u64 {
        let buckets = width.saturating_mul(depth).saturating_mul(size_of::<Bucket>() as u64);
        buckets
            .saturating_add(k.saturating_mul(SLOT_BYTES as u64))
            .saturating_add(size_of::<Self>() as u64)
    }

    pub fn new(slots: Box<[Slot]>, width: u32, depth: u32, decay: Decay) -> Self {
        let items = || slots.iter().map(|slot| slot.item.as_deref());
        Self {
            width,
            depth,
            decay,
            buckets: Pages::filled(Bucket::default(), width as usize * depth as usize),
            fingerprints: items().map(|item| item.map_or(0, fingerprint)).collect(),
            item_bytes: items().flatten().map(<[u8]>::len).sum(),
            slots,
        }
    }

    pub fn bytes(&self) -> usize {
        Self::bytes_of(self.slots.len() as u64, self.width.into(), self.depth.into()) as usize
            + self.item_bytes
    }

    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }

    /// Returns the item that this one pushed out of the list.
    #[inline]
    pub fn add(&mut self, item: &[u8], weight: u32) -> Option<Box<[u8]>> {
        let fingerprint = fingerprint(item);
        let best = if weight == 1 {
            self.count_once(item, fingerprint)
        } else {
            self.count_weighted(item, fingerprint, weight)
        };
        if best < self.slots[0].count {
            return None;
        }
        if let Some(at) = self.find(item, fingerprint) {
            self.slots[at].count = best;
            self.sink(at);
            return None;
        }
        let evicted =
            std::mem::replace(&mut self.slots[0], Slot { item: Some(item.into()), count: best })
                .item;
        self.fingerprints[0] = fingerprint;
        self.item_bytes =
            self.item_bytes + item.len() - evicted.as_ref().map_or(0, |item| item.len());
        self.sink(0);
        evicted
    }

    /// Returns the item's greatest count in any bucket afterwards. Which item owns a bucket is
    /// unpredictable, so no branch depends on it.
    #[inline(always)]
    fn count_once(&mut self, item: &[u8], fingerprint: u32) -> u32 {
        let mut best = 0;
        for_each_place(item, self.width, self.depth, |at| {
            let bucket = &mut self.buckets[at];
            let is_own = bucket.fingerprint == fingerprint;
            let left = bucket.count.saturating_sub(self.decay.decays(bucket.count).into());
            let own =
                select_unpredictable(is_own, bucket.count.saturating_add(1), u32::from(left == 0));
            let (decayed, taken) =
                (Bucket { count: left, ..*bucket }, Bucket { fingerprint, count: own });
            *bucket = select_unpredictable(!is_own & (left > 0), decayed, taken);
            best = best.max(own);
        });
        best
    }

    fn count_weighted(&mut self, item: &[u8], fingerprint: u32, weight: u32) -> u32 {
        let mut best = 0;
        for_each_place(item, self.width, self.depth, |at| {
            let bucket = &mut self.buckets[at];
            let is_free = bucket.count == 0 || bucket.fingerprint == fingerprint;
            let contest = if is_free {
                Contest::Taken(bucket.count.saturating_add(weight))
            } else {
                self.decay.contest(bucket.count, weight)
            };
            match contest {
                Contest::Kept(left) => bucket.count = left,
                Contest::Taken(count) => {
                    (*bucket, best) = (Bucket { fingerprint, count }, best.max(count))
                }
            }
        });
        best
    }

    fn find(&self, item: &[u8], fingerprint: u32) -> Option<usize> {
        const RUN: usize = 32;
        let runs = self.fingerprints.chunks(RUN).enumerate();
        let likely = runs.filter(|(_, run)| {
            run.iter().fold(false, |found, &held| found | (held == fingerprint))
        });
        let mut places = likely.flat_map(|(number, run)| (number * RUN..).take(run.len()));
        places.find(|&at| {
            self.fingerprints[at] == fingerprint && self.slots[at].item.as_deref() == Some(item)
        })
    }

    /// Sifts a slot down the heap. As in Redis, on the first step it also sinks below an equal
    /// count, and there is no sifting up.
    fn sink(&mut self, from: usize) {
        let (mut at, count) = (from, self.slots[from].count);
        while let Some(left) = self.slots.get(2 * at + 1) {
            let goes_right =
                self.slots.get(2 * at + 2).is_some_and(|right| right.count < left.count);
            let child = 2 * at + 1 + usize::from(goes_right);
            if self.slots[child].count > count || (self.slots[child].count == count && at != from) {
                break;
            }
            self.slots.swap(at, child);
            self.fingerprints.swap(at, child);
            at = child;
        }
    }

    pub fn lists(&self, item: &[u8]) -> bool {
        self.find(item, fingerprint(item)).is_some()
    }

    /// Estimates a count from the buckets. For a listed item, buckets below the list's least count
    /// are ignored.
    pub fn estimate(&self, item: &[u8]) -> u32 {
        let (fingerprint, mut best) = (fingerprint(item), 0);
        for_each_place(item, self.width, self.depth, |at| {
            let bucket = self.buckets[at];
            best = best.max(if bucket.fingerprint == fingerprint { bucket.count } else { 0 });
        });
        if best < self.slots[0].count && self.lists(item) { 0 } else { best }
    }

    /// The listed items, from the greatest count down, with ties in the slots' order.
    pub fn list(&self) -> Vec<(&[u8], u32)> {
        let counted = self.slots.iter().filter(|slot| slot.count > 0);
        let mut list: Vec<_> =
            counted.map(|slot| (slot.item.as_deref().unwrap_or_default(), slot.count)).collect();
        list.sort_by_key(|&(_, count)| Reverse(count));
        list
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_weight_decays_a_count_as_that_many_single_trials_do() {
        for (base, count, trials) in [(0.9, 20, 60), (0.9, 5, 9), (0.99, 200, 300)] {
            let (mut decay, rounds) = (Decay::new(base).unwrap(), 20_000);
            // A bucket that is taken scores its new count below 0.
            let score = |contest| match contest {
                Contest::Kept(left) => f64::from(left),
                Contest::Taken(own) => -f64::from(own),
            };
            let at_once: f64 = (0..rounds).map(|_| score(decay.contest(count, trials))).sum();
            let mut singly = || {
                (1..=trials).try_fold(count, |count, trial| {
                    match count - u32::from(decay.decays(count)) {
                        0 => Err(trials - trial + 1),
                        left => Ok(left),
                    }
                })
            };
            let singly: f64 = (0..rounds)
                .map(|_| score(singly().map_or_else(Contest::Taken, Contest::Kept)))
                .sum();
            assert!((at_once - singly).abs() < 0.2 * f64::from(rounds), "{at_once} and {singly}");
        }
    }
}
