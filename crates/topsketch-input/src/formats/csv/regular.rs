//! The fast path for a regular block, which has no quotes and the same number of cells in each row.
//! A cell is then found by arithmetic on the offsets of the delimiters and line ends.

use std::ops::{Range, RangeInclusive};

use super::syntax::{Syntax, plain};
use crate::blocks::Block;
use crate::byte_search;

#[derive(Clone, Default)]
pub struct Regular {
    /// Where each cell starts, and last where the next row would.
    starts: Vec<u32>,
    width: usize,
}

impl Regular {
    /// Notes the cells of a block, and says whether it is regular, with one of `widths`.
    pub fn read(&mut self, block: &Block, syntax: Syntax, widths: RangeInclusive<usize>) -> bool {
        let text = &block.bytes[..];
        if !text.ends_with(b"\n") || syntax.has_special_bytes(text) {
            return false;
        }
        self.starts.clear();
        self.starts.push(0);
        byte_search::push_ends(text, [syntax.delimiter, b'\n'], &mut self.starts);
        self.width = (self.starts.len() - 1) / block.lines;
        // If there are as many rows as lines, and each ends a line, none has a line end inside it.
        self.starts.len() == self.width * block.lines + 1
            && widths.contains(&self.width)
            && self.rows().all(|row| text[row.span().end - 1] == b'\n')
    }

    /// Each row's cell at index `at`.
    #[inline(always)]
    pub fn column(&self, text: &[u8], at: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
        let (starts, is_last) = (&self.starts[at..], at + 1 == self.width);
        (0..(self.starts.len() - 1) / self.width).map(move |row| {
            let place = row * self.width;
            plain(text, starts[place] as usize, starts[place + 1] as usize - 1, is_last).span
        })
    }

    #[inline]
    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let mut rest = &self.starts[..];
        std::iter::from_fn(move || {
            let row = rest.get(..=self.width)?;
            rest = &rest[self.width..];
            Some(Row(row))
        })
    }
}

#[derive(Clone, Copy)]
pub struct Row<'a>(&'a [u32]);

impl Row<'_> {
    /// The row's span, including its line end.
    #[inline(always)]
    pub fn span(self) -> Range<usize> {
        self.0[0] as usize..self.0[self.0.len() - 1] as usize
    }

    #[inline(always)]
    pub fn cell(self, text: &[u8], at: usize) -> Range<usize> {
        let (start, end) = (self.0[at] as usize, self.0[at + 1] as usize - 1);
        plain(text, start, end, at + 2 == self.0.len()).span
    }
}
