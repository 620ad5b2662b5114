//! What a job reads, and what to tell a user of how that went.

use std::path::{Path, PathBuf};

use anyhow::Result;
use topsketch_engine::spec::usage;
use topsketch_engine::text::{grouped, plural};
use topsketch_input::{Options, Report, Source};

use crate::Destination;

pub struct Input {
    pub sources: Vec<Source>,
    pub options: Options,
}

impl Input {
    /// With no files, it reads standard input.
    pub fn new(files: &[PathBuf], options: Options) -> Result<Self> {
        let files = if files.is_empty() { &["-".into()] } else { files };
        Ok(Self {
            sources: files.iter().map(|file| Source::new(file)).collect::<Result<_>>()?,
            options,
        })
    }

    /// Where to write, unless that would replace an input.
    pub fn destination(&self, path: &Path) -> Result<Destination> {
        if self.sources.iter().any(|source| source.is_at(path)) {
            return Err(usage(format!("{} is an input, and would be replaced", path.display())));
        }
        Destination::new(path, self.options.times.spelling)
    }

    pub fn has_pipe(&self) -> bool {
        self.sources.iter().any(|source| source.size().is_none())
    }
}

/// What a user should know of a scan: its guesses, and what it passed over.
pub fn remarks(report: &Report) -> Vec<String> {
    let mut remarks = report.notes.clone();
    if let Some(first) = report.malformed.first() {
        remarks.push(format!(
            "skipped {}; the first at {first}",
            plural(report.malformed.count, "malformed record")
        ));
    }
    if let Some(first) = report.empty.first() {
        remarks.push(format!(
            "left out {} with an empty or missing field; the first at {first}",
            plural(report.empty.count, "record")
        ));
    }
    if report.events == 0 && report.filtered > 0 {
        remarks.push(format!(
            "no record is left: the filters and the time range rule out all {}",
            grouped(report.filtered)
        ));
    } else if report.events == 0 && report.keyless > 0 {
        remarks.push(format!(
            "nothing was counted: no match, word or weight above 0 in {}",
            plural(report.keyless, "record")
        ));
    }
    remarks
}
