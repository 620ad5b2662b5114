//! Works out a table's delimiter and header from its first lines.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use bstr::{ByteSlice, ByteVec};
use topsketch_engine::text::{listed, quoted};

use super::syntax::Syntax;
use crate::names::{clear_name, find_name, position};
use crate::options::Options;

const DELIMITERS: [u8; 4] = [b',', b'\t', b';', b'|'];

/// Checking a name takes a look at every other, so a very wide table is not listed whole.
const MAX_LISTED_COLUMNS: usize = 100;

struct Row {
    cells: Vec<String>,
    start: usize,
    end: usize,
}

impl Row {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }
}

/// The first lines, read with one delimiter. Empty rows are left out.
pub struct Table {
    pub syntax: Syntax,
    rows: Vec<Row>,
    /// The commonest number of cells, and how many rows have it.
    width: usize,
    regular: usize,
}

/// Where the data starts, and what its columns are.
pub struct Layout {
    pub syntax: Syntax,
    pub start: usize,
    pub names: Option<Vec<String>>,
    /// Each wanted field's index.
    pub columns: Vec<usize>,
    /// Lines above the header that are not empty.
    pub titles: usize,
    /// The header's span, if a later row that repeats it is certain not to be data.
    pub header: Option<std::ops::Range<usize>>,
}

impl Table {
    fn read(head: &[u8], from: usize, syntax: Syntax) -> Self {
        let table = Self::with(head, from, syntax);
        let wide = || table.rows.iter().filter(|row| row.cells.len() > 1);
        let is_padded =
            |row: &Row| row.cells[1..].iter().all(|cell| cell.is_empty() || cell.starts_with(' '));
        let padded =
            syntax.delimiter != b' ' && wide().any(|row| row.filled() > 1) && wide().all(is_padded);
        if padded { Self::with(head, from, syntax.with_padding(true)) } else { table }
    }

    fn with(head: &[u8], mut start: usize, syntax: Syntax) -> Self {
        let (mut rows, mut fields, mut widths) = (Vec::new(), Vec::new(), BTreeMap::new());
        while start < head.len() {
            let end = syntax.record(head, start, &mut fields).0;
            let cells = fields.iter().map(|field| {
                let mut cell = Vec::new();
                syntax.unescape(head, field, &mut cell);
                cell.into_string_lossy()
            });
            let row =
                Row { cells: cells.collect(), start: std::mem::replace(&mut start, end), end };
            if row.filled() > 0 {
                *widths.entry(row.cells.len()).or_insert(0) += 1;
                rows.push(row);
            }
        }
        let (width, regular) = widths.into_iter().max_by_key(|&(_, rows)| rows).unwrap_or((1, 0));
        Self { syntax, rows, width, regular }
    }

    /// Reads `head` with each possible delimiter, and returns the tables with the likeliest first.
    /// `preferred` wins a tie.
    pub fn readings(head: &[u8], options: &Options, preferred: u8) -> Vec<Self> {
        let (declared, from) = separator_line(head).unzip();
        let delimiters = match options.delimiter.or(declared) {
            Some(only) => vec![only],
            None => [preferred]
                .into_iter()
                .chain(DELIMITERS.into_iter().filter(|&other| other != preferred))
                .collect(),
        };
        let mut tables: Vec<_> = delimiters
            .into_iter()
            .map(|one| Self::read(head, from.unwrap_or(0), Syntax::new(one, options)))
            .collect();
        tables.sort_by_key(|table| {
            std::cmp::Reverse(if table.width > 1 { table.regular } else { 0 })
        });
        tables
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Whether text of no known kind is a table, rather than prose that has commas.
    pub fn is_convincing(&self) -> bool {
        let inside_phrases = |row: &Row| {
            let first = &row.cells[0];
            first.contains(' ')
                && (!first.starts_with(|c: char| c.is_ascii_digit())
                    || first.contains(['[', '"', '(']))
        };
        // Log4j and Python write a time's milliseconds after a comma.
        let inside_time =
            |row: &&Row| match (row.cells[0].as_bytes(), row.cells.get(1).map(String::as_bytes)) {
                ([.., b':', _, _], Some([a, b, c, b' ' | b']', ..])) => {
                    [a, b, c].into_iter().all(u8::is_ascii_digit)
                }
                _ => false,
            };
        let is_log = self.syntax.delimiter == b','
            && 2 * self.rows.iter().filter(inside_time).count() > self.rows.len();
        let is_prose = self.syntax.delimiter != b'\t'
            && (self.syntax.padded || self.rows.iter().all(inside_phrases));
        self.width > 1 && 10 * self.regular >= 7 * self.rows.len() && !is_prose && !is_log
    }

    /// Whether the first row has words where all the others have numbers.
    pub fn shows_a_header(&self) -> bool {
        let is_number = |row: &Row, at: usize| {
            row.cells.get(at).is_some_and(|cell| cell.starts_with(|c: char| c.is_ascii_digit()))
        };
        let Some((first, rest @ [_, ..])) = self.rows[self.first_full_row()..].split_first() else {
            return false;
        };
        (0..self.width).any(|at| !is_number(first, at) && rest.iter().all(|row| is_number(row, at)))
    }

    /// A title has fewer cells than the table, or only its first one filled. Some programs end each
    /// row but the header with a delimiter, which adds no column.
    fn first_full_row(&self) -> usize {
        let mut last_cells = self.rows.iter().filter_map(|row| row.cells.get(self.width - 1));
        let width = self.width - usize::from(last_cells.all(|cell| cell.trim().is_empty()));
        let is_title = |row: &Row| {
            row.cells.len() < width || row.filled() == 1 && !row.cells[0].trim().is_empty()
        };
        self.rows.iter().position(|row| self.width == 1 || !is_title(row)).unwrap_or(0)
    }

    /// Rows that could be the header: those with more cells filled than any above. Data lower down
    /// may hold a field's name by chance. In a single column, an empty line sets a title apart.
    fn headers(&self) -> impl Iterator<Item = usize> {
        let gap =
            (1..self.rows.len().min(5)).find(|&at| self.rows[at].start > self.rows[at - 1].end);
        let stands_out = move |&at: &usize| {
            self.rows[..at].iter().all(|above| above.filled() < self.rows[at].filled())
                || self.width == 1 && gap == Some(at)
        };
        (0..self.rows.len()).filter(stands_out)
    }

    /// The layout in which `fields` are found, if there is one.
    pub fn layout(&self, fields: &[&str], has_header: bool) -> Result<Option<Layout>> {
        if !has_header {
            let columns = fields.iter().map(|field| {
                position(field).filter(|&at| self.rows.iter().any(|row| at < row.cells.len()))
            });
            let (start, columns) = (self.rows[0].start, columns.collect::<Option<_>>());
            return Ok(columns.map(|columns| Layout {
                syntax: self.syntax,
                start,
                names: None,
                columns,
                titles: 0,
                header: None,
            }));
        }
        let by_name = fields.iter().any(|field| position(field).is_none());
        // A title may be a field's name, so a row as wide as the table comes first.
        for titles in [self.first_full_row()].into_iter().chain(self.headers().filter(|_| by_name))
        {
            let Row { cells, start, end } = &self.rows[titles];
            let column = |field: &&str| match position(field).filter(|&at| at < cells.len()) {
                None => find_name(field, cells),
                numbered => Ok(numbered),
            };
            if let Some(columns) = fields.iter().map(column).collect::<Result<_>>()? {
                return Ok(Some(Layout {
                    syntax: self.syntax,
                    start: *end,
                    names: Some(cells.clone()),
                    columns,
                    titles,
                    header: (cells.len() > 1 && (by_name || self.shows_a_header()))
                        .then_some(*start..*end),
                }));
            }
        }
        Ok(None)
    }

    /// Whether a header has this name, or a row this number.
    pub fn has(&self, field: &str, has_header: bool) -> bool {
        !self.is_empty() && !matches!(self.layout(&[field], has_header), Ok(None))
    }

    pub fn names(&self) -> String {
        listed(self.rows[self.first_full_row()].cells.iter().map(|name| name.trim()))
    }

    /// A field for each column.
    pub fn fields(&self, has_header: bool) -> Vec<String> {
        let Some(header) = self.rows.get(self.first_full_row()) else { return Vec::new() };
        let name = |at: usize| {
            if has_header { clear_name(at, &header.cells) } else { (at + 1).to_string() }
        };
        (0..header.cells.len()).take(MAX_LISTED_COLUMNS).map(name).collect()
    }

    /// The error that says which of `fields` this table lacks.
    pub fn fail_on_unknown_field<T>(
        &self,
        fields: &[&str],
        has_header: bool,
        guessed: bool,
        options: &Options,
    ) -> Result<T> {
        let lacks = |field: &&&str| !matches!(self.layout(&[field], has_header), Ok(Some(_)));
        let field = quoted(fields.iter().find(lacks).unwrap_or(&fields[0]));
        let log = format!(". If it is a log, give its format with {}", options.spell("log_format"));
        if guessed && self.width == 1 {
            bail!(
                "there is no field {field}; plain text has no header, and its fields are numbered from 1, between blanks{log}"
            );
        }
        if !has_header {
            bail!(
                "there is no column {field}; without a header, the columns are numbered from 1 to {}",
                self.width
            );
        }
        bail!(
            "there is no column {field}; the columns are {}{}",
            self.names(),
            if guessed && !self.is_convincing() { &log } else { "" }
        )
    }
}

/// Excel's `sep=;` line: the delimiter, and where the next line starts.
pub fn separator_line(head: &[u8]) -> Option<(u8, usize)> {
    let line = head.lines_with_terminator().next()?;
    let text = line.trim_end_with(|end| end == '\r' || end == '\n');
    let text = text.strip_prefix(b"\"").unwrap_or(text);
    let (&delimiter, rest) =
        text.get(4..).filter(|_| text[..4].eq_ignore_ascii_case(b"sep="))?.split_first()?;
    rest.iter().all(|&byte| byte == b'"' || byte == delimiter).then_some((delimiter, line.len()))
}
