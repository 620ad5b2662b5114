//! The Count-Min itself, whatever its keys' type.

use super::batch::Count;
use super::rows::{MAX_DEPTH, Rows, places};
use super::spark::Multipliers;
use crate::batch::Batch;
use crate::cells::{Cell, Cells, Size, with_cells};
use crate::error::{Error, Result, alike, grown, within};
use crate::hash::Hasher;
use crate::kernel::Kernel;
use crate::key::Raw;
use crate::saved::{Reader, Writer};

/// 1 GiB of narrow cells.
pub const MAX_CELLS: usize = 1 << 28;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub width: usize,
    pub depth: usize,
}

impl Shape {
    pub fn new(width: usize, depth: usize) -> Result<Self> {
        let depth = within("depth", depth, 1, MAX_DEPTH)?;
        Ok(Self { width: within("width", width, 1, MAX_CELLS / depth)?, depth })
    }

    pub fn cells(self) -> usize {
        self.width * self.depth
    }
}

/// No cell exceeds the total, so cells are 32 bits until the total outgrows them. In a plain grid
/// each row sums to the total.
#[derive(Clone, Debug)]
pub struct Grid {
    pub rows: Rows,
    pub shape: Shape,
    pub cells: Cells,
    pub total: u64,
    pub conservative: bool,
    pub subtracted: bool,
    pub kernel: Kernel,
}

impl Grid {
    pub fn new(rows: Rows, shape: Shape, conservative: bool) -> Self {
        let (cells, kernel) = (Cells::zeroed(Size::U32, shape.cells()), Kernel::fastest());
        Self { rows, shape, cells, total: 0, conservative, subtracted: false, kernel }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.rows.clone(), self.shape, self.conservative);
    }

    /// Accounts for `weight` more, which the total has room for.
    #[inline(always)]
    pub fn grow_total(&mut self, weight: u64) {
        self.total += weight;
        if self.total > Size::U32.most() {
            self.cells.widen(Size::U64);
        }
    }

    #[inline]
    pub fn add<R: Raw + ?Sized>(&mut self, key: &R, weight: u64) {
        if let Rows::Native(hasher) = self.rows {
            self.add_hash(key.hashed(hasher), weight);
            return;
        }
        self.grow_total(weight);
        let places = self.rows.places(key, self.shape.width, self.shape.depth);
        with_cells!(&mut self.cells, cells => update(cells, places, weight, false));
    }

    /// Counts a key of native rows, and gives its new estimate.
    #[inline(always)]
    pub fn add_hash(&mut self, hash: u64, weight: u64) -> u64 {
        self.grow_total(weight);
        let places = places(hash, self.shape.width, self.shape.depth);
        with_cells!(&mut self.cells, cells => update(cells, places, weight, self.conservative))
    }

    pub fn add_batch<R: Raw + ?Sized>(&mut self, batch: &impl Batch<R>, weight: u64) {
        match self.rows {
            Rows::Native(hasher) => {
                self.grow_total(weight);
                self.kernel.run(Count::new(self, hasher, batch));
            }
            Rows::Spark(_) => {
                for (at, key) in batch.keys().enumerate() {
                    self.add(key, batch.weight(at));
                }
            }
        }
    }

    pub fn estimate<R: Raw + ?Sized>(&self, key: &R) -> u64 {
        let places = self.rows.places(key, self.shape.width, self.shape.depth);
        places.map(|at| self.cells.get(at)).min().unwrap_or(0)
    }

    pub fn update_name(&self) -> &'static str {
        if self.conservative { "conservative" } else { "plain" }
    }

    pub fn check_alike(&self, other: &Self) -> Result<()> {
        alike("update", self.update_name(), other.update_name())?;
        alike("layout", self.rows.name(), other.rows.name())?;
        alike("width", self.shape.width, other.shape.width)?;
        alike("depth", self.shape.depth, other.shape.depth)?;
        self.rows.check_alike(&other.rows)
    }

    pub fn merge(&mut self, other: &Self) -> Result<()> {
        self.check_alike(other)?;
        let total = grown(self.total, other.total)?;
        self.set(total, self.cells.iter().zip(other.cells.iter()).map(|(a, b)| a + b).collect());
        self.subtracted |= other.subtracted;
        Ok(())
    }

    pub fn subtract(&mut self, other: &Self) -> Result<()> {
        self.check_alike(other)?;
        let rest = self.cells.iter().zip(other.cells.iter()).map(|(a, b)| a.checked_sub(b));
        let rest = rest.collect::<Option<_>>().ok_or(Error::NotAPart)?;
        self.set(self.total - other.total, rest);
        self.subtracted = true;
        Ok(())
    }

    /// Adds each pair of columns, which is what a grid of half the even width would hold.
    pub fn halve(&mut self) {
        let sums =
            (0..self.cells.len() / 2).map(|at| self.cells.get(2 * at) + self.cells.get(2 * at + 1));
        self.set(self.total, sums.collect());
        self.shape.width /= 2;
    }

    fn set(&mut self, total: u64, cells: Vec<u64>) {
        self.total = total;
        self.cells = Cells::collect(Size::of(total).max(Size::U32), cells.into_iter());
    }

    /// This grid with `cells` from outside, if some stream of `total` could have left them.
    pub fn filled(mut self, total: u64, cells: &[u64]) -> Result<Self> {
        let sums = cells
            .chunks(self.shape.width)
            .map(|row| row.iter().map(|&cell| u128::from(cell)).sum());
        let sound = |sum: u128| sum == total.into() || self.conservative && sum < total.into();
        if !sums.into_iter().all(sound) {
            return Err(Error::damaged("a row does not add up to the total"));
        }
        self.set(total, cells.to_vec());
        Ok(self)
    }

    pub fn heap_bytes(&self) -> usize {
        self.cells.heap_bytes()
            + match &self.rows {
                Rows::Native(_) => 0,
                Rows::Spark(multipliers) => size_of_val(&*multipliers.0),
            }
    }

    pub fn save(&self, out: &mut Writer) {
        out.size(self.shape.width);
        out.size(self.shape.depth);
        out.number(self.subtracted.into());
        let multipliers = match &self.rows {
            Rows::Native(_) => &[][..],
            Rows::Spark(multipliers) => &multipliers.0,
        };
        out.numbers(multipliers.iter().map(|&multiplier| multiplier as u64));
        out.numbers(self.cells.iter());
    }

    pub fn load(conservative: bool, reader: &mut Reader) -> Result<Self> {
        let shape = Shape::new(reader.size()?, reader.size()?)?;
        let subtracted = reader.flag()?;
        let multipliers = reader.list(|reader| Ok(reader.number()? as i64))?;
        let rows = if multipliers.is_empty() {
            Rows::Native(Hasher::new(reader.header.seed))
        } else {
            reader.ensure(multipliers.len() == shape.depth, "it has the wrong number of rows")?;
            Rows::Spark(Multipliers(multipliers.into()))
        };
        let native = matches!(rows, Rows::Native(_));
        reader
            .ensure(!conservative || native && !subtracted, "its settings contradict each other")?;
        let cells = reader.list(Reader::count)?;
        reader.ensure(cells.len() == shape.cells(), "it has the wrong number of cells")?;
        Self { subtracted, ..Self::new(rows, shape, conservative) }
            .filled(reader.header.total, &cells)
    }
}

/// Adds `weight` to the key whose cells are at `places`, and gives its new estimate. A conservative
/// update raises each cell only as far as that estimate.
#[inline(always)]
pub fn update<C: Cell>(
    cells: &mut [C],
    places: impl Iterator<Item = usize> + Clone,
    weight: u64,
    conservative: bool,
) -> u64 {
    if conservative {
        let estimate =
            places.clone().fold(u64::MAX, |least, at| least.min(cells[at].wide())) + weight;
        places.for_each(|at| cells[at] = cells[at].max(C::narrow(estimate)));
        return estimate;
    }
    places.fold(u64::MAX, |least, at| {
        cells[at] = cells[at] + C::narrow(weight);
        least.min(cells[at].wide())
    })
}
