//! The path that handles every option: conditions, time ranges, compound keys, words and offsets.

use topsketch_engine::text::{join_key, quoted};
use topsketch_engine::time::TimeError;
use topsketch_engine::{MAX_KEY_BYTES, Offset};

use super::keys::{push_each_field, push_keys};
use super::{Output, YEAR_1970};
use crate::filter::Filter;
use crate::number;
use crate::plan::MAX_COLUMNS;
use crate::report::RecordError;

impl Output<'_> {
    #[inline(never)]
    pub(super) fn push_general<'v>(
        &mut self,
        value: &impl Fn(usize) -> &'v [u8],
        time: Option<i64>,
    ) -> Result<(), RecordError> {
        let (plan, options) = (self.plan, self.plan.options);
        let empty_values = self.empty_values;
        let filled = |column: usize| {
            let may_be_empty = || column < MAX_COLUMNS && empty_values >> column & 1 == 1;
            let text = Some(value(column)).filter(|text| !text.is_empty() || may_be_empty());
            text.ok_or(RecordError::Empty(column))
        };
        for (filter, &column) in options.filters.iter().zip(&plan.filters) {
            if !self.passes(filter, value(column))? {
                self.report.filtered += 1;
                return Ok(());
            }
        }
        let time = match (time, plan.time) {
            (None, Some(column)) if options.needs_time() => {
                self.read_time(filled(column)?, column)?
            }
            _ => time.unwrap_or(self.arrival),
        };
        if options.since.is_some_and(|since| time < since)
            || options.until.is_some_and(|until| time >= until)
        {
            self.report.rule_out(time);
            self.report.filtered += 1;
            return Ok(());
        }
        if !options.each_field {
            plan.key.iter().try_for_each(|&column| filled(column).map(drop))?;
        }
        let distinct = plan.distinct.map(filled).transpose()?;
        if distinct.is_some_and(|distinct| distinct.len() > MAX_KEY_BYTES) {
            return Err(RecordError::too_long("distinct value"));
        }
        let partition = plan.partition.map(filled).transpose()?.unwrap_or_default();
        let offset = plan.offset.map(|column| read_offset(filled(column)?)).transpose()?;
        let focus = options.focus.as_ref().zip(plan.focus);
        let in_focus =
            focus.map(|(focus, column)| self.passes(focus, value(column))).transpose()?;
        let weight =
            plan.weight.map(|column| number::weight(value(column), column, plan.separators));
        let weight = weight.transpose().inspect_err(|_| self.report.bad_weights += 1)?;
        plan.group.iter().try_for_each(|&column| filled(column).map(drop))?;
        let group = match &plan.group[..] {
            [] => None,
            &[column] => Some(value(column)),
            columns => Some(join_key(
                columns.iter().map(|&column| value(column)),
                true,
                &mut self.compound_group,
            )),
        };
        if group.is_some_and(|group| group.len() > MAX_KEY_BYTES) {
            return Err(RecordError::too_long("group"));
        }

        let before = self.events.len();
        let outcome = match &plan.key[..] {
            _ if weight == Some(0) => Ok(()),
            columns if options.each_field => push_each_field(
                options,
                columns.iter().map(|&column| value(column)),
                &mut self.events,
            ),
            &[column] => push_keys(options, value(column), &mut self.events.keys),
            columns => {
                let fields = columns.iter().map(|&column| value(column));
                let joined = join_key(fields, !options.words, &mut self.compound_key);
                push_keys(options, joined, &mut self.events.keys)
            }
        };
        let len = self.events.len();
        if len == before {
            self.report.keyless += u64::from(outcome.is_ok());
            return outcome;
        }
        if let Some(weight) = weight {
            self.events.weights.resize(len, weight);
        }
        if let Some(group) = group {
            self.events.groups.fill_to(len, group);
        }
        if options.timed {
            self.events.times.resize(len, time);
        }
        if let Some(distinct) = distinct {
            self.events.values.fill_to(len, distinct);
        }
        if let Some(in_focus) = in_focus {
            self.events.in_focus.resize(len, in_focus);
        }
        if let Some(offset) = offset {
            let (element, more_follow) = self.element;
            let next = if more_follow { (offset, element + 1) } else { (offset + 1, 0) };
            self.events.offsets.push(Offset {
                events: before..len,
                place: (offset, element),
                next,
            });
            self.events.partitions.push(partition);
        }
        outcome
    }

    #[inline]
    fn passes(&mut self, filter: &Filter, field: &[u8]) -> Result<bool, RecordError> {
        let holds = filter.holds(field, &mut self.times, self.plan.separators);
        if !holds && filter.is_ambiguous_number(field, self.plan.separators) {
            let cause = "is ambiguous: its comma may be for thousands or for decimals";
            return Err(RecordError::Malformed(format!("the number {} {cause}", quoted(field))));
        }
        Ok(holds)
    }

    fn read_time(&mut self, text: &[u8], column: usize) -> Result<i64, RecordError> {
        let time = self.times.read(text);
        if time.is_ok_and(|time| YEAR_1970.contains(&time))
            && self.report.early_time.is_none()
            && !text.contains(&b'-')
        {
            self.report.early_time = Some(format!(
                "{}: the time {} was read as Unix seconds, which puts it in 1970; if it is a spreadsheet's day number, export it as a date",
                self.plan.source,
                quoted(text)
            ));
        }
        time.map_err(|error| match error {
            TimeError::Blank => RecordError::Empty(column),
            TimeError::Ambiguous => {
                RecordError::Fatal(self.plan.options.times.explain(error, text))
            }
            _ => RecordError::Malformed(self.plan.options.times.explain(error, text)),
        })
    }
}

fn read_offset(text: &[u8]) -> Result<u64, RecordError> {
    let offset = str::from_utf8(text)
        .ok()
        .and_then(|text| text.parse().ok())
        .filter(|&offset| offset < u64::MAX);
    offset.ok_or_else(|| {
        RecordError::Malformed(format!("the offset {} is not a whole number", quoted(text)))
    })
}
