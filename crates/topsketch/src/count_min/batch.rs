//! Counting a batch. A plain grid takes it a row at a time, so that the columns come from one
//! vector loop and the row stays in the cache.

use std::cell::Cell as Shared;
use std::marker::PhantomData;

use super::grid::{Grid, Shape, update};
use super::rows::{multipliers, places};
use crate::batch::{Batch, Hashes};
use crate::cells::{Cell, with_cells};
use crate::hash::Hasher;
use crate::kernel::{Indexes, Job, Lanes};
use crate::key::Raw;

pub struct Count<'a, R: ?Sized, B> {
    grid: &'a mut Grid,
    hasher: Hasher,
    batch: &'a B,
    key: PhantomData<R>,
}

impl<'a, R: ?Sized, B> Count<'a, R, B> {
    pub fn new(grid: &'a mut Grid, hasher: Hasher, batch: &'a B) -> Self {
        Self { grid, hasher, batch, key: PhantomData }
    }
}

impl<R: Raw + ?Sized, B: Batch<R>> Job for Count<'_, R, B> {
    #[inline(always)]
    fn run(self, lanes: impl Lanes) {
        let Self { grid, hasher, batch, .. } = self;
        let Shape { width, depth } = grid.shape;
        let mut hashes = Hashes::new();
        hashes.fill(hasher, batch);
        with_cells!(&mut grid.cells, cells => if grid.conservative {
            for event in 0..hashes.len() {
                update(cells, places(hashes.get(event), width, depth), batch.weight(event), true);
            }
        } else {
            add_by_rows(lanes, cells, width, &hashes, batch);
        });
    }
}

#[inline(always)]
fn add_by_rows<R: Raw + ?Sized, C: Cell>(
    lanes: impl Lanes,
    cells: &mut [C],
    width: usize,
    hashes: &Hashes,
    batch: &impl Batch<R>,
) {
    let mut columns = Indexes::below(width);
    for (row, cells) in cells.chunks_exact_mut(width).enumerate() {
        let [a, b] = multipliers(row);
        columns.spread(lanes, hashes, |low, high| lanes.mix(low, a, high, b));
        let cell_of = columns.pick(Shared::from_mut(cells).as_slice_of_cells());
        for event in 0..hashes.len() {
            let cell = cell_of(event);
            cell.set(cell.get() + C::narrow(batch.weight(event)));
        }
    }
}
