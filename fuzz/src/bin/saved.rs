//! Saved summaries and bundles. The length and the checksum are mended, so that the body is read.

#![no_main]

use topsketch::{Bundle, Conservative, CountMin, TopK};
use topsketch_fuzz::exercise;

/// A few bytes can describe a summary of 4 GiB, which is no fault.
const MOST_MEMORY: usize = 1 << 20;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut bytes, len) = (bytes.to_vec(), bytes.len());
    if len >= 40 {
        bytes[12..20].copy_from_slice(&(len as u64).to_le_bytes());
        let checksum = crc32fast::hash(&bytes[..len - 4]);
        bytes[len - 4..].copy_from_slice(&checksum.to_le_bytes());
    }
    if let Ok(mut top) = TopK::<[u8]>::from_bytes_within(&bytes, MOST_MEMORY) {
        exercise(&mut top);
        let rows = top.chart(5).into_rows();
        assert!(rows.iter().all(|row| row.lower <= row.count && row.count <= row.upper));
    }
    if let Ok(mut top) = TopK::<i64>::from_bytes_within(&bytes, MOST_MEMORY) {
        _ = top.merge(&top.clone());
        _ = top.add_all(0..100);
        assert!(top.above(0).rows().iter().all(|row| row.upper <= top.total()));
    }
    _ = TopK::<str>::from_bytes_within(&bytes, MOST_MEMORY).map(|top| top.chart(5));
    _ = CountMin::<[u8]>::from_bytes(&bytes).map(|mut sketch| exercise(&mut sketch));
    _ = CountMin::<[u8], Conservative>::from_bytes(&bytes).map(|mut sketch| exercise(&mut sketch));
    _ = Bundle::<CountMin<[u8]>>::from_bytes(&bytes);
    for (_, part) in topsketch::saved_parts(&bytes).into_iter().flatten().map_while(Result::ok) {
        _ = TopK::<[u8]>::from_bytes_within(part, MOST_MEMORY);
    }
});
