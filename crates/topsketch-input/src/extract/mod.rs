//! Turns records into events, in the same way for every format.
//!
//! [`Output::record`] tries the fast path in `simple`, and falls back to `general`, which handles every
//! option. `keys` builds the keys, and `skipped` reports the records that give no event.

mod general;
mod keys;
mod simple;
mod skipped;

use std::ops::Range;

use anyhow::Result;
use keys::push_key;
use topsketch_engine::time::TimeReader;
use topsketch_engine::{Events, Strings};

use crate::compression::SAVED_MAGIC;
use crate::plan::{MAX_COLUMNS, Plan};
use crate::report::{Place, RecordError, Report};

/// A batch is passed on once it has this many events or bytes of text.
const BATCH_EVENTS: usize = 16 << 10;
const BATCH_BYTES: usize = 512 << 10;

/// A number that Unix seconds would put in this range is more likely a day number or a year.
const YEAR_1970: Range<i64> = 1_000_000..365 * 86_400_000;

/// The part of a format that runs in parallel. Each thread has a clone.
pub trait Parser<U>: Clone + Send {
    fn parse(&mut self, unit: &mut U, out: &mut Output) -> Result<()>;
}

/// Receives a batch of events. It may swap the batch for another buffer, whose events are then
/// discarded.
pub type Emit<'a> = &'a mut dyn FnMut(&mut Events) -> Result<()>;

/// Where one thread's parser puts its records.
pub struct Output<'a> {
    pub plan: &'a Plan<'a>,
    pub events: Events,
    pub report: Report,
    /// While a record is added once for each element of an array: the element's index, and whether
    /// more follow.
    pub element: (usize, bool),
    /// Whether the records being taken are elements of a list, so that messages can call them that.
    pub is_in_list: bool,
    /// A bit for each column that is empty in this record and is still a value, as a frame's empty string is.
    pub empty_values: u64,
    emit: Emit<'a>,
    times: TimeReader<'a>,
    arrival: i64,
    compound_key: Vec<u8>,
    compound_group: Vec<u8>,
    /// Each record takes this out and puts it back, and a box moves faster than its contents.
    derived: Option<Box<Strings>>,
    /// Buffers for the values between the functions of one field.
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
            is_in_list: false,
            empty_values: 0,
            arrival: 0,
            compound_key: Vec::new(),
            compound_group: Vec::new(),
            derived: None,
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

    /// Comes before the records of `len` Arrow rows. If they are elements of lists, `rows` has the row
    /// of each, and a row whose list is empty counts as one without a key.
    #[cfg(feature = "parquet")]
    pub fn begin_rows(&mut self, len: usize, rows: Option<&[u32]>) {
        self.is_in_list = rows.is_some();
        self.report.keyless += rows.map_or(0, |rows| len - rows.chunk_by(u32::eq).count()) as u64;
    }

    /// Passes on a batch whose keys are spans of `text`, without copying `text`. It leaves `text`
    /// empty.
    pub fn flush_spans_of(&mut self, text: &mut Vec<u8>) -> Result<()> {
        std::mem::swap(text, &mut self.events.keys.bytes);
        self.flush()?;
        std::mem::swap(text, &mut self.events.keys.bytes);
        Ok(())
    }

    /// Adds the events of one record. `value` returns the text of a column, which is empty if the
    /// column is null or missing. `time` is for formats that hold times as numbers.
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
        if let Err(error) = outcome {
            self.skip(error, place)?;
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
        self.push_general(value, time)
    }

    #[inline(never)]
    fn derive_and_push<'v>(
        &mut self,
        value: &impl Fn(usize) -> &'v [u8],
        time: Option<i64>,
    ) -> Result<(), RecordError> {
        let mut derived = self.derived.take().unwrap_or_default();
        let [input, output] = &mut self.between;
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
        self.derived = Some(derived);
        outcome
    }
}
