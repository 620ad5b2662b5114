//! JSON that is all in memory, such as a request's body: its records, and their fields by name.

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use topsketch_engine::Strings;
use topsketch_engine::spec::usage;
use topsketch_engine::text::quoted;

use super::elements::{Piece, pieces};
use super::path;
use super::scanner::Scanner;
use crate::field::Field;
use crate::functions::Function;
use crate::number::Separators;
use crate::report::RecordError;

/// Gives `take` each record of an array or of a run of values, or what is wrong with it. After a broken
/// record in a run, each line is a record. Says whether the end of every record could be found.
pub fn for_each_record<E>(
    text: &[u8],
    mut take: impl FnMut(Result<&[u8], String>) -> Result<(), E>,
) -> Result<bool, E> {
    let mut scanner = Scanner::new(vec![Vec::new()]);
    let mut checked = |record| match scanner.scan(record, record.len()) {
        true if record.starts_with(b"{") => Ok(record),
        true => Err(format!("{} is not a JSON object", quoted(record))),
        false => Err(format!("{} is not valid JSON", quoted(record))),
    };
    let (is_array, mut open_arrays, mut taken) = (text.trim_ascii_start().starts_with(b"["), 0, 0);
    for (piece, end) in pieces(text) {
        match piece {
            Piece::Bracket(change) if is_array => open_arrays += change,
            Piece::Bracket(_) => break,
            Piece::Record(span) => match checked(&text[span]) {
                Err(_) if !is_array => break,
                record => take(record)?,
            },
        }
        taken = end;
    }
    let lines = text[taken..].split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let mut rest = lines.filter(|line| !line.is_empty());
    if is_array {
        return Ok(open_arrays == 0 && rest.next().is_none());
    }
    // With its line ends stripped, the rest of the text would pass for one broken record.
    if !text.trim_ascii().contains(&b'\n') && text[taken..].contains_str("}{") {
        return Ok(false);
    }
    rest.try_for_each(|line| take(checked(line))).map(|()| true)
}

/// A path with its functions, as `-f` takes it.
pub struct JsonField {
    pub written: String,
    path: String,
    functions: Vec<Function>,
    values: Strings,
    value: Vec<u8>,
    spare: Vec<u8>,
}

impl JsonField {
    pub fn parse(written: &str) -> Result<Self> {
        let field = Field::parse(written, |_| false);
        ensure!(
            !field.name.contains("[]"),
            usage("an event has one value of each field; name one element, as in [0]")
        );
        let (functions, (values, value, spare)) =
            (field.functions(Separators::Unknown)?, Default::default());
        Ok(Self {
            written: written.into(),
            path: field.name.into(),
            functions,
            values,
            value,
            spare,
        })
    }

    /// Reads it from a record that [`for_each_record`] gave, and says whether it has a value there.
    pub fn read(&mut self, record: &[u8]) -> Result<bool, String> {
        self.values.clear();
        if let Err(RecordError::Malformed(cause) | RecordError::NotSingleValue(cause)) =
            path::find(record, &self.path, &self.path, &mut self.values)
        {
            return Err(cause);
        }
        self.values.get(0).clone_into(&mut self.value);
        for function in &self.functions {
            self.spare.clear();
            function(&self.value, &mut self.spare);
            std::mem::swap(&mut self.value, &mut self.spare);
        }
        Ok(!self.value.is_empty())
    }

    /// What was last read. It is empty if the field was missing or null.
    pub fn value(&self) -> &[u8] {
        &self.value
    }
}
