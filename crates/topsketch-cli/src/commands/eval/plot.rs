//! True against estimated counts: a panel for each algorithm, on log scales.

use std::collections::BTreeSet;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use topsketch_engine::text::grouped;

use super::score::Score;

const PANEL: u32 = 420;
const COLUMNS: usize = 3;
const FONT: &str = "sans-serif";

/// Where an estimate of 0 is drawn, since a log scale has no place for it.
const ZERO: f64 = 0.5;

pub fn draw(scores: &[Score]) -> Result<String> {
    let greatest = scores
        .iter()
        .flat_map(|score| &score.points)
        .map(|&(count, estimate)| count.max(estimate))
        .max();
    let end = 2.0 * greatest.unwrap_or(1).max(5) as f64;
    let (mut svg, rows) = (String::new(), scores.len().div_ceil(COLUMNS));
    {
        let page = SVGBackend::with_string(&mut svg, (PANEL * COLUMNS as u32, PANEL * rows as u32))
            .into_drawing_area();
        page.fill(&WHITE)?;
        scores
            .iter()
            .zip(page.split_evenly((rows, COLUMNS)))
            .try_for_each(|(score, area)| panel(&area, score, end))?;
        page.present()?;
    }
    Ok(svg)
}

fn panel(area: &DrawingArea<SVGBackend, Shift>, score: &Score, end: f64) -> Result<()> {
    let scale = || (0.8 * ZERO..end).log_scale();
    let mut chart = ChartBuilder::on(area)
        .caption(&score.name, (FONT, 20))
        .margin(14)
        .x_label_area_size(42)
        .y_label_area_size(64)
        .build_cartesian_2d(scale(), scale())?;
    let label = |&value: &f64| {
        if value < 1e6 { grouped(value.round() as u64) } else { format!("{value:.0e}") }
    };
    let mut mesh = chart.configure_mesh();
    mesh.x_desc("true count")
        .y_desc("estimate (0 is drawn below 1)")
        .label_style((FONT, 13))
        .max_light_lines(0);
    mesh.x_labels(7)
        .y_labels(7)
        .x_label_formatter(&label)
        .y_label_formatter(&label)
        .bold_line_style(BLACK.mix(0.08))
        .draw()?;

    // Keys that fall on the same spot are drawn once, which bounds the file's size.
    let mut spots = BTreeSet::new();
    let points =
        score.points.iter().map(|&(count, estimate)| (count as f64, (estimate as f64).max(ZERO)));
    let points: Vec<_> = points
        .filter(|point| {
            spots.insert(<[i32; 2]>::from(chart.backend_coord(point)).map(|pixel| pixel / 2))
        })
        .collect();
    chart.draw_series(
        points
            .into_iter()
            .map(|point| Circle::new(point, 2, RGBColor(31, 102, 178).mix(0.45).filled())),
    )?;

    let lines = [
        ("estimate = true count", BLACK, Some(0.0)),
        ("true count + ε·N", RGBColor(204, 68, 34), score.error_bound),
    ];
    for (name, colour, error) in lines {
        let Some(error) = error else { continue };
        let line = (0..=100)
            .map(|step| end.powf(f64::from(step) / 100.0))
            .map(|count| (count, (count + error).min(end)));
        let sample = move |(x, y)| PathElement::new([(x, y), (x + 18, y)], colour);
        chart.draw_series(LineSeries::new(line, colour))?.label(name).legend(sample);
    }
    let mut legend = chart.configure_series_labels();
    Ok(legend
        .position(SeriesLabelPosition::UpperLeft)
        .label_font((FONT, 13))
        .background_style(WHITE.mix(0.8))
        .draw()?)
}
