//! Makes events of records, in the same way for every format.

use anyhow::{Result, anyhow, ensure};

use crate::number;
use crate::options::Options;
use crate::report::{Place, RecordError, Report};
use crate::source::Source;
use crate::words;
use topsketch_engine::text::quoted;
use topsketch_engine::time::{TimeError, TimeReader};
use topsketch_engine::units::digits;
use topsketch_engine::{Events, MAX_KEY_BYTES, Strings};

/// Sets of columns are bits of a `u64`.
const MAX_COLUMNS: usize = 64;

/// A batch is passed on once it has this many events or bytes of text.
const BATCH_EVENTS: usize = 16 << 10;
const BATCH_BYTES: usize = 512 << 10;

/// Something to read from each record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column<'a> {
    /// The record as it is written.
    Whole,
    Field(&'a str),
}

/// The columns that a source must give, each once, and what each is for.
pub struct Plan<'a> {
    pub options: &'a Options,
    pub source: &'a Source,
    /// The source's place among all sources.
    index: usize,
    pub columns: Vec<Column<'a>>,
    key: Vec<usize>,
    weight: Option<usize>,
    group: Vec<usize>,
    pub time: Option<usize>,
    filters: Vec<usize>,
    /// Whether the first column is the key as it stands, and nothing else is asked for.
    pub is_plain: bool,
    /// Whether each record is one event, whose key and group are each a column as it stands.
    is_simple: bool,
}

impl<'a> Plan<'a> {
    /// `own_time` is the field that gives a record's time unless the options name another.
    pub fn new(
        index: usize,
        source: &'a Source,
        options: &'a Options,
        own_time: Option<&'a str>,
    ) -> Result<Self> {
        let mut columns = Vec::new();
        let mut number = |column| {
            columns.iter().position(|&known| known == column).unwrap_or_else(|| {
                columns.push(column);
                columns.len() - 1
            })
        };
        let whole = options.fields.is_empty().then(|| number(Column::Whole));
        let mut field = |name: &'a str| number(Column::Field(name));
        let key: Vec<_> =
            whole.into_iter().chain(options.fields.iter().map(|name| field(name))).collect();
        let weight = options.weight.as_deref().map(&mut field);
        let group: Vec<_> = options.by.iter().map(|name| field(name)).collect();
        let filters: Vec<_> = options.filters.iter().map(|filter| field(filter.field())).collect();
        let time = options.time.as_deref().or(own_time.filter(|_| options.needs_time())).map(field);
        ensure!(columns.len() <= MAX_COLUMNS, "at most {MAX_COLUMNS} fields can be read at once");
        let is_plain = options.named_fields().count() <= options.fields.len().min(1)
            && !(options.words || options.capture.is_some() || options.needs_time());
        let is_simple = key.len() == 1
            && group.len() <= 1
            && filters.is_empty()
            && !(options.words || options.capture.is_some())
            && options.since.or(options.until).is_none();
        Ok(Self {
            options,
            source,
            index,
            columns,
            key,
            weight,
            group,
            time,
            filters,
            is_plain,
            is_simple,
        })
    }

    /// Adds the keys of a record. `compound` is space for joining fields.
    fn push_keys<'v>(
        &self,
        value: &impl Fn(usize) -> &'v [u8],
        compound: &mut Vec<u8>,
        keys: &mut Strings,
    ) -> Result<(), RecordError> {
        let options = self.options;
        let text = match &self.key[..] {
            &[column] => value(column),
            columns => join(columns.iter().map(|&column| value(column)), !options.words, compound),
        };
        let text = match &options.capture {
            None => Some(text),
            Some(regex) if regex.captures_len() == 1 => {
                regex.find(text).map(|found| found.as_bytes())
            }
            Some(regex) => regex.captures(text).and_then(|found| Some(found.get(1)?.as_bytes())),
        };
        match text {
            None | Some([]) => Ok(()),
            Some(text) if options.words => words::push_all(text, keys),
            Some(text) => push_key(text, keys),
        }
    }

    /// Whether `column` is read for its time alone.
    #[cfg(feature = "parquet")]
    pub fn is_only_time(&self, column: usize) -> bool {
        let mut others =
            self.key.iter().chain(&self.filters).chain(&self.weight).chain(&self.group);
        self.time == Some(column) && others.all(|&other| other != column)
    }
}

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
    emit: Emit<'a>,
    times: TimeReader<'a>,
    arrival: i64,
    compound_key: Vec<u8>,
    compound_group: Vec<u8>,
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
            arrival: 0,
            compound_key: Vec::new(),
            compound_group: Vec::new(),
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
        } else if self.plan.is_simple && self.push_simple(&value, time).is_some() {
            Ok(())
        } else {
            self.extract(&value, time)
        };
        if let Err(fault) = outcome {
            self.skip(fault, place)?;
        }
        let Events { keys, groups, .. } = &self.events;
        if keys.len() >= BATCH_EVENTS || keys.bytes.len() + groups.bytes.len() >= BATCH_BYTES {
            self.flush()?;
        }
        Ok(())
    }

    /// Finding a place takes time, so it is asked for only if it will be shown.
    #[cold]
    pub fn skip(&mut self, fault: RecordError, place: impl FnOnce() -> Place) -> Result<()> {
        let plan = self.plan;
        let describe = |place: Place, cause: &str| {
            (plan.index, place, format!("{}, {place}: {cause}", plan.source))
        };
        match fault {
            RecordError::Empty(column) => self.report.empty.add(|| match plan.columns[column] {
                Column::Field(name) => {
                    describe(place(), &format!("field {} has no value", quoted(name)))
                }
                Column::Whole => describe(place(), "it is empty"),
            }),
            RecordError::Malformed(cause) if !plan.options.strict => {
                self.report.malformed.add(|| describe(place(), &cause))
            }
            RecordError::Malformed(cause) | RecordError::Fatal(cause) => {
                return Err(anyhow!("{}: {cause}", place()));
            }
        }
        Ok(())
    }

    /// The short way for a simple plan. It gives `None`, and adds nothing, for a record that needs more.
    #[inline(always)]
    fn push_simple<'v>(
        &mut self,
        value: &impl Fn(usize) -> &'v [u8],
        time: Option<i64>,
    ) -> Option<()> {
        let (plan, Events { keys, weights, groups, times }) = (self.plan, &mut self.events);
        let fitting =
            |column| Some(value(column)).filter(|value| (1..=MAX_KEY_BYTES).contains(&value.len()));
        let key = fitting(plan.key[0])?;
        let group = match plan.group.first() {
            Some(&column) => Some(fitting(column)?),
            None => None,
        };
        let weight = match plan.weight {
            Some(column) => Some(digits(value(column)).filter(|&weight| weight > 0)?),
            None => None,
        };
        if plan.options.timed {
            times.push(match (time, plan.time) {
                (None, Some(column)) => self.times.read(value(column)).ok()?,
                _ => time.unwrap_or(self.arrival),
            });
        }
        keys.push(key);
        if let Some(group) = group {
            groups.push(group);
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
        let filled = |column| {
            Some(value(column)).filter(|value| !value.is_empty()).ok_or(RecordError::Empty(column))
        };
        let mut filters = options.filters.iter().zip(&plan.filters);
        if !filters.all(|(filter, &column)| filter.holds(value(column), &mut self.times)) {
            self.report.filtered += 1;
            return Ok(());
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
            self.report.filtered += 1;
            return Ok(());
        }
        plan.key.iter().try_for_each(|&column| filled(column).map(drop))?;
        let weight = plan.weight.map(|column| number::weight(value(column), column)).transpose()?;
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
        let (keys, compound) = (&mut self.events.keys, &mut self.compound_key);
        let outcome =
            if weight == Some(0) { Ok(()) } else { plan.push_keys(value, compound, keys) };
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
        outcome
    }

    fn read_time(&mut self, text: &[u8], column: usize) -> Result<i64, RecordError> {
        self.times.read(text).map_err(|fault| match fault {
            TimeError::Blank => RecordError::Empty(column),
            TimeError::Ambiguous => {
                RecordError::Fatal(self.plan.options.times.explain(fault, text))
            }
            _ => RecordError::Malformed(self.plan.options.times.explain(fault, text)),
        })
    }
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
fn join<'a, 'v>(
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
