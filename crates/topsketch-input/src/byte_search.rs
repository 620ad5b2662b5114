//! Finds every line end or separator in a block.
//!
//! Separators come every few bytes, so a search that starts again for each one spends most of its
//! time starting. This module compares 64 bytes at once, and lists the matches without a branch for
//! each.

use std::convert::Infallible;

use wide::u8x16;

const WINDOW: usize = 4096;

/// A bit for each of 16 bytes that is one of `marks`.
#[inline(always)]
pub fn mask<const N: usize>(bytes: [u8; 16], marks: [u8; N]) -> u32 {
    let bytes = u8x16::from_array(bytes);
    marks
        .into_iter()
        .fold(u8x16::ZERO, |found, mark| found | bytes.simd_eq(u8x16::splat(mark)))
        .to_bitmask()
}

/// A bit for each of 16 bytes that is the same in both.
#[inline(always)]
pub fn same(ours: [u8; 16], theirs: [u8; 16]) -> u32 {
    u8x16::from_array(ours).simd_eq(u8x16::from_array(theirs)).to_bitmask()
}

/// A bit for each of 16 bytes that is a decimal digit.
#[inline(always)]
pub fn digits(bytes: [u8; 16]) -> u32 {
    let values = u8x16::from_array(bytes) - u8x16::splat(b'0');
    values.min(u8x16::splat(9)).simd_eq(values).to_bitmask()
}

/// The offset of the first of `marks` from `start` on, or else the text's length. It is fastest
/// when the mark is near.
#[inline(always)]
pub fn find<const N: usize>(text: &[u8], mut start: usize, marks: [u8; N]) -> usize {
    while let Some(&bytes) = text[start..].first_chunk() {
        match mask(bytes, marks) {
            0 => start += 16,
            found => return start + found.trailing_zeros() as usize,
        }
    }
    start + text[start..].iter().take_while(|byte| !marks.contains(byte)).count()
}

/// Appends the offset just after each byte that is one of `marks`.
#[inline(always)]
pub fn push_ends<const N: usize>(text: &[u8], marks: [u8; N], ends: &mut Vec<u32>) {
    let Ok(()) = for_each_window::<N, Infallible>(text, marks, |base, offsets| {
        ends.extend(offsets.iter().map(|&offset| base as u32 + u32::from(offset) + 1));
        Ok(())
    });
}

/// Calls `visit` with the start of each part of `text`, and the offsets of `marks` within it.
#[inline(always)]
fn for_each_window<const N: usize, E>(
    text: &[u8],
    marks: [u8; N],
    mut visit: impl FnMut(usize, &[u16]) -> Result<(), E>,
) -> Result<(), E> {
    let mut offsets = [0u16; WINDOW + 8];
    for (window, bytes) in text.chunks(WINDOW).enumerate() {
        let (chunks, rest) = bytes.as_chunks::<64>();
        let mut found = 0;
        for (chunk, bytes) in chunks.iter().enumerate() {
            let quarters = bytes.as_chunks().0.iter().enumerate();
            let mut bits = quarters
                .fold(0, |bits, (at, &bytes)| bits | u64::from(mask(bytes, marks)) << (16 * at));
            let (mut next, end) = (found, found + bits.count_ones() as usize);
            // Writes a few at a time, whether there are that many or not.
            loop {
                for offset in &mut offsets[next..][..4 * N.min(2)] {
                    *offset = (64 * chunk) as u16 + bits.trailing_zeros() as u16;
                    bits &= bits.wrapping_sub(1);
                }
                next += 4 * N.min(2);
                if bits == 0 {
                    break;
                }
            }
            found = end;
        }
        for (at, _) in rest.iter().enumerate().filter(|(_, byte)| marks.contains(byte)) {
            offsets[found] = (64 * chunks.len() + at) as u16;
            found += 1;
        }
        visit(WINDOW * window, &offsets[..found])?;
    }
    Ok(())
}

/// Calls `visit` with the start and end of each line that is not blank, without its line end.
#[inline(always)]
pub fn for_each_line<E>(
    text: &[u8],
    mut visit: impl FnMut(usize, usize) -> Result<(), E>,
) -> Result<(), E> {
    let mut start = 0;
    for_each_window(
        text,
        [b'\n'],
        #[inline(always)]
        |base, offsets| {
            for end in offsets.iter().map(|&offset| base + usize::from(offset)) {
                visit_line(text, std::mem::replace(&mut start, end + 1), end, &mut visit)?;
            }
            Ok(())
        },
    )?;
    visit_line(text, start, text.len(), &mut visit)
}

#[inline(always)]
fn visit_line<E>(
    text: &[u8],
    start: usize,
    end: usize,
    visit: &mut impl FnMut(usize, usize) -> Result<(), E>,
) -> Result<(), E> {
    match &text[start..end] {
        line @ [0..=b' ', ..] if line.trim_ascii().is_empty() => Ok(()),
        [] => Ok(()),
        [.., last] => visit(start, end - usize::from(*last == b'\r')),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_mark_is_found(text in prop_oneof!["[a,\n]{0,9000}", "[a-z,]{0,9000}", ",{4000,4200}"]) {
            let mut ends = Vec::new();
            super::push_ends(text.as_bytes(), [b',', b'\n'], &mut ends);
            assert_eq!(ends, text.match_indices([',', '\n']).map(|(at, _)| at as u32 + 1).collect::<Vec<_>>());
            for (start, end) in [0].iter().chain(&ends).zip(ends.iter().chain([&(text.len() as u32 + 1)])) {
                assert_eq!(super::find(text.as_bytes(), *start as usize, [b',', b'\n']), *end as usize - 1);
            }
        }
    }
}
