//! Arrays of counts, as narrow as their values allow.

use std::ops::{Add, Range};

/// An unsigned integer that holds a count.
pub trait Cell: Copy + Ord + Add<Output = Self> {
    /// The caller has checked that `value` fits.
    fn narrow(value: u64) -> Self;
    fn wide(self) -> u64;
}

macro_rules! cell {
    ($($integer:ty),*) => {$(
        impl Cell for $integer {
            #[inline(always)]
            fn narrow(value: u64) -> Self {
                debug_assert!(Self::try_from(value).is_ok());
                value as Self
            }

            #[inline(always)]
            fn wide(self) -> u64 {
                self.into()
            }
        }
    )*};
}

cell!(u16, u32, u64);

/// The bytes of one cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Size {
    U16 = 2,
    U32 = 4,
    U64 = 8,
}

impl Size {
    /// The narrowest size that holds `value`.
    pub fn of(value: u64) -> Self {
        [Self::U16, Self::U32].into_iter().find(|size| value <= size.most()).unwrap_or(Self::U64)
    }

    #[inline]
    pub fn bytes(self) -> usize {
        self as usize
    }

    /// The greatest value that a cell holds.
    #[inline]
    pub fn most(self) -> u64 {
        u64::MAX >> (64 - 8 * self.bytes())
    }
}

#[derive(Clone, Debug)]
pub enum Cells {
    U16(Box<[u16]>),
    U32(Box<[u32]>),
    U64(Box<[u64]>),
}

/// Evaluates `$body` with `$cells` bound to the slice of whichever size is in use.
macro_rules! with_cells {
    ($of:expr, $cells:ident => $body:expr) => {
        match $of {
            $crate::cells::Cells::U16($cells) => $body,
            $crate::cells::Cells::U32($cells) => $body,
            $crate::cells::Cells::U64($cells) => $body,
        }
    };
}

pub(crate) use with_cells;

impl Cells {
    pub fn zeroed(size: Size, len: usize) -> Self {
        match size {
            Size::U16 => Self::U16(vec![0; len].into()),
            Size::U32 => Self::U32(vec![0; len].into()),
            Size::U64 => Self::U64(vec![0; len].into()),
        }
    }

    /// Cells of `size`, which holds all of `values`.
    pub fn collect(size: Size, values: impl Iterator<Item = u64>) -> Self {
        match size {
            Size::U16 => Self::U16(values.map(Cell::narrow).collect()),
            Size::U32 => Self::U32(values.map(Cell::narrow).collect()),
            Size::U64 => Self::U64(values.collect()),
        }
    }

    #[inline]
    pub fn size(&self) -> Size {
        match self {
            Self::U16(_) => Size::U16,
            Self::U32(_) => Size::U32,
            Self::U64(_) => Size::U64,
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        with_cells!(self, cells => cells.len())
    }

    pub fn heap_bytes(&self) -> usize {
        self.len() * self.size().bytes()
    }

    #[inline]
    pub fn get(&self, at: usize) -> u64 {
        with_cells!(self, cells => cells[at].wide())
    }

    /// The caller has checked that `value` fits.
    #[inline]
    pub fn set(&mut self, at: usize, value: u64) {
        with_cells!(self, cells => cells[at] = Cell::narrow(value));
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = u64> + Clone {
        (0..self.len()).map(|at| self.get(at))
    }

    pub fn greatest(&self) -> u64 {
        self.greatest_in(0..self.len())
    }

    #[inline]
    fn greatest_in(&self, range: Range<usize>) -> u64 {
        with_cells!(self, cells => cells[range].iter().max().map_or(0, |cell| cell.wide()))
    }

    /// Widens the cells to `size`, unless they are that wide already.
    #[inline]
    pub fn widen(&mut self, size: Size) {
        if size > self.size() {
            *self = Self::collect(size, self.iter());
        }
    }

    /// For cells that split a range of hashes evenly: what cell `at` must hold if the same range
    /// is split in `len` instead. That is the greatest of the cells that it overlaps.
    #[inline]
    pub fn resized(&self, at: usize, len: usize) -> u64 {
        if len == self.len() {
            self.get(at)
        } else {
            self.greatest_in(overlap(at, len, self.len()))
        }
    }
}

/// Which of `old` equal parts of a range overlap part `at` of `new` equal parts.
#[inline]
pub fn overlap(at: usize, new: usize, old: usize) -> Range<usize> {
    let (at, new, old) = (at as u64, new as u64, old as u64);
    (at * old / new) as usize..((at + 1) * old).div_ceil(new) as usize
}
