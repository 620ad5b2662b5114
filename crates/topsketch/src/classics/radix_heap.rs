//! Finds the least of counts that only grow.
//!
//! A radix heap (Ahuja, Mehlhorn, Orlin and Tarjan, 1990) files each slot in a list by the highest
//! bit in which its count differs from the least. This one is lazy: a count grows without the heap
//! being told, and its slot is refiled when its list is next opened. A slot whose count is one
//! above the least moves through a constant number of lists on average, so a unit update takes
//! constant amortized time, and a weighted one at most 64 moves.

pub const NONE: u32 = u32::MAX;

#[derive(Clone, Debug)]
pub struct RadixHeap {
    /// No filed count is below this, and none may be filed.
    base: u64,
    /// List 0 has the slots whose counts were `base` when they were filed, and list `b + 1` those
    /// whose counts then first differed from it in bit `b`.
    lists: [u32; 65],
    /// Bit `b` is set if list `b + 1` is not empty.
    occupied: u64,
    next: Box<[u32]>,
}

impl RadixHeap {
    pub const SLOT_BYTES: usize = size_of::<u32>();

    pub fn new(slots: usize) -> Self {
        Self { base: 0, lists: [NONE; 65], occupied: 0, next: vec![NONE; slots].into() }
    }

    /// At most the least count.
    #[inline]
    pub fn base(&self) -> u64 {
        self.base
    }

    #[inline]
    pub fn push(&mut self, slot: u32, count: u64) {
        debug_assert!(count >= self.base);
        let list = u64::BITS - (count ^ self.base).leading_zeros();
        self.occupied |= 1u64.unbounded_shl(list.wrapping_sub(1));
        self.next[slot as usize] = std::mem::replace(&mut self.lists[list as usize], slot);
    }

    /// A slot with the least count, which becomes the base.
    #[inline(always)]
    pub fn peek(&mut self, count: impl Fn(u32) -> u64) -> Option<u32> {
        loop {
            while self.lists[0] != NONE {
                if count(self.lists[0]) == self.base {
                    return Some(self.lists[0]);
                }
                let grown = self.pop();
                self.push(grown, count(grown));
            }
            if self.occupied == 0 {
                return None;
            }
            self.open_lowest_list(&count);
        }
    }

    /// Removes the slot that `peek` gave.
    #[inline]
    pub fn pop(&mut self) -> u32 {
        let slot = self.lists[0];
        self.lists[0] = self.next[slot as usize];
        slot
    }

    /// Raises the base to the least value that the lowest list is for, and refiles that list.
    fn open_lowest_list(&mut self, count: &impl Fn(u32) -> u64) {
        let bit = self.occupied.trailing_zeros();
        self.occupied &= !(1 << bit);
        self.base = (self.base >> bit | 1) << bit;
        let mut slot = std::mem::replace(&mut self.lists[bit as usize + 1], NONE);
        while slot != NONE {
            let next = self.next[slot as usize];
            self.push(slot, count(slot));
            slot = next;
        }
    }
}
