//! HeavyKeeper (Gong and others, 2018).
//!
//! A key has a cell in each row, which holds one fingerprint and its counter. An event that meets
//! another fingerprint lowers that counter with probability `decay` to the power of the counter, and
//! takes the cell when it reaches 0. Frequent keys so hold their cells with nearly their full counts.
//!
//! Fingerprints collide and counters decay, so it proves nothing: each key lies from 0 to the total.

use std::hint::select_unpredictable;

use super::counters::{Capacity, Counters};
use crate::chart::{Bounds, Entry};
use crate::count_min::fraction;
use crate::count_min::grid::Shape;
use crate::count_min::rows::places;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::hash::{Hasher, split_mix};
use crate::key::Raw;
use crate::saved::{Reader, Writer};
use crate::store::Store;

/// A cell is a counter above a 16-bit fingerprint. The counter stops at this, and a key in the heap
/// counts on from there.
const FULL: u64 = u64::MAX >> 16;

#[derive(Clone, Debug)]
pub struct HeavyKeeper<S> {
    cells: Box<[u64]>,
    pub shape: Shape,
    decay: Decay,
    heap: Counters<S>,
    total: u64,
}

#[derive(Clone, Debug)]
struct Decay {
    base: f64,
    /// `base` to the power of each small counter, in 65,536ths.
    chances: [u16; 32],
    /// From this counter on, one event's chance is below 2⁻³² and is taken as none.
    safe: u64,
    random: u64,
}

enum Wear {
    /// The cell keeps its owner, with this counter.
    Lowered(u64),
    /// The counter reached zero, and the cell goes to the other key.
    Taken { weight_left: u64 },
}

impl Decay {
    fn new(base: f64, random: u64) -> Self {
        let chances = std::array::from_fn(|counter| (base.powi(counter as i32) * 65536.0) as u16);
        Self { base, chances, safe: (-32.0 / base.log2()).ceil() as u64, random }
    }

    fn uniform(&mut self) -> f64 {
        (split_mix(&mut self.random) >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Whether one event lowers `counter`. Past the table, it must pass the table's last chance and
    /// then the rest of its own.
    #[inline(always)]
    fn strikes(&mut self, counter: u64) -> bool {
        let (draw, last) = (split_mix(&mut self.random) as u16, self.chances.len() as u64 - 1);
        if draw < self.chances[last as usize] {
            return self.strikes_beyond(counter, last);
        }
        draw < self.chances[counter.min(last) as usize]
    }

    #[cold]
    #[inline(never)]
    fn strikes_beyond(&mut self, counter: u64, last: u64) -> bool {
        counter <= last
            || counter < self.safe && self.uniform() < self.base.powf((counter - last) as f64)
    }

    /// What `weight` events of another key do to `counter`.
    ///
    /// Lowering a counter `c` takes `base^-c` events on average. That geometric sum is solved for
    /// the counter, and rounded at random, so that a weight is no loop.
    fn wear(&mut self, counter: u64, weight: u64) -> Wear {
        let power = self.base.powf(-(counter as f64));
        let left = power - weight as f64 * (1.0 - self.base);
        let worn = (-left.max(1.0).log(self.base) + self.uniform()) as u64;
        if worn > 0 {
            return Wear::Lowered(worn.min(counter));
        }
        let spent = ((power - 1.0) / (1.0 - self.base)) as u64;
        Wear::Taken { weight_left: weight - spent.saturating_sub(1).min(weight - 1) }
    }
}

impl<S: Store> HeavyKeeper<S> {
    pub const CELL_BYTES: usize = size_of::<u64>();

    pub fn new(shape: Shape, decay: f64, capacity: Capacity, hasher: Hasher) -> Result<Self> {
        let decay = Decay::new(fraction("decay", decay)?, hasher.seed());
        let (cells, heap) = (vec![0; shape.cells()].into(), Counters::new(capacity, hasher));
        Ok(Self { cells, shape, decay, heap, total: 0 })
    }

    pub fn load(reader: &mut Reader) -> Result<Self> {
        let shape = Shape::new(reader.size()?, reader.size()?)?;
        let decay =
            Decay::new(fraction("decay", f64::from_bits(reader.number()?))?, reader.number()?);
        let (cells, total) = (reader.list(Reader::number)?, reader.header.total);
        reader.ensure(cells.len() == shape.cells(), "it has the wrong number of cells")?;
        reader.ensure(cells.iter().all(|cell| cell >> 16 <= total), "a count exceeds the total")?;
        Ok(Self { cells: cells.into(), shape, decay, heap: Counters::load(reader)?, total })
    }

    pub fn capacity(&self) -> Capacity {
        self.heap.capacity
    }

    pub fn decay(&self) -> f64 {
        self.decay.base
    }

    /// Counts a key once in each row, and gives the greatest counter that it holds. Who owns a cell
    /// is a coin toss, so no branch depends on it.
    #[inline(always)]
    fn count_once(&mut self, hash: u64) -> u64 {
        let (fingerprint, mut greatest) = (hash & 0xffff, 0);
        for at in places(hash, self.shape.width, self.shape.depth) {
            let cell = self.cells[at];
            let (counter, is_other) = (cell >> 16, cell & 0xffff != fingerprint);
            let left = counter.saturating_sub(self.decay.strikes(counter).into());
            let own = select_unpredictable(is_other, u64::from(left == 0), counter + 1);
            let (worn, taken) = (left << 16 | cell & 0xffff, own.min(FULL) << 16 | fingerprint);
            self.cells[at] = select_unpredictable(is_other & (left > 0), worn, taken);
            greatest = greatest.max(own);
        }
        greatest
    }

    #[inline(never)]
    fn count_weighted(&mut self, hash: u64, weight: u64) -> u64 {
        let (fingerprint, mut greatest) = (hash & 0xffff, 0);
        for at in places(hash, self.shape.width, self.shape.depth) {
            let cell = &mut self.cells[at];
            let counter = *cell >> 16;
            let own = if *cell & 0xffff == fingerprint || counter == 0 {
                counter + weight
            } else {
                match self.decay.wear(counter, weight) {
                    Wear::Lowered(left) => {
                        *cell -= (counter - left) << 16;
                        continue;
                    }
                    Wear::Taken { weight_left } => weight_left,
                }
            };
            *cell = own.min(FULL) << 16 | fingerprint;
            greatest = greatest.max(own);
        }
        greatest
    }

    fn unproved<'a>(&self, key: &'a S::Key, count: u64) -> Entry<'a, S::Key> {
        Entry { key, count, lower: 0, upper: self.total }
    }
}

impl<S: Store> Engine<S::Key> for HeavyKeeper<S> {
    fn hasher(&self) -> Hasher {
        self.heap.hasher
    }

    /// In the heap, `upper` stands for the estimate.
    #[inline(always)]
    fn add_hashed(&mut self, key: &S::Key, hash: u64, weight: u64) {
        if weight == 0 {
            return;
        }
        self.total += weight;
        let counter =
            if weight == 1 { self.count_once(hash) } else { self.count_weighted(hash, weight) };
        if counter <= self.heap.bar().min(FULL) {
            return;
        }
        match self.heap.get_mut(key, hash) {
            Some(held) if held.upper > FULL => held.upper += weight,
            Some(held) => held.upper = held.upper.max(counter),
            None => self.heap.offer(&Entry::new(key, Bounds { lower: 1, upper: counter }), hash),
        }
    }

    fn entry<'a>(&self, key: &'a S::Key) -> Entry<'a, S::Key> {
        let hash = key.hashed(self.hasher());
        let cells = places(hash, self.shape.width, self.shape.depth).map(|at| self.cells[at]);
        let counter =
            cells.filter(|&cell| cell as u16 == hash as u16).max().map_or(0, |cell| cell >> 16);
        self.unproved(key, self.heap.get(key).map_or(counter, |held| held.upper))
    }

    fn entries(&self) -> impl Iterator<Item = Entry<'_, S::Key>> {
        self.heap.entries().map(|entry| self.unproved(entry.key, entry.upper))
    }

    fn ceiling(&self) -> u64 {
        self.total
    }

    fn check_merges(&self, _other: &Self) -> Result<()> {
        Err(Error::Unmergeable)
    }

    fn merge(&mut self, other: &Self) -> Result<()> {
        self.check_merges(other)
    }

    fn clear(&mut self) {
        self.cells.fill(0);
        self.decay.random = self.hasher().seed();
        self.heap.clear();
        self.total = 0;
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.cells) + self.heap.heap_bytes()
    }

    fn most_heap_bytes(&self) -> usize {
        size_of_val(&*self.cells).saturating_add(self.heap.most_heap_bytes())
    }

    fn save(&self, out: &mut Writer) {
        out.size(self.shape.width);
        out.size(self.shape.depth);
        out.number(self.decay.base.to_bits());
        out.number(self.decay.random);
        out.numbers(self.cells.iter().copied());
        self.heap.save(out);
    }
}
