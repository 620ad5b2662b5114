//! A Count-Min beside a heap of the keys with the greatest estimates.
//!
//! A key's upper is its estimate, and its lower is the weight seen since it entered the heap. A key
//! outside the heap had at most the ceiling when it was last seen, and so has no more now.

use super::counters::{Capacity, Counters};
use crate::cells::Size;
use crate::chart::{Bounds, Entry};
use crate::count_min::grid::{Grid, Shape};
use crate::count_min::rows::Rows;
use crate::engine::{Engine, joined};
use crate::error::{Result, alike};
use crate::hash::Hasher;
use crate::saved::{Reader, Writer};
use crate::store::Store;

#[derive(Clone, Debug)]
pub struct CountMinHeap<S> {
    grid: Grid,
    heap: Counters<S>,
    /// The grid's shape while its cells are narrow.
    pub shape: Shape,
    /// Whether the grid halves its width to pay for wide cells.
    budgeted: bool,
}

impl<S: Store> CountMinHeap<S> {
    /// A `budgeted` shape has an even width.
    pub fn new(
        shape: Shape,
        conservative: bool,
        budgeted: bool,
        capacity: Capacity,
        hasher: Hasher,
    ) -> Self {
        let grid = Grid::new(Rows::Native(hasher), shape, conservative);
        Self { grid, heap: Counters::new(capacity, hasher), shape, budgeted }
    }

    pub fn load(budgeted: bool, reader: &mut Reader) -> Result<Self> {
        let grid = Grid::load(reader.flag()?, reader)?;
        let heap = Counters::<S>::load(reader)?;
        let halved = budgeted && grid.total > Size::U32.most();
        let shape = Shape::new(grid.shape.width << u8::from(halved), grid.shape.depth)?;
        let native = matches!(grid.rows, Rows::Native(_)) && !grid.subtracted;
        reader.ensure(
            native && (!budgeted || shape.width % 2 == 0),
            "its settings contradict each other",
        )?;
        let within = heap.entries().all(|entry| entry.upper <= grid.estimate(entry.key));
        reader.ensure(within, "a key's count exceeds its cells")?;
        Ok(Self { grid, heap, shape, budgeted })
    }

    pub fn capacity(&self) -> Capacity {
        self.heap.capacity
    }

    pub fn is_conservative(&self) -> bool {
        self.grid.conservative
    }

    /// Whether the grid must be halved before its total becomes `total`.
    #[inline]
    fn must_halve(&self, total: u64) -> bool {
        total > Size::U32.most() && self.budgeted && self.grid.shape.width == self.shape.width
    }
}

impl<S: Store> Engine<S::Key> for CountMinHeap<S> {
    fn hasher(&self) -> Hasher {
        self.heap.hasher
    }

    #[inline]
    fn add_hashed(&mut self, key: &S::Key, hash: u64, weight: u64) {
        if weight == 0 {
            return;
        }
        if self.must_halve(self.grid.total + weight) {
            self.grid.halve();
        }
        let upper = self.grid.add_hash(hash, weight);
        // A key in the heap had the bar or more before this weight, so one within it is not there.
        if upper <= self.heap.bar() {
            self.heap.forget(upper);
        } else if let Some(bounds) = self.heap.get_mut(key, hash) {
            *bounds = Bounds { lower: bounds.lower + weight, upper };
        } else {
            self.heap.offer(&Entry::new(key, Bounds { lower: weight, upper }), hash);
        }
    }

    fn entry<'a>(&self, key: &'a S::Key) -> Entry<'a, S::Key> {
        let upper = self.grid.estimate(key);
        let bounds = match self.heap.get(key) {
            Some(bounds) => Bounds { upper, ..bounds },
            None => Bounds { lower: 0, upper: upper.min(self.ceiling()) },
        };
        Entry::new(key, bounds)
    }

    fn entries(&self) -> impl Iterator<Item = Entry<'_, S::Key>> {
        self.heap.entries().map(|entry| self.entry(entry.key))
    }

    fn ceiling(&self) -> u64 {
        self.heap.ceiling()
    }

    fn check_merges(&self, other: &Self) -> Result<()> {
        let sizing = |heap: &Self| if heap.budgeted { "by memory" } else { "by dimensions" };
        alike("sizing", sizing(self), sizing(other))?;
        alike("width", self.shape.width, other.shape.width)?;
        alike("depth", self.shape.depth, other.shape.depth)?;
        alike("update", self.grid.update_name(), other.grid.update_name())
    }

    fn merge(&mut self, other: &Self) -> Result<()> {
        let total = self.grid.total + other.grid.total;
        let [mut grid, theirs] = [&*self, other].map(|side| {
            let mut grid = side.grid.clone();
            if side.must_halve(total) {
                grid.halve();
            }
            grid
        });
        grid.merge(&theirs)?;
        let in_sum = |entry: Entry<'_, S::Key>| Bounds {
            lower: entry.lower,
            upper: grid.estimate(entry.key),
        };
        let entries =
            joined(self, other).into_iter().map(|entry| Entry::new(entry.key, in_sum(entry)));
        self.heap = self.heap.refilled(entries.collect(), self.ceiling() + other.ceiling());
        self.grid = grid;
        Ok(())
    }

    fn clear(&mut self) {
        self.grid.shape = self.shape;
        self.grid.clear();
        self.heap.clear();
    }

    fn heap_bytes(&self) -> usize {
        self.grid.heap_bytes() + self.heap.heap_bytes()
    }

    fn most_heap_bytes(&self) -> usize {
        self.grid.heap_bytes().saturating_add(self.heap.most_heap_bytes())
    }

    fn save(&self, out: &mut Writer) {
        out.number(self.grid.conservative.into());
        self.grid.save(out);
        self.heap.save(out);
    }
}
