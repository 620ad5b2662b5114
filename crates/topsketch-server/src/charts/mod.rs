//! The named charts: their settings, their summaries, what goes in and what comes out.

mod all;
mod answers;
mod chart;
mod delivery;
mod receipts;
mod settings;
mod tables;
mod words;

pub use all::Charts;
pub use answers::{Comparison, KeyAnswer, Range, Snapshot};
pub use chart::{GroupInfo, Head, StoredChart};
pub use delivery::{Batch, Counts, Delivery, Summaries};
pub use receipts::{Claim, EdgeInfo, Receipt};
pub use settings::{Settings, SettingsRequest};
pub use words::{parse_limit, parse_time};
