//! The named charts: their settings, their summaries, what goes in and what comes out.

mod all;
mod answers;
mod batch;
mod chart;
mod delivery;
mod memory;
mod positions;
mod question;
mod receipts;
mod refusals;
mod settings;
mod tables;
mod words;

pub use all::Charts;
pub use answers::{KeyAnswer, Range, Snapshot, Version};
pub use batch::{Batch, Event};
pub use chart::{GroupInfo, Head, StoredChart};
pub use delivery::{Counts, Delivery, Sorted, Summaries};
pub use positions::Move;
pub use question::{Comparison, Question};
pub use receipts::{Claim, EdgeInfo, Receipt};
pub use refusals::Lack;
pub use settings::{Settings, SettingsRequest};
pub use tables::Copies;
pub use words::{parse_limit, parse_time};
