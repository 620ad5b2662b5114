//! What a key holds.

use std::sync::Arc;

use super::{CountMin, HeavyKeeper};

/// The most that one value may take.
pub const MAX_VALUE_BYTES: usize = 256 << 20;

/// The most rows of a sketch. Each row costs a hash of each item, and no probability that Redis
/// accepts needs more than 149.
pub const MAX_DEPTH: u64 = 1024;

#[derive(Clone)]
pub enum Value {
    CountMin(CountMin),
    TopK(Box<HeavyKeeper>),
    /// From `SET`.
    Text(Arc<[u8]>),
}

impl Value {
    pub fn bytes(&self) -> usize {
        match self {
            Self::CountMin(sketch) => sketch.cells.bytes(),
            Self::TopK(top) => top.bytes(),
            Self::Text(text) => text.len(),
        }
    }

    /// A copy that shares its cells or buckets with this value until either is written.
    pub fn snapshot(&mut self) -> Self {
        match self {
            Self::CountMin(sketch) => sketch.cells.share(),
            Self::TopK(top) => top.buckets.share(),
            Self::Text(_) => {}
        }
        self.clone()
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::CountMin(_) => "CMSk-TYPE",
            Self::TopK(_) => "TopK-TYPE",
            Self::Text(_) => "string",
        }
    }
}
