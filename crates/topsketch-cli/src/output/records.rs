//! Prints flat records, for the commands whose answer is not a chart.

use std::io::{self, BufWriter, Stdout, Write};

use serde_json::{Map, Value};

use topsketch_engine::answer::delimited::Delimited;
use topsketch_engine::answer::json;
use topsketch_engine::text::{Align, Grid, grouped, key_for_terminal};

use super::Format;

type Keyed = (Option<Vec<u8>>, Map<String, Value>);

pub struct Records {
    format: Format,
    out: BufWriter<Stdout>,
    delimited: Delimited,
    has_header: bool,
    /// A table needs all its rows before it can align any.
    held: Vec<Keyed>,
}

impl Records {
    pub fn new(format: Format) -> Self {
        let (out, delimited) = (BufWriter::new(io::stdout()), format.delimited());
        Self { format, out, delimited, has_header: false, held: Vec::new() }
    }

    pub fn single(format: Format, record: Value) -> io::Result<()> {
        let mut records = Self::new(format);
        records.print(None, record)?;
        records.finish("")
    }

    /// `record` is an object. The `key` comes first in JSON and a table, and last in TSV and CSV.
    pub fn print(&mut self, key: Option<&[u8]>, record: Value) -> io::Result<()> {
        let Value::Object(record) = record else { unreachable!("a record is an object") };
        match self.format {
            Format::Table => self.held.push((key.map(Vec::from), record)),
            Format::Tsv | Format::Csv => {
                let mut lines = Vec::new();
                if self.format == Format::Csv && !std::mem::replace(&mut self.has_header, true) {
                    let names = record.keys().map(String::as_str).chain(key.map(|_| "key"));
                    self.delimited.line(names, &mut lines);
                }
                let values = record.values().map(|value| plain(value).into_bytes());
                self.delimited.line(values.chain(key.map(Vec::from)), &mut lines);
                self.out.write_all(&lines)?;
            }
            Format::Json => {
                let mut object = Map::new();
                if let Some((text, hex)) = key.map(json::text_and_hex) {
                    object.insert("key".into(), text.into());
                    object.extend(hex.map(|hex| ("key_hex".into(), hex.into())));
                }
                object.extend(record);
                json::write_line(&mut self.out, &object)?;
            }
        }
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    /// Ends the output. Only a table gets the `legend`.
    pub fn finish(mut self, legend: &str) -> io::Result<()> {
        let mut grid = Grid::default();
        match &self.held[..] {
            [] => return self.flush(),
            [(None, only)] => {
                let shown = || only.iter().filter(|(_, value)| !value.is_null());
                grid.column("", Align::Left, shown().map(|(name, _)| name.replace('_', " ")));
                grid.column("", Align::Left, shown().map(|(_, value)| readable(value)));
            }
            [(key, first), ..] => {
                if key.is_some() {
                    grid.column(
                        "key",
                        Align::Left,
                        self.held.iter().flat_map(|(key, _)| key).map(|key| key_for_terminal(key)),
                    );
                }
                for (name, value) in first {
                    let align = if value.is_string() { Align::Left } else { Align::Right };
                    grid.column(
                        &name.replace('_', " "),
                        align,
                        self.held.iter().map(|(_, record)| readable(&record[name])),
                    );
                }
            }
        }
        write!(self.out, "{}{legend}", grid.render().trim_start_matches('\n'))?;
        self.flush()
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn readable(value: &Value) -> String {
    match (value, value.as_u64(), value.as_f64()) {
        (_, Some(count), _) => grouped(count),
        (_, _, Some(float @ (0.0 | 1.0..))) => format!("{float:.1}"),
        (_, _, Some(float)) => format!("{float:.*}", (2.0 - float.log10().floor()) as usize),
        (Value::Bool(yes), ..) => (if *yes { "yes" } else { "no" }).into(),
        _ => key_for_terminal(plain(value).as_bytes()),
    }
}
