//! The job that lists what rose, from a baseline to now.

use std::collections::BTreeMap;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use topsketch::internal::check_rising;
use topsketch_engine::answer::Columns;
use topsketch_engine::any::{DynSummary, as_dyn};
use topsketch_engine::slicing::{ALL_TIME, Slice};
use topsketch_engine::spec::{GROUP_BUDGET, TopSpec, usage};
use topsketch_engine::table::{StagedTable, Table, label};
use topsketch_engine::text::plural;
use topsketch_engine::{Events, RisingAnswer, RisingQuery, Top};
use topsketch_input::{Report, Sink};

use crate::distinct::{Distinct, into_table};
use crate::remedy::{remedy, remedy_for_ties};
use crate::saved_sides::{self, SavedPart};
use crate::sides::{Divider, Side, SideOptions, Sides, Span};
use crate::{Control, Input, Split, SplitOptions, into_inner, per_field};

pub struct RisingOptions {
    pub query: RisingQuery,
    pub sides: SideOptions,
    /// Only its groups and limits are used. It must have no window or calendar period.
    pub split: SplitOptions,
    pub summary: TopSpec,
}

pub struct RisingJob {
    input: Input,
    sides: Sides,
    query: RisingQuery,
    split: Split,
    empty: Top,
    was_shrunk: bool,
    /// Whether any summary that was counted here has forgotten keys, and whether any saved one has.
    is_inexact: [bool; 2],
}

/// All that the input and the baseline's files gave.
#[derive(Default)]
struct Counted {
    /// With no groups: each side's summaries. With them: a table in which each side is a slice.
    whole: [Vec<Top>; 2],
    table: Option<Table<Top>>,
    saved: Vec<SavedPart>,
    /// Whether any source was events, not saved summaries.
    has_events: bool,
    span: Span,
    report: Report,
}

/// The summaries of the baseline and of now.
type Parts<'a> = [Vec<&'a dyn DynSummary>; 2];

impl RisingJob {
    /// Checks the options against each other, and reads nothing yet.
    pub fn new(mut input: Input, options: RisingOptions) -> Result<Self> {
        let RisingOptions { query, sides, split, summary } = options;
        let split = Split::new(split.limited_for(&summary), &mut input)?;
        let least = if split.is_grouped { GROUP_BUDGET } else { 1 << 20 };
        let empty = summary.for_rows(query.rows(), least).build().map_err(usage)?;
        check_rising(&empty, &empty).map_err(usage)?;
        input.options.takes_saved = true;
        let none = "say what to compare: give one of {at}, {baseline} and {focus}";
        let sides = Sides::new(sides, &mut input)?
            .ok_or_else(|| usage(split.limits.spelling.fill(none)))?;
        Ok(Self { input, sides, query, split, empty, was_shrunk: false, is_inexact: [false; 2] })
    }

    pub fn columns(&self) -> Columns {
        self.input.columns()
    }

    /// What to try when an answer leaves doubt.
    pub fn remedy(&self) -> String {
        let spelling = self.split.limits.spelling;
        match self.is_inexact {
            [_, true] => {
                spelling.fill("Save the summaries again with more {memory} to prove more.")
            }
            [true, _] => remedy(&self.empty, self.was_shrunk, false, spelling),
            _ => remedy_for_ties(spelling),
        }
    }

    /// Reads both sides, and gives an answer for each group.
    pub fn answers(&mut self, control: &Control) -> Result<(Vec<RisingAnswer>, Report)> {
        let mut counted = self.count(control)?;
        let mut report = std::mem::take(&mut counted.report);
        self.is_inexact = counted.is_inexact();
        let (groups, options) = (counted.groups(), &self.input.options);
        let spelling = options.times.spelling;
        ensure!(
            counted.has_events || options.filters.is_empty(),
            usage(spelling.fill("a saved summary has no fields for {where} to test"))
        );
        ensure!(
            options.distinct.is_none() || groups.values().flatten().all(|parts| parts.len() <= 1),
            spelling.fill("distinct counts do not add up, so with {distinct} a side can have only one saved summary")
        );
        let unapplied =
            !options.filters.is_empty() || !counted.has_events && !options.fields.is_empty();
        if unapplied && !counted.saved.is_empty() {
            report.notes.push(
                spelling.fill(
                    "a saved summary is used as it is: {field} and {where} do not apply to it",
                ),
            );
        }
        let has_events = |side: usize| {
            groups.values().any(|parts| parts[side].iter().any(|part| part.total() > 0))
        };
        self.sides.check(
            [0, 1].map(has_events),
            counted.span,
            (&self.input, control),
            &mut report,
        )?;

        let (skipped, partial) = (report.malformed.count, control.is_partial(&report));
        let answer = |(group, [baseline, now]): (&&[u8], &Parts)| {
            let like = now.iter().chain(baseline).next().expect("a group has a summary");
            let answer = like.rising(now, baseline, label(ALL_TIME, group), self.query);
            Ok(RisingAnswer {
                skipped,
                partial,
                ..answer.context("the two sides do not fit together")?
            })
        };
        let answers = groups.iter().map(answer).collect::<Result<Vec<_>>>()?;
        let one_sided = answers.iter().filter(|answer| answer.note().is_some()).count();
        if one_sided > 0 && self.split.is_grouped {
            let groups = plural(one_sided as u64, "group");
            report
                .notes
                .push(format!("no share can be compared in {groups} with events on only one side"));
        }
        Ok((answers, report))
    }

    /// The baseline goes first, since now may be a pipe that Ctrl-C ends.
    fn count(&mut self, control: &Control) -> Result<Counted> {
        let baseline =
            self.sides.baseline.iter().map(|input| (input, Divider::All(Side::Baseline)));
        let scans = baseline.chain([(&self.input, self.sides.divider)]);
        let (mut counted, mut sink) = (Counted::default(), self.sink());
        for (input, divider) in scans {
            let mut report = match sink.take() {
                Some(last) => {
                    let sinks = [Mutex::new(SideTable { divider, ..last })];
                    let report = control.scan(input, &sinks)?;
                    sink = sinks.into_iter().next().map(into_inner);
                    report
                }
                None => {
                    let (fields, report) = per_field::count(
                        (input, control),
                        &self.empty,
                        divider,
                        &mut counted.span,
                    )?;
                    let sides = fields.into_iter().flat_map(|field| field.sides);
                    counted.whole.iter_mut().zip(sides).for_each(|(all, more)| all.extend(more));
                    report
                }
            };
            counted.has_events |= report.saved.len() < input.sources.len();
            for (name, saved) in report.saved.drain(..) {
                counted.saved.extend(
                    saved_sides::read(&saved, divider, &input.options, &mut counted.span)
                        .context(name)?,
                );
            }
            counted.report.absorb(report);
        }
        if let Some(SideTable { mut table, distinct, span, .. }) = sink {
            distinct.map_or(Ok(()), |distinct| distinct.finish(into_table(&mut table)))?;
            counted.span.join(span);
            counted.table = Some(table.take()?);
            counted
                .report
                .notes
                .extend(table.shrunk_to().map(|budget| self.split.shrinking_note(budget)));
            self.was_shrunk = table.shrunk_to().is_some();
        }
        Ok(counted)
    }

    /// A table for both sides, or `None` if each thread can count them in summaries of its own
    /// within the memory limit.
    fn sink(&self) -> Option<SideTable> {
        let share = self.split.limits.memory / (2 * self.input.options.threads.get());
        let fits = self
            .empty
            .memory()
            .map_or(self.split.limits.memory == usize::MAX, |budget| budget <= share);
        (!self.split.is_whole() || !fits).then(|| SideTable {
            table: self.split.table(&self.empty, 0),
            distinct: self.split.distinct(),
            divider: self.sides.divider,
            span: Span::default(),
        })
    }
}

impl Counted {
    fn is_inexact(&self) -> [bool; 2] {
        let grouped = self.table.iter().flat_map(Table::sorted).map(|(.., top)| top);
        [
            self.whole.iter().flatten().chain(grouped).any(|top| top.untracked_max() > 0),
            self.saved.iter().any(|part| part.summary.facts().untracked_max > Some(0)),
        ]
    }

    fn groups(&self) -> BTreeMap<&[u8], Parts<'_>> {
        let mut groups = BTreeMap::<_, Parts>::new();
        for (side, tops) in self.whole.iter().enumerate() {
            tops.iter().for_each(|top| groups.entry(&b""[..]).or_default()[side].push(as_dyn(top)));
        }
        for ((side, _), group, top) in self.table.iter().flat_map(Table::sorted) {
            groups.entry(group).or_default()[side as usize].push(as_dyn(top));
        }
        for SavedPart { side, group, summary } in &self.saved {
            groups.entry(group).or_default()[*side as usize].push(&**summary);
        }
        groups
    }
}

struct SideTable {
    table: StagedTable<Top>,
    distinct: Option<Distinct>,
    divider: Divider,
    span: Span,
}

fn slice_of(side: Side) -> Slice {
    (side as i64, side as i64 + 1)
}

impl Sink for SideTable {
    fn accept(&mut self, events: &Events) -> Result<()> {
        self.span.cover(&events.times);
        for (at, key) in events.keys.iter().enumerate() {
            let slice = slice_of(self.divider.side(events, at));
            match &mut self.distinct {
                Some(distinct) => distinct.push(slice, events, at, into_table(&mut self.table))?,
                None => {
                    self.table.push(slice, events.group(at), (key, events.weight(at)), || ())?
                }
            }
        }
        Ok(())
    }
}
