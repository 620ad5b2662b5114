//! The named charts: their settings, their summaries, what goes in and what comes out.

mod answers;
mod chart;
mod delivery;
mod receipts;
mod rings;
mod settings;
mod words;

pub use answers::{KeyAnswer, Range, Snapshot};
pub use chart::{Chart, GroupInfo, Head};
pub use delivery::{Batch, Counts, Delivery, Summaries};
pub use receipts::{Claim, EdgeInfo, Receipt, ReceiptId};
pub use settings::{Settings, SettingsRequest};
pub use words::{parse_cut, parse_time};

pub type Top = topsketch::TopK<[u8]>;
