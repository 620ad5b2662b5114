//! Aligns text in columns.
//!
//! `console` measures and pads. A chart is built a column at a time, and its bars take the width that is left.
//! `comfy-table` is built by rows and draws borders, so an adapter for it would be as long as this.

use console::{Alignment, measure_text_width, pad_str};

pub type Align = Alignment;

/// Cells are ready for a terminal: users' text in them is escaped.
#[derive(Default)]
pub struct Grid {
    columns: Vec<(Align, Vec<String>)>,
}

impl Grid {
    pub fn column(&mut self, heading: &str, align: Align, cells: impl IntoIterator<Item = String>) {
        self.columns.push((align, [heading.into()].into_iter().chain(cells).collect()));
    }

    pub fn append(&mut self, other: Self) {
        self.columns.extend(other.columns);
    }

    fn widths(&self) -> impl Iterator<Item = usize> {
        self.columns
            .iter()
            .map(|(_, cells)| cells.iter().map(|cell| measure_text_width(cell)).max().unwrap_or(0))
    }

    /// The width of a line, with the gap that another column would need.
    pub fn width(&self) -> usize {
        self.widths().map(|width| width + 2).sum()
    }

    pub fn render(&self) -> String {
        let widths: Vec<_> = self.widths().collect();
        let line = |row: usize| {
            let cells = self
                .columns
                .iter()
                .zip(&widths)
                .map(|((align, cells), &width)| pad_str(&cells[row], width, *align, None));
            format!("{}\n", cells.collect::<Vec<_>>().join("  ").trim_end())
        };
        (0..self.columns.first().map_or(0, |(_, cells)| cells.len())).map(line).collect()
    }
}
