//! Where a job saves its summaries.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use topsketch_engine::spec::Spelling;
use topsketch_input::Report;

/// The file to save to, or `None` for standard output. It is tested before the work starts, so that
/// no long count is lost to a typing error.
pub struct Destination(Option<PathBuf>);

impl Destination {
    /// `-` is standard output.
    pub fn new(path: &Path, spelling: Spelling) -> Result<Self> {
        if path == "-" {
            ensure!(
                !io::stdout().is_terminal(),
                spelling.fill("a saved summary is not text; give {save} a file, or a pipe")
            );
            return Ok(Self(None));
        }
        ensure!(!path.is_dir(), "cannot save to {}: it is a folder", path.display());
        let destination = Self(Some(path.into()));
        destination.with_path(|path| Ok(Self::beside(path).map(drop)?))?;
        Ok(destination)
    }

    pub fn is_standard_output(&self) -> bool {
        self.0.is_none()
    }

    /// Replaces the file all at once, so that a failure leaves the old one whole.
    pub fn write(&self, content: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let write = |out: &mut dyn Write| {
            let mut out = BufWriter::with_capacity(64 << 10, out);
            content(&mut out)?;
            Ok(out.flush()?)
        };
        if self.is_standard_output() {
            return write(&mut io::stdout());
        }
        self.with_path(|path| {
            let Some(mut file) = Self::beside(path)? else {
                return write(&mut File::create(path)?);
            };
            if let Ok(old) = path.metadata() {
                file.as_file().set_permissions(old.permissions())?;
            }
            write(file.as_file_mut())?;
            file.as_file().sync_all()?;
            Ok(file.persist(path).map(drop).map_err(|error| error.error)?)
        })
    }

    /// Saves nothing if only a part of the input was read, since the saved summary could not show
    /// that.
    pub fn write_if_whole(
        &self,
        report: &mut Report,
        stopped_early: bool,
        content: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        if stopped_early || !report.cut.is_empty() {
            report.notes.insert(0, "nothing is saved, since not all of the input was read".into());
            return Ok(());
        }
        self.write(content)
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

    fn with_path(&self, work: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        self.0.as_ref().map_or(Ok(()), |path| {
            // A link keeps pointing at its file.
            work(path.canonicalize().as_ref().unwrap_or(path))
                .with_context(|| format!("cannot save to {}", path.display()))
        })
    }
}
