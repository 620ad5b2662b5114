//! Which stored objects have changed since the last checkpoint.

use std::time::Duration;

use hashbrown::HashSet;

use super::Name;

pub struct Dirty {
    /// Whether changes are tracked. Without a store they are not.
    is_kept: bool,
    names: HashSet<Name>,
    bytes: usize,
    /// The time spent on counting, which a replay would take again.
    pub work: Duration,
}

impl Dirty {
    pub fn new(is_kept: bool) -> Self {
        Self { is_kept, names: HashSet::new(), bytes: 0, work: Duration::ZERO }
    }

    /// Notes that an object was changed or deleted.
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
