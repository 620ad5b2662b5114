//! TSV and CSV. A run may print millions of rows, so a row of ordinary text allocates nothing.

use std::borrow::Cow;

use bstr::ByteSlice;
use topsketch::Label;

use super::Columns;
use crate::text::{for_terminal, split_key};
use crate::time;

#[derive(Clone, Copy)]
pub struct Delimited {
    pub is_csv: bool,
    /// Whether to escape what a terminal would act on.
    pub is_terminal: bool,
}

impl Delimited {
    /// Appends a line of `fields`.
    pub fn line(self, fields: impl IntoIterator<Item: AsRef<[u8]>>, out: &mut Vec<u8>) {
        fields.into_iter().for_each(|field| self.field(field.as_ref(), out));
        end_line(out);
    }

    /// `headings` are those of the columns before the label's.
    pub fn header(
        self,
        headings: &[&str],
        Columns { times, groups, keys }: &Columns,
        out: &mut Vec<u8>,
    ) {
        let times = if *times { &["start", "end"][..] } else { &[] };
        let ours = headings.iter().chain(times).copied();
        self.line(ours.chain(groups.iter().chain(keys).map(String::as_str)), out);
    }

    /// The columns that all rows of a chart share.
    pub(super) fn label(self, label: &Label, group: Option<&[u8]>, columns: &Columns) -> Vec<u8> {
        let mut out = Vec::new();
        if columns.times {
            let times = label.slice.map(|(start, end)| [start, end].map(time::show));
            times.unwrap_or_default().iter().for_each(|time| self.field(time.as_bytes(), &mut out));
        }
        let group = group.or(label.group.as_deref()).unwrap_or_default();
        self.compound(group, columns.groups.len(), &mut out);
        out
    }

    #[inline]
    pub(super) fn counts<const N: usize>(self, counts: [u64; N], out: &mut Vec<u8>) {
        for count in counts {
            self.plain(itoa::Buffer::new().format(count).as_bytes(), out);
        }
    }

    /// Each has all the digits that it takes to read back as the same float.
    pub(super) fn rises(self, rises: [f64; 2], out: &mut Vec<u8>) {
        for rise in rises {
            self.plain(rise.to_string().as_bytes(), out);
        }
    }

    #[inline]
    pub(super) fn end_row(
        self,
        certain: bool,
        label: &[u8],
        key: &[u8],
        columns: &Columns,
        out: &mut Vec<u8>,
    ) {
        self.plain(if certain { b"true" } else { b"false" }, out);
        out.extend_from_slice(label);
        self.compound(key, columns.keys.len(), out);
        end_line(out);
    }

    #[inline]
    fn compound(self, joined: &[u8], fields: usize, out: &mut Vec<u8>) {
        match fields {
            0 => {}
            1 => self.field(joined, out),
            _ => split_key(joined, fields).iter().for_each(|field| self.field(field, out)),
        }
    }

    /// Appends text that needs no escapes, and a separator.
    #[inline]
    fn plain(self, text: &[u8], out: &mut Vec<u8>) {
        out.extend_from_slice(text);
        out.push(if self.is_csv { b',' } else { b'\t' });
    }

    fn field(self, field: &[u8], out: &mut Vec<u8>) {
        let mut field = if self.is_csv { without_formula(field) } else { escaped(field) };
        if self.is_terminal {
            field = for_terminal(&field).into_bytes().into();
        }
        if self.is_csv && has_any(&field, *b",\"\n\r") {
            field = [&b"\""[..], &field.replace(b"\"", b"\"\""), b"\""].concat().into();
        }
        self.plain(&field, out);
    }
}

/// Makes the last separator a line end.
fn end_line(out: &mut Vec<u8>) {
    out.pop();
    out.push(b'\n');
}

/// It does not stop early, which lets the compiler compare many bytes at once.
#[inline]
fn has_any(field: &[u8], [a, b, c, d]: [u8; 4]) -> bool {
    let is_one = |byte: u8| (byte == a) | (byte == b) | (byte == c) | (byte == d);
    field.iter().fold(false, |found, &byte| found | is_one(byte))
}

/// TSV escapes backslashes, tabs and line ends, so that a field can hold any bytes.
fn escaped(field: &[u8]) -> Cow<'_, [u8]> {
    if !has_any(field, *b"\\\t\n\r") {
        return field.into();
    }
    let field = field.replace(br"\", br"\\").replace(b"\t", br"\t");
    field.replace(b"\n", br"\n").replace(b"\r", br"\r").into()
}

/// A field that a spreadsheet would run as a formula gets a `'` before it. So does one that looks as
/// if it had got one, which keeps the change reversible.
fn without_formula(field: &[u8]) -> Cow<'_, [u8]> {
    let is_number = || field.to_str().is_ok_and(|text| text.parse().is_ok_and(f64::is_finite));
    let first = field.iter().find(|byte| !b"' ".contains(byte));
    let acts = first.is_some_and(|byte| b"=+-@\t\r\n".contains(byte)) && !is_number();
    if acts { [b"'", field].concat().into() } else { field.into() }
}
