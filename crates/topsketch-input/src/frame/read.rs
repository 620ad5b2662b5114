//! Makes events of a frame's rows.

use anyhow::{Result, bail, ensure};
use arrow_array::{Array, ArrayRef, RecordBatch};
use topsketch_engine::MAX_KEY_BYTES;
use topsketch_engine::spec::usage;

use super::text::Texts;
use super::{Frame, Path, group};
use crate::arrow::units::Units;
use crate::arrow::{nested, values};
use crate::extract::{Output, Parser};
use crate::names::clear_name;
use crate::parallel::Request;
use crate::plan::{Column, MAX_COLUMNS, Schema};
use crate::report::{Place, Report};

pub fn read(frame: &Frame, request: &Request) -> Result<Report> {
    let (options, has) = (request.options, |name: &str| frame.has(name));
    let usual = || frame.held.iter().map(|&at| clear_name(at, &frame.names)).collect();
    let mut plan = request.plan(Schema { holds_json: true, ..Schema::new(&has, &usual) })?;
    ensure!(
        plan.time.is_some() || !options.needs_time(),
        usage(
            options
                .times
                .spelling
                .fill("a frame's rows have no times; name their column with {time}")
        )
    );
    // The plain fast path would treat an empty string as a null.
    plan.is_plain = false;
    // A group's name differs from its text, and the column may be a key or in a condition too.
    let first_group = plan.columns.len();
    for value in plan.group.iter_mut().filter(|value| **value < MAX_COLUMNS) {
        plan.columns.push(plan.columns[*value]);
        *value = plan.columns.len() - 1;
    }
    ensure!(plan.columns.len() <= MAX_COLUMNS, "at most {MAX_COLUMNS} fields can be read at once");
    let mut columns = Vec::new();
    for (at, column) in plan.columns.iter().enumerate() {
        let Column::Field(field) = column else {
            bail!("choose the key's column with {}", options.spell("field"));
        };
        let path = frame.path(field)?;
        path.follow(&path.empty)?;
        columns.push((path, at >= first_group, Texts::default()));
    }
    let units = frame.units().scan(0, |rows: &mut u64, batch| {
        let rows_before = std::mem::replace(rows, *rows + batch.num_rows() as u64);
        Some(Unit { batch: Some(batch), rows_before })
    });
    let units = Units { left: Vec::from_iter(units).into_iter(), are_large: false };
    request.job(&plan).run(units, Columns(columns))
}

#[derive(Default)]
struct Unit {
    batch: Option<RecordBatch>,
    rows_before: u64,
}

/// For each of the plan's columns: where it is, whether it names groups, and its texts in the last unit.
#[derive(Clone)]
struct Columns(Vec<(Path, bool, Texts)>);

impl Parser<Unit> for Columns {
    fn parse(&mut self, unit: &mut Unit, out: &mut Output) -> Result<()> {
        let (Some(batch), plan) = (&unit.batch, out.plan) else { return Ok(()) };
        let found = self.0.iter().map(|(path, ..)| path.find(batch));
        let (arrays, rows) = nested::aligned(found.collect::<Result<_>>()?)?;
        out.begin_rows(batch.num_rows(), rows.as_deref());
        let is_utc = plan.options.times.is_utc();
        let times = plan.time.and_then(|at| values::times(arrays.get(at)?, is_utc));
        for (at, ((_, is_group, texts), array)) in self.0.iter_mut().zip(&arrays).enumerate() {
            if plan.reads_text_of(at, times.is_some()) {
                texts.write(array)?;
            } else {
                texts.strings.clear();
            }
            if *is_group {
                group::name_all(texts);
            }
        }
        if self.push_whole(&arrays, times.as_deref(), out) {
            return Ok(());
        }
        let row = |at: usize| rows.as_ref().map_or(at as u64, |rows| rows[at].into());
        let with_empty_strings = Vec::from_iter((0..self.0.len()).filter(|&column| {
            self.0[column].2.strings.spans.iter().any(|[start, end]| start == end)
        }));
        (0..arrays[0].len()).try_for_each(|at| {
            let empty = with_empty_strings.iter().filter(|&&column| self.0[column].2.is_empty(at));
            out.empty_values = empty.fold(0, |all, column| all | 1 << column);
            out.record(
                |column| self.0[column].2.strings.get(at),
                times.as_ref().map(|times| times[at]),
                || Place::Row(unit.rows_before + row(at) + 1),
            )
        })
    }
}

impl Columns {
    /// Uses the columns' buffers as the batch of events, if each row is one event and needs no
    /// check. Returns whether it did.
    fn push_whole(&mut self, arrays: &[ArrayRef], times: Option<&[i64]>, out: &mut Output) -> bool {
        let plan = out.plan;
        let fits = |&column: &usize| self.0[column].2.strings.byte_len() <= MAX_KEY_BYTES;
        let is_whole = plan.is_simple
            && plan.derived.is_empty()
            && plan.weight.or(plan.distinct).is_none()
            && (times.is_some() || !plan.options.timed)
            && arrays[plan.key[0]].logical_null_count() == 0
            && plan.key.iter().chain(&plan.group).all(fits);
        if is_whole {
            std::mem::swap(&mut out.events.keys, &mut self.0[plan.key[0]].2.strings);
            if let Some(&column) = plan.group.first() {
                std::mem::swap(&mut out.events.groups, &mut self.0[column].2.strings);
            }
            out.events.times.extend(times.filter(|_| plan.options.timed).unwrap_or_default());
        }
        is_whole
    }
}
