//! The scratch lists of a batch. Zeroing them first would take 6% of its time.

use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};

use crate::batch::BATCH;

/// At most [`BATCH`] items, on the stack. Its methods fill it in place, since a move would copy it.
#[repr(C, align(32))]
pub struct List<T: Copy> {
    /// The first `len` have been written.
    pub(super) items: [MaybeUninit<T>; BATCH],
    pub(super) len: usize,
}

impl<T: Copy> List<T> {
    #[inline(always)]
    pub fn new() -> Self {
        Self { items: [const { MaybeUninit::uninit() }; BATCH], len: 0 }
    }

    /// Replaces its items with `len` new ones. An iterator would not do: its `next` is not always inlined.
    #[inline(always)]
    pub fn fill(&mut self, len: usize, item: impl Fn(usize) -> T) -> &[T] {
        assert!(len <= BATCH);
        for at in 0..len {
            self.items[at].write(item(at));
        }
        self.len = len;
        self
    }
}

impl<T: Copy> Deref for List<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the first `len` items have been written.
        unsafe { self.items[..self.len].assume_init_ref() }
    }
}

impl<T: Copy> DerefMut for List<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the first `len` items have been written.
        unsafe { self.items[..self.len].assume_init_mut() }
    }
}
