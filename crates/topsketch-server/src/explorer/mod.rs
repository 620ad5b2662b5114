//! What the explorer's page shows: the library's sketches at work on a text, beside the truth.

mod grid;
mod lists;
mod lookup;
mod text;

pub use grid::{GridParameters, SizeParameters};
pub use lists::{RaceParameters, StepsParameters};
pub use text::{Text, Texts, WordsParameters};

use crate::error::{Result, invalid};

fn within(name: &str, value: usize, range: std::ops::RangeInclusive<usize>) -> Result<usize> {
    let wrong = || invalid(format!("{name} must be from {} to {}", range.start(), range.end()));
    range.contains(&value).then_some(value).ok_or_else(wrong)
}
