//! Redis's Count-Min: 32-bit cells that stop at their greatest value.

use super::murmur::for_each_place;
use super::pages::Pages;

#[derive(Clone)]
pub struct CountMin {
    pub width: u32,
    pub depth: u32,
    /// Never negative.
    pub total: i64,
    pub cells: Pages<u32>,
}

impl CountMin {
    pub fn bytes_of(width: u64, depth: u64) -> u64 {
        width.saturating_mul(depth).saturating_mul(4)
    }

    pub fn new(width: u32, depth: u32) -> Self {
        Self { width, depth, total: 0, cells: Pages::filled(0, width as usize * depth as usize) }
    }

    /// Returns the item's estimate after the addition.
    #[inline]
    pub fn add(&mut self, item: &[u8], weight: i64) -> u32 {
        let (mut least, narrow) = (u32::MAX, weight.try_into().unwrap_or(u32::MAX));
        self.total = self.total.saturating_add(weight);
        for_each_place(item, self.width, self.depth, |at| {
            let cell = &mut self.cells[at];
            *cell = cell.saturating_add(narrow);
            least = least.min(*cell);
        });
        least
    }

    #[inline]
    pub fn estimate(&self, item: &[u8]) -> u32 {
        let mut least = u32::MAX;
        for_each_place(item, self.width, self.depth, |at| least = least.min(self.cells[at]));
        least
    }

    /// The weighted sum of sketches with this one's shape, unless a number leaves its range.
    pub fn like_sum_of(&self, sources: &[(&Self, i64)]) -> Option<Self> {
        let sum = |part: &dyn Fn(&Self) -> i64| {
            sources.iter().try_fold(0i64, |sum, (source, weight)| {
                sum.checked_add(part(source).checked_mul(*weight)?)
            })
        };
        let cells = (0..self.cells.len())
            .map(|at| u32::try_from(sum(&|source| source.cells[at].into())?).ok());
        let total = sum(&|source| source.total).filter(|&total| total >= 0)?;
        Some(Self { total, cells: cells.collect::<Option<_>>()?, ..*self })
    }
}
