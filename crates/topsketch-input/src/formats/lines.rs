//! Plain text, with one record on each line and fields between spaces or tabs.

use anyhow::{Result, anyhow};
use topsketch_engine::MAX_KEY_BYTES;
use topsketch_engine::text::quoted;

use crate::blocks::{Block, Boundary, MAX_RECORD_BYTES};
use crate::extract::{Output, Parser};
use crate::names::position;
use crate::parallel::Request;
use crate::plan::{Column, Schema};
use crate::report::{RecordError, Report};
use crate::stream::Stream;
use crate::{byte_search, words};

pub fn read(stream: Stream, request: &Request) -> Result<Report> {
    let plan = request
        .plan(Schema::new(&|field| Position::parse(field).is_some(), &|| vec!["0".into()]))?;
    let (job, options) = (request.job(&plan), request.options);
    let column = |column: &Column| match *column {
        Column::Whole => Ok(Position::Line),
        Column::Field(field) => Position::parse(field).ok_or_else(|| {
            anyhow!(
                "plain text has no field {}; its fields are numbered from 1, between blanks",
                quoted(field)
            )
        }),
    };
    let columns = plan.columns.iter().map(column).collect::<Result<Vec<_>>>()?;
    match columns[..] {
        [Position::Line] if plan.is_plain => job.run_text(stream, LineEnds::KEYS, 0, WholeLines),
        [Position::Line]
            if options.words
                && plan.derived.is_empty()
                && plan.filters.is_empty()
                && options.capture.is_none() =>
        {
            job.run_text(stream, WordEnds, 0, Fields(columns))
        }
        _ => job.run_text(stream, LineEnds::RECORDS, 0, Fields(columns)),
    }
}

pub struct LineEnds(&'static str, usize);

impl LineEnds {
    pub const RECORDS: Self = Self("line", MAX_RECORD_BYTES);
    const KEYS: Self = Self("key", MAX_KEY_BYTES);
}

impl Boundary for LineEnds {
    fn last_end(&mut self, text: &[u8]) -> Option<usize> {
        memchr::memrchr(b'\n', text).map(|at| at + 1)
    }

    fn limit(&self) -> (&'static str, usize) {
        (self.0, self.1)
    }
}

/// Words need no line ends, so a text without any is cut between two words.
struct WordEnds;

impl Boundary for WordEnds {
    fn last_end(&mut self, text: &[u8]) -> Option<usize> {
        memchr::memrchr(b'\n', text).map(|at| at + 1).or_else(|| words::last_break(text))
    }

    fn limit(&self) -> (&'static str, usize) {
        ("word", MAX_KEY_BYTES)
    }
}

/// Each line is a key, so the block itself becomes the batch and nothing is copied.
#[derive(Clone)]
struct WholeLines;

impl Parser<Block> for WholeLines {
    fn parse(&mut self, block: &mut Block, out: &mut Output) -> Result<()> {
        let spans = &mut out.events.keys.spans;
        let outcome = byte_search::for_each_line(&block.bytes, |start, end| {
            spans.push([start as u32, end as u32]);
            if end - start > MAX_KEY_BYTES { Err(start) } else { Ok(()) }
        });
        if let Err(start) = outcome {
            return out.skip(RecordError::too_long("key"), || block.place(start));
        }
        out.flush_spans_of(&mut block.bytes)
    }
}

#[derive(Clone)]
struct Fields(Vec<Position>);

impl Parser<Block> for Fields {
    fn parse(&mut self, block: &mut Block, out: &mut Output) -> Result<()> {
        byte_search::for_each_line(&block.bytes, |start, end| {
            let line = &block.bytes[start..end];
            out.record(|column| self.0[column].of(line), None, || block.place(start))
        })
    }
}

/// A field by its number. Fields are split at runs of spaces and tabs, as awk splits them.
#[derive(Clone, Copy)]
pub enum Position {
    Line,
    At(usize),
    Last,
}

impl Position {
    pub fn parse(field: &str) -> Option<Self> {
        match field {
            "0" => Some(Self::Line),
            "-1" => Some(Self::Last),
            _ => position(field).map(Self::At),
        }
    }

    /// Returns the field, which is empty if the line has no such field.
    #[inline]
    pub fn of(self, line: &[u8]) -> &[u8] {
        let mut fields =
            line.split(|&byte| byte == b' ' || byte == b'\t').filter(|field| !field.is_empty());
        match self {
            Self::Line => line,
            Self::At(at) => fields.nth(at).unwrap_or_default(),
            Self::Last => fields.next_back().unwrap_or_default(),
        }
    }
}
