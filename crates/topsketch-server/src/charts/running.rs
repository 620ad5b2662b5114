//! One key's bounds over the whole window, at a cost that does not grow with the slices.
//!
//! A group that is asked about gets a running sum of its closed slices. That is built a slice at a time, so
//! that no request waits for all of it, and it is dropped once nobody has asked for a slice's length.

use std::ops::Range;

use hashbrown::HashMap;
use topsketch_engine::slicing::Slice;
use topsketch_engine::table::{Slices, within};
use topsketch_engine::{RunningSum, Top};

use crate::error::Result;

/// Wherever a group is an `Option`, `None` stands for all groups together.
#[derive(Default)]
pub struct RunningSums {
    /// Each sum, and whether it was used during this slice. The sum of all groups has the empty
    /// name.
    sums: HashMap<Vec<u8>, (RunningSum, bool)>,
    used: usize,
}

/// The work that one request may still do, and has done.
pub struct Effort {
    /// The slices that it may add to running sums.
    pub allowance: usize,
    pub lookups: usize,
}

/// Events with no group have no chart of their own, and so no sum.
fn name(group: Option<&[u8]>) -> Option<&[u8]> {
    group.map_or(Some(b""), |group| (!group.is_empty()).then_some(group))
}

/// Adds what each of `summaries` proves of `key` to `bounds`.
pub fn look_up<'a>(
    bounds: [u64; 2],
    summaries: impl Iterator<Item = &'a Top>,
    key: &[u8],
    effort: &mut Effort,
) -> [u64; 2] {
    summaries.map(|top| top.bounds(key)).fold(bounds, |[lower, upper], more| {
        effort.lookups += 1;
        [lower + more.lower, upper + more.upper]
    })
}

impl RunningSums {
    pub fn used(&self) -> usize {
        self.used
    }

    /// A key's bounds in the `closed` times and in the slice after them.
    #[inline]
    pub fn bounds(
        &mut self,
        (group, slices): (Option<&[u8]>, &Slices<Top>),
        closed: Range<i64>,
        key: &[u8],
        effort: &mut Effort,
    ) -> Result<[u64; 2]> {
        let (sum, is_used) = self.sums.entry_ref(group.unwrap_or_default()).or_default();
        let (before, current) = (sum.bytes(), within(slices, closed.end..closed.end + 1));
        let lacking = sum.slide_partly(slices, closed, &mut effort.allowance);
        (self.used, *is_used) = (self.used + sum.bytes() - before, true);
        let others = lacking?.into_iter().chain(current.map(|(_, top)| &**top));
        Ok(look_up(sum.bounds(key), others, key, effort))
    }

    /// Takes a summary out of its running sum. Call this before any change to that summary.
    #[inline]
    pub fn forget(&mut self, group: Option<&[u8]>, slice: Slice) {
        if let Some((sum, _)) = name(group).and_then(|name| self.sums.get_mut(name)) {
            let before = sum.bytes();
            sum.forget(slice);
            self.used = self.used + sum.bytes() - before;
        }
    }

    /// Frees a group's sum.
    pub fn remove(&mut self, group: Option<&[u8]>) {
        if let Some((sum, _)) = name(group).and_then(|name| self.sums.remove(name)) {
            self.used -= sum.bytes();
        }
    }

    /// Frees the sums that were not used since the last call.
    pub fn remove_idle(&mut self) {
        self.sums.retain(|_, (_, is_used)| std::mem::take(is_used));
        self.used = self.sums.values().map(|(sum, _)| sum.bytes()).sum();
    }
}

#[test]
fn the_bytes_of_sums_are_counted_once_and_return() {
    let mut top = Top::new();
    top.add([7; 1000].as_slice(), 1).unwrap();
    let (slices, mut sums) = (Slices::from([((0, 1), top.into())]), RunningSums::default());
    let held = |sums: &RunningSums| sums.sums.values().map(|(sum, _)| sum.bytes()).sum::<usize>();
    for group in [None, Some(&b"DE"[..]), None] {
        let mut effort = Effort { allowance: 1, lookups: 0 };
        assert_eq!(sums.bounds((group, &slices), 0..1, &[7; 1000], &mut effort).unwrap(), [1, 1]);
        assert_eq!(sums.used(), held(&sums));
    }
    sums.forget(None, (0, 1));
    assert_eq!(sums.used(), held(&sums));
    sums.remove(Some(b"DE"));
    assert_eq!((sums.used(), sums.sums.len()), (held(&sums), 1));
}
