//! Finds every line end or separator in a block.
//!
//! They come every few bytes, where a search that starts anew for each one spends its time on
//! starting. This compares 64 bytes at once and lists their marks with no branch for each.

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

/// A bit for each of 16 bytes that is a decimal digit.
#[inline(always)]
pub fn digits(bytes: [u8; 16]) -> u32 {
    let values = u8x16::from_array(bytes) - u8x16::splat(b'0');
    values.min(u8x16::splat(9)).simd_eq(values).to_bitmask()
}

/// Calls `visit` with the offset of each byte that is one of `marks`, in order.
#[inline(always)]
pub fn for_each<const N: usize, E>(
    text: &[u8],
    marks: [u8; N],
    mut visit: impl FnMut(usize) -> Result<(), E>,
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
        for &offset in &offsets[..found] {
            visit(WINDOW * window + usize::from(offset))?;
        }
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
    for_each(
        text,
        [b'\n'],
        #[inline(always)]
        |end| visit_line(text, std::mem::replace(&mut start, end + 1), end, &mut visit),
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
        line @ [..=b' ', ..] if line.trim_ascii().is_empty() => Ok(()),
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
            let mut found = Vec::new();
            super::for_each::<2, ()>(text.as_bytes(), [b',', b'\n'], |at| {
                found.push(at);
                Ok(())
            })
            .unwrap();
            assert_eq!(found, text.match_indices([',', '\n']).map(|(at, _)| at).collect::<Vec<_>>());
        }
    }
}
