//! Byte strings, packed in one arena.
//!
//! A key takes its length rounded up to a word, so that a newcomer can usually overwrite the key
//! that it evicts. One that cannot is appended. When the arena is full, its live keys are copied
//! to a new one, which gives the dead keys' bytes back.

use super::Store;
use crate::kernel::prefetch;

#[derive(Clone, Copy, Debug, Default)]
struct Span {
    start: u32,
    len: u32,
}

#[derive(Clone, Debug)]
pub struct ByteStore {
    spans: Vec<Span>,
    arena: Vec<u8>,
    used: u32,
    limit: u32,
}

impl ByteStore {
    /// Moves every key but that of `slot` to an arena with space for `needed` bytes in all.
    #[cold]
    fn repack(&mut self, slot: usize, needed: usize) -> bool {
        let limit = self.limit();
        let has_dead_keys = self.arena.len() > self.used();
        // A copy that frees under an eighth would soon be followed by another.
        if needed > limit - if has_dead_keys { limit / 8 } else { 0 } {
            return false;
        }
        let capacity = needed.saturating_mul(2).max(128).min(limit);
        if !has_dead_keys && self.spans[slot].len == 0 {
            self.arena.reserve_exact(capacity - self.arena.len());
            return true;
        }
        let mut arena = Vec::with_capacity(capacity);
        self.spans[slot] = Span::default();
        for span in &mut self.spans {
            let key = &self.arena[span.start as usize..][..rounded(span.len as usize)];
            span.start = arena.len() as u32;
            arena.extend_from_slice(key);
        }
        self.arena = arena;
        true
    }
}

impl Store for ByteStore {
    type Key = [u8];

    const USUAL_COST: usize = 28;

    fn new(slots: usize, limit: usize) -> Self {
        let limit = u32::try_from(limit).unwrap_or(u32::MAX);
        Self { spans: vec![Span::default(); slots], arena: Vec::new(), used: 0, limit }
    }

    fn reserve(&mut self, bytes: usize) {
        self.arena.reserve_exact(bytes.min(self.limit()).saturating_sub(self.arena.len()));
    }

    #[inline]
    fn cost(key: &[u8]) -> usize {
        rounded(key.len())
    }

    #[inline(always)]
    fn get(&self, slot: usize) -> &[u8] {
        let Span { start, len } = self.spans[slot];
        &self.arena[start as usize..start as usize + len as usize]
    }

    #[inline(always)]
    fn holds(&self, slot: usize, key: &[u8]) -> bool {
        equal(self.get(slot), key)
    }

    #[inline(always)]
    fn prefetch(&self, slot: usize) {
        prefetch(&self.spans[slot]);
    }

    #[inline]
    fn put(&mut self, slot: usize, key: &[u8]) -> bool {
        let (old, new) = (rounded(self.spans[slot].len as usize), Self::cost(key));
        let needed = self.used() - old + new;
        if new > old {
            if self.arena.len() + new > self.arena.capacity() && !self.repack(slot, needed) {
                return false;
            }
            self.spans[slot].start = self.arena.len() as u32;
            self.arena.resize(self.arena.len() + new, 0);
        }
        let span = &mut self.spans[slot];
        span.len = key.len() as u32;
        self.arena[span.start as usize..][..key.len()].copy_from_slice(key);
        self.used = needed as u32;
        true
    }

    fn release(&mut self, slot: usize) {
        self.used -= rounded(std::mem::take(&mut self.spans[slot]).len as usize) as u32;
    }

    #[inline]
    fn used(&self) -> usize {
        self.used as usize
    }

    #[inline]
    fn limit(&self) -> usize {
        self.limit as usize
    }

    fn heap_bytes(&self) -> usize {
        self.spans.capacity() * size_of::<Span>() + self.arena.capacity()
    }
}

#[inline]
fn rounded(len: usize) -> usize {
    len.next_multiple_of(8)
}

/// `a == b`, with short keys compared as two overlapping words instead of by a call to `memcmp`.
#[inline(always)]
fn equal(a: &[u8], b: &[u8]) -> bool {
    #[inline(always)]
    fn ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        (a.first_chunk::<N>() == b.first_chunk()) & (a.last_chunk::<N>() == b.last_chunk())
    }

    a.len() == b.len()
        && match b.len() {
            16..=32 => ends::<16>(a, b),
            8..16 => ends::<8>(a, b),
            4..8 => ends::<4>(a, b),
            _ => a == b,
        }
}

#[cfg(test)]
mod tests {
    use super::equal;

    #[test]
    fn keys_that_differ_in_any_one_byte_are_unequal() {
        for len in 0..70 {
            let key = vec![7; len];
            assert!(equal(&key, &key.clone()));
            assert!(!equal(&key, &vec![7; len + 1]));
            for at in 0..len {
                let mut other = key.clone();
                other[at] = 8;
                assert!(!equal(&key, &other), "length {len}, byte {at}");
            }
        }
    }
}
