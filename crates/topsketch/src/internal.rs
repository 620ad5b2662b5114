//! What topsketch's other crates need beyond the public API. Any of it may change in any version.

use std::sync::atomic::AtomicBool;

pub use crate::chart::{Entry, RowLimit, draw};
pub use crate::classics::Index;
pub use crate::key::RawOf;
pub use crate::rising::{check_rising, rising};
pub use crate::saved::stream::{read_bundle, write_bundle};
pub use crate::sum::{Floors, looked_up};
use crate::{Chart, Sum, TopK};

/// The chart of the keys of `sum` that `is_shown` accepts, with no key copied.
pub fn borrowed_chart<'a>(
    sum: &Sum<'a, TopK<[u8]>>,
    limit: RowLimit,
    is_shown: impl Fn(&[u8]) -> bool,
) -> Chart<&'a [u8]> {
    sum.draw_among(limit, is_shown)
}

/// What `top` knows of any key.
pub fn entry<'a>(top: &TopK<[u8]>, key: &'a [u8]) -> Entry<'a, [u8]> {
    top.entry(key)
}

/// The keys that `top` tracks, in no particular order.
pub fn entries(top: &TopK<[u8]>) -> Vec<Entry<'_, [u8]>> {
    top.entries()
}

/// Once `stop` is set, the sum's charts and rises end early. They are then wrong, so the caller must
/// look at `stop` after each.
pub fn stoppable<'a, S>(mut sum: Sum<'a, S>, stop: Option<&'a AtomicBool>) -> Sum<'a, S> {
    sum.stop = stop;
    sum
}

/// Takes away `weight` that is known to have been added to `key`.
pub fn take_back(top: &mut TopK<[u8]>, key: &[u8], weight: u64) -> crate::Result<()> {
    top.take_back(key, weight)
}
