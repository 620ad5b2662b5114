//! What a key holds.

use super::{CountMin, HeavyKeeper};

/// The most that one value may take.
pub const MAX_VALUE_BYTES: usize = 256 << 20;

/// Each row costs a hash of each item. Any probability that Redis takes needs at most 149.
pub const MAX_DEPTH: u64 = 1024;

#[derive(Clone)]
pub enum Value {
    CountMin(CountMin),
    TopK(Box<HeavyKeeper>),
    /// From `SET`.
    Text(Box<[u8]>),
}

impl Value {
    pub fn bytes(&self) -> usize {
        match self {
            Self::CountMin(sketch) => size_of_val(&*sketch.cells),
            Self::TopK(top) => top.bytes(),
            Self::Text(text) => text.len(),
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::CountMin(_) => "CMSk-TYPE",
            Self::TopK(_) => "TopK-TYPE",
            Self::Text(_) => "string",
        }
    }
}
