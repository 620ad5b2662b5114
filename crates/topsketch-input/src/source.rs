//! A file, a pipe or a frame to read.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, bail};

use crate::follow::GrowingFile;
#[cfg(feature = "parquet")]
use crate::frame::Frame;
use crate::part;
use crate::pipe::Pipe;
use crate::progress::Progress;
use crate::stream::Stream;

#[derive(Clone, Debug)]
pub struct Source {
    /// `None` for standard input and for a frame.
    path: Option<PathBuf>,
    content: Content,
    /// The bytes whose records are read, if others read the rest.
    part: Option<Range<u64>>,
}

#[derive(Clone, Debug)]
enum Content {
    Pipe,
    /// A regular file, with the size that it had. If it is `pinned`, no more than that is read.
    File {
        size: u64,
        pinned: bool,
    },
    Spooled(SharedFile),
    /// A file that grows, and the lines of it that were counted before.
    Followed(GrowingFile, u64),
    #[cfg(feature = "parquet")]
    Frame(Arc<Frame>),
}

impl Source {
    /// `-` is standard input. A missing file is refused here, before any is read.
    pub fn new(path: &Path) -> Result<Self> {
        if path == "-" {
            return Ok(Self { path: None, content: Content::Pipe, part: None });
        }
        let metadata =
            path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        let content = if metadata.is_file() {
            Content::File { size: metadata.len(), pinned: false }
        } else {
            Content::Pipe
        };
        Ok(Self { path: Some(path.into()), content, part: None })
    }

    #[cfg(feature = "parquet")]
    pub fn of_frame(frame: Arc<Frame>) -> Self {
        Self { path: None, content: Content::Frame(frame), part: None }
    }

    #[cfg(feature = "parquet")]
    pub(crate) fn frame(&self) -> Option<&Frame> {
        if let Content::Frame(frame) = &self.content { Some(frame) } else { None }
    }

    pub(crate) fn followed(path: &Path, file: GrowingFile, lines_to_skip: u64) -> Self {
        Self {
            path: Some(path.into()),
            content: Content::Followed(file, lines_to_skip),
            part: None,
        }
    }

    /// For a followed file, the number of lines that were counted before.
    pub(crate) fn lines_to_skip(&self) -> Option<u64> {
        if let Content::Followed(_, lines) = self.content { Some(lines) } else { None }
    }

    /// `None` for standard input.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Reads only the records that start within `bytes`.
    pub fn keep_part(&mut self, bytes: Range<u64>) -> Result<()> {
        let (Some(path), Content::File { .. }) = (&self.path, &self.content) else {
            bail!("{self} is not a regular file, so it has no parts");
        };
        self.part =
            Some(part::aligned(path, bytes).with_context(|| format!("cannot read {self}"))?);
        Ok(())
    }

    pub(crate) fn part(&self) -> Option<Range<u64>> {
        self.part.clone()
    }

    pub(crate) fn is_later_part(&self) -> bool {
        self.part.as_ref().is_some_and(|part| part.start > 0)
    }

    /// The bytes of its part from `start` on.
    pub(crate) fn open_part(&self, start: u64, progress: &Progress) -> Result<Stream> {
        let (path, part) = self.path.as_ref().zip(self.part()).context("it has no parts")?;
        let mut file = File::open(path)?;
        let start = file.seek(SeekFrom::Start(start.max(part.start)))?;
        let bytes = Box::new(file.take(part.end.saturating_sub(start)));
        Ok(Stream::new(Box::new(CountingReader(bytes, progress.clone())), None))
    }

    /// The value that a folder in its path gives the field `name`.
    pub(crate) fn partition(&self, name: &str) -> Option<Vec<u8>> {
        crate::folder::partition(self.path.as_ref()?, name)
    }

    pub fn is_standard_input(&self) -> bool {
        self.path.is_none() && self.size().is_none()
    }

    /// A file's bytes or a frame's rows. `None` for a pipe, which may never end.
    pub fn size(&self) -> Option<u64> {
        match &self.content {
            Content::Pipe | Content::Followed(..) => None,
            Content::File { size, .. } => Some(*size),
            Content::Spooled(file) => Some(file.size),
            #[cfg(feature = "parquet")]
            Content::Frame(frame) => Some(frame.rows()),
        }
    }

    /// Makes every scan read the same bytes. A file that grows is read as far as it reached when it
    /// was named. A pipe is copied to a temporary file, until it ends or `progress` is stopped.
    pub fn pin(&mut self, progress: &Progress) -> Result<()> {
        match &mut self.content {
            Content::File { size, pinned } if *size > 0 => *pinned = true,
            Content::Spooled(_) => {}
            #[cfg(feature = "parquet")]
            Content::Frame(_) => {}
            // Files such as those of /proc claim no size, and change from read to read.
            _ => {
                self.content = Content::Spooled(SharedFile::spool(self.open(progress)?, progress)?)
            }
        }
        Ok(())
    }

    /// Whether it is the file at `path`, by any name that leads there.
    pub fn is_at(&self, path: &Path) -> bool {
        let own = self.path.as_ref().and_then(|own| own.canonicalize().ok());
        self.size().is_some() && own.is_some() && own == path.canonicalize().ok()
    }

    /// The file's name without its folder. It is empty for standard input.
    pub fn file_name(&self) -> String {
        self.path.as_deref().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into()
    }

    /// The name's last extension that is not a compressor's, in lower case.
    pub(crate) fn extension(&self) -> Option<String> {
        let name = self.file_name().to_lowercase();
        let mut extensions = name.split('.').skip(1).collect::<Vec<_>>().into_iter().rev();
        extensions
            .find(|extension| !matches!(*extension, "gz" | "zst" | "zstd" | "bz2" | "xz"))
            .map(Into::into)
    }

    pub(crate) fn open(&self, progress: &Progress) -> Result<Stream> {
        let counted =
            |reader| Stream::new(Box::new(CountingReader(reader, progress.clone())), None);
        Ok(match (&self.content, self.path.clone()) {
            (Content::Spooled(file), _) => counted(Box::new(file.clone()) as Box<dyn Read + Send>),
            (&Content::File { size, pinned }, Some(path)) => {
                let file = File::open(path).with_context(|| format!("cannot read {self}"))?;
                counted(Box::new(file.take(if pinned { size } else { u64::MAX })))
            }
            (content, path) => {
                let non_blocking = Arc::new(AtomicBool::new(false));
                let pipe = match (content.clone(), path) {
                    (Content::Followed(file, _), _) => {
                        Pipe::new(|| file.reader(), progress.clone(), non_blocking.clone())
                    }
                    (_, Some(path)) => {
                        Pipe::new(|| File::open(path), progress.clone(), non_blocking.clone())
                    }
                    _ => Pipe::new(|| Ok(io::stdin()), progress.clone(), non_blocking.clone()),
                };
                Stream::new(Box::new(pipe), Some(non_blocking))
            }
        })
    }

    /// The source as a file to read at any offset, unless it is a pipe.
    #[cfg(feature = "parquet")]
    pub(crate) fn file(&self) -> Result<Option<SharedFile>> {
        Ok(match (&self.content, &self.path) {
            (Content::Spooled(file), _) => Some(file.clone()),
            (Content::File { .. }, Some(path)) => Some(SharedFile::new(File::open(path)?)?),
            _ => None,
        })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.path, &self.part) {
            (Some(path), Some(Range { start: start @ 1.., .. })) => {
                write!(f, "{} from byte {start}", path.display())
            }
            (Some(path), _) => path.display().fmt(f),
            #[cfg(feature = "parquet")]
            (None, _) if self.frame().is_some() => f.write_str("the frame"),
            (None, _) => f.write_str("standard input"),
        }
    }
}

struct CountingReader(Box<dyn Read + Send>, Progress);

impl Read for CountingReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0.read(out).inspect(|&len| self.1.add_bytes(len))
    }
}

/// An open file, which each clone reads from an offset of its own.
#[derive(Clone, Debug)]
pub struct SharedFile {
    file: Arc<Mutex<File>>,
    pub size: u64,
    pub offset: u64,
}

impl SharedFile {
    pub(crate) fn new(file: File) -> io::Result<Self> {
        Ok(Self { size: file.metadata()?.len(), file: Arc::new(file.into()), offset: 0 })
    }

    /// Copies `input` to a file with no name, which the system removes however the process ends.
    pub(crate) fn spool(mut input: impl Read, progress: &Progress) -> Result<Self> {
        let mut copy = || {
            let mut file = tempfile::tempfile()?;
            while !progress.is_stopped() {
                match io::copy(&mut input.by_ref().take(1 << 20), &mut file) {
                    Ok(0) => break,
                    Err(error) if !progress.is_stopped() => return Err(error),
                    _ => {}
                }
            }
            Self::new(file)
        };
        let folder = std::env::temp_dir();
        copy().with_context(|| {
            format!("cannot keep a copy of the input in {} (TMPDIR)", folder.display())
        })
    }
}

impl Read for SharedFile {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.offset))?;
        file.read(out).inspect(|&len| self.offset += len as u64)
    }
}
