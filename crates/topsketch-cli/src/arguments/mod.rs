//! Options that several commands share. Each group becomes a typed configuration once.

mod cut;
mod input;
mod selection;
mod sizing;
mod slicing;
#[cfg(feature = "service")]
mod token;

pub use cut::CutArguments;
pub use input::{Input, InputArguments};
pub use selection::{Selection, SelectionArguments};
pub use sizing::SizingArguments;
pub use slicing::SlicingArguments;
#[cfg(feature = "service")]
pub use token::read_token;
