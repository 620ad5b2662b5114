//! How much of the top 100 each contender finds in how much memory, on the hour and on real traces.

use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;
use plotters::prelude::*;
use topsketch::TopK;
use topsketch_engine::Events;
use topsketch_input::{Options, Progress, Sink, Source, scan};

use crate::accuracy::SEEDS;
use crate::hour::{Hour, Item, TOP, with_hour};
use crate::peers::Peer;

const PLOT: &str = "docs/images/recall.svg";

/// Each one's title, its file under `TOPSKETCH_SHARED`, and its key's field.
const TRACES: [(&str, &str, Option<&str>); 5] = [
    ("War and Peace", "data/text/war-and-peace.ru.txt", None),
    ("Bing queries", "data/traces/bing-queries-2020-01.tsv.gz", Some("Query")),
    ("Web07 requests", "data/traces/web07.txt.gz", None),
    ("Web12 requests", "data/traces/web12.txt.zst", None),
    ("OLTP pages", "data/traces/oltp.txt.zst", None),
];

/// Bytes, and the rows that were right in them with the worst seed.
type Point = (usize, usize);

struct Panel {
    title: String,
    /// Ours first.
    curves: Vec<(&'static str, Vec<Point>)>,
}

pub fn run() -> Result<()> {
    println!("\n## The top 100: the rows that are right at each size\n");
    let mut panels = vec![
        with_hour::<u64, _>(1.0, |hour| measure("hour: integers, skew 1.0", hour))?,
        with_hour::<str, _>(1.0, |hour| measure("hour: strings, skew 1.0", hour))?,
        with_hour::<str, _>(0.7, |hour| measure("hour: strings, skew 0.7", hour))?,
    ];
    let shared = std::env::var_os("TOPSKETCH_SHARED");
    for (title, file, field) in TRACES {
        let Some(shared) = &shared else {
            println!("{title}: skipped, since TOPSKETCH_SHARED is not set");
            continue;
        };
        let keys = read(&Path::new(shared).join(file), field)?;
        let keys: Vec<_> = keys.iter().map(String::as_str).collect();
        panels.push(measure(title, &Hour::<str>::new(&keys, TOP))?);
    }
    println!("The plot is {PLOT}");
    plot(&panels)
}

#[derive(Default)]
struct Keys(Vec<String>);

impl Sink for Keys {
    fn accept(&mut self, events: &Events) -> Result<()> {
        self.0.extend(events.keys.iter().map(|key| String::from_utf8_lossy(key).into()));
        Ok(())
    }
}

fn read(path: &Path, field: Option<&str>) -> Result<Vec<String>> {
    let words = path.extension().is_some_and(|extension| extension == "txt");
    let options =
        Options { fields: Vec::from_iter(field.map(Into::into)), words, ..Options::default() };
    let keys = Mutex::new(Keys::default());
    scan(&[Source::new(path)?], &options, std::slice::from_ref(&keys), &Progress::default())?;
    Ok(keys.into_inner().expect("no thread panicked").0)
}

fn ours<K: Item + ?Sized>(hour: &Hour<K>, bytes: usize) -> Result<Point> {
    let right = (SEEDS.start..SEEDS.end).try_fold(TOP, |right, seed| {
        let mut top = TopK::<K>::builder().memory(bytes).seed(seed).build()?;
        top.add_all(hour.events.iter().copied())?;
        anyhow::Ok(right.min(hour.right(&hour.checked(&top.chart(TOP)), TOP)))
    });
    Ok((bytes, right?))
}

/// The best of `peers` when their cells take `kib`.
fn best<K: Item + ?Sized>(hour: &Hour<K>, peers: &[Peer], kib: usize) -> Point {
    let worst = |peer: &Peer| {
        let outcomes = SEEDS.map(|seed| peer.run(hour, kib << 10, seed));
        outcomes
            .map(|found| (found.bytes, hour.right(&found.keys, TOP)))
            .min_by_key(|point| point.1)
    };
    peers.iter().filter_map(worst).min_by_key(merit).expect("there is a peer")
}

fn merit(&(bytes, right): &Point) -> (usize, usize) {
    (TOP - right, bytes)
}

fn measure<K: Item + ?Sized>(title: &str, hour: &Hour<K>) -> Result<Panel> {
    const SIZES: [usize; 6] = [4, 8, 16, 32, 64, 128];
    let own = [4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192].map(|kib| kib << 10);
    let own = own.into_iter().map(|bytes| ours(hour, bytes));
    let mut curves = vec![("topsketch", own.collect::<Result<_>>()?)];
    for (name, peers) in [
        ("heavykeeper, best of six", &Peer::HEAVY_KEEPERS[..]),
        ("datasketches", &[Peer::FrequentItems]),
        ("topk", &[Peer::FilteredSpaceSaving]),
    ] {
        curves.push((name, SIZES.map(|kib| best(hour, peers, kib)).to_vec()));
    }
    println!("{title}: {} events, {} keys", hour.events.len(), hour.counts.len());
    for (name, points) in &curves {
        let shown = |(bytes, right): &Point| format!("{right} in {} KiB", bytes.div_ceil(1024));
        println!("  {name}: {}", Vec::from_iter(points.iter().map(shown)).join(", "));
    }
    Ok(Panel { title: title.into(), curves })
}

fn plot(panels: &[Panel]) -> Result<()> {
    const COLOURS: [RGBColor; 4] = [
        RGBColor(31, 102, 178),
        RGBColor(204, 68, 34),
        RGBColor(70, 140, 70),
        RGBColor(120, 120, 120),
    ];
    let rows = panels.len().div_ceil(4);
    let page = SVGBackend::new(PLOT, (1280, 290 * rows as u32)).into_drawing_area();
    page.fill(&WHITE)?;
    for (at, (panel, area)) in panels.iter().zip(page.split_evenly((rows, 4))).enumerate() {
        let mut chart = ChartBuilder::on(&area)
            .caption(&panel.title, ("sans-serif", 18))
            .margin(10)
            .x_label_area_size(38)
            .y_label_area_size(46)
            .build_cartesian_2d(2.0..8.0, 0..101usize)?;
        let mut mesh = chart.configure_mesh();
        mesh.x_desc("KiB")
            .y_desc("right, of the top 100")
            .x_label_formatter(&|power: &f64| format!("{:.0}", power.exp2()));
        mesh.label_style(("sans-serif", 14))
            .x_labels(7)
            .light_line_style(TRANSPARENT)
            .bold_line_style(BLACK.mix(0.08))
            .draw()?;
        for ((name, points), colour) in panel.curves.iter().zip(COLOURS) {
            let points =
                points.iter().map(|&(bytes, right)| ((bytes as f64 / 1024.0).log2(), right));
            let line = LineSeries::new(points, colour.filled().stroke_width(2)).point_size(2);
            let sample =
                move |(x, y)| PathElement::new([(x, y), (x + 18, y)], colour.stroke_width(2));
            chart.draw_series(line)?.label(*name).legend(sample);
        }
        if at == 0 {
            let mut legend = chart.configure_series_labels();
            legend.position(SeriesLabelPosition::LowerRight).label_font(("sans-serif", 14));
            legend.background_style(WHITE.mix(0.85)).draw()?;
        }
    }
    Ok(page.present()?)
}
