//! The reader of a source whose units are all known from the start.

use anyhow::Result;

use crate::parallel::{Next, Reader};

pub struct Units<T> {
    pub left: std::vec::IntoIter<T>,
    /// Whether each unit is large enough to be worth a thread of its own.
    pub are_large: bool,
}

impl<T: Default + Send> Reader for Units<T> {
    type Unit = T;

    fn next(&mut self, unit: &mut T) -> Result<Next> {
        let Some(next) = self.left.next() else { return Ok(Next::End) };
        *unit = next;
        Ok(Next::Unit)
    }

    fn is_drained(&self) -> bool {
        self.left.len() == 0
    }

    fn has_large_units(&self) -> bool {
        self.are_large && self.left.len() > 1
    }
}
