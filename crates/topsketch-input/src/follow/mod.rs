//! Reads a log as it grows and rotates, and reports its position in a form that survives a restart.
//!
//! A `bookmark` names a file by its identity and by what was read of it. `rotation` finds that file again,
//! under any name, and the files that came after it. Each is then a `growing` source of an ordinary scan.

mod bookmark;
mod growing;
mod rotation;

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
pub use bookmark::Bookmark;
use growing::Ending;
pub use growing::GrowingFile;
pub use rotation::is_rotated;
use rotation::{Next, Rotation};
use topsketch_engine::Events;

use crate::formats::arrival_times_note;
use crate::{Options, Progress, Report, Sink, Source, scan};

const POLL: Duration = Duration::from_millis(100);

/// After this many batches with no line end between them, the records are taken not to be lines.
const MAX_BATCHES: usize = 4096;

/// Up to this many bytes at a file's start may be a header that every file of the log has.
const HEADER_BYTES: u64 = 4096;

/// If this many lines at a file's start give no event, the user gets a note.
const LINES_WITHOUT_EVENTS: u64 = 10;

/// The bookmark of a log that has never been read: its present file is next, and no earlier one.
pub fn first_bookmark(path: &Path) -> Result<Bookmark> {
    Rotation::new(path).start().with_context(|| format!("cannot follow {}", path.display()))
}

/// Receives all the events up to a bookmark, and none after it.
pub type Take<'a> = &'a (dyn Fn(&[Events], &Bookmark) -> Result<()> + Sync);

/// Reads the log at `path` from a bookmark on, until `progress` is stopped. `tell`
/// gets what a user should know of each file.
pub fn follow(
    path: &Path,
    mut at: Bookmark,
    options: &Options,
    progress: &Progress,
    take: Take,
    tell: &(dyn Fn(Report) + Sync),
) -> Result<()> {
    let cannot = || format!("cannot follow {}", path.display());
    let (mut rotation, options) =
        (Rotation::new(path), Options { threads: NonZeroUsize::MIN, ..options.clone() });
    take(&[], &at)?;
    // The position stays until the first event, so that a misspelt field does not use up the log.
    let (has_events, has_backlog) = (AtomicBool::new(false), at.bytes == 0);
    let take: Take = &|batches, at| {
        let is_first = !batches.is_empty() && !has_events.swap(true, Relaxed);
        if is_first && has_backlog && progress.has_arrival_times() && !options.fields.is_empty() {
            let notes = vec![arrival_times_note(path.display(), &options)];
            tell(Report { notes, ..Report::default() });
        }
        if has_events.load(Relaxed) { take(batches, at) } else { Ok(()) }
    };
    let mut is_finished = false;
    while !progress.is_stopped() {
        let Next { file, is_lost } = rotation.next(&at, is_finished).with_context(cannot)?;
        if is_lost && !is_finished {
            let note = format!(
                "{} was rotated, and the old file is not beside it; any lines of it that were not yet read are lost",
                path.display()
            );
            tell(Report { notes: vec![note], ..Report::default() });
            is_finished = true;
        }
        let Some((file, start, lines)) = file else {
            std::thread::sleep(POLL);
            continue;
        };
        let growing = GrowingFile::new(file, path, start.bytes, progress);
        let warn = || {
            let note = format!(
                "the first lines of {} gave no event; check the names of the fields",
                path.display()
            );
            tell(Report { notes: vec![note], ..Report::default() });
        };
        let warn = (start.bytes == 0
            && at.bytes == 0
            && options.filters.is_empty()
            && options.since.is_none())
        .then_some(&warn as _);
        let sinks = [Mutex::new(Batches {
            held: Vec::new(),
            growing: &growing,
            at: start,
            lines,
            take,
            warn,
        })];
        let scanned =
            scan(&[Source::followed(path, growing.clone(), lines)], &options, &sinks, progress);
        let (ending, reached) =
            (growing.close(), sinks.map(|sink| sink.into_inner().map_or(start, |sink| sink.at))[0]);
        let mut report = match (scanned, &ending) {
            // A file that is cut off under its first lines can fail in any way.
            (Err(_), Some(Ending::Truncated)) if reached.bytes == start.bytes => Report::default(),
            (scanned, _) => scanned?,
        };
        if let Some(cut) = report.cut.pop().filter(|_| ending.is_none() && !progress.is_stopped()) {
            return Err(cut);
        }
        if let Some(Ending::Finished { unended: 1.. }) = ending {
            report.notes.push(format!(
                "{} was rotated in the middle of a line, which is left out",
                path.display()
            ));
        }
        report.notes.extend(report.suspicion.take().map(|error| format!("{error:#}")));
        tell(report);
        if ending != Some(Ending::Truncated) || growing.has_records() {
            (at, is_finished) = (reached, matches!(ending, Some(Ending::Finished { .. })));
        }
    }
    Ok(())
}

/// Holds events back until it is known which lines they came from.
struct Batches<'a> {
    held: Vec<Events>,
    growing: &'a GrowingFile,
    at: Bookmark,
    lines: u64,
    take: Take<'a>,
    /// Prints the note that no line gave an event. It is dropped at the first event.
    warn: Option<&'a (dyn Fn() + Sync)>,
}

impl Sink for Batches<'_> {
    fn accept(&mut self, events: &Events) -> Result<()> {
        self.held.push(events.clone());
        ensure!(
            self.held.len() < MAX_BATCHES,
            "its records do not end with its lines, so it cannot be followed"
        );
        Ok(())
    }

    fn reached(&mut self, lines: u64) -> Result<()> {
        if lines > self.lines {
            self.at.pass(&self.growing.take_lines(lines - self.lines));
            self.lines = lines;
            self.warn.take_if(|_| !self.held.is_empty());
            self.warn.take_if(|_| lines >= LINES_WITHOUT_EVENTS).inspect(|warn| warn());
            if !self.held.is_empty() || self.at.bytes > HEADER_BYTES {
                self.growing.note_records();
            }
            if self.growing.has_records() {
                (self.take)(&std::mem::take(&mut self.held), &self.at)?;
            }
        }
        Ok(())
    }
}
