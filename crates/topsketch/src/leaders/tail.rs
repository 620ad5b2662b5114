//! The tail: a conservative Count-Min of the keys outside the table, two cells a key.

use std::cell::Cell as Shared;

use crate::cells::Cell;
use crate::hash::spread;

/// Where a hash falls among the cells: by its low and its middle 32 bits. The bits that decide that
/// are not those of its bucket.
#[inline(always)]
pub fn positions(hash: u64) -> [u32; 2] {
    [hash as u32, (hash >> 16) as u32]
}

#[inline(always)]
fn places(hash: u64, len: usize) -> [usize; 2] {
    positions(hash).map(|position| spread(position, len))
}

/// A key's two cells, which may be the same one.
#[inline(always)]
pub fn cells_of<C>(cells: &mut [C], hash: u64) -> [&Shared<C>; 2] {
    let [a, b] = places(hash, cells.len());
    let cells = Shared::from_mut(cells).as_slice_of_cells();
    [&cells[a], &cells[b]]
}

/// The lesser of a key's cells.
#[inline(always)]
pub fn estimate<C: Cell>(cells: &[C], hash: u64) -> u64 {
    let [a, b] = places(hash, cells.len());
    cells[a].min(cells[b]).wide()
}

/// Raises a key's cells to `upper`, which fits in them.
#[inline(always)]
pub fn raise<C: Cell>(cells: [&Shared<C>; 2], upper: u64) {
    for cell in cells {
        cell.set(cell.get().max(C::narrow(upper)));
    }
}

/// Adds `weight` to a key's estimate if the sum stays within `bar`, and says whether it did.
#[inline(always)]
pub fn add_within<C: Cell>([a, b]: [&Shared<C>; 2], weight: u64, bar: u64) -> bool {
    let (first, second) = (a.get().wide(), b.get().wide());
    // A cell is at most the total, and the total has room for the weight.
    let upper = first.min(second) + weight;
    if upper > bar {
        return false;
    }
    a.set(C::narrow(first.max(upper)));
    b.set(C::narrow(second.max(upper)));
    true
}
