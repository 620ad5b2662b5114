//! Plain text: a record a line, and fields between blanks.

use anyhow::{Result, anyhow};

use crate::blocks::{Block, Boundary, MAX_RECORD_BYTES};
use crate::extract::Parser;
use crate::extract::{Column, Output};
use crate::names::position;
use crate::parallel::Job;
use crate::report::RecordError;
use crate::report::Report;
use crate::stream::Stream;
use crate::{marks, words};
use topsketch_engine::MAX_KEY_BYTES;
use topsketch_engine::text::quoted;

pub fn read(stream: Stream, job: &Job) -> Result<Report> {
    let (plan, options) = (job.plan, job.plan.options);
    let column = |column: &Column| match *column {
        Column::Whole => Ok(None),
        Column::Field(field) => position(field).map(Some).ok_or_else(|| {
            anyhow!(
                "plain text has no field {}; its fields are numbered from 1, between blanks",
                quoted(field)
            )
        }),
    };
    let columns = plan.columns.iter().map(column).collect::<Result<Vec<_>>>()?;
    match columns[..] {
        [None] if plan.is_plain => job.run_text(stream, LineEnds::KEYS, 0, WholeLines),
        [None] if options.words && options.capture.is_none() => {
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
        let outcome = marks::for_each_line(&block.bytes, |start, end| {
            spans.push([start as u32, end as u32]);
            if end - start > MAX_KEY_BYTES { Err(start) } else { Ok(()) }
        });
        if let Err(start) = outcome {
            return out.skip(RecordError::too_long("key"), || block.place(start));
        }
        out.flush_spans_of(&mut block.bytes)
    }
}

/// Each column's index among the blank-separated fields, or `None` for the line.
#[derive(Clone)]
struct Fields(Vec<Option<usize>>);

impl Parser<Block> for Fields {
    fn parse(&mut self, block: &mut Block, out: &mut Output) -> Result<()> {
        marks::for_each_line(&block.bytes, |start, end| {
            let line = &block.bytes[start..end];
            out.record(
                |column| self.0[column].map_or(line, |at| field(line, at)),
                None,
                || block.place(start),
            )
        })
    }
}

/// The field at index `at`, split at runs of spaces and tabs as awk splits. Empty if there is none.
#[inline]
pub fn field(line: &[u8], at: usize) -> &[u8] {
    let mut fields =
        line.split(|&byte| byte == b' ' || byte == b'\t').filter(|field| !field.is_empty());
    fields.nth(at).unwrap_or_default()
}
