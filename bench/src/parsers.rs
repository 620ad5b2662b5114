//! Our CSV and JSON scanners beside the libraries that they stand in for. Each reads one column of
//! the same file, on one thread.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};
use sonic_rs::JsonValueTrait;
use topsketch_engine::Events;
use topsketch_input::{Options, Progress, Sink, Source, scan};

use crate::hour::with_hour;
use crate::race::{Contender, Lap, race, timed};

const BUFFER: usize = 128 << 10;

/// Gives the bytes of all tracks in a file.
type Parser = fn(&Path) -> Result<usize>;

pub fn run() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [csv, json] = ["plays.csv", "plays.jsonl"].map(|name| folder.path().join(name));
    let bytes = with_hour::<str, _>(1.0, |hour| {
        let (mut csv, mut json) =
            (BufWriter::new(File::create(&csv)?), BufWriter::new(File::create(&json)?));
        writeln!(csv, "time,country,track,user")?;
        for (user, track) in hour.events.iter().enumerate() {
            writeln!(csv, "2026-03-01T10:00:00Z,DE,{track},{user}")?;
            writeln!(
                json,
                r#"{{"time":"2026-03-01T10:00:00Z","country":"DE","track":"{track}","user":{user}}}"#
            )?;
        }
        anyhow::Ok(hour.events.iter().map(|track| track.len()).sum::<usize>())
    })?;
    let libraries: [(_, [(_, Parser); 2]); 2] = [
        (&csv, [("csv", with_csv), ("simd-csv", with_simd_csv)]),
        (&json, [("serde_json", with_serde_json), ("sonic-rs", with_sonic)]),
    ];
    for (path, libraries) in libraries {
        let contender = |(name, parse): (&str, Parser)| {
            Contender::new(name, move || {
                let time = timed(|| assert_eq!(parse(path).expect("the file is valid"), bytes));
                Lap { time, remark: String::new(), counts: true }
            })
        };
        let title = format!("A column of {}", path.file_name().unwrap_or_default().display());
        race(&title, vec![(contender(("topsketch", ours)), None)], libraries.map(contender).into());
    }
    Ok(())
}

struct Lengths(usize);

impl Sink for Lengths {
    fn accept(&mut self, events: &Events) -> Result<()> {
        self.0 += events.keys.iter().map(<[u8]>::len).sum::<usize>();
        Ok(())
    }
}

fn ours(path: &Path) -> Result<usize> {
    let options = Options { fields: vec!["track".into()], ..Options::default() };
    let sinks = [Mutex::new(Lengths(0))];
    scan(&[Source::new(path)?], &options, &sinks, &Progress::default())?;
    Ok(sinks[0].lock().expect("nothing panicked").0)
}

fn with_csv(path: &Path) -> Result<usize> {
    let mut table = csv::ReaderBuilder::new().buffer_capacity(BUFFER).from_path(path)?;
    let (mut record, mut bytes) = (csv::ByteRecord::new(), 0);
    while table.read_byte_record(&mut record)? {
        bytes += record[2].len();
    }
    Ok(bytes)
}

fn with_simd_csv(path: &Path) -> Result<usize> {
    let mut table =
        simd_csv::ZeroCopyReaderBuilder::with_capacity(BUFFER).from_reader(File::open(path)?);
    let mut bytes = 0;
    while let Some(record) = table.read_byte_record()? {
        bytes += record.unescape(2).context("no track")?.len();
    }
    Ok(bytes)
}

fn each_line(path: &Path, track_bytes: impl Fn(&[u8]) -> Result<usize>) -> Result<usize> {
    let (mut lines, mut line, mut bytes) =
        (BufReader::with_capacity(BUFFER, File::open(path)?), Vec::new(), 0);
    while lines.read_until(b'\n', &mut line)? > 0 {
        bytes += track_bytes(&line)?;
        line.clear();
    }
    Ok(bytes)
}

fn with_serde_json(path: &Path) -> Result<usize> {
    #[derive(serde::Deserialize)]
    struct Play<'a> {
        track: &'a str,
    }
    each_line(path, |line| Ok(serde_json::from_slice::<Play>(line)?.track.len()))
}

fn with_sonic(path: &Path) -> Result<usize> {
    each_line(path, |line| Ok(sonic_rs::get(line, ["track"])?.as_str().context("no track")?.len()))
}
