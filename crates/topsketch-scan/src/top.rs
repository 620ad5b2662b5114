//! The job that charts its input.

use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::Result;
use topsketch::{Algorithm, Label, Sum};
use topsketch_engine::answer::Columns;
use topsketch_engine::slicing::Periods;
use topsketch_engine::spec::{GROUP_BUDGET, TopSpec, usage};
use topsketch_engine::table::Table;
use topsketch_engine::{Answer, Limit, Top};
use topsketch_input::{Report, now};

use crate::remedy::remedy;
use crate::timeline::{EarlyClosing, Timeline};
use crate::{BatchedSummary, Control, Destination, Emit, Input, Split, SplitOptions, exact, lock};

/// The live chart on a terminal shows at most this many rows and groups.
const LIVE_ROWS: usize = 100;
const LIVE_GROUPS: usize = 5;

#[derive(Default)]
pub struct TopOptions {
    pub limit: Limit,
    pub exact: bool,
    pub save: Option<PathBuf>,
    pub split: SplitOptions,
    pub lateness: Option<i64>,
    pub summary: TopSpec,
}

pub struct TopJob {
    pub input: Input,
    limit: Limit,
    empty: Top,
    exact: bool,
    split: Split,
    lateness: Option<i64>,
    /// Whether some input is a pipe, which Ctrl-C is the usual way to end.
    has_pipe: bool,
    destination: Option<Destination>,
    /// Whether the limit on memory has widened the bounds.
    was_shrunk: bool,
}

impl TopJob {
    /// Checks the options against each other, and reads nothing yet.
    pub fn new(mut input: Input, options: TopOptions) -> Result<Self> {
        let TopOptions { limit, exact, save, split, lateness, summary } = options;
        let split = Split::new(split.limited_for(&summary), &mut input)?;
        let least = match (&split.periods, split.is_grouped) {
            (None, false) => 1 << 20,
            (None, true) | (Some(Periods::Calendar(..)), false) => GROUP_BUDGET,
            _ => 64 << 10,
        };
        let empty = summary.for_rows(limit.rows(), least).build().map_err(usage)?;
        let destination = save.as_deref().map(|path| input.destination(path)).transpose()?;
        let (is_timed, algorithm) = (split.periods.is_some(), empty.algorithm());
        for (wrong, why) in [
            (exact && algorithm != Algorithm::Leaders, "{exact} cannot be used with {algorithm}"),
            (exact && lateness.is_some(), "{exact} cannot be used with {lateness}"),
            (
                exact && split.slides(),
                "{exact} cannot slide a window; use {per}, or a {window} with no {every}",
            ),
            (lateness.is_some() && !is_timed, "{lateness} needs {window} or {per}"),
            (is_timed && !algorithm.merges(), "heavy-keeper does not merge, so it has no windows"),
            (
                destination.as_ref().is_some_and(Destination::is_standard_output),
                "the chart is printed to standard output, so {save} needs a file",
            ),
        ] {
            if wrong {
                return Err(usage(input.options.times.spelling.fill(why)));
            }
        }
        Ok(Self {
            has_pipe: input.has_pipe(),
            input,
            limit,
            empty,
            exact,
            split,
            lateness,
            destination,
            was_shrunk: false,
        })
    }

    pub fn columns(&self) -> Columns {
        Columns { times: self.input.options.timed, ..self.input.columns() }
    }

    /// Reads the input, and gives each chart to `emit` once it is final.
    pub fn charts(&mut self, control: &Control, emit: Emit) -> Result<Report> {
        if self.exact {
            self.input.sources.iter_mut().try_for_each(|source| source.pin(&control.progress))?;
            control.resume();
        }
        if self.split.is_whole() { self.whole(control, emit) } else { self.sliced(control, emit) }
    }

    /// Reads the input in order, and gives the summaries instead of their charts.
    pub fn summaries(&self, control: &Control) -> Result<(Table<Top>, Report)> {
        self.split.count(&self.input, &self.empty, 1, control)
    }

    /// What to try when a chart leaves doubt.
    pub fn remedy(&self) -> String {
        let may_be_exact = !self.exact && !self.split.slides();
        remedy(&self.empty, self.was_shrunk, may_be_exact, self.split.limits.spelling)
    }

    fn whole(&mut self, control: &Control, emit: Emit) -> Result<Report> {
        let threads =
            if self.empty.algorithm().merges() { self.input.options.threads.get() } else { 1 };
        let sinks = BatchedSummary::each(&self.empty, threads, self.split.limits)?;
        let answer =
            |limit: Limit, top: &Top| Ok(vec![limit.answer(Label::default(), &Sum::new([top])?)]);
        let live = || answer(self.live_limit(), &BatchedSummary::merged_so_far(&sinks)?);
        let mut report = control.scan_with(&self.input, &sinks, || Ok(()), live)?;
        let top = BatchedSummary::merged(sinks)?;
        let shrunk_to =
            top.memory().filter(|_| top.untracked_max() > 0 && top.memory() < self.empty.memory());
        let (answers, table) = (answer(self.limit, &top)?, Table::of_one(self.empty.clone(), top));
        let last = self.conclude(&table, &mut report, control)?;
        emit(last.complete(answers))?;
        self.note_shrinking(shrunk_to, &last, &mut report);
        Ok(report)
    }

    fn sliced(&mut self, control: &Control, emit: Emit) -> Result<Report> {
        // Pipes that are read one after another may overlap in time, as files do.
        let is_live = self.has_pipe && self.input.sources.len() == 1 && !self.exact;
        let early = EarlyClosing {
            emit,
            clock: is_live.then_some(now),
            lateness: self.lateness,
            keeps_slices: self.destination.is_some(),
        };
        let early =
            (self.split.periods.is_some() && (is_live || self.lateness.is_some())).then_some(early);
        let threads = self.input.options.threads.get();
        let sinks =
            [Mutex::new(Timeline::new(&self.empty, self.limit, &self.split, threads, early))];
        let tick = || lock(&sinks[0]).tick(now(), control.progress.has_arrival_times());
        let live = || lock(&sinks[0]).open_charts(self.live_limit(), LIVE_GROUPS);
        let mut report = control.scan_with(&self.input, &sinks, tick, live)?;
        let mut timeline = lock(&sinks[0]);
        let last = self.conclude(timeline.flush()?, &mut report, control)?;
        report.notes.extend(timeline.finish(&|answers| emit(last.complete(answers)))?);
        self.note_shrinking(timeline.table.shrunk_to(), &last, &mut report);
        Ok(report)
    }

    /// Saves the summaries and makes the counts exact, where those were asked for.
    fn conclude(
        &self,
        table: &Table<Top>,
        report: &mut Report,
        control: &Control,
    ) -> Result<FinalFacts> {
        if let Some(destination) = &self.destination {
            let stopped_early = control.is_interrupted() && !self.has_pipe;
            destination.write_if_whole(report, stopped_early, |out| table.save(out))?;
        }
        let recount = || exact::charts(table, self.limit, &self.split, &self.input, control);
        Ok(FinalFacts {
            exact: self.exact.then(recount).transpose()?.flatten().map(Mutex::new),
            skipped: report.malformed.count,
            most_left_out: Some(report.malformed.count + report.empty.count)
                .filter(|&left_out| left_out > report.events + report.filtered + report.keyless),
            partial: control.is_partial(report),
        })
    }

    fn note_shrinking(
        &mut self,
        shrunk_to: Option<usize>,
        facts: &FinalFacts,
        report: &mut Report,
    ) {
        if let Some(budget) =
            shrunk_to.filter(|_| facts.exact.is_none() || self.destination.is_some())
        {
            self.was_shrunk = true;
            report.notes.push(self.split.shrinking_note(budget));
        }
    }

    fn live_limit(&self) -> Limit {
        if let Limit::Top(k) = self.limit { Limit::Top(k.min(LIVE_ROWS)) } else { self.limit }
    }
}

/// What is known of the charts that close at the end of the input.
struct FinalFacts {
    exact: Option<Mutex<exact::Answers>>,
    skipped: u64,
    most_left_out: Option<u64>,
    partial: bool,
}

impl FinalFacts {
    fn complete(&self, answers: Vec<Answer>) -> Vec<Answer> {
        let complete = |answer: Answer| {
            let exact = self.exact.as_ref().and_then(|exact| lock(exact).remove(&answer.label));
            let (late, skipped, partial) = (answer.late, self.skipped, self.partial);
            Answer {
                late,
                skipped,
                partial,
                most_left_out: self.most_left_out,
                ..exact.unwrap_or(answer)
            }
        };
        answers.into_iter().map(complete).collect()
    }
}
