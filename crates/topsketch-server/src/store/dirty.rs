//! The names of stored objects, and which have changed since the last checkpoint.

use std::sync::Arc;

use hashbrown::HashSet;
use serde::{Deserialize, Serialize};

use crate::charts::ReceiptId;

/// Objects are restored in the order of these variants. Only add to the end.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Name {
    Head(Arc<str>),
    /// A chart, a group or `None` for all, and the slice's start.
    Slice(Arc<str>, Option<Arc<[u8]>>, i64),
    Receipt(Arc<str>, ReceiptId),
    /// One of Redis's, in its database.
    Key(u8, Arc<[u8]>),
}

pub struct Dirty {
    /// Without a store, nothing is noted.
    is_kept: bool,
    names: HashSet<Name>,
    bytes: usize,
}

impl Dirty {
    pub fn new(is_kept: bool) -> Self {
        Self { is_kept, names: HashSet::new(), bytes: 0 }
    }

    /// Notes that an object changed or went.
    pub fn mark(&mut self, name: Name) {
        self.mark_sized(name, 0);
    }

    pub fn mark_sized(&mut self, name: Name, bytes: usize) {
        if self.is_kept && self.names.insert(name) {
            self.bytes += bytes;
        }
    }

    pub fn names(&self) -> impl ExactSizeIterator<Item = &Name> {
        self.names.iter()
    }

    /// Roughly what a checkpoint would write.
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}
