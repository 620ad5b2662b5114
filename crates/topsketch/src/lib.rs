//! The most frequent keys of a stream, in fixed memory, with a proof of how right the answer is.
//!
//! A [`Chart`] is a ranked list of keys. In every one, on any input and with no probability attached:
//!
//! - each row has `lower ≤ true count ≤ upper`;
//! - no key outside the rows has a true count above [`unlisted_max`](Chart::unlisted_max);
//! - a row is `certain` when `lower ≥ unlisted_max`, so that no unlisted key can beat it. In a chart of
//!   the keys [above](TopK::above) a threshold, it is `certain` when `lower` is above that.
//!
//! This survives weights, batches, merges and saving. Memory and luck decide only how tight the
//! bounds are.
//!
//! ```
//! let mut top = topsketch::TopK::<str>::new();
//! top.add_all("to be or not to be that is the question".split(' '))?;
//! let chart = top.chart(2);
//!
//! let rows: Vec<_> = chart.rows().iter().map(|row| (&*row.key, row.count, row.certain)).collect();
//! assert_eq!(rows, [("be", 2, true), ("to", 2, true)]);
//! # Ok::<(), topsketch::Error>(())
//! ```
//!
//! [`TopK`] lists the most frequent keys, by any [`Algorithm`]. [`CountMin`] estimates any key's
//! count and lists none. Both are a [`Summary`]. A [`Window`] keeps one for each recent slice of
//! time, a [`Sum`] reads several as one, and a [`Bundle`] saves them with their groups and slices.
//! [`TopK::rising`] and [`Sum::rising`] list the keys whose share rose since a baseline, with the same kind
//! of proof. [`Algorithm::Leaders`] explains how the default works, and why its bounds hold.
//!
//! With the feature `serde`, summaries, windows, bundles and their answers can be serialized. An answer
//! gives its own fields, which are fewer than those of the command line's JSON.
//!
//! # Hot keys from many threads
//!
//! For a service's hot keys and rate limits, all threads can use one [`SharedWindow`].
//!
//! To count faster still, give each thread a summary of its own, and merge them. Nothing is shared while they count, and
//! the bounds hold for all the streams together. Do not merge the threads' charts instead: a key
//! that is 11th in each can be first overall.
//!
//! ```
//! use topsketch::{Error, TopK};
//!
//! // Each thread has ten keys of its own, and all see key 7 a little less often.
//! let requests = |thread: u64| (0..10_900).map(move |n| if n % 109 < 9 { 7 } else { 100 * thread + n % 10 });
//!
//! let counters = [1, 2, 3, 4].map(|thread| {
//!     std::thread::spawn(move || {
//!         let mut seen = TopK::<u64>::with_memory(16 << 10)?;
//!         seen.add_all(requests(thread))?;
//!         Ok::<_, Error>(seen)
//!     })
//! });
//! let mut hot = TopK::<u64>::with_memory(16 << 10)?;
//! for counter in counters {
//!     hot.merge(&counter.join().expect("the thread ends")?)?;
//! }
//!
//! let hottest = hot.chart(1).into_rows().remove(0);
//! assert_eq!((hottest.key, hottest.lower, hottest.certain), (7, 3600, true));
//! # Ok::<(), Error>(())
//! ```

#![warn(missing_docs)]

mod batch;
mod bundle;
mod cells;
mod chart;
mod classics;
mod count_min;
mod engine;
mod error;
mod hash;
#[doc(hidden)]
pub mod internal;
mod kernel;
mod key;
mod leaders;
mod rising;
mod saved;
#[cfg(feature = "serde")]
mod serialize;
mod shared_window;
mod store;
mod sum;
mod summary;
mod top_k;
mod window;

pub use bundle::{Bundle, Label, saved_parts};
pub use chart::{Bounds, Chart, Row};
pub use count_min::{Conservative, CountMin, CountMinBuilder, Plain, Update};
pub use error::{Error, Result};
pub use key::{AsKey, Key, KeyPart, KeyType};
pub use rising::{Rank, Rising, RisingRow};
pub use saved::{Header, Kind};
pub use shared_window::SharedWindow;
pub use sum::Sum;
pub use summary::Summary;
pub use top_k::{Algorithm, TopK, TopKBuilder};
pub use window::Window;
