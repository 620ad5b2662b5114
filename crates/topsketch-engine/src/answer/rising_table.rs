//! Rising keys for a person: what was expected, what came, the gain and the factor.

use thousands::Separable;
use topsketch::Rank;

use super::Columns;
use super::table::{range, ranked, title};
use crate::RisingAnswer;
use crate::rising::RisingRow;
use crate::text::{Align, Grid, grouped, plural};

/// `screen` is the width to fit in, if there is one.
pub fn render(answer: &RisingAnswer, columns: &Columns, screen: Option<usize>) -> String {
    let mut text = title(&answer.label, columns);
    if !answer.rows.is_empty() {
        text += &rows(answer, &columns.keys, screen.unwrap_or(usize::MAX)).render();
    }
    text + &closing(answer)
}

pub(super) fn rows(answer: &RisingAnswer, keys: &[String], screen: usize) -> Grid {
    let mut numbers = Grid::default();
    let mut column = |heading, cell: &dyn Fn(&RisingRow) -> String| {
        numbers.column(heading, Align::Right, answer.rows.iter().map(cell));
    };
    let expected = |row: &RisingRow| {
        [row.baseline_lower, row.baseline_upper].map(|count| answer.expected(count))
    };
    column("expected", &|row| between(expected(row)));
    column("came", &|row| range(row.lower, row.upper));
    column("gain", &|row| {
        let [least, most] = expected(row);
        let gain = match answer.rank {
            Rank::Gain => [row.rise_lower, row.rise_upper],
            _ => [row.lower as f64 - most, row.upper as f64 - least],
        };
        format!("+{}", between(gain))
    });
    column("factor", &|row| factor(row, expected(row)[1]));
    if answer.rank != Rank::Gain {
        column("score", &|row| between([row.rise_lower, row.rise_upper]));
    }
    ranked(answer.rows.iter().map(|row| (&row.key[..], row.certain)), keys, numbers, screen)
}

fn is_exact(row: &RisingRow) -> bool {
    row.lower == row.upper && row.baseline_lower == row.baseline_upper
}

/// An inexact row shows the least factor that is proved.
fn factor(row: &RisingRow, most_expected: f64) -> String {
    let factor = row.lower as f64 / most_expected;
    let decimals = match factor {
        ..1.1 => 2,
        ..100.0 => 1,
        _ => 0,
    };
    let shown =
        |round| format!("{:.decimals$}", rounded(factor, decimals, round)).separate_with_commas();
    match row.baseline_upper {
        0 => "new".into(),
        _ if is_exact(row) => format!("×{}", shown(f64::round)),
        _ => format!("≥×{}", shown(f64::floor)),
    }
}

fn rounded(number: f64, decimals: usize, round: fn(f64) -> f64) -> f64 {
    let scale = 10f64.powi(decimals as i32);
    round(number * scale) / scale
}

/// Only a small number keeps decimals.
fn shown(number: f64, round: fn(f64) -> f64) -> String {
    let decimals = match number {
        ..0.1 => 3,
        ..10.0 => 1,
        _ => 0,
    };
    rounded(number, decimals, round).separate_with_commas()
}

/// One number if the bounds differ only by rounding, and else a range that is rounded outwards.
fn between([least, most]: [f64; 2]) -> String {
    if most - least <= 1e-14 * most {
        return shown(least, f64::round);
    }
    format!("{}–{}", shown(least, f64::floor), shown(most, f64::ceil))
}

pub(super) fn totals(answer: &RisingAnswer) -> String {
    format!(
        "Total {} now, and {} in the baseline{}.",
        grouped(answer.total),
        grouped(answer.baseline_total),
        if answer.partial { ", in the part that was read" } else { "" }
    )
}

/// The totals, and what is proved.
pub fn closing(answer: &RisingAnswer) -> String {
    let totals = totals(answer);
    if let Some(note) = answer.note() {
        return format!("{totals}\nNo key is listed: {note}.\n");
    }
    let measure = if answer.rank == Rank::Gain { "gain" } else { "score" };
    let rest =
        format!("No unlisted key has a {measure} above {}.", shown(answer.unlisted_max, f64::ceil));
    let claim = answer.threshold.map_or("certain".into(), |threshold| {
        format!("certain to have a {measure} above {}", threshold.separate_with_commas())
    });
    let rows = plural(answer.rows.len() as u64, "row");
    let proof = match (answer.rows.len(), answer.uncertain()) {
        (0, _) if answer.threshold.is_some() => "No key is listed.".into(),
        (0, _) => "No key is proved to have risen in share.".into(),
        (_, 0) => format!("Every row rose in share, and is {claim}."),
        (_, 1) => format!("Every row rose in share, but 1 of {rows} is not {claim} (?)."),
        (_, some) => format!(
            "Every row rose in share, but {} of {rows} are not {claim} (?).",
            grouped(some as u64)
        ),
    };
    format!("{totals} {rest}\n{proof}\n")
}
