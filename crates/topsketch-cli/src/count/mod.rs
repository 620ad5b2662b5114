//! Sinks that count events into summaries: one for all, one for each group and slice, or exactly.

pub mod exact;
mod periods;
mod sliced;
mod watermark;
mod whole;

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
pub use periods::{Calendar, Periods};
pub use sliced::{Sliced, Slicing};
use topsketch::Summary;
pub use whole::Whole;

/// A summary of the command line's keys, which are bytes.
pub trait Counter: Summary {
    fn count(&mut self, key: &[u8], weight: u64) -> Result<()>;

    /// Without `weights`, each key counts once.
    fn count_all<'a>(
        &mut self,
        keys: impl Iterator<Item = &'a [u8]>,
        weights: Option<&[u64]>,
    ) -> Result<()>;
}

macro_rules! counter_of_bytes {
    ($($summary:ty),*) => {$(
        impl Counter for $summary {
            #[inline]
            fn count(&mut self, key: &[u8], weight: u64) -> Result<()> {
                Ok(self.add(key, weight)?)
            }

            fn count_all<'a>(&mut self, keys: impl Iterator<Item = &'a [u8]>, weights: Option<&[u64]>) -> Result<()> {
                Ok(match weights {
                    Some(weights) => self.add_weighted(&keys.collect::<Vec<_>>(), weights),
                    None => self.add_all(keys),
                }?)
            }
        }
    )*};
}

counter_of_bytes!(topsketch::TopK<[u8]>, topsketch::CountMin<[u8]>, topsketch::CountMin<[u8], topsketch::Conservative>);

impl<U: topsketch::Update> Counter for topsketch::CountMin<i64, U> {
    fn count(&mut self, key: &[u8], weight: u64) -> Result<()> {
        Ok(self.add(<i64 as crate::saved::TypedKey>::parse(key)?, weight)?)
    }

    fn count_all<'a>(
        &mut self,
        keys: impl Iterator<Item = &'a [u8]>,
        weights: Option<&[u64]>,
    ) -> Result<()> {
        keys.enumerate()
            .try_for_each(|(at, key)| self.count(key, weights.map_or(1, |weights| weights[at])))
    }
}

/// A poisoned lock means that a panic is already on its way to ending the process.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
