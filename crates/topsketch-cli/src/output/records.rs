//! Prints flat records, for the commands whose answer is not a chart.

use std::io::{self, BufWriter, IsTerminal, Stdout, Write};

use serde_json::{Map, Value};

use super::text::{grouped, key_for_terminal};
use super::{Align, Format, Grid, delimited, json};

type Keyed = (Option<Vec<u8>>, Map<String, Value>);

pub struct Records {
    format: Format,
    out: BufWriter<Stdout>,
    is_terminal: bool,
    has_header: bool,
    /// A table needs all its rows before it can align any.
    held: Vec<Keyed>,
}

impl Records {
    pub fn new(format: Format) -> Self {
        let (out, is_terminal) = (BufWriter::new(io::stdout()), io::stdout().is_terminal());
        Self { format, out, is_terminal, has_header: false, held: Vec::new() }
    }

    pub fn single(format: Format, record: Value) -> io::Result<()> {
        let mut records = Self::new(format);
        records.print(None, record)?;
        records.finish("")
    }

    /// `record` is an object. The `key` comes first in JSON and a table, and last in TSV and CSV.
    pub fn print(&mut self, key: Option<&[u8]>, record: Value) -> io::Result<()> {
        let Value::Object(record) = record else { unreachable!("a record is an object") };
        let fields = || {
            record
                .values()
                .map(|value| plain(value).into_bytes())
                .chain(key.map(Vec::from))
                .collect::<Vec<_>>()
        };
        match self.format {
            Format::Table => self.held.push((key.map(Vec::from), record)),
            Format::Tsv => delimited::tsv(&mut self.out, &fields(), self.is_terminal)?,
            Format::Csv => {
                if !std::mem::replace(&mut self.has_header, true) {
                    let names: Vec<_> = record
                        .keys()
                        .map(String::as_str)
                        .chain(key.map(|_| "key"))
                        .map(Vec::from)
                        .collect();
                    delimited::csv(&mut self.out, &names, self.is_terminal)?;
                }
                delimited::csv(&mut self.out, &fields(), self.is_terminal)?;
            }
            Format::Json => {
                let mut object = Map::new();
                key.iter().for_each(|key| json::set_bytes(&mut object, "key", key));
                object.extend(record);
                json::write(&mut self.out, &object)?;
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
