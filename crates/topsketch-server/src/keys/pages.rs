//! An array that a checkpoint can hold on to without a copy. A write then copies only its own page.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

const PAGE: usize = 1 << 13;

#[derive(Clone)]
pub struct Pages<T> {
    pages: Box<[Page<T>]>,
    len: usize,
}

/// Its items are `own`, or else `shared`. An `Arc` alone would cost each write an atomic operation.
#[derive(Clone)]
struct Page<T> {
    own: Box<[T]>,
    shared: Option<Arc<Box<[T]>>>,
}

impl<T> Page<T> {
    #[inline]
    fn items(&self) -> &[T] {
        self.shared.as_deref().unwrap_or(&self.own)
    }
}

impl<T: Copy> Pages<T> {
    pub fn filled(item: T, len: usize) -> Self {
        let page =
            |start: usize| Page { own: vec![item; PAGE.min(len - start)].into(), shared: None };
        Self { pages: (0..len).step_by(PAGE).map(page).collect(), len }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&self) -> usize {
        self.len * size_of::<T>()
    }

    pub fn iter(&self) -> impl Iterator<Item = T> {
        self.pages.iter().flat_map(|page| page.items().iter().copied())
    }

    /// Makes the next clone share every page.
    pub fn share(&mut self) {
        for page in self.pages.iter_mut().filter(|page| page.shared.is_none()) {
            page.shared = Some(std::mem::take(&mut page.own).into());
        }
    }
}

impl<T> FromIterator<T> for Pages<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut items = items.into_iter();
        let next = || Some(Box::from_iter(items.by_ref().take(PAGE))).filter(|own| !own.is_empty());
        let pages = Box::from_iter(std::iter::from_fn(next).map(|own| Page { own, shared: None }));
        Self { len: pages.iter().map(|page| page.own.len()).sum(), pages }
    }
}

impl<T> Index<usize> for Pages<T> {
    type Output = T;

    #[inline]
    fn index(&self, at: usize) -> &T {
        &self.pages[at / PAGE].items()[at % PAGE]
    }
}

impl<T: Copy> IndexMut<usize> for Pages<T> {
    #[inline]
    fn index_mut(&mut self, at: usize) -> &mut T {
        #[cold]
        fn unshare<T: Copy>(page: &mut Page<T>) {
            page.own = page.shared.take().map(Arc::unwrap_or_clone).unwrap_or_default();
        }

        let page = &mut self.pages[at / PAGE];
        if page.shared.is_some() {
            unshare(page);
        }
        &mut page.own[at % PAGE]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clone_keeps_what_was_there() {
        let mut pages = Pages::from_iter(0..2 * PAGE + 1);
        pages.share();
        let held = pages.clone();
        (pages[0], pages[2 * PAGE]) = (7, 8);
        assert!(held.iter().eq(0..2 * PAGE + 1));
        assert_eq!([pages[0], pages[PAGE], pages[2 * PAGE], pages.len()], [7, PAGE, 8, held.len()]);
    }
}
