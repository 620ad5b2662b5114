//! Reads and writes the files.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use topsketch::{Bundle, Header, KeyType, Summary};
use topsketch_input::Report;

use crate::ending::note;

/// Spark's bytes have no mark but their version.
const SPARK_START: &[u8] = &[0, 0, 0, 1];

pub struct SavedFile {
    pub name: String,
    pub bytes: Vec<u8>,
    /// `None` for Spark's bytes.
    pub header: Option<Header>,
}

impl SavedFile {
    /// `-` is standard input.
    pub fn read(path: &Path) -> Result<Self> {
        let name = if path == "-" { "standard input".into() } else { path.display().to_string() };
        let read = || {
            let mut file: Box<dyn Read> =
                if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
            // A foreign file may be huge, and its start is enough to refuse it.
            let mut bytes = Vec::new();
            file.by_ref().take(16).read_to_end(&mut bytes)?;
            if bytes.starts_with(SPARK_START)
                || Header::read(&bytes) != Err(topsketch::Error::Foreign)
            {
                file.read_to_end(&mut bytes)?;
            }
            io::Result::Ok(bytes)
        };
        let bytes = read().with_context(|| format!("cannot read {name}"))?;
        let header = match Header::read(&bytes) {
            _ if bytes.starts_with(SPARK_START) => None,
            Err(topsketch::Error::Foreign) => {
                bail!("{name} is not a saved summary; `top --save` and `sketch --save` write those")
            }
            header => Some(header.with_context(|| name.clone())?),
        };
        Ok(Self { name, bytes, header })
    }

    /// Spark's bytes do not say, and pass for byte strings.
    pub fn key_type(&self) -> KeyType {
        self.header.map_or(KeyType::Bytes, |header| header.key_type)
    }

    pub fn bundle<S: Summary>(&self) -> Result<Bundle<S>> {
        ensure!(self.header.is_some(), "{} holds a plain Count-Min in Spark's layout", self.name);
        Bundle::from_bytes(&self.bytes).with_context(|| self.name.clone())
    }
}

/// Where to save. It is tried before the work starts, so that no long count is lost to a typing error.
pub struct Destination(Option<PathBuf>);

impl Destination {
    /// `-` is standard output.
    pub fn new(path: &Path) -> Result<Self> {
        if path == "-" {
            ensure!(
                !io::stdout().is_terminal(),
                "a saved summary is not text; give --save a file, or a pipe"
            );
            return Ok(Self(None));
        }
        ensure!(!path.is_dir(), "cannot save to {}: it is a folder", path.display());
        let destination = Self(Some(path.into()));
        destination.with_path(|path| Self::beside(path).map(drop))?;
        Ok(destination)
    }

    pub fn is_standard_output(&self) -> bool {
        self.0.is_none()
    }

    /// Replaces the file all at once, so that a failure leaves the old one whole.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        if self.is_standard_output() {
            return Ok(io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())?);
        }
        self.with_path(|path| {
            let Some(mut file) = Self::beside(path)? else { return std::fs::write(path, bytes) };
            if let Ok(old) = path.metadata() {
                file.as_file().set_permissions(old.permissions())?;
            }
            file.as_file_mut().write_all(bytes)?;
            file.as_file().sync_all()?;
            file.persist(path).map(drop).map_err(|error| error.error)
        })
    }

    /// A saved summary does not say that it is of a part, so one of a part is not saved.
    pub fn write_if_whole(
        &self,
        report: &Report,
        stopped_early: bool,
        bytes: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<()> {
        if stopped_early || !report.cut.is_empty() {
            note("nothing is saved, since not all of the input was read");
            return Ok(());
        }
        self.write(&bytes()?)
    }

    /// A new file in the same folder, unless `path` is a device or a pipe, which cannot be replaced.
    fn beside(path: &Path) -> io::Result<Option<tempfile::NamedTempFile>> {
        if path.exists() && !path.is_file() {
            return Ok(None);
        }
        let folder = path.parent().filter(|folder| *folder != "").unwrap_or(".".as_ref());
        tempfile::Builder::new()
            .prefix(".topsketch-")
            .make_in(folder, |path| File::create_new(path))
            .map(Some)
    }

    fn with_path(&self, work: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
        self.0.as_ref().map_or(Ok(()), |path| {
            // A link keeps pointing at its file.
            work(path.canonicalize().as_ref().unwrap_or(path))
                .with_context(|| format!("cannot save to {}", path.display()))
        })
    }
}
