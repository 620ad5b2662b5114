//! `query`: bounds for keys, from a saved summary.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use topsketch::KeyType;
use topsketch_input::{MAX_KEY_BYTES, quoted};

use crate::arguments::SelectionArguments;
use crate::ending::usage;
use crate::output::{OutputArguments, Records};
use crate::saved::{self, KeySpelling, SavedFile};

#[derive(Args)]
pub struct Arguments {
    /// A saved summary or bundle, or Spark's Count-Min
    file: PathBuf,

    /// The keys. With none, a key a line from standard input
    #[arg(value_name = "KEY", allow_negative_numbers = true)]
    keys: Vec<OsString>,

    /// What the keys are. Spark's files do not record that, so they need it
    #[arg(long, value_enum, value_name = "TYPE")]
    key_type: Option<KeySpelling>,

    #[command(flatten)]
    output: OutputArguments,

    #[command(flatten)]
    selection: SelectionArguments,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { file, keys, key_type: spelling, output, selection } = arguments;
    if file == *"-" && keys.is_empty() {
        return Err(usage("the summary takes standard input, so the keys must be arguments"));
    }
    let (selection, file) = (selection.selection()?, SavedFile::read(&file)?);
    let saved = saved::load(&file, key_type(&file, spelling)?)?;
    if file.header.is_none() && spelling.is_none() {
        return Err(usage(format!(
            "{} is Spark's, which does not record its keys' type; give --key-type text or integer",
            file.name
        )));
    }
    let oracle = saved.oracle(&selection).with_context(|| file.name.clone())?;
    let mut records = Records::new(output.format());
    let answer = |key: &[u8], records: &mut Records| {
        let decoded = (spelling == Some(KeySpelling::Hex)).then(|| hex::decode(key)).transpose();
        let decoded =
            decoded.with_context(|| format!("the key {} is not hexadecimal", quoted(key)))?;
        let key = decoded.as_deref().unwrap_or(key);
        anyhow::Ok(records.print(Some(key), (oracle.answer)(key)?)?)
    };
    keys.iter().try_for_each(|key| answer(key.as_encoded_bytes(), &mut records))?;
    if keys.is_empty() {
        let (mut lines, mut line) = (BufReader::new(io::stdin()), Vec::new());
        for number in 1.. {
            // A program may wait for each answer before it sends the next key.
            if lines.buffer().is_empty() {
                records.flush()?;
            }
            line.clear();
            if lines.by_ref().take(MAX_KEY_BYTES as u64 + 2).read_until(b'\n', &mut line)? == 0 {
                break;
            }
            let key = without_line_end(
                line.strip_prefix("\u{feff}".as_bytes()).filter(|_| number == 1).unwrap_or(&line),
            );
            ensure!(
                key.len() <= MAX_KEY_BYTES,
                "standard input: line {number}: the key is longer than the limit of 1 MiB"
            );
            if !key.trim_ascii().is_empty() {
                answer(key, &mut records)
                    .with_context(|| format!("standard input: line {number}"))?;
            }
        }
    }
    Ok(records.finish(&oracle.legend)?)
}

/// The type to load the keys as.
fn key_type(file: &SavedFile, spelling: Option<KeySpelling>) -> Result<KeyType> {
    let holds_integers = matches!(file.key_type(), KeyType::Signed | KeyType::Unsigned);
    match spelling.map(|spelling| spelling == KeySpelling::Integer) {
        Some(true) if file.header.is_none() => Ok(KeyType::Signed),
        Some(integers) if integers != holds_integers => {
            Err(usage(format!("{} holds {}; leave --key-type out", file.name, file.key_type())))
        }
        _ => Ok(if holds_integers { file.key_type() } else { KeyType::Bytes }),
    }
}

fn without_line_end(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}
