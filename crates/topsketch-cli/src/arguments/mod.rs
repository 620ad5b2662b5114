//! Options that several commands share. Each group becomes a typed configuration once.

mod cut;
mod input;
mod selection;
mod slicing;

pub use cut::{Cut, CutArguments};
pub use input::{Input, InputArguments};
pub use selection::{Selection, SelectionArguments};
pub use slicing::SlicingArguments;
