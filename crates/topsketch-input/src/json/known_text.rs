//! Text that a record is expected to have, kept in the form that is quickest to compare.

use crate::byte_search;

#[derive(Clone, Default)]
pub struct KnownText {
    /// Its first bytes, and a bit for each of them.
    head: [u8; 16],
    head_bits: u32,
    /// Where the whole lies in the record that it was taken from.
    start: usize,
    len: usize,
}

impl KnownText {
    pub fn new(record: &[u8], start: usize, end: usize) -> Self {
        let (len, mut head) = (end - start, [0; 16]);
        let head_len = len.min(head.len());
        head[..head_len].copy_from_slice(&record[start..][..head_len]);
        Self { head, head_bits: (1 << head_len) - 1, start, len }
    }

    /// If this text comes at `at` in `text`, returns where it ends. `record` is the record that it
    /// was taken from.
    #[inline(always)]
    pub fn end_in(&self, text: &[u8], at: usize, record: &[u8]) -> Option<usize> {
        let rest = text.get(at..)?;
        let is_there = match rest.first_chunk() {
            Some(&found) if self.len <= 16 => {
                !byte_search::same(found, self.head) & self.head_bits == 0
            }
            _ => rest.starts_with(&record[self.start..][..self.len]),
        };
        is_there.then_some(at + self.len)
    }
}
