//! Logs in which a line names the fields of those after it: W3C's extended format (IIS, CloudFront),
//! Zeek's, and AWS's VPC flow logs. Another such line may change the fields at any point.

use anyhow::Result;
use bstr::ByteSlice;
use topsketch_engine::Strings;

use super::standard_fields::{self, Getter};
use crate::blocks::{Block, Boundary};
use crate::byte_search;
use crate::extract::{Output, Parser};
use crate::formats::lines::{LineEnds, Position};
use crate::parallel::Request;
use crate::plan::{Column, Schema};
use crate::report::{RecordError, Report};
use crate::stream::Stream;

const DIRECTIVES: [&str; 2] = ["#Fields:", "#fields\t"];

/// What a flow log has unless its owner chose otherwise. CloudWatch's exports have no header.
const FLOW_FIELDS: &str = "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end action log-status";
const FLOW_MARKS: [&str; 4] = ["srcaddr", "dstaddr", "interface-id", "log-status"];

#[derive(Clone)]
pub struct Dialect {
    /// Text that only a header line has.
    mark: &'static str,
    first_header: Vec<u8>,
}

/// Whether the text starts with comments, of which one names its fields.
pub fn has_directives(head: &[u8]) -> bool {
    Dialect::of(head).is_some_and(|dialect| dialect.has_comments())
}

impl Dialect {
    pub fn of(head: &[u8]) -> Option<Self> {
        let mut lines = head.lines().filter(|line| !line.trim_ascii().is_empty()).peekable();
        let first = *lines.peek()?;
        let found = |mark, line: &[u8]| Self { mark, first_header: line.into() };
        let directive = |line: &[u8]| {
            DIRECTIVES
                .into_iter()
                .find(|mark| line.starts_with_str(mark))
                .map(|mark| found(mark, line))
        };
        if first.starts_with(b"#") {
            return lines.take_while(|line| line.starts_with(b"#")).find_map(directive);
        }
        let words: Vec<_> = first.split_str(" ").take(100).collect();
        let is_name = |word: &&[u8]| word.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'-'));
        match (FLOW_MARKS.into_iter().find(|mark| words.contains(&mark.as_bytes())), &words[..]) {
            (Some(mark), [_, _, ..]) if words.iter().all(is_name) => Some(found(mark, first)),
            (_, [b"2", _, interface, ..])
                if words.len() == 14 && interface.starts_with(b"eni-") =>
            {
                Some(found(FLOW_MARKS[0], FLOW_FIELDS.as_bytes()))
            }
            _ => None,
        }
    }

    fn has_comments(&self) -> bool {
        self.mark.starts_with('#')
    }

    fn is_header(&self, line: &[u8]) -> bool {
        match self.has_comments() {
            true => line.starts_with_str(self.mark),
            false => !line.iter().any(u8::is_ascii_digit) && line.contains_str(self.mark),
        }
    }

    fn names(&self, header: &[u8]) -> Vec<String> {
        let names = header[if self.has_comments() { self.mark.len() } else { 0 }..].to_str_lossy();
        names
            .split([' ', '\t', ',', '\r'])
            .filter(|name| !name.is_empty())
            .map(String::from)
            .collect()
    }

    pub fn read(self, mut stream: Stream, request: &Request) -> Result<Report> {
        let later = stream.head().text.lines().filter(|line| self.is_header(line));
        let headers: Vec<_> = [&self.first_header[..]]
            .into_iter()
            .chain(later)
            .map(|line| self.names(line))
            .collect();
        let has = |field: &str| headers.iter().any(|names| Value::find(field, names).is_some());
        let plan = request.plan(Schema {
            time: Some("time").filter(|time| has(time)),
            ..Schema::new(&has, &|| standard_fields::overview(has, &headers[0]))
        })?;
        if let Some(field) = plan.fields().find(|field| !has(field)) {
            return standard_fields::fail_on_unknown_field(field, &headers[0]);
        }
        request.job(&plan).run_text(stream, self.clone(), 0, self)
    }
}

impl Boundary for Dialect {
    const STARTS_AT_ANY_LINE: bool = false;

    fn last_end(&mut self, text: &[u8]) -> Option<usize> {
        { LineEnds::RECORDS }.last_end(text)
    }

    fn last_header<'t>(&self, text: &'t [u8]) -> Option<&'t [u8]> {
        text.find(self.mark)?;
        text.lines().rfind(|line| self.is_header(line))
    }
}

#[derive(Clone, Copy)]
enum Value {
    One(Getter),
    /// W3C has the date and the time of day apart, in UTC, and likewise a URL's path and query.
    Time(usize, usize),
    Url(usize, usize),
}

impl Value {
    fn find(field: &str, names: &[String]) -> Option<Self> {
        let place = |name: &str| names.iter().position(|own| own.eq_ignore_ascii_case(name));
        let joined = match &field.trim().to_lowercase()[..] {
            "time" => place("date").zip(place("time")).map(|(date, time)| Self::Time(date, time)),
            "url" => place("cs-uri-stem")
                .zip(place("cs-uri-query"))
                .map(|(path, query)| Self::Url(path, query)),
            _ => None,
        };
        joined.or(standard_fields::find(field, names).map(Self::One))
    }

    fn push(self, line: &[u8], cells: &[&[u8]], out: &mut Vec<u8>) {
        let cell = |at: usize| {
            cells
                .get(at)
                .copied()
                .filter(|cell| !matches!(*cell, b"-" | b"(empty)"))
                .unwrap_or_default()
        };
        let parts: [&[u8]; 4] = match self {
            Self::One(Getter::Numbered(Position::Line)) => [line, b"", b"", b""],
            Self::One(Getter::Numbered(Position::At(at))) => [cell(at), b"", b"", b""],
            Self::One(Getter::Numbered(Position::Last)) => [cell(cells.len() - 1), b"", b"", b""],
            Self::One(Getter::Cell(at, part)) => [part(cell(at)), b"", b"", b""],
            Self::Time(date, time) => [cells[date], b"T", cells[time], b"Z"],
            Self::Url(path, query) => {
                [cell(path), if cell(query).is_empty() { b"" } else { b"?" }, cell(query), b""]
            }
        };
        parts.into_iter().for_each(|part| out.extend_from_slice(part));
    }
}

/// What a header says of the lines after it.
struct Layout {
    width: usize,
    /// What is between cells unless a line has tabs. CloudFront's header has blanks, and its lines tabs.
    separator: u8,
    values: Vec<Option<Value>>,
}

impl Layout {
    fn new(dialect: &Dialect, header: &[u8], columns: &[Column]) -> Self {
        let names = dialect.names(header);
        let values = columns
            .iter()
            .map(|column| Value::find(column.name().unwrap_or("0"), &names))
            .collect();
        Self {
            width: names.len(),
            separator: if header.contains(&b',') { b',' } else { b' ' },
            values,
        }
    }

    fn split<'l>(&self, line: &'l [u8], cells: &mut Vec<&'l [u8]>) {
        cells.clear();
        let separator = if line.find_byte(b'\t').is_some() { b'\t' } else { self.separator };
        let (line, mut start) = (if separator == b' ' { line.trim_ascii_end() } else { line }, 0);
        while start <= line.len() {
            let is_quoted =
                separator != b'\t' && line.get(start) == Some(&b'"') && line.len() > start + 1;
            let close = is_quoted.then(|| {
                line[start + 1..]
                    .find([b'"', separator])
                    .map_or(line.len() - 1, |at| start + 1 + at)
            });
            let end = close
                .map_or_else(|| byte_search::find(line, start, [separator]), |close| close + 1);
            cells.push(close.map_or(&line[start..end], |close| &line[start + 1..close]));
            start = end + 1;
        }
    }
}

impl Parser<Block> for Dialect {
    fn parse(&mut self, block: &mut Block, out: &mut Output) -> Result<()> {
        let columns = &out.plan.columns;
        let mut layout =
            Layout::new(self, block.header.as_deref().unwrap_or(&self.first_header), columns);
        let (mut cells, mut values) = (Vec::new(), Strings::default());
        byte_search::for_each_line(&block.bytes, |start, end| {
            let (line, place) = (&block.bytes[start..end], || block.place(start));
            if self.is_header(line) {
                layout = Layout::new(self, line, columns);
                return Ok(());
            }
            if line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line).starts_with(b"#") {
                return Ok(());
            }
            layout.split(line, &mut cells);
            if cells.len() != layout.width {
                return out.skip(
                    RecordError::Malformed(format!(
                        "the line has {} fields, and its header names {}",
                        cells.len(),
                        layout.width
                    )),
                    place,
                );
            }
            values.clear();
            for value in &layout.values {
                values.push_with(|out| {
                    if let Some(value) = value {
                        value.push(line, &cells, out)
                    }
                });
            }
            out.record(|column| values.get(column), None, place)
        })
    }
}
