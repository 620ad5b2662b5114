//! A small chart for each of several fields.

use console::{Alignment, measure_text_width, pad_str};
use serde::Serialize;

use super::delimited::Delimited;
use super::{Columns, Doubts, Printable};
use crate::text::{grouped, plural};

const GAP: usize = 4;

/// Long keys are cut to keep a panel within this or half the screen, or within the screen if only one panel fits there.
const PANEL_WIDTH: usize = 72;
const TWO_PANELS: usize = 120;

pub struct Panel<A> {
    pub field: String,
    pub answer: A,
}

#[derive(Serialize)]
struct WithField<'a, T> {
    field: &'a str,
    #[serde(flatten)]
    chart: T,
}

impl<A: Printable> Printable for Panel<A> {
    const HEADINGS: &[&str] = A::HEADINGS;

    fn json(&self) -> impl Serialize {
        WithField { field: &self.field, chart: self.answer.json() }
    }

    /// The field takes the place of a group.
    fn lines(&self, style: Delimited, _group: Option<&[u8]>, columns: &Columns, out: &mut Vec<u8>) {
        self.answer.lines(style, Some(self.field.as_bytes()), columns, out);
    }

    fn table(&self, _columns: &Columns, screen: Option<usize>) -> String {
        self.panel(&self.field, screen.unwrap_or(usize::MAX))
    }

    fn panel(&self, heading: &str, width: usize) -> String {
        self.answer.panel(heading, width)
    }

    fn totals(&self) -> String {
        self.answer.totals()
    }

    fn total(&self) -> u64 {
        self.answer.total()
    }

    fn doubts(&self, k: usize) -> Doubts {
        self.answer.doubts(k)
    }
}

/// Lays the panels out in order, with as many on each line as fit in `screen`.
pub fn side_by_side<A: Printable>(panels: &[Panel<A>], screen: usize) -> String {
    let (mut text, mut band) = (String::new(), Vec::<String>::new());
    let width =
        |lines: &[String]| lines.iter().map(|line| measure_text_width(line)).max().unwrap_or(0);
    for panel in panels {
        let lines =
            |width| Vec::from_iter(panel.panel(&panel.field, width).lines().map(String::from));
        let (narrow, start) = (lines(PANEL_WIDTH.max(screen / 2).min(screen)), width(&band) + GAP);
        if band.is_empty() || start + width(&narrow) > screen {
            text.extend(band.iter().map(|line| format!("{line}\n")));
            text.extend((!band.is_empty()).then_some('\n'));
            band = if screen < TWO_PANELS { lines(screen) } else { narrow };
            continue;
        }
        band.resize(band.len().max(narrow.len()), String::new());
        for (line, more) in band.iter_mut().zip(narrow) {
            *line = format!("{}{more}", pad_str(line, start, Alignment::Left, None));
        }
    }
    text.extend(band.iter().map(|line| format!("{line}\n")));
    text
}

/// The total, and what is proved.
pub fn closing<A: Printable>(panels: &[Panel<A>]) -> String {
    let Some(fullest) = panels.iter().max_by_key(|panel| panel.total()) else {
        return "No field has a chart.\n".into();
    };
    let mut doubts = Doubts::default();
    panels.iter().for_each(|panel| doubts.add(panel.doubts(0)));
    let proof = match doubts {
        Doubts { rows: 0, .. } => "No key is listed.".into(),
        Doubts { uncertain: 0, .. } => "Every row is certain.".into(),
        Doubts { rows, uncertain, .. } => {
            format!("Not certain to belong (?): {} of {}.", grouped(uncertain), plural(rows, "row"))
        }
    };
    format!("{} {proof}\n", fullest.totals())
}
