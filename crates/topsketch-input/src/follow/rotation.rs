//! Finds a log's files, and the one to read next.
//!
//! Counting a line twice is worse than missing it. So a file counts as a later one of the log only if both
//! its name and its time say so.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::bookmark::{Bookmark, Match};
use super::growing::LogFile;

/// A copy younger than this may come from a `copytruncate` rotation that has not yet truncated the
/// original.
const FRESH: Duration = Duration::from_secs(2);

pub struct Rotation {
    path: PathBuf,
    /// The file that `path` last resolved to, through any links.
    target: PathBuf,
}

pub struct Next {
    /// The file, the bookmark to start at, and the number of lines before that. `None` if there is
    /// nothing to read yet.
    pub file: Option<(LogFile, Bookmark, u64)>,
    /// Whether the bookmark's file could not be found.
    pub is_lost: bool,
}

struct Entry {
    path: PathBuf,
    identity: u64,
    modified: SystemTime,
    /// For a name such as `access.log.2.gz` or `access-2026-03-01.log`: greater for a later file.
    order: Option<Vec<i64>>,
    /// Whether it may be a copy of the log, by its name.
    is_related: bool,
}

#[derive(Default)]
struct Listing {
    live: Option<Entry>,
    /// The other files of its folder. Of two forms of one file, the one that is not compressed is first.
    others: Vec<Entry>,
}

fn nanoseconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
}

/// A file's identity, which survives a rename. The creation time tells apart two files that have
/// had the same inode.
pub fn identity(metadata: &Metadata) -> u64 {
    let born = metadata.created().map_or(0, nanoseconds);
    #[cfg(unix)]
    let born = born ^ std::os::unix::fs::MetadataExt::ino(metadata).rotate_left(32);
    born
}

fn order(log: &str, name: &str) -> Option<Vec<i64>> {
    let name = [".gz", ".zst", ".bz2", ".xz"]
        .iter()
        .find_map(|end| name.strip_suffix(end))
        .unwrap_or(name);
    let within = || {
        let (stem, extension) = log.split_at(log.rfind('.')?);
        // `web-2.log` is more likely another log than an old `web.log`.
        name.strip_prefix(stem)?
            .strip_suffix(extension)
            .filter(|middle| middle.starts_with('.') || middle.len() > 6)
    };
    let suffix = name.strip_prefix(log).or_else(within)?.strip_prefix(['.', '-', '_'])?;
    let numbers = suffix
        .split(['.', '-', '_', ':', 'T'])
        .map(|number| number.parse::<u64>().ok()?.try_into().ok());
    let numbers: Vec<i64> = numbers.collect::<Option<_>>()?;
    match numbers[..] {
        [count] if suffix.len() < 4 => Some(vec![-count]),
        // A date or Unix seconds, and so not a port or an address.
        [1970..2200, _, ..] | [(197_001..), ..] => Some(numbers),
        _ => None,
    }
}

/// Whether `other` has a name that a rotation of `log` would give it.
pub fn is_rotated(log: &Path, other: &Path) -> bool {
    let [log_name, name] =
        [log, other].map(|path| path.file_name().unwrap_or_default().to_string_lossy());
    log.parent() == other.parent() && order(&log_name, &name).is_some()
}

impl Rotation {
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), target: path.into() }
    }

    /// The bookmark of a log that has never been read: its present file is next, and no earlier one.
    pub fn start(&mut self) -> Result<Bookmark> {
        Ok(Bookmark::at_start(0, self.list()?.newest()))
    }

    /// The file to read after a bookmark. If its own file `is_finished`, that is a later one.
    pub fn next(&mut self, at: &Bookmark, is_finished: bool) -> Result<Next> {
        let mut listing = self.list()?;
        // If files were renamed during the search, its result is discarded and it is repeated.
        loop {
            let (next, after) = (listing.next(at, is_finished), self.list()?);
            if listing.names().eq(after.names()) {
                return next;
            }
            listing = after;
        }
    }

    fn list(&mut self) -> io::Result<Listing> {
        self.target = self.path.canonicalize().or_else(|_| std::path::absolute(&self.target))?;
        let log = self.target.file_name().unwrap_or_default().to_string_lossy();
        let mut listing = Listing::default();
        let found = match fs::read_dir(self.target.parent().unwrap_or(&self.target)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(listing),
            found => found?,
        };
        for path in found.map(|found| found.map(|found| found.path())) {
            let path = path?;
            let Some(metadata) = path.symlink_metadata().ok().filter(Metadata::is_file) else {
                continue;
            };
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_live = path == self.target;
            let order = order(&log, &name);
            let is_related = order.is_some() || name.starts_with(&*log);
            let entry = Entry {
                identity: identity(&metadata),
                modified: metadata.modified()?,
                order,
                is_related,
                path,
            };
            if is_live { listing.live = Some(entry) } else { listing.others.push(entry) }
        }
        listing.others.sort_by(|a, b| (&a.order, &a.path).cmp(&(&b.order, &b.path)));
        Ok(listing)
    }
}

impl Listing {
    fn names(&self) -> impl Iterator<Item = (&Path, u64)> {
        let related = self.live.iter().chain(&self.others).filter(|entry| entry.is_related);
        related.map(|entry| (&*entry.path, entry.identity))
    }

    /// When a rotated file was last changed.
    fn newest(&self) -> u64 {
        let related = self.others.iter().filter(|entry| entry.is_related);
        related.map(|entry| nanoseconds(entry.modified)).max().unwrap_or(0)
    }

    /// The rotated files that come after the one of this `order`, from the oldest.
    fn later(&self, order: Option<&Vec<i64>>, since: u64) -> impl Iterator<Item = &Entry> {
        self.others.iter().filter(move |entry| {
            entry.order.as_ref() > order && nanoseconds(entry.modified) > since
        })
    }

    fn next(&self, at: &Bookmark, is_finished: bool) -> Result<Next> {
        let (found, is_lost) = match self.find(at, is_finished)? {
            Some((entry, Some((mut file, lines)))) => {
                file.is_superseded = entry.order.is_some()
                    && self.later(entry.order.as_ref(), at.since).next().is_some();
                let mut start = *at;
                start.identity = entry.identity;
                return Ok(Next { file: Some((file, start, lines)), is_lost: false });
            }
            Some((entry, None)) => (Some(entry), false),
            None => (None, at.bytes > 0),
        };
        let order = found.and_then(|entry| entry.order.as_ref());
        let live = self.live.as_ref().map(|entry| LogFile::new(&entry.path)).transpose()?;
        for entry in self.later(order, at.since).filter(|_| order.is_some() || at.bytes == 0) {
            let mut file = LogFile::new(&entry.path)?;
            let is_fresh = entry.modified.elapsed().is_ok_and(|age| age < FRESH);
            if is_fresh && live.as_ref().is_some_and(|live| live.head.starts_with(&file.head)) {
                return Ok(Next { file: None, is_lost });
            }
            if file.has_a_line() {
                file.is_superseded = self.later(entry.order.as_ref(), at.since).next().is_some();
                let passed = found.map_or(0, |found| {
                    nanoseconds(found.modified).min(nanoseconds(entry.modified) - 1)
                });
                let start = Bookmark::at_start(entry.identity, passed.max(at.since));
                return Ok(Next { file: Some((file, start, 0)), is_lost });
            }
        }
        let start = |file: LogFile| {
            let start = Bookmark::at_start(file.identity, self.newest());
            (file, start, 0)
        };
        Ok(Next { file: live.filter(LogFile::has_a_line).map(start), is_lost })
    }

    /// The bookmark's file, by its identity or else as a copy. If it may have more to read, it comes open,
    /// with the lines before the bookmark.
    #[expect(clippy::type_complexity, reason = "it has one caller, which takes it apart")]
    fn find(
        &self,
        at: &Bookmark,
        is_finished: bool,
    ) -> Result<Option<(&Entry, Option<(LogFile, u64)>)>> {
        if at.bytes == 0 {
            return Ok(None);
        }
        let is_same = |entry: &&Entry| entry.identity == at.identity;
        if let Some(entry) = self.others.iter().find(is_same).filter(|_| is_finished) {
            return Ok(Some((entry, None)));
        }
        let is_copy = |entry: &&Entry| {
            entry.is_related && nanoseconds(entry.modified) > at.since && !is_same(entry)
        };
        let mut shorter = None;
        for entry in self
            .live
            .iter()
            .chain(&self.others)
            .filter(is_same)
            .chain(self.others.iter().filter(is_copy))
        {
            let file = LogFile::new(&entry.path);
            // A file that is still being compressed cannot be read, and has a twin that can.
            let Ok((Ok(found), file)) =
                file.map(|file| (file.content().and_then(|content| at.compare(content)), file))
            else {
                continue;
            };
            match found {
                Match::Whole(lines) => {
                    return Ok(Some((entry, (!is_finished).then_some((file, lines)))));
                }
                // Lines were written, and read, between a copy and the truncation.
                Match::Shorter if !is_same(&entry) => shorter = shorter.or(Some((entry, None))),
                _ => {}
            }
        }
        Ok(shorter)
    }
}

#[cfg(test)]
mod tests {
    use super::order;

    #[test]
    fn names_tell_the_order_of_rotated_files() {
        for names in [
            ["web.log.10.gz", "web.log.2", "web.1.log"],
            ["web.log-20260228", "web-20260301.log.zst", "web.log-20260301-1"],
            ["web.log.2026-02-28", "web.log.2026-03-01_09", "web.log.2026-03-01_10"],
        ] {
            let orders = names.map(|name| order("web.log", name).unwrap());
            assert!(orders.is_sorted_by(|a, b| a < b), "{orders:?}");
        }
        for other in [
            "web.log",
            "web-2.log",
            "web.log.bak",
            "web.log.1.tmp",
            "web.log2",
            "webs.log.1",
            "web.log.8080",
            "web-10.0.0.1.log",
        ] {
            assert_eq!(order("web.log", other), None, "{other}");
        }
    }
}
