//! The stored charts: their settings, their summaries, what goes in and what comes out.

mod all;
mod batch;
mod blocked;
mod chart;
mod delivery;
mod increments;
mod memory;
mod parse;
mod positions;
pub mod query;
mod receipts;
mod refused;
mod running;
mod settings;
mod snapshot;
mod tables;

pub use all::StoredCharts;
pub use batch::{Batch, Event};
pub use blocked::BlockedKey;
pub use chart::{GroupInfo, Head, StoredChart};
pub use delivery::{Counts, Delivery, Sorted, Summaries, check_not_future};
pub use parse::{parse_limit, parse_switch, parse_time};
pub use positions::PositionUpdate;
pub use query::Query;
pub use receipts::{Claim, EdgeInfo, Receipt};
pub use refused::RefusedWeight;
pub use settings::{Settings, SettingsRequest};
pub use snapshot::{Range, Snapshot, Version};
pub use tables::Copies;
