//! How the budget is split between the tail, the table's buckets and its keys' bytes.

use super::table::Table;
use crate::cells::Size;
use crate::chart::Entry;
use crate::kernel::LANES;
use crate::store::Store;

/// A slot that costs more than this, with its key, is one of long keys.
pub const LONG_SLOT: usize = 128;

/// More of the tail for each slot than this adds little, so with long keys it goes to the table instead.
const MOST_TAIL_A_SLOT: usize = 200;

/// How `room` is split once there is a tail. With keys of usual lengths, the table has half of a small budget and a third of
/// a large one. Long keys halve the tail's part, up to three times.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Split {
    halvings: u8,
}

impl Split {
    const ALL: [Self; 4] =
        [Self { halvings: 0 }, Self { halvings: 1 }, Self { halvings: 2 }, Self { halvings: 3 }];

    pub fn is_for_long_keys(self) -> bool {
        self.halvings > 0
    }

    pub fn table_bytes(self, room: usize, size: Size) -> usize {
        let narrow = (room / 2).min(room / 3 + 2048);
        // A slot takes over 20 bytes, so this pays for a wider slack in each.
        let usual = narrow + narrow / 20 * (size.bytes() - Size::U16.bytes());
        room - ((room - usual) >> self.halvings)
    }

    /// The size of slack to plan a table's buckets for. Beside long keys the tail is too small to pay for a
    /// wider slack later, so the table sets aside the bytes for the widest.
    pub fn planned_size(self, size: Size) -> Size {
        if self.is_for_long_keys() { Size::U64 } else { size }
    }

    /// An empty table of `bytes`, which stays within them when its slack widens to the planned size.
    pub fn table<S: Store>(self, buckets: usize, size: Size, bytes: usize) -> Table<S> {
        let set_aside = buckets * LANES * (self.planned_size(size).bytes() - size.bytes());
        Table::new(buckets, size, bytes - set_aside)
    }

    pub fn tail_cells(self, room: usize, size: Size) -> usize {
        (room - self.table_bytes(room, size)) / size.bytes()
    }

    /// The one with the largest table that leaves a tail its `cells`.
    pub fn of_tail(cells: usize, room: usize, size: Size) -> Self {
        Self::ALL
            .into_iter()
            .rfind(|split| split.tail_cells(room, size) >= cells)
            .unwrap_or_default()
    }

    /// The one that suits `entries`. Each change blurs the tail, so it goes back only when the keys have become much shorter.
    pub fn suited<S: Store>(self, entries: &[Entry<S::Key>], room: usize, size: Size) -> Self {
        // While no key has come twice, more of them in the table would tell nothing.
        if entries.iter().all(|entry| entry.lower == 1) {
            return self;
        }
        let costs = entries.iter().map(|entry| S::cost(entry.key)).filter(|&cost| cost < room / 2);
        let slot = with_slot::<S>(costs.sum::<usize>() / entries.len().max(1), size);
        let for_slots_of = |slot: usize| {
            let is_enough = |split: &Self| {
                let table = split.table_bytes(room, size);
                slot <= LONG_SLOT || room - table <= table / slot * MOST_TAIL_A_SLOT
            };
            Self::ALL.into_iter().find(is_enough).unwrap_or(Self::ALL[3])
        };
        self.clamp(for_slots_of(slot), for_slots_of(3 * slot).max(for_slots_of(slot)))
    }
}

/// What a key of this `cost` takes with its slot, and with its part of the bytes that a rebuild leaves free.
fn with_slot<S: Store>(cost: usize, size: Size) -> usize {
    Table::<S>::bucket_bytes(size) / LANES + cost + cost.div_ceil(5)
}

/// How much of `bytes` a rebuild fills with keys. The rest lets keys come and go without another.
pub fn fillable(bytes: usize) -> usize {
    bytes - bytes / 6
}

/// The buckets of a table of `bytes`, so that slots and key bytes run out together when it holds
/// the first of `entries`, and after them keys of their median length.
pub fn buckets<S: Store>(entries: &[Entry<S::Key>], bytes: usize, size: Size) -> usize {
    let with_slot = |cost| with_slot::<S>(cost, size);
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
    // Beside long keys a bucket is cheap, and one too few would leave many of their bytes unused.
    let spare = if median > LONG_SLOT { LANES - 1 } else { 0 };
    ((kept + left / median + spare) / LANES)
        .clamp(1, (bytes / Table::<S>::bucket_bytes(size)).max(1))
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
