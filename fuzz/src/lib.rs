//! What the fuzz targets share.

use std::ops::Range;
use std::sync::Mutex;

use anyhow::Result;
use tempfile::NamedTempFile;
use topsketch::Summary;
use topsketch_engine::Events;
use topsketch_input::{BrokenSeam, Options, Progress, Sink, Source, scan};

/// Each event's key and weight.
#[derive(Debug, Default, PartialEq)]
pub struct Read(pub Vec<(Vec<u8>, u64)>);

impl Sink for Read {
    fn accept(&mut self, events: &Events) -> Result<()> {
        self.0.extend((0..events.len()).map(|at| (events.keys.get(at).into(), events.weight(at))));
        Ok(())
    }
}

pub fn read(bytes: &[u8], options: &Options, part: Option<Range<u64>>) -> Result<Read> {
    let file = NamedTempFile::new()?;
    std::fs::write(&file, bytes)?;
    let mut source = Source::new(file.path())?;
    part.into_iter().try_for_each(|part| source.keep_part(part))?;
    let sinks = [Mutex::new(Read::default())];
    scan(&[source], options, &sinks, &Progress::default())?;
    let [sink] = sinks;
    Ok(sink.into_inner()?)
}

/// A file's two parts, wherever it is cut, give what the whole does.
pub fn check_parts(bytes: &[u8], options: &Options, cut: u16) {
    let Ok(whole) = read(bytes, options, None) else { return };
    let len = bytes.len() as u64;
    let cut = u64::from(cut) % len.max(1) + 1;
    let mut joined = match read(bytes, options, Some(0..cut)) {
        Err(error) if error.is::<BrokenSeam>() => return,
        first => first.expect("the whole was read"),
    };
    if cut < len {
        joined.0.extend(read(bytes, options, Some(cut..len)).expect("the whole was read").0);
    }
    assert_eq!(joined, whole);
}

/// Whatever loads must save, merge and count on like any other summary.
pub fn exercise<S: Summary<Key = [u8]>>(summary: &mut S) {
    let saved = summary.to_bytes();
    assert!(S::from_bytes(&saved).expect("it loads what it saved").to_bytes() == saved);
    _ = summary.merge(&summary.clone());
    let before = summary.bounds(b"key".as_slice());
    _ = summary.add_all((0..40u8).map(|byte| vec![byte; byte.into()]));
    let weight = u64::MAX - summary.total();
    summary.add(b"key".as_slice(), weight).expect("the total has room");
    let after = summary.bounds(b"key".as_slice());
    assert!(before.lower <= before.upper && after.lower <= after.upper && weight <= after.upper);
}
