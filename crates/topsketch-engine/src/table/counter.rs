//! What a table needs of its summaries.

use anyhow::Result;

use crate::any::as_dyn;
use crate::{Batch, Top};

/// A summary that counts keys as files and requests give them.
pub trait Counter: Clone + Send + Sync {
    fn count(&mut self, batch: Batch) -> Result<()>;
    fn total(&self) -> u64;
    fn memory_used(&self) -> usize;
    fn merge(&mut self, other: &Self) -> Result<()>;
    fn to_bytes(&self) -> Vec<u8>;

    /// Its budget, if that can be lowered.
    fn budget(&self) -> Option<usize> {
        None
    }

    /// Lowers the budget of a summary that has one.
    fn shrink(&mut self, _budget: usize) -> Result<()> {
        Ok(())
    }
}

impl Counter for Top {
    fn count(&mut self, batch: Batch) -> Result<()> {
        Ok(match batch.weights {
            Some(weights) => self.add_weighted(&batch.keys().collect::<Vec<_>>(), weights),
            None => self.add_all(batch.keys()),
        }?)
    }

    fn total(&self) -> u64 {
        Self::total(self)
    }

    fn memory_used(&self) -> usize {
        Self::memory_used(self)
    }

    fn merge(&mut self, other: &Self) -> Result<()> {
        Ok(Self::merge(self, other)?)
    }

    fn to_bytes(&self) -> Vec<u8> {
        Self::to_bytes(self)
    }

    fn budget(&self) -> Option<usize> {
        as_dyn(self).budget()
    }

    fn shrink(&mut self, budget: usize) -> Result<()> {
        Ok(Self::shrink(self, budget)?)
    }
}
