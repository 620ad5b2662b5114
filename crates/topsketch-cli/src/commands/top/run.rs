//! Counts the input of `top`, and draws its charts.

use std::sync::Mutex;

use anyhow::Result;
use topsketch::{Bundle, Label, Sum, TopK};
use topsketch_input::{Report, scan, time};
use topsketch_wire::{Cut, Sheet};

use crate::arguments::Input;
use crate::count::{Sliced, Slicing, Whole, exact, lock};
use crate::monitor::Monitor;
use crate::output::table;
use crate::saved::Destination;

type Top = TopK<[u8]>;
type Print<'a> = &'a (dyn Fn(Sheet) -> Result<()> + Sync);

/// The live view has space for no more.
const LIVE_ROWS: usize = 100;
const LIVE_GROUPS: usize = 5;

pub struct Run<'a> {
    pub input: Input,
    pub cut: Cut,
    pub empty: Top,
    pub exact: bool,
    pub slicing: Option<Slicing>,
    pub lateness: Option<i64>,
    /// Whether some input is a pipe, which Ctrl-C is the usual way to end.
    pub has_pipe: bool,
    pub destination: Option<Destination>,
    /// A heading for each field of the key.
    pub keys: Vec<String>,
    pub monitor: &'a Monitor,
}

impl Run<'_> {
    /// Reads the input, and gives each chart to `print` once it is final.
    pub fn charts(&mut self, print: Print) -> Result<Report> {
        if self.exact {
            let progress = &self.monitor.progress;
            self.input.sources.iter_mut().try_for_each(|source| source.pin(progress))?;
            self.monitor.resume();
        }
        match self.slicing.clone() {
            Some(slicing) => self.sliced(slicing, print),
            None => self.whole(print),
        }
    }

    /// Reads the input in order, and gives the summaries instead of their charts.
    pub fn summaries(&self) -> Result<(Bundle<Top>, Report)> {
        let (Input { sources, options }, progress) = (&self.input, &self.monitor.progress);
        let Some(slicing) = self.slicing.clone() else {
            let sinks = Whole::each(&self.empty, 1);
            let report = scan(sources, options, &sinks, progress)?;
            return Ok((Whole::merged(&sinks)?.into(), report));
        };
        let sinks = [Mutex::new(Sliced::new(self.empty.clone(), slicing, options.group.is_some()))];
        let report = scan(sources, options, &sinks, progress)?;
        Ok((lock(&sinks[0]).bundle()?, report))
    }

    fn whole(&self, print: Print) -> Result<Report> {
        let Input { sources, options } = &self.input;
        let sinks = Whole::each(
            &self.empty,
            if self.empty.algorithm().merges() { options.threads.get() } else { 1 },
        );
        let view = || Ok(self.live(Label::default(), &Sum::new([&Whole::merged(&sinks)?])?));
        let report = self.monitor.scan(sources, options, &sinks, |shows| {
            if shows { view() } else { Ok(String::new()) }
        })?;
        let top = Whole::merged(&sinks)?;
        drop(sinks);
        self.save(&report, || Ok(top.to_bytes()))?;
        let exact = if self.exact {
            exact::charts(&top.clone().into(), self.cut, None, &self.input, self.monitor)?
        } else {
            None
        };
        let sheet = exact.and_then(|mut sheets| sheets.remove(&Label::default()));
        let sheet = match sheet {
            Some(sheet) => sheet,
            None => self.sheet(Label::default(), &Sum::new([&top])?),
        };
        print(self.last(sheet, &report))?;
        Ok(report)
    }

    fn sliced(&self, slicing: Slicing, print: Print) -> Result<Report> {
        let (Input { sources, options }, periods) = (&self.input, slicing.periods.clone());
        let print_early = |label, sum: &Sum<Top>, late| {
            let sheet = Sheet { late, ..self.sheet(label, sum) };
            self.monitor.screen.cleared(|| print(sheet))
        };
        let mut sliced = Sliced::new(self.empty.clone(), slicing, options.group.is_some());
        // Pipes that are read one after another may overlap in time, as files do.
        let is_live = self.has_pipe && sources.len() == 1 && !self.exact;
        if periods.is_some() && (is_live || self.lateness.is_some()) {
            sliced.close_early(&print_early, self.lateness, self.destination.is_some());
        }
        let sinks = [Mutex::new(sliced)];
        let mut report = self.monitor.scan(sources, options, &sinks, |shows| {
            let mut sliced = lock(&sinks[0]);
            if self.monitor.progress.has_arrival_times() {
                sliced.advance(time::now())?;
            }
            if shows { self.live_groups(&sliced) } else { Ok(String::new()) }
        })?;
        let mut sliced = lock(&sinks[0]);
        self.save(&report, || Ok(sliced.bundle()?.to_bytes()))?;
        let recount = |first: Bundle<Top>| {
            exact::charts(&first, self.cut, periods.as_ref(), &self.input, self.monitor)
        };
        let exact = if self.exact { recount(sliced.bundle()?)? } else { None };
        let notes = sliced.finish(&|label, sum, late| {
            let sheet = exact.as_ref().and_then(|sheets| sheets.get(&label).cloned());
            let sheet = sheet.unwrap_or_else(|| self.sheet(label, sum));
            print(self.last(Sheet { late, ..sheet }, &report))
        })?;
        report.notes.extend(notes);
        Ok(report)
    }

    fn sheet(&self, label: Label, sum: &Sum<Top>) -> Sheet {
        Sheet::new(label, self.cut.chart(sum), |key| key)
    }

    /// Completes a chart that closes at the end of the input, when it is known how the reading went.
    fn last(&self, sheet: Sheet, report: &Report) -> Sheet {
        let partial = self.monitor.is_interrupted() || !report.cut.is_empty();
        Sheet { skipped: report.malformed.count, partial, ..sheet }
    }

    fn save(&self, report: &Report, bytes: impl FnOnce() -> Result<Vec<u8>>) -> Result<()> {
        let stopped_early = self.monitor.is_interrupted() && !self.has_pipe;
        self.destination
            .as_ref()
            .map_or(Ok(()), |destination| destination.write_if_whole(report, stopped_early, bytes))
    }

    fn live(&self, label: Label, sum: &Sum<Top>) -> String {
        let cut = if let Cut::Top(k) = self.cut { Cut::Top(k.min(LIVE_ROWS)) } else { self.cut };
        table::render(&Sheet::new(label, cut.chart(sum), |key| key), &self.keys)
    }

    /// The open charts of the busiest groups.
    fn live_groups(&self, sliced: &Sliced<Top>) -> Result<String> {
        let mut charts = sliced.open_charts()?;
        charts.sort_by_key(|(_, sum)| std::cmp::Reverse(sum.total()));
        Ok(charts
            .into_iter()
            .take(LIVE_GROUPS)
            .map(|(label, sum)| self.live(label, &sum))
            .collect::<Vec<_>>()
            .join("\n"))
    }
}
