//! The library's window, of any kind of summary.

use anyhow::Result;
use topsketch::Window;

use super::DynSummary;
use super::summary::Concrete;
use crate::slicing::Slice;

pub type AnyWindow = Box<dyn DynWindow>;

/// Each method is that of [`Window`].
pub trait DynWindow: Send + Sync {
    fn span(&self) -> Slice;
    fn advance(&mut self, now: i64);
    fn slice_mut(&mut self, time: i64) -> topsketch::Result<&mut dyn DynSummary>;
    fn slices(&self) -> Vec<(Slice, &dyn DynSummary)>;
    fn memory_used(&self) -> usize;
    fn copy(&self) -> AnyWindow;
    /// Adds those slices of a saved bundle that are in the window. An error may leave some added.
    fn merge(&mut self, saved: &[u8]) -> Result<()>;
}

impl<S: Concrete> DynWindow for Window<S> {
    fn span(&self) -> Slice {
        let span = Self::span(self);
        (span.start, span.end)
    }

    fn advance(&mut self, now: i64) {
        Self::advance(self, now);
    }

    fn slice_mut(&mut self, time: i64) -> topsketch::Result<&mut dyn DynSummary> {
        Ok(Self::slice_mut(self, time)?)
    }

    fn slices(&self) -> Vec<(Slice, &dyn DynSummary)> {
        Self::slices(self)
            .map(|(times, summary)| ((times.start, times.end), summary as _))
            .collect()
    }

    fn memory_used(&self) -> usize {
        Self::memory_used(self)
    }

    fn copy(&self) -> AnyWindow {
        Box::new(self.clone())
    }

    fn merge(&mut self, saved: &[u8]) -> Result<()> {
        let bundle = topsketch::Bundle::<S>::from_bytes(saved)?;
        let like = DynSummary::to_bytes(bundle.like());
        for (label, part) in bundle.into_summaries() {
            match label.slice.map(|(start, _)| Self::slice_mut(self, start)) {
                // Taking the slice as it is lets a pickled window give the very same answers.
                Some(Ok(slice))
                    if DynSummary::total(slice) == 0 && DynSummary::to_bytes(slice) == like =>
                {
                    *slice = part
                }
                Some(Ok(slice)) => DynSummary::merge(slice, &part)?,
                _ => {}
            }
        }
        Ok(self.sum(..).map(drop)?)
    }
}
