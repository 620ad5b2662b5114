//! The named charts: their settings, their summaries, what goes in and what comes out.

mod all;
mod answers;
mod batch;
mod blocked;
mod chart;
mod delivery;
mod increments;
mod memory;
mod positions;
mod question;
mod receipts;
mod refusals;
mod running;
mod settings;
mod snapshot;
mod tables;
mod words;

pub use all::Charts;
pub use answers::KeyAnswer;
pub use batch::{Batch, Event};
pub use blocked::BlockedKey;
pub use chart::{GroupInfo, Head, StoredChart};
pub use delivery::{Counts, Delivery, Sorted, Summaries, check_not_future};
pub use positions::Move;
pub use question::{Comparison, Question};
pub use receipts::{Claim, EdgeInfo, Receipt};
pub use refusals::Lack;
pub use settings::{Settings, SettingsRequest};
pub use snapshot::{Range, Snapshot, Version};
pub use tables::Copies;
pub use words::{parse_limit, parse_switch, parse_time};
