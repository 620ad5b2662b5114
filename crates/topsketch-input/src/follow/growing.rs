//! One file of a log, as whole lines that keep coming until it is rotated or truncated.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};

use super::POLL;
use super::bookmark::HEAD_BYTES;
use super::rotation::identity;
use crate::Progress;
use crate::blocks::MAX_RECORD_BYTES;
use crate::compression::{decompressed, skip_nuls, without_leading_nuls};
use crate::source::SharedFile;
use crate::stream::Stream;

/// A writer may keep a rotated file for a moment. It is left once it has not grown for this long.
const QUIET: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub struct LogFile {
    /// The file, positioned at its first byte that is not NUL.
    file: SharedFile,
    is_compressed: bool,
    modified: SystemTime,
    /// Its folder, and when that had last changed.
    folder: (PathBuf, Option<SystemTime>),
    pub identity: u64,
    pub head: Vec<u8>,
    /// Whether a later file is known already.
    pub is_superseded: bool,
}

impl LogFile {
    pub fn new(path: &Path) -> Result<Self> {
        let open = || {
            let folder = path.parent().unwrap_or(path);
            let folder = (folder.into(), changed(folder));
            let file = File::open(path)?;
            let (metadata, mut file) = (file.metadata()?, SharedFile::new(file)?);
            let is_compressed = decompressed(Stream::new(Box::new(file.clone()), None))?.1;
            // A writer that did not open the file for appending leaves NULs at its start after a
            // truncation.
            let mut bytes = BufReader::with_capacity(64 << 10, file.clone());
            file.offset = skip_nuls(&mut bytes)?;
            let (identity, modified) = (identity(&metadata), metadata.modified()?);
            let mut opened = Self {
                file,
                is_compressed,
                modified,
                folder,
                identity,
                head: Vec::new(),
                is_superseded: false,
            };
            opened.content()?.take(HEAD_BYTES as u64).read_to_end(&mut opened.head)?;
            ensure!(
                !matches!(opened.head[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]),
                "it is UTF-16, which cannot be followed; pipe it in instead"
            );
            Ok(opened)
        };
        open().with_context(|| path.display().to_string())
    }

    pub fn has_a_line(&self) -> bool {
        self.head.len() == HEAD_BYTES || self.head.contains(&b'\n')
    }

    /// Its text, from the start.
    pub fn content(&self) -> io::Result<Box<dyn Read + Send>> {
        let raw = Box::new(self.file.clone());
        if !self.is_compressed {
            return Ok(raw);
        }
        let text = decompressed(Stream::new(raw, None))
            .and_then(|(text, _)| without_leading_nuls(text, u64::MAX));
        Ok(Box::new(text.map_err(io::Error::other)?))
    }

    /// Whether its text still has `bytes` at `offset`.
    fn holds(&self, offset: u64, bytes: &[u8]) -> bool {
        let (mut file, mut found) = (self.file.clone(), vec![0; bytes.len()]);
        file.offset += offset;
        self.is_compressed || file.read_exact(&mut found).is_ok() && found == bytes
    }
}

fn changed(folder: &Path) -> Option<SystemTime> {
    folder.metadata().and_then(|metadata| metadata.modified()).ok()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The file was rotated and read to its end. `unended` is the number of bytes after its last
    /// line end.
    Finished {
        unended: usize,
    },
    Truncated,
}

/// Clones share their state.
#[derive(Clone, Debug)]
pub struct GrowingFile(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    file: LogFile,
    /// The log's own name, which a rotation gives to another file.
    path: PathBuf,
    /// The bytes before the bookmark.
    known: u64,
    progress: Progress,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    /// What the scan has been given, and the bookmark has not yet passed.
    unpassed: VecDeque<u8>,
    ending: Option<Ending>,
    /// Whether more than a header has been read. Until then, what was read cannot show a truncation.
    has_records: bool,
}

impl GrowingFile {
    pub fn new(file: LogFile, path: &Path, known: u64, progress: &Progress) -> Self {
        let state = State { has_records: known > 0, ..State::default() }.into();
        Self(Shared { file, path: path.into(), known, progress: progress.child(), state }.into())
    }

    pub fn has_records(&self) -> bool {
        self.state().has_records
    }

    pub fn note_records(&self) {
        self.state().has_records = true;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn reader(self) -> io::Result<impl Read> {
        let (content, last) = (self.0.file.content()?, (0, self.0.file.head.clone()));
        let grown = Instant::now();
        Ok(Lines {
            growing: self,
            content,
            read: 0,
            last,
            grown,
            unended: Vec::new(),
            ready: io::Cursor::default(),
        })
    }

    /// Removes and returns the next `lines` lines after the bookmark. The scan has already read
    /// them.
    pub fn take_lines(&self, lines: u64) -> Vec<u8> {
        let unpassed = &mut self.state().unpassed;
        let (front, back) = unpassed.as_slices();
        let ends = |bytes| memchr::memchr_iter(b'\n', bytes);
        let last =
            ends(front).chain(ends(back).map(|end| front.len() + end)).nth(lines as usize - 1);
        unpassed.drain(..last.map_or(0, |end| end + 1)).collect()
    }

    /// Stops the reading, and tells how the file ended, if it did.
    pub fn close(&self) -> Option<Ending> {
        self.0.progress.stop();
        self.state().ending
    }
}

struct Lines {
    growing: GrowingFile,
    content: Box<dyn Read + Send>,
    read: u64,
    /// The last bytes that were read, and their offset. If they have changed, the file was truncated.
    last: (u64, Vec<u8>),
    grown: Instant,
    unended: Vec<u8>,
    ready: io::Cursor<Vec<u8>>,
}

impl Lines {
    /// Reads once, and gives whether anything came.
    fn fill(&mut self) -> io::Result<bool> {
        let (before, Shared { file, known, .. }) = (self.unended.len(), &*self.growing.0);
        let len = self.content.by_ref().take(64 << 10).read_to_end(&mut self.unended)?;
        // Truncation is checked after the read, so the check covers the bytes that were just read.
        let may_be_copied = || {
            len > 0
                && self.read > 0
                && !self.growing.has_records()
                && changed(&file.folder.0) != file.folder.1
        };
        if !file.holds(self.last.0, &self.last.1) || may_be_copied() {
            self.growing.state().ending = Some(Ending::Truncated);
            return Err(io::Error::other("it was truncated"));
        }
        let (new, last) = (&self.unended[before..], &mut self.last.1);
        last.truncate((self.read - self.last.0) as usize);
        last.extend_from_slice(&new[len.saturating_sub(HEAD_BYTES)..]);
        last.drain(..last.len().saturating_sub(HEAD_BYTES));
        let skipped = known.saturating_sub(self.read).min(len as u64) as usize;
        self.growing.state().unpassed.extend(&new[skipped..]);
        self.read += len as u64;
        self.last.0 = self.read - last.len() as u64;

        // The scan refuses a line that is too long, once it has it.
        let too_long = (self.unended.len() > MAX_RECORD_BYTES).then_some(self.unended.len());
        if let Some(end) = memchr::memrchr(b'\n', new).map(|end| before + end + 1).or(too_long) {
            let rest = self.unended.split_off(end);
            self.ready = io::Cursor::new(std::mem::replace(&mut self.unended, rest));
        }
        Ok(len > 0)
    }

    fn is_left_behind(&self) -> bool {
        let Shared { file, path, .. } = &*self.growing.0;
        let is_replaced =
            || path.metadata().is_ok_and(|new| identity(&new) != file.identity && new.len() > 0);
        let was_quiet = file.modified.elapsed().is_ok_and(|age| age > QUIET)
            && (file.is_compressed || self.read <= file.file.size);
        (was_quiet || self.grown.elapsed() > QUIET) && (file.is_superseded || is_replaced())
    }
}

impl Read for Lines {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.ready.fill_buf()?.is_empty() {
            if self.growing.0.progress.is_stopped() {
                return Err(io::Error::other("interrupted"));
            }
            // This is asked first, so that the read after it sees all that came before the rotation.
            let is_left_behind = self.is_left_behind();
            if self.fill()? {
                self.grown = Instant::now();
            } else if is_left_behind {
                self.growing.state().ending =
                    Some(Ending::Finished { unended: self.unended.len() });
                return Ok(0);
            } else {
                std::thread::sleep(POLL / 2);
            }
        }
        self.ready.read(out)
    }
}
