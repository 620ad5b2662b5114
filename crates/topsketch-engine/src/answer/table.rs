//! A chart for a person.

use console::{measure_text_width, truncate_str};
use topsketch::Label;

use super::{Answer, Columns, Row};
use crate::text::{Align, Grid, grouped, key_for_terminal, percent, plural, split_key};
use crate::time;

const BAR_WIDTH: usize = 20;
const LEAST_KEY_WIDTH: usize = 16;

/// `screen` is the width to fit in, if there is one.
pub fn render(answer: &Answer, columns: &Columns, screen: Option<usize>) -> String {
    let (mut text, screen) = (title(&answer.label, columns), screen.unwrap_or(usize::MAX));
    if let Some(first) = answer.rows.first() {
        // On a terminal, the bar gives way to long keys, and then the keys are cut.
        let mut grid = rows(answer, &columns.keys, screen);
        let width = screen.saturating_sub(grid.width() + 1).min(BAR_WIDTH);
        grid.column("", Align::Left, answer.rows.iter().map(|row| bar(row, first.count, width)));
        text += &grid.render();
    }
    text + &closing(answer)
}

pub(super) fn title(label: &Label, columns: &Columns) -> String {
    let fields = label.group.iter().flat_map(|group| split_key(group, columns.groups.len()));
    let group = fields.map(|field| key_for_terminal(&field));
    let times =
        label.slice.map(|(start, end)| format!("{} to {}", time::show(start), time::show(end)));
    let parts: Vec<_> = group.chain(times).collect();
    if parts.is_empty() { String::new() } else { parts.join(", ") + "\n" }
}

pub(super) fn rows(answer: &Answer, keys: &[String], screen: usize) -> Grid {
    let each = |cell: &dyn Fn(&Row) -> String| answer.rows.iter().map(cell).collect::<Vec<_>>();
    let mut numbers = Grid::default();
    numbers.column("count", Align::Right, each(&|row| grouped(row.count)));
    if answer.rows.iter().any(|row| row.lower < row.upper) {
        let bounds = |row: &Row| {
            if row.lower < row.upper { range(row.lower, row.upper) } else { String::new() }
        };
        numbers.column("bounds", Align::Right, each(&bounds));
    }
    let share = |row: &Row| percent(row.count as f64 / answer.total as f64);
    numbers.column("share", Align::Right, each(&share));
    ranked(answer.rows.iter().map(|row| (&row.key[..], row.certain)), keys, numbers, screen)
}

/// Puts each row's rank and key before its `numbers`. A row is its key and whether it is certain.
pub(super) fn ranked<'a>(
    rows: impl Iterator<Item = (&'a [u8], bool)> + Clone,
    keys: &[String],
    numbers: Grid,
    screen: usize,
) -> Grid {
    let mut grid = Grid::default();
    let mark = |((_, certain), rank)| format!("{}{rank}", if certain { "" } else { "? " });
    grid.column("#", Align::Right, rows.clone().zip(1usize..).map(mark));
    let fields: Vec<_> = rows.map(|(key, _)| split_key(key, keys.len())).collect();
    for (at, heading) in keys.iter().enumerate() {
        let cells =
            fields.iter().map(|fields| key_for_terminal(fields.get(at).map_or(&[], |field| field)));
        let share = screen.saturating_sub(grid.width() + numbers.width()) / (keys.len() - at);
        let most = share.saturating_sub(2).max(LEAST_KEY_WIDTH);
        let cut = |cell: String| {
            if measure_text_width(&cell) > most {
                truncate_str(&cell, most, "…").into()
            } else {
                cell
            }
        };
        grid.column(&key_for_terminal(heading.as_bytes()), Align::Left, cells.map(cut));
    }
    grid.append(numbers);
    grid
}

/// Solid as far as the count is proved, and shaded from there to the estimate.
fn bar(row: &Row, greatest: u64, width: usize) -> String {
    let eighths =
        |count: u64| (count as f64 / greatest as f64 * (8 * width) as f64).round() as usize;
    let (proved, whole) = (eighths(row.lower), eighths(row.count));
    let end = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][proved % 8];
    "█".repeat(proved / 8)
        + &if whole / 8 > proved / 8 { "░".repeat(whole / 8 - proved / 8) } else { end.into() }
}

pub(super) fn range(least: u64, most: u64) -> String {
    if least == most { grouped(least) } else { format!("{}–{}", grouped(least), grouped(most)) }
}

pub(super) fn totals(answer: &Answer) -> String {
    let partial = if answer.partial { " in the part that was read" } else { "" };
    format!("Total {}{partial}.", grouped(answer.total))
}

/// The total, what the rest adds up to, and what is proved.
pub fn closing(answer: &Answer) -> String {
    let total = totals(answer);
    if answer.total == 0 {
        return total + " Nothing was counted.\n";
    }
    let without = |bound: fn(&Row) -> u64| {
        answer.rows.iter().map(bound).fold(answer.total, u64::saturating_sub)
    };
    let (least, most) = (without(|row| row.upper), without(|row| row.lower));
    let rest = match answer.unlisted_max.min(most) {
        0 => "Every key is listed.".into(),
        _ => {
            let share = percent(without(|row| row.count) as f64 / answer.total as f64);
            format!(
                "Unlisted keys add up to {} ({share}); none is above {}.",
                range(least, most),
                grouped(answer.unlisted_max)
            )
        }
    };
    let left_out = answer.most_left_out.map(|records| {
        format!("But most of the input is not counted: {} left out, being malformed or lacking a field.\n", plural(records, "record"))
    });
    format!("{total} {rest}\n{}\n{}", proof(answer), left_out.unwrap_or_default())
}

fn proof(answer: &Answer) -> String {
    let (rows, uncertain) = (answer.rows.len() as u64, answer.uncertain() as u64);
    let exact = answer.rows.iter().all(|row| row.lower == row.upper);
    let counts =
        if exact { "every count is exact" } else { "each true count is within its bounds" };
    let claim = answer.threshold.map_or("certain".into(), |threshold| {
        format!("certain to be above {}", grouped(threshold))
    });
    let proof = match (rows, uncertain) {
        (0, _) => "No key is listed.".into(),
        (_, 0) => format!("Every row is {claim}, and {counts}."),
        _ => format!(
            "{} of {} {} not {claim} (?), but {counts}.",
            grouped(uncertain),
            plural(rows, "row"),
            if uncertain == 1 { "is" } else { "are" }
        ),
    };
    match answer.threshold.zip(answer.is_complete()) {
        Some((threshold, true)) => {
            format!("{proof} No unlisted key is above {}.", grouped(threshold))
        }
        Some((threshold, false)) => {
            format!("{proof} Unlisted keys may be above {} too.", grouped(threshold))
        }
        None => proof,
    }
}
