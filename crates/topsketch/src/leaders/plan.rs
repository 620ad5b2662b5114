//! How the budget is split between the tail, the table's buckets and its keys' bytes.

use super::table::Table;
use crate::cells::Size;
use crate::chart::Entry;
use crate::kernel::LANES;
use crate::store::Store;

/// The table's part of `room` once there is a tail: half of a small budget, a third of a large one.
pub fn table_bytes(room: usize, size: Size) -> usize {
    let narrow = (room / 2).min(room / 3 + 2048);
    // A slot takes over 20 bytes, so this pays for a wider slack in each.
    narrow + narrow / 20 * (size.bytes() - Size::U16.bytes())
}

pub fn tail_cells(room: usize, size: Size) -> usize {
    (room - table_bytes(room, size)) / size.bytes()
}

/// How much of `bytes` a rebuild fills with keys. The rest lets keys come and go without another.
pub fn fillable(bytes: usize) -> usize {
    bytes - bytes / 6
}

/// The buckets of a table of `bytes`, so that slots and key bytes run out together when it holds
/// the first of `entries`, and after them keys of their median length.
pub fn buckets<S: Store>(entries: &[Entry<S::Key>], bytes: usize, size: Size) -> usize {
    let bucket_bytes = Table::<S>::bucket_bytes(size);
    let with_slot = |cost: usize| bucket_bytes / LANES + cost + cost.div_ceil(5);
    let mut left = bytes;
    let mut costs = Vec::new();
    for cost in entries.iter().map(|entry| with_slot(S::cost(entry.key))) {
        if cost <= left {
            left -= cost;
            costs.push(cost);
        }
    }
    let kept = costs.len();
    let median = if kept == 0 { with_slot(0) } else { *costs.select_nth_unstable(kept / 2).1 };
    ((kept + left / median) / LANES).max(1)
}

/// The size that doubling would give an exact table of so many `keys`, which take `key_bytes`. Some
/// bucket is usually full, and the table doubles, once they have about ten keys each.
pub fn first_buckets<S: Store>(keys: usize, key_bytes: usize, room: usize) -> usize {
    let full_bucket = Table::<S>::bucket_bytes(Size::U16) + LANES * key_bytes.div_ceil(keys.max(1));
    keys.div_ceil(10).next_power_of_two().min(1 << (room / full_bucket).max(1).ilog2())
}

/// The next size of an exact table whose keys take `key_bytes`, if `room` allows one. It doubles,
/// and its last step leaves the keys their share of what remains.
pub fn more_buckets<S: Store>(buckets: usize, key_bytes: usize, room: usize) -> Option<usize> {
    let bucket_bytes = Table::<S>::bucket_bytes(Size::U16);
    let in_proportion = room / (bucket_bytes + key_bytes / buckets);
    let next = in_proportion.clamp(buckets + buckets / 8 + 1, 2 * buckets);
    (next.checked_mul(bucket_bytes)?.checked_add(key_bytes)? <= room).then_some(next)
}
