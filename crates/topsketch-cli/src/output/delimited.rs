//! A line of TSV or CSV.

use std::io::{self, Write};

use bstr::ByteSlice;

/// Backslashes, tabs and line ends are escaped, so that a field can hold any bytes.
pub fn tsv(out: &mut impl Write, fields: &[Vec<u8>], is_terminal: bool) -> io::Result<()> {
    for (at, field) in fields.iter().enumerate() {
        let field = field
            .replace(br"\", br"\\")
            .replace(b"\t", br"\t")
            .replace(b"\n", br"\n")
            .replace(b"\r", br"\r");
        out.write_all(&harmless(field, is_terminal))?;
        out.write_all(if at + 1 < fields.len() { b"\t" } else { b"\n" })?;
    }
    Ok(())
}

/// A field that a spreadsheet would run as a formula gets a `'` before it. So does one that looks as
/// if it had got one, which keeps the change reversible.
pub fn csv(out: &mut impl Write, fields: &[Vec<u8>], is_terminal: bool) -> io::Result<()> {
    let guarded = fields.iter().map(|field| {
        let is_number =
            field.to_str().is_ok_and(|text| text.parse::<f64>().is_ok_and(f64::is_finite));
        let first = field.iter().find(|byte| !b"' ".contains(byte));
        let acts = first.is_some_and(|byte| b"=+-@\t\r\n".contains(byte)) && !is_number;
        harmless([&b"'"[..usize::from(acts)], field].concat(), is_terminal)
    });
    let mut line = csv::WriterBuilder::new().buffer_capacity(256).from_writer(Vec::new());
    line.write_record(guarded)?;
    out.write_all(&line.into_inner().map_err(|error| error.into_error())?)
}

fn harmless(field: Vec<u8>, is_terminal: bool) -> Vec<u8> {
    if is_terminal { super::text::for_terminal(&field).into() } else { field }
}
