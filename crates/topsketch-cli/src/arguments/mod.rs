//! Options that several commands share. Each group becomes a typed configuration once.

mod input;
mod limit;
mod selection;
mod sides;
mod sizing;
mod slicing;
mod summary;
#[cfg(feature = "service")]
mod token;

pub use input::InputArguments;
pub use limit::LimitArguments;
pub use selection::{KeySpelling, PartSelection, SelectionArguments};
pub use sides::SideArguments;
pub use sizing::SizingArguments;
pub use slicing::SlicingArguments;
pub use summary::SummaryArguments;
#[cfg(feature = "service")]
pub use token::read_token;
