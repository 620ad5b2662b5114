//! Removes compression and NUL padding from a stream, and rejects binary formats that cannot be
//! read.

use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Result, bail};
use flate2::bufread::GzDecoder;
use liblzma::stream::{CONCATENATED, Stream as XzStream};

use crate::stream::Stream;

/// `xz -9` needs a quarter of this.
const MAX_XZ_MEMORY: u64 = 256 << 20;

pub const SAVED_MAGIC: &[u8] = b"\x89TOPSK\r\n";

/// Formats that would otherwise be counted as lines of noise: the offset of each one's magic bytes,
/// those bytes, and the message.
const UNREADABLE: [(usize, &[u8], &str); 20] = [
    (0, b"PK\x03\x04", "a zip archive or a spreadsheet; unpack it, or export it as CSV"),
    (0, b"\xd0\xcf\x11\xe0", "a spreadsheet or another Office file; export it as CSV"),
    (0, b"\x04\x22\x4d\x18", "compressed with LZ4; pipe it in through lz4cat"),
    (0, b"\x5d\0\0", "compressed with LZMA; pipe it in through lzcat"),
    (0, b"\x1f\x9d", "compressed with compress; pipe it in through zcat"),
    (0, b"\xff\x06\0\0sNaPpY", "compressed with Snappy; pipe it in through snzip -dc"),
    (0, SAVED_MAGIC, "a saved summary; read it with `topsketch show`"),
    (257, b"ustar", "a tar archive; unpack it, or pipe its files in through tar -xOf"),
    (0, b"7z\xbc\xaf\x27\x1c", "a 7z archive; pipe its files in through 7z x -so"),
    (0, b"Rar!\x1a\x07", "a RAR archive; unpack it with unrar"),
    (
        0,
        b"ARROW1\0\0",
        "an Arrow or Feather file; write it as Parquet with pyarrow, or count its column in Python",
    ),
    (
        0,
        b"\xff\xff\xff\xff",
        "an Arrow stream; write it as Parquet with pyarrow, or count its column in Python",
    ),
    (0, b"ORC", "an ORC file; write it as Parquet with pyarrow or Spark"),
    (0, b"Obj\x01", "an Avro file; pipe it in through avro-tools tojson"),
    (0, b"\x0c\xa5", "an nfcapd file; pipe it in through nfdump -o csv -r"),
    (0, b"SQLite format 3\0", "a SQLite database; export a table with sqlite3 -csv -header"),
    (8, b"DUCK", "a DuckDB database; export a table with duckdb -csv"),
    (0, b"LPKSHHRH", "a journal file; pipe it in through journalctl -o json --file"),
    (0, b"ElfFile\0", "a Windows event log; export it with wevtutil or evtx_dump"),
    (0, b"%PDF-1.", "a PDF; pipe it in through pdftotext"),
];

type Decoder = fn(Stream) -> io::Result<Box<dyn Read + Send>>;

/// If the stream is compressed: the command that decompresses it, for messages, and the decoder.
fn find_compression(stream: &mut Stream) -> Option<(&'static str, Decoder)> {
    // zstd may start with a frame that decoders skip, as pzstd's do.
    let is_skippable = |stream: &mut Stream| {
        (0x50..=0x5f).any(|first| stream.starts_with(&[first, 0x2a, 0x4d, 0x18]))
    };
    // A block or the end follows bzip2's level. Text may start "BZh".
    let is_bzip2 = |stream: &mut Stream| {
        let mut starts = (b'1'..=b'9').flat_map(|level| {
            [b"1AY&SY", b"\x17\x72\x45\x38\x50\x90"]
                .map(|next| [b"BZh", &[level][..], next].concat())
        });
        stream.starts_with(b"BZh") && starts.any(|start| stream.starts_with(&start))
    };
    Some(if stream.starts_with(b"\x1f\x8b") {
        ("zcat", |stream| {
            Ok(Box::new(Gzip(Some(GzDecoder::new(BufReader::with_capacity(32 << 10, stream))))))
        })
    } else if stream.starts_with(b"\x28\xb5\x2f\xfd") || is_skippable(stream) {
        ("zstdcat", |stream| Ok(Box::new(zstd::Decoder::new(stream)?)))
    } else if is_bzip2(stream) {
        ("bzcat", |stream| Ok(Box::new(bzip2::read::MultiBzDecoder::new(stream))))
    } else if stream.starts_with(b"\xfd7zXZ\0") {
        ("xzcat", |stream| {
            let decoder = XzStream::new_stream_decoder(MAX_XZ_MEMORY, CONCATENATED)?;
            Ok(Box::new(Xz(liblzma::read::XzDecoder::new_stream(stream, decoder))))
        })
    } else {
        return None;
    })
}

/// The stream without its compression, and whether it had any.
pub fn decompressed(mut stream: Stream) -> Result<(Stream, bool)> {
    Ok(match find_compression(&mut stream) {
        Some((_, decoder)) => (stream.through(decoder)?, true),
        None => (stream, false),
    })
}

/// Fails if the decompressed stream is in a binary format that topsketch does not read.
pub fn check_is_readable(stream: &mut Stream) -> Result<()> {
    if let Some((tool, _)) = find_compression(stream) {
        bail!(
            "it is compressed twice; pipe it in through a decompressor for the outer layer, and {tool}"
        );
    }
    // Some marks are letters that text may start with, so a file must also have bytes that text has not.
    let is_binary = |start: &[u8]| {
        start
            .iter()
            .take(300)
            .any(|byte| matches!(byte, 0..=8 | 0x0e..=0x1a | 0x1c..=0x1f | 0xf8..))
    };
    let is_pdf = stream.starts_with(b"%PDF-1.");
    let start = if is_pdf || is_binary(stream.peek(1)) { stream.peek(262) } else { return Ok(()) };
    match UNREADABLE
        .iter()
        .find(|(at, mark, _)| start.get(*at..).is_some_and(|rest| rest.starts_with(mark)))
    {
        Some((.., what)) => bail!("it is {what}"),
        None => Ok(()),
    }
}

/// A log that was truncated while its writer had it open starts with a NUL for each byte that it had.
/// No more than `most` are dropped, since a device may give them for ever.
pub fn without_leading_nuls(mut stream: Stream, most: u64) -> Result<Stream> {
    if !stream.starts_with(&[0; 4]) {
        return Ok(stream);
    }
    Ok(stream.through(|stream| {
        let mut reader = BufReader::with_capacity(64 << 10, stream);
        skip_nuls(&mut reader.by_ref().take(most)).map(|_| reader)
    })?)
}

/// Skips NUL bytes, and returns how many there were.
pub fn skip_nuls(reader: &mut impl BufRead) -> io::Result<u64> {
    let mut count = 0;
    while let nuls @ 1.. = reader.fill_buf()?.iter().take_while(|&&byte| byte == 0).count() {
        reader.consume(nuls);
        count += nuls as u64;
    }
    Ok(count)
}

/// Reads xz, and names our limit on its memory where that is the cause of an error.
struct Xz(liblzma::read::XzDecoder<Stream>);

impl Read for Xz {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0.read(out).map_err(|error| match error.get_ref().and_then(|it| it.downcast_ref()) {
            Some(liblzma::stream::Error::MemLimit) => io::Error::other(
                "it needs over 256 MiB of memory to decompress; pipe it in through xzcat",
            ),
            _ => error,
        })
    }
}

/// Reads concatenated gzip members. Tapes, tar and some loggers pad them with NULs.
struct Gzip(Option<GzDecoder<BufReader<Stream>>>);

impl Read for Gzip {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let len = member.read(out)?;
            if len > 0 || out.is_empty() {
                return Ok(len);
            }
            skip_nuls(member.get_mut())?;
            let goes_on = !member.get_mut().fill_buf()?.is_empty();
            self.0 =
                self.0.take().filter(|_| goes_on).map(|ended| GzDecoder::new(ended.into_inner()));
        }
        Ok(0)
    }
}
