//! A saved bundle, written or read one summary at a time, so that it is never whole in memory.

use std::io::{self, Read, Write};

use super::{CHECKSUM_BYTES, HEADER_BYTES, Header, LENGTH_AT, Reader, Writer};
use crate::bundle::{Label, read_part, write_part};
use crate::error::{Error, grown};

/// What the writer keeps of the parts that it has measured.
const KEPT_BYTES: usize = 16 << 20;

const CHUNK_BYTES: usize = 64 << 10;

/// Writes what [`Bundle::to_bytes`](crate::Bundle::to_bytes) gives for an empty saved summary `like`
/// and `parts`, which are in their labels' order. `save` gives a part's label and saved form. The length
/// comes first in the format, so the parts of a large bundle are saved twice.
pub fn write_bundle<T, E: From<Error> + From<io::Error>>(
    like: &[u8],
    parts: &[T],
    save: impl Fn(&T) -> (Label, Vec<u8>),
    mut out: impl Write,
) -> Result<(), E> {
    let encoded = |(label, saved): (Label, Vec<u8>)| {
        let mut part = Writer(Vec::new());
        write_part(&label, &saved, &mut part);
        part.0
    };
    let (mut length, mut total, mut kept) = (CHECKSUM_BYTES, 0, Vec::new());
    for (label, saved) in parts.iter().map(&save) {
        if parts.len() == 1 && label == Label::default() {
            return Ok(out.write_all(&saved)?);
        }
        total = grown(total, Header::parse(Header::start(&saved)?)?.total)?;
        let part = encoded((label, saved));
        length += part.len();
        kept.extend((length <= KEPT_BYTES).then_some(part));
    }
    let mut start = Writer::new(Header { bundle: true, total, ..Header::read(like)? });
    start.bytes(like);
    start.size(parts.len());
    let length = (start.0.len() + length) as u64;
    start.0[LENGTH_AT..][..8].copy_from_slice(&length.to_le_bytes());
    let mut checksum = crc32fast::Hasher::new();
    let rest = parts[kept.len()..].iter().map(save).map(encoded);
    for bytes in [start.0].into_iter().chain(kept).chain(rest) {
        checksum.update(&bytes);
        out.write_all(&bytes)?;
    }
    Ok(out.write_all(&checksum.finalize().to_le_bytes())?)
}

/// Gives `visit` each saved summary of a bundle with its label, and first the bundle's empty one with
/// none. A single summary is its own only part. The checksum comes last, so whatever `visit` was given
/// is void after an error.
pub fn read_bundle<E: From<Error> + From<io::Error>>(
    input: impl Read,
    mut visit: impl FnMut(Option<Label>, &[u8]) -> Result<(), E>,
) -> Result<(), E> {
    let mut input =
        Input { input, buffer: Vec::new(), at: 0, taken: 0, checksum: Default::default() };
    input.fill()?;
    let start = *Header::start(&input.buffer)?;
    let Some(header) = Header::parse(&start).ok().filter(|header| header.bundle) else {
        input.input.read_to_end(&mut input.buffer)?;
        Header::read(&input.buffer)?;
        return visit(Some(Label::default()), &input.buffer);
    };
    input.take(HEADER_BYTES);
    let visited = input.visit_parts(header, visit);
    // A file that was cut or altered says so, whatever that did to its parts.
    let parts_end = input.taken;
    loop {
        input.take((input.buffer.len() - input.at).saturating_sub(CHECKSUM_BYTES));
        if !input.fill()? {
            break;
        }
    }
    let (found, last) = (input.taken + input.buffer.len() as u64, &input.buffer[..]);
    Header::check(&start, found, || input.checksum.finalize().to_le_bytes() == last)?;
    visited?;
    if parts_end < input.taken { Err(Error::damaged("bytes are left over").into()) } else { Ok(()) }
}

struct Input<R> {
    input: R,
    buffer: Vec<u8>,
    /// Where in the buffer the bytes start that are not yet taken.
    at: usize,
    /// The number of bytes taken, and their checksum.
    taken: u64,
    checksum: crc32fast::Hasher,
}

impl<R: Read> Input<R> {
    /// Drops what was taken, reads at least as much as is left, and says whether anything came.
    fn fill(&mut self) -> io::Result<bool> {
        self.buffer.drain(..std::mem::take(&mut self.at));
        let wanted = self.buffer.len().max(CHUNK_BYTES) as u64;
        Ok(self.input.by_ref().take(wanted).read_to_end(&mut self.buffer)? > 0)
    }

    /// Gives the next `len` bytes, which are in the buffer.
    fn take(&mut self, len: usize) -> &[u8] {
        let bytes = &self.buffer[self.at..][..len];
        self.checksum.update(bytes);
        (self.at, self.taken) = (self.at + len, self.taken + len as u64);
        bytes
    }

    /// Takes what `read` reads, once enough has come for that. The checksum is never part of it.
    fn next<T, E: From<Error> + From<io::Error>>(
        &mut self,
        header: Header,
        read: impl Fn(&mut Reader) -> crate::Result<T>,
    ) -> Result<(T, &[u8]), E> {
        loop {
            let held = (self.buffer.len() - self.at).saturating_sub(CHECKSUM_BYTES);
            let mut reader = Reader { header, body: &self.buffer[self.at..][..held] };
            match read(&mut reader).map(|value| (value, held - reader.body.len())) {
                Ok((value, len)) => return Ok((value, self.take(len))),
                Err(error) if !self.fill()? => return Err(error.into()),
                Err(_) => {}
            }
        }
    }

    fn visit_parts<E: From<Error> + From<io::Error>>(
        &mut self,
        header: Header,
        mut visit: impl FnMut(Option<Label>, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let (len, bytes) = self.next::<_, E>(header, |reader| Ok(reader.bytes()?.len()))?;
        visit(None, &bytes[bytes.len() - len..])?;
        let mut total = 0;
        for _ in 0..self.next::<_, E>(header, |reader| reader.number())?.0 {
            let part =
                |reader: &mut Reader| read_part(reader).map(|(label, saved)| (label, saved.len()));
            let ((label, len), bytes) = self.next::<_, E>(header, part)?;
            let saved = &bytes[bytes.len() - len..];
            total = grown(total, Header::parse(Header::start(saved)?)?.total)?;
            visit(Some(label), saved)?;
        }
        if total != header.total {
            return Err(Error::damaged("its parts do not add up to its total").into());
        }
        Ok(())
    }
}
