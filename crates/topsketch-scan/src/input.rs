//! A job's sources and options, and the notes that tell a user what was skipped.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use topsketch_engine::answer::Columns;
use topsketch_engine::spec::{Spelling, usage};
use topsketch_engine::text::{grouped, plural};
use topsketch_engine::time;
use topsketch_input::{Options, Report, Source, files_at};

use crate::Destination;

pub struct Input {
    pub sources: Vec<Source>,
    pub options: Options,
}

/// Where an input's events are.
pub enum Origin {
    Files(Vec<PathBuf>),
    Source(Source),
}

impl Input {
    pub fn of(origin: Origin, options: Options) -> Result<Self> {
        match origin {
            Origin::Files(files) => Self::new(&files, options),
            Origin::Source(source) => Ok(Self { sources: vec![source], options }),
        }
    }

    /// A folder stands for its files. With no files, it reads standard input.
    pub fn new(files: &[PathBuf], options: Options) -> Result<Self> {
        let (mut sources, standard_input) = (Vec::new(), ["-".into()]);
        for path in if files.is_empty() { &standard_input[..] } else { files } {
            let found = files_at(path)?;
            ensure!(!found.is_empty(), "the folder {} has no files to read", path.display());
            sources.extend(found.iter().map(|file| Source::new(file)).collect::<Result<Vec<_>>>()?);
        }
        Ok(Self { sources, options })
    }

    /// Where to write, unless that would replace an input.
    pub fn destination(&self, path: &Path) -> Result<Destination> {
        if self.sources.iter().any(|source| source.is_at(path)) {
            return Err(usage(format!("{} is an input, and would be replaced", path.display())));
        }
        Destination::new(path, self.options.times.spelling)
    }

    /// The headings of its keys and groups.
    pub(crate) fn columns(&self) -> Columns {
        let (options, mut columns) = (&self.options, Columns::default());
        if options.fields.len() > 1 && !options.words && options.capture.is_none() {
            columns.keys = options.fields.clone();
        }
        let groups = if options.by.len() == 1 { vec!["group".into()] } else { options.by.clone() };
        Columns { groups, ..columns }
    }

    pub fn has_pipe(&self) -> bool {
        self.sources.iter().any(|source| source.size().is_none())
    }
}

/// What a user should know of a scan: its guesses, and what it passed over.
pub fn remarks(report: &Report, spelling: Spelling) -> Vec<String> {
    let mut remarks = report.notes.clone();
    if let Some(first) = report.malformed.first() {
        let skipped = counts([
            (report.malformed.count - report.not_single_values, "malformed record", ""),
            (report.not_single_values, "record", " in which the field is an object or an array"),
        ]);
        remarks.push(format!("skipped {skipped}; the first at {first}"));
    }
    if let Some(first) = report.empty.first() {
        let left_out = counts([
            (report.empty_elements, "list element", ""),
            (report.empty.count - report.empty_elements, "record", ""),
        ]);
        remarks.push(format!(
            "left out {left_out} with an empty or missing field; the first at {first}"
        ));
    }
    if let Some(first) = report.headers.first() {
        remarks.push(format!(
            "left out {} of a header; the first at {first}",
            plural(report.headers.count, "repeat")
        ));
    }
    if let Some(first) = report.unmatched.first().filter(|_| report.events > 0) {
        let records = plural(report.unmatched.count, "record");
        remarks.push(format!("{} left out {records}; the first at {first}", spelling.of("match")));
    }
    if report.events == 0 && report.filtered > 0 {
        let times = report.ruled_out.map(|(first, last)| {
            format!("; the input's times run from {} to {}", time::show(first), time::show(last))
        });
        remarks.push(format!(
            "no record is left: the filters and the time range rule out all {}{}",
            grouped(report.filtered),
            times.unwrap_or_default()
        ));
    } else if report.events == 0 && report.keyless > 0 {
        remarks.push(format!(
            "nothing was counted: no match, word or weight above 0 in {}",
            plural(report.keyless, "record")
        ));
    }
    remarks
}

/// Writes each count that is not 0 with its noun and the words after that, joined by "and".
fn counts(kinds: [(u64, &str, &str); 2]) -> String {
    let present = kinds.into_iter().filter(|&(count, ..)| count > 0);
    Vec::from_iter(present.map(|(count, noun, rest)| plural(count, noun) + rest)).join(" and ")
}
