//! The published top-K algorithms, each with the bounds that it can prove. All four keep their keys
//! in [`counters::Counters`].

mod count_min_heap;
mod counters;
mod heavy_keeper;
mod index;
mod misra_gries;
mod radix_heap;
mod space_saving;

pub use count_min_heap::CountMinHeap;
pub use counters::{Capacity, MAX_COUNTERS};
pub use heavy_keeper::HeavyKeeper;
pub use index::Index;
pub use misra_gries::MisraGries;
pub use space_saving::SpaceSaving;
