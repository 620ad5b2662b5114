//! Logs: access logs, logs whose header names their fields, and logfmt.

mod combined;
mod format_string;
mod logfmt;
mod standard_fields;
mod template;
mod with_header;

use anyhow::Result;
use bstr::ByteSlice;
use template::{BUILT_IN, Template};

use crate::missing_fields::MissingFields;
use crate::options::Options;
use crate::parallel::Request;
use crate::report::{RecordError, Report};
use crate::stream::Stream;

pub use template::log_format_names;
pub use with_header::has_directives;

enum Kind {
    Combined,
    Template(Template),
    Headed(with_header::Dialect),
    Logfmt,
}

/// How many of the first lines must fit a format.
#[derive(Clone, Copy)]
pub enum MinLines {
    Half,
    One,
}

impl MinLines {
    fn fits(self, head: &[u8], mut fits: impl FnMut(&[u8]) -> bool) -> bool {
        let lines = || head.lines().filter(|line| !line.trim_ascii().is_empty());
        let least = if let Self::Half = self { lines().count().div_ceil(2).max(1) } else { 1 };
        lines().filter(|line| fits(line)).count() >= least
    }
}

/// Whether it is an access log, or has a header that is not a table's.
pub fn looks_like(head: &[u8], fields: &[&str], min_lines: MinLines) -> bool {
    recognise(head, fields, min_lines).is_some()
}

pub fn looks_like_logfmt(head: &[u8], fields: &[&str], min_lines: MinLines) -> bool {
    logfmt::looks_like(head, fields, min_lines)
}

/// Among the formats that fit, returns the first that has all the `fields`, or else the first of
/// all.
fn recognise(head: &[u8], fields: &[&str], min_lines: MinLines) -> Option<Kind> {
    if let Some(dialect) = with_header::Dialect::of(head) {
        return Some(Kind::Headed(dialect));
    }
    // Every built-in format has a time of day, and most text that is no log is spared their parsing.
    head.find_byte(b':')?;
    let mut fitting = BUILT_IN.iter().filter_map(|(_, format)| {
        let Some(format) = format else {
            return min_lines
                .fits(head, combined::fits)
                .then(|| (fields.iter().all(|name| combined::has(name)), Kind::Combined));
        };
        let template = Template::new(format).expect("it is built in").fitted_to(head);
        min_lines
            .fits(head, |line| template.fits(line))
            .then(|| (fields.iter().all(|name| template.has(name)), Kind::Template(template)))
    });
    let first = fitting.next()?;
    Some(if first.0 { first.1 } else { fitting.find(|(has_all, _)| *has_all).unwrap_or(first).1 })
}

pub fn read(mut stream: Stream, request: &Request, missing: &mut MissingFields) -> Result<Report> {
    let (head, options, fields) = (stream.head().text, request.options, &request.field_names());
    let guess = |min_lines| {
        recognise(head, fields, min_lines)
            .or_else(|| logfmt::looks_like(head, fields, min_lines).then_some(Kind::Logfmt))
    };
    let kind = match &options.log_format {
        Some(given) => Template::given(given, options)?
            .map(|template| Kind::Template(template.fitted_to(head))),
        None => guess(MinLines::Half).or_else(|| guess(MinLines::One)),
    };
    match kind.unwrap_or(Kind::Combined) {
        Kind::Combined => combined::read(stream, request),
        Kind::Template(template) => template.read(stream, request),
        Kind::Headed(dialect) => dialect.read(stream, request),
        Kind::Logfmt => logfmt::read(stream, request, missing),
    }
}

#[cold]
fn format_mismatch(cause: &str, options: &Options) -> RecordError {
    RecordError::Malformed(format!(
        "{cause}; {} takes the server's own format string",
        options.spell("log_format")
    ))
}
