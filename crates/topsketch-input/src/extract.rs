//! Makes events of records, in the same way for every format.

use std::ops::Range;

use anyhow::{Result, anyhow};
use topsketch_engine::text::quoted;
use topsketch_engine::time::{TimeError, TimeReader};
use topsketch_engine::units::digits;
use topsketch_engine::{Events, MAX_KEY_BYTES, Offset, Strings};

use crate::containers::SAVED_MAGIC;
use crate::filter::Filter;
use crate::functions::first_capture;
use crate::options::Options;
use crate::plan::{MAX_COLUMNS, Plan};
use crate::report::{Place, RecordError, Report};
use crate::{number, words};

/// A batch is passed on once it has this many events or bytes of text.
const BATCH_EVENTS: usize = 16 << 10;
const BATCH_BYTES: usize = 512 << 10;

/// A number that falls in here is more likely a day or a year than Unix seconds.
const YEAR_1970: Range<i64> = 1_000_000..365 * 86_400_000;

/// The part of a format that runs side by side. Each thread has a clone.
pub trait Parser<U>: Clone + Send {
    fn parse(&mut self, unit: &mut U, out: &mut Output) -> Result<()>;
}

/// Takes a batch. It may leave other events in its place, which are dropped.
pub type Emit<'a> = &'a mut dyn FnMut(&mut Events) -> Result<()>;

/// Where one thread's parser puts its records.
pub struct Output<'a> {
    pub plan: &'a Plan<'a>,
    pub events: Events,
    pub report: Report,
    /// While a record is taken once for each element of an array: the element, and whether more follow.
    pub element: (usize, bool),
    /// A bit for each column that is empty in this record and is still a value, as a frame's empty string is.
    pub empty_values: u64,
    emit: Emit<'a>,
    times: TimeReader<'a>,
    arrival: i64,
    compound_key: Vec<u8>,
    compound_group: Vec<u8>,
    derived: Strings,
    /// The input and the output of a function that is not the last.
    between: [Vec<u8>; 2],
}

impl<'a> Output<'a> {
    pub fn new(plan: &'a Plan<'a>, emit: Emit<'a>) -> Self {
        let (events, report, times) =
            (Events::default(), Report::default(), plan.options.times.reader());
        Self {
            plan,
            events,
            report,
            emit,
            times,
            element: (0, false),
            empty_values: 0,
            arrival: 0,
            compound_key: Vec::new(),
            compound_group: Vec::new(),
            derived: Strings::default(),
            between: Default::default(),
        }
    }

    pub fn parse<U>(&mut self, parser: &mut impl Parser<U>, unit: &mut U) -> Result<()> {
        self.arrival = crate::clock::now();
        parser.parse(unit, self)?;
        self.flush()
    }

    pub fn flush(&mut self) -> Result<()> {
        if !self.events.is_empty() {
            self.report.events += self.events.len() as u64;
            self.report.has_summaries_as_keys |= self.events.keys.get(0).starts_with(SAVED_MAGIC);
            (self.emit)(&mut self.events)?;
        }
        self.events.clear();
        Ok(())
    }

    /// Passes on a batch whose keys are spans of `text`, which so is not copied. `text` is left empty.
    pub fn flush_spans_of(&mut self, text: &mut Vec<u8>) -> Result<()> {
        std::mem::swap(text, &mut self.events.keys.bytes);
        self.flush()?;
        std::mem::swap(text, &mut self.events.keys.bytes);
        Ok(())
    }

    /// Takes a record whose columns `value` gives. A column that is null or missing is empty. `time`
    /// is for formats that hold times as numbers.
    #[inline(always)]
    pub fn record<'v>(
        &mut self,
        value: impl Fn(usize) -> &'v [u8],
        time: Option<i64>,
        place: impl FnOnce() -> Place,
    ) -> Result<()> {
        let outcome = if self.plan.is_plain {
            push_key(value(0), &mut self.events.keys)
        } else if self.plan.derived.is_empty() {
            self.push_events(&value, time)
        } else {
            self.derive_and_push(&value, time)
        };
        if let Err(fault) = outcome {
            self.skip(fault, place)?;
        }
        let Events { keys, groups, values, .. } = &self.events;
        if keys.len() >= BATCH_EVENTS
            || keys.bytes.len() + groups.bytes.len() + values.bytes.len() >= BATCH_BYTES
        {
            self.flush()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn push_events<'v>(
        &mut self,
        value: &impl Fn(usize) -> &'v [u8],
        time: Option<i64>,
    ) -> Result<(), RecordError> {
        if self.plan.is_simple && self.push_simple(value, time).is_some() {
            return Ok(());
        }
        self.extract(value, time)
    }

    #[inline(never)]
    fn derive_and_push<'v>(
        &mut self,
        value: &impl Fn(usize) -> &'v [u8],
        time: Option<i64>,
    ) -> Result<(), RecordError> {
        let (mut derived, [input, output]) = (std::mem::take(&mut self.derived), &mut self.between);
        derived.clear();
        for one in &self.plan.derived {
            let (last, others) =
                one.functions.split_last().expect("a derived value has a function");
            let mut text = one.column.map_or(&[][..], value);
            for function in others {
                output.clear();
                function(text, output);
                std::mem::swap(input, output);
                text = input;
            }
            derived.push_with(|out| last(text, out));
        }
        let any =
            |at: usize| if at < MAX_COLUMNS { value(at) } else { derived.get(at - MAX_COLUMNS) };
        let outcome = self.push_events(&any, time);
        self.derived = derived;
        outcome
    }

    /// Finding a place takes time, so it is asked for only if it will be shown.
    #[cold]
    pub fn skip(&mut self, fault: RecordError, place: impl FnOnce() -> Place) -> Result<()> {
        let plan = self.plan;
        let describe = |place: Place, cause: &str| {
            (plan.index, place, format!("{}, {place}: {cause}", plan.source))
        };
        self.report.fractional_weights += u64::from(matches!(fault, RecordError::Fractional(_)));
        match fault {
            RecordError::Empty(value) => self.report.empty.add(|| match plan.name(value) {
                Some(name) if value >= MAX_COLUMNS => describe(
                    place(),
                    &format!(
                        "field {} has no value, or none that is clear to its function",
                        quoted(name)
                    ),
                ),
                Some(name) => describe(place(), &format!("field {} has no value", quoted(name))),
                None => describe(place(), "it is empty"),
            }),
            RecordError::Unmatched => {
                self.report.keyless += 1;
                self.report.unmatched.add(|| describe(place(), "it has no match"));
            }
            RecordError::Header => {
                self.report.headers.add(|| describe(place(), "it is the header again"))
            }
            RecordError::Malformed(cause) | RecordError::Fractional(cause)
                if !plan.options.strict =>
            {
                self.report.malformed.add(|| describe(place(), &cause))
            }
            RecordError::Malformed(cause)
            | RecordError::Fractional(cause)
            | RecordError::Fatal(cause) => {
                return Err(anyhow!("{}: {cause}", place()));
            }
        }
        Ok(())
    }

    /// The shortest way for a simple plan: `cells` gives where in `text` each record has a column. The keys
    /// stay there. It gives `None`, with some events half added, if any record needs more.
    #[inline(always)]
    pub fn push_columns<I: ExactSizeIterator<Item = Range<usize>>>(
        &mut self,
        text: &[u8],
        cells: impl Fn(usize) -> Option<I>,
    ) -> Option<()> {
        let (plan, Events { keys, weights, groups, times, values, .. }) =
            (self.plan, &mut self.events);
        if !plan.is_simple || !plan.derived.is_empty() {
            return None;
        }
        let fits = |cell: &Range<usize>| (1..=MAX_KEY_BYTES).contains(&cell.len());
        let mut all_fit = true;
        keys.spans.extend(cells(plan.key[0])?.map(|cell| {
            all_fit &= fits(&cell);
            [cell.start as u32, cell.end as u32]
        }));
        all_fit.then_some(())?;
        if let Some(&column) = plan.group.first() {
            cells(column)?.try_for_each(|cell| fits(&cell).then(|| groups.push(&text[cell])))?;
        }
        if let Some(column) = plan.distinct {
            cells(column)?.try_for_each(|cell| fits(&cell).then(|| values.push(&text[cell])))?;
        }
        if let Some(column) = plan.weight {
            for cell in cells(column)? {
                weights.push(digits(&text[cell]).filter(|&weight| weight > 0)?);
            }
        }
        match plan.time.filter(|_| plan.options.timed) {
            Some(column) => {
                for cell in cells(column)? {
                    times.push(
                        self.times
                            .read(&text[cell])
                            .ok()
                            .filter(|time| !YEAR_1970.contains(time))?,
                    );
                }
            }
            None if plan.options.timed => times.resize(keys.len(), self.arrival),
            None => {}
        }
        Some(())
    }

    /// The short way for a simple plan. It gives `None`, and adds nothing, for a record that needs more.
    #[inline(always)]
    fn push_simple<'v>(
        &mut self,
        value: &impl Fn(usize) -> &'v [u8],
        time: Option<i64>,
    ) -> Option<()> {
        let (plan, Events { keys, weights, groups, times, values, .. }) =
            (self.plan, &mut self.events);
        let fitting =
            |column| Some(value(column)).filter(|value| (1..=MAX_KEY_BYTES).contains(&value.len()));
        let key = fitting(plan.key[0])?;
        let group = match plan.group.first() {
            Some(&column) => Some(fitting(column)?),
            None => None,
        };
        let distinct = match plan.distinct {
            Some(column) => Some(fitting(column)?),
            None => None,
        };
        let weight = match plan.weight {
            Some(column) => Some(digits(value(column)).filter(|&weight| weight > 0)?),
            None => None,
        };
        if plan.options.timed {
            times.push(match (time, plan.time) {
                (None, Some(column)) => {
                    self.times.read(value(column)).ok().filter(|time| !YEAR_1970.contains(time))?
                }
                _ => time.unwrap_or(self.arrival),
            });
        }
        keys.push(key);
        if let Some(group) = group {
            groups.push(group);
        }
        if let Some(distinct) = distinct {
            values.push(distinct);
        }
        if let Some(weight) = weight {
            weights.push(weight);
        }
        Some(())
    }

    #[inline(never)]
    fn extract<'v>(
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
            columns => Some(join(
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
                let joined = join(fields, !options.words, &mut self.compound_key);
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
        if !holds && filter.is_unsure_of(field, self.plan.separators) {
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
        time.map_err(|fault| match fault {
            TimeError::Blank => RecordError::Empty(column),
            TimeError::Ambiguous => {
                RecordError::Fatal(self.plan.options.times.explain(fault, text))
            }
            _ => RecordError::Malformed(self.plan.options.times.explain(fault, text)),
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

/// Adds the keys of each field that has any, with that field's number.
#[inline]
fn push_each_field<'v>(
    options: &Options,
    fields: impl Iterator<Item = &'v [u8]>,
    events: &mut Events,
) -> Result<(), RecordError> {
    for (text, field) in fields.zip(0..).filter(|(text, _)| !text.is_empty()) {
        let pushed = push_keys(options, text, &mut events.keys);
        events.fields.resize(events.keys.len(), field);
        if let Err(fatal @ RecordError::Fatal(_)) = pushed {
            return Err(fatal);
        }
    }
    Ok(())
}

/// Adds the keys that a field or a line gives.
#[inline]
fn push_keys(options: &Options, mut text: &[u8], keys: &mut Strings) -> Result<(), RecordError> {
    if let Some(regex) = &options.capture {
        text = first_capture(regex, text)
            .filter(|text| !text.is_empty())
            .ok_or(RecordError::Unmatched)?;
    }
    match text {
        _ if options.words => return words::push_all(text, keys),
        // The caller has left out the empty fields that are not values.
        [] => keys.push(text),
        _ => push_key(text, keys)?,
    }
    Ok(())
}

#[inline(always)]
fn push_key(key: &[u8], keys: &mut Strings) -> Result<(), RecordError> {
    match key.len() {
        0 => return Err(RecordError::Empty(0)),
        1..=MAX_KEY_BYTES => keys.push(key),
        _ => return Err(RecordError::too_long("key")),
    }
    Ok(())
}

/// Joins fields by tabs. With their own tabs and backslashes `escaped`, no two lists give one key.
pub(crate) fn join<'a, 'v>(
    fields: impl Iterator<Item = &'v [u8]>,
    escaped: bool,
    key: &'a mut Vec<u8>,
) -> &'a [u8] {
    key.clear();
    for field in fields {
        let mut start = 0;
        for at in memchr::memchr2_iter(b'\t', b'\\', field).filter(|_| escaped) {
            key.extend_from_slice(&field[std::mem::replace(&mut start, at + 1)..at]);
            key.extend_from_slice(if field[at] == b'\t' { br"\t" } else { br"\\" });
        }
        key.extend_from_slice(&field[start..]);
        key.push(b'\t');
    }
    &key[..key.len() - 1]
}
