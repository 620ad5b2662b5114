//! What topsketch's other crates need beyond the public API. Any of it may change in any version.

pub use crate::chart::{Cut, Entry, draw};
pub use crate::rising::{check_rising, rising};
pub use crate::saved::stream::{read_bundle, write_bundle};
pub use crate::sum::{Floors, looked_up};
use crate::{Chart, Sum, TopK};

/// The chart of `sum`, with no key copied.
pub fn borrowed_chart<'a>(sum: &Sum<'a, TopK<[u8]>>, cut: Cut) -> Chart<&'a [u8]> {
    sum.draw(cut)
}

/// What `top` knows of any key.
pub fn entry<'a>(top: &TopK<[u8]>, key: &'a [u8]) -> Entry<'a, [u8]> {
    top.entry(key)
}

/// The keys that `top` tracks, in no particular order.
pub fn entries(top: &TopK<[u8]>) -> Vec<Entry<'_, [u8]>> {
    top.entries()
}
