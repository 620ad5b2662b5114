//! Tells a source's format: by its first bytes, then by its name, then by its first lines.

use anyhow::{Result, bail};
use bstr::ByteSlice;

use super::{csv, json, log};
use crate::names::position;
use crate::options::{Format, Options};
use crate::source::Source;
use crate::stream::Stream;

/// Microseconds and nanoseconds in each byte order, and the modified format that some routers write.
const PCAP_MAGICS: [&[u8]; 5] = [
    b"\xd4\xc3\xb2\xa1",
    b"\xa1\xb2\xc3\xd4",
    b"\x4d\x3c\xb2\xa1",
    b"\xa1\xb2\x3c\x4d",
    b"\x34\xcd\xb2\xa1",
];

/// Files that would otherwise be counted as lines of noise.
const UNREADABLE: [(&[u8], &str); 5] = [
    (b"PK\x03\x04", "a zip archive or a spreadsheet; unpack it, or export it as CSV"),
    (b"\xd0\xcf\x11\xe0", "a spreadsheet or another Office file; export it as CSV"),
    (b"\xfd7zXZ\0", "compressed with xz; pipe it in through xzcat"),
    (b"\x04\x22\x4d\x18", "compressed with LZ4; pipe it in through lz4cat"),
    (b"\x89TOPSK\r\n", "a saved summary; read it with `topsketch show`"),
];

pub struct Found {
    pub format: Format,
    /// Decompressed, and if it is text, in UTF-8.
    pub stream: Stream,
    /// Whether only the first lines tell the format.
    pub guessed: bool,
    pub compressed: bool,
}

pub fn detect(source: &Source, stream: Stream, options: &Options) -> Result<Found> {
    let (mut stream, compressed) = decompressed(stream)?;
    let extension = source.extension().and_then(|extension| by_extension(&extension));
    let binary = match options.format {
        None => by_magic(&mut stream, extension)?,
        given => given,
    };
    if let Some(format @ (Format::Parquet | Format::Pcap)) = binary {
        return Ok(Found { format, stream, guessed: false, compressed });
    }
    let mut stream = stream.decoded(options.encoding)?;
    let has_fields = options.named_fields().next().is_some();
    let (format, guessed) = match options.format {
        Some(format) => (format, false),
        None if !has_fields && options.needs_time() && log::looks_like(stream.head().text) => {
            (Format::Log, true)
        }
        None if !has_fields => (Format::Lines, false),
        None if options.delimiter.is_some() => (Format::Csv, false),
        None => extension
            .map_or_else(|| (by_first_lines(&mut stream, options), true), |format| (format, false)),
    };
    if format == Format::Log || (format == Format::Lines && has_fields) {
        let text = stream.head().text.trim_ascii_end();
        if text.contains(&b'\r') && !text.contains(&b'\n') {
            bail!(r"its lines end with a carriage return alone; pipe it in through tr '\r' '\n'");
        }
    }
    Ok(Found { format, stream, guessed, compressed })
}

fn decompressed(mut stream: Stream) -> Result<(Stream, bool)> {
    if stream.starts_with(b"\x1f\x8b") {
        return Ok((stream.through(|stream| Ok(flate2::read::MultiGzDecoder::new(stream)))?, true));
    }
    // A file may start with a frame that decoders skip, as pzstd's do.
    let is_skippable = (0x50..=0x5f).any(|first| stream.starts_with(&[first, 0x2a, 0x4d, 0x18]));
    if is_skippable || stream.starts_with(b"\x28\xb5\x2f\xfd") {
        return Ok((stream.through(zstd::Decoder::new)?, true));
    }
    Ok((stream, false))
}

fn by_magic(stream: &mut Stream, extension: Option<Format>) -> Result<Option<Format>> {
    // A page header or the footer follows, and each starts with this byte. Text may start "PAR1".
    if stream.starts_with(b"PAR1\x15") {
        return Ok(Some(Format::Parquet));
    }
    if PCAP_MAGICS.into_iter().chain([&b"\n\r\r\n"[..]]).any(|magic| stream.starts_with(magic)) {
        return Ok(Some(Format::Pcap));
    }
    if let Some((_, what)) = UNREADABLE.iter().find(|(magic, _)| stream.starts_with(magic)) {
        bail!("it is {what}");
    }
    if (b'1'..=b'9').any(|level| stream.starts_with(&[b"BZh", &[level][..], b"1AY&SY"].concat())) {
        bail!("it is compressed with bzip2; pipe it in through bzcat");
    }
    Ok(extension)
}

fn by_extension(extension: &str) -> Option<Format> {
    Some(match extension {
        "csv" => Format::Csv,
        "tsv" | "tab" => Format::Tsv,
        "json" | "jsonl" | "ndjson" => Format::Json,
        "parquet" => Format::Parquet,
        "pcap" | "pcapng" => Format::Pcap,
        _ => return None,
    })
}

fn by_first_lines(stream: &mut Stream, options: &Options) -> Format {
    let by_number = options.named_fields().all(|field| position(field).is_some());
    let mut head = stream.head();
    while head.may_grow && head.text.trim().is_empty() {
        head = stream.longer_head();
    }
    if log::looks_like(head.text) {
        Format::Log
    } else if !by_number && json::looks_like(head.text) {
        Format::Json
    } else if !by_number || csv::looks_like(head.text) {
        Format::Csv
    } else {
        Format::Lines
    }
}
