//! Detects a source's format: by its first bytes, then by its name, then by its first lines.

use anyhow::{Result, bail};
use bstr::ByteSlice;

use super::lines::Position;
use super::logs::MinLines;
use super::{FORMATS, csv, json, logs};
use crate::compression;
use crate::names::position;
use crate::options::Format;
use crate::parallel::Request;
use crate::stream::Stream;

/// How many NULs a pipe or a compressed file may start with.
const MAX_NULS: u64 = 4 << 30;

pub struct Detected {
    pub format: Format,
    /// The source's bytes. Text has been decoded to UTF-8.
    pub stream: Stream,
    /// Whether the format was guessed from the first lines alone.
    pub guessed: bool,
    /// Whether the source was compressed.
    pub compressed: bool,
}

/// The `stream` has been decompressed.
pub fn detect(mut stream: Stream, compressed: bool, request: &Request) -> Result<Detected> {
    let (source, options, names) = (request.source, request.options, &request.field_names());
    let extension = source.extension().and_then(|extension| by_extension(&extension));
    let given = options.given_format()?;
    let known = given.or_else(|| by_magic(&mut stream)).or(extension);
    if let Some(format) = known.filter(|format| format.is_binary()) {
        return Ok(Detected { format, stream, guessed: false, compressed });
    }
    if given != Some(Format::Lines) {
        compression::check_is_readable(&mut stream)?;
    }
    if options.encoding.is_none() {
        stream =
            compression::without_leading_nuls(stream, source.size().unwrap_or(0).max(MAX_NULS))?;
    }
    let mut stream = stream.decoded(options.encoding)?;
    let has_fields = !options.reads_no_field();
    let (format, guessed) =
        match given.or(options.describes_a_table().then_some(Format::Csv)).or(extension) {
            Some(format) if given.is_some() && !matches!(format, Format::Csv | Format::Tsv) => {
                (format, false)
            }
            // A W3C or Zeek log. Its first row is not a header, and the CSV reader would be off by a
            // column.
            _ if has_fields && logs::has_directives(&stream.head().text.replace(b"\r", b"\n")) => {
                (Format::Log, false)
            }
            Some(Format::Csv)
                if given.is_none()
                    && has_fields
                    && extension == Some(Format::Tsv)
                    && options.delimiter.is_none() =>
            {
                (Format::Tsv, false)
            }
            Some(format) if has_fields || given.is_some() => (format, false),
            _ if has_fields => (by_first_lines(&mut stream, names), true),
            _ if options.needs_time()
                && logs::looks_like(stream.head().text, names, MinLines::Half) =>
            {
                (Format::Log, true)
            }
            _ => (Format::Lines, false),
        };
    if format == Format::Log || (format == Format::Lines && has_fields) {
        let text = stream.head().text.trim_ascii_end();
        if text.contains(&b'\r') && !text.contains(&b'\n') {
            bail!(r"its lines end with a carriage return alone; pipe it in through tr '\r' '\n'");
        }
    }
    Ok(Detected { format, stream, guessed, compressed })
}

fn by_magic(stream: &mut Stream) -> Option<Format> {
    let found = FORMATS.iter().find(|row| row.magics.iter().any(|magic| stream.starts_with(magic)));
    found.map(|row| row.format)
}

fn by_extension(extension: &str) -> Option<Format> {
    FORMATS.iter().find(|row| row.extensions.contains(&extension)).map(|row| row.format)
}

fn by_first_lines(stream: &mut Stream, names: &[&str]) -> Format {
    let mut head = stream.head();
    // On a slow pipe, all that has come may be the comments above a log's header.
    let is_preamble = |line: &[u8]| {
        line.trim().is_empty()
            || ["#Software:", "#Version:", "#Date:", "#separator "]
                .iter()
                .any(|start| line.starts_with_str(start))
    };
    while head.may_grow && head.text.lines().all(is_preamble) {
        head = stream.longer_head();
    }
    let head = head.text;
    let is_log = |min_lines| {
        logs::looks_like(head, names, min_lines) || logs::looks_like_logfmt(head, names, min_lines)
    };
    let is_column = |name| csv::has_column(head, name);
    if logs::looks_like(head, names, MinLines::Half) {
        Format::Log
    } else if names.is_empty() && json::looks_like(head) {
        Format::Json
    } else if names.is_empty() && is_log(MinLines::Half) {
        Format::Log
    } else if names.iter().all(|name| position(name).is_some()) {
        if csv::looks_like(head) { Format::Csv } else { Format::Lines }
    } else if names.iter().all(|name| {
        Position::parse(name).is_some()
            && (position(name).is_some()
                || !is_column(name) && !head.contains_str(format!("\"{name}\":")))
    }) {
        Format::Lines
    } else if json::looks_like(head) {
        Format::Json
    } else if !names.iter().any(|name| position(name).is_none() && is_column(name))
        && is_log(if csv::looks_like(head) { MinLines::Half } else { MinLines::One })
    {
        Format::Log
    } else {
        Format::Csv
    }
}
