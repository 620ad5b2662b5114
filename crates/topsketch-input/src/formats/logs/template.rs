//! Access logs that a format string describes. A variable's value runs to the text that follows it in
//! the string, so a line is read in one pass.

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use topsketch_engine::spec::usage;
use topsketch_engine::text::listed;

use super::format_string::Parts;
use super::standard_fields::{self, Getter, split_quoted};
use crate::address::first_host;
use crate::blocks::Block;
use crate::byte_search;
use crate::extract::{Output, Parser};
use crate::formats::lines::{LineEnds, Position};
use crate::options::Options;
use crate::parallel::Request;
use crate::plan::{Column, Schema};
use crate::prefix::Prefix;
use crate::report::{RecordError, Report};
use crate::stream::Stream;

/// The built-in formats, in the order in which they are tried. A line may have more text after its
/// format ends. Combined has no format string, since it has a reader of its own.
#[rustfmt::skip]
pub const BUILT_IN: &[(&str, Option<&str>)] = &[
    ("alb", Some(r#"$type $time_iso8601 $elb $remote_addr:$remote_port $target $request_processing_time $target_processing_time $response_processing_time $status $target_status $bytes_received $bytes_sent "$request" "$http_user_agent" $ssl_cipher $ssl_protocol $target_group "$trace_id" "$host""#)),
    ("elb", Some(r#"$time_iso8601 $elb $remote_addr:$remote_port $target $request_processing_time $target_processing_time $response_processing_time $status $target_status $bytes_received $bytes_sent "$request" "$http_user_agent""#)),
    ("s3", Some(r#"$owner $bucket [$time_local] $remote_addr $requester $request_id $operation $key "$request" $status $error $bytes_sent $object_size $total_time $turnaround_time "$http_referer" "$http_user_agent""#)),
    ("haproxy", Some(r#"$remote_addr:$remote_port [$time_local] $frontend $backend/$server $receive_time/$queue_time/$connect_time/$response_time/$total_time $status $bytes_sent $request_cookie $response_cookie $termination $connections $queues $captures"$request""#)),
    ("haproxy-tcp", Some("$remote_addr:$remote_port [$time_local] $frontend $backend/$server $queue_time/$connect_time/$total_time $bytes_sent $termination $connections $queues")),
    ("istio", Some(r#"[$time_iso8601] "$request" $status $flags $details $termination "$failure" $bytes_received $bytes_sent $duration $upstream_time "$http_x_forwarded_for" "$http_user_agent" "$request_id" "$host" "$upstream_host" $upstream_cluster $upstream_local_addr $server_addr $remote_addr:$remote_port $server_name"#)),
    ("envoy", Some(r#"[$time_iso8601] "$request" $status $flags $bytes_received $bytes_sent $duration $upstream_time "$http_x_forwarded_for" "$http_user_agent" "$request_id" "$host" "$upstream_host""#)),
    ("combined", None),
    ("traefik", Some(r#"$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent" $request_number "$router" "$server_url" ${duration}ms"#)),
];

pub fn log_format_names() -> impl Iterator<Item = &'static str> {
    BUILT_IN.iter().map(|(name, _)| *name)
}

/// What a variable's value must look like. Without such checks a line of another format could fit by chance.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Any,
    Number,
    Host,
    Time,
}

#[derive(Clone)]
struct Variable {
    shape: Shape,
    is_quoted: bool,
    /// Whether a blank and a quote follow it. S3 and Traefik write a bare `-` in the place of those quotes.
    is_before_quote: bool,
    blanks: usize,
    /// The text after it, without its own closing quote or the opening one after such a blank.
    end: Vec<u8>,
}

#[derive(Clone)]
pub struct Template {
    start: Vec<u8>,
    variables: Vec<Variable>,
    names: Vec<String>,
    prefix: Option<Prefix>,
}

impl Template {
    /// Parses a format string or the name of a built-in format. Returns `None` for Combined.
    pub fn given(given: &str, options: &Options) -> Result<Option<Self>> {
        let name = if given.eq_ignore_ascii_case("common") { "combined" } else { given };
        let built_in = BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let Some(format) = built_in.map_or(Some(given), |(_, format)| *format) else {
            return Ok(None);
        };
        let place = || {
            format!(
                "{} takes a format string or one of {}",
                options.spell("log_format"),
                listed(log_format_names())
            )
        };
        Self::new(format).with_context(place).map(Some).map_err(usage)
    }

    pub fn new(format: &str) -> Result<Self> {
        let Parts { texts, variables: names, blanks } = Parts::parse(format)?;
        let mut variables = Vec::new();
        for (at, name) in names.iter().enumerate() {
            let end = &texts[at + 1];
            if let Some(next) =
                names.get(at + 1).filter(|next| end.is_empty() && !next.ends_with("uri"))
            {
                bail!(
                    "no text separates ${name} from ${next}, so they cannot be told apart; write one variable for both"
                );
            }
            let shape = match &name[..] {
                "status" | "body_bytes_sent" | "bytes_sent" | "bytes_received" | "remote_port"
                | "total_time" | "request_number" => Shape::Number,
                "remote_addr" => Shape::Host,
                "time_local" | "time_iso8601" => Shape::Time,
                _ => Shape::Any,
            };
            let blanks = if end.starts_with(' ') || end.is_empty() { blanks[at] } else { 0 };
            let is_quoted = |at: usize| {
                texts[at].ends_with('"')
                    && texts.get(at + 1).is_some_and(|end| end.starts_with('"'))
            };
            let is_before_quote = is_quoted(at + 1) && end.ends_with(" \"");
            let end = &end[usize::from(is_quoted(at))..end.len() - usize::from(is_before_quote)];
            variables.push(Variable {
                shape,
                is_quoted: is_quoted(at),
                is_before_quote,
                blanks,
                end: end.as_bytes().into(),
            });
        }
        Ok(Self { start: texts[0].as_bytes().into(), variables, names, prefix: None })
    }

    /// Makes the template skip a logger's prefix, if the first lines fit it behind one.
    pub fn fitted_to(self, head: &[u8]) -> Self {
        let prefix = Prefix::new();
        let is_behind = |line: &[u8]| prefix.len(line) > 0 && self.fits(prefix.strip(line));
        Self { prefix: head.lines().any(is_behind).then(|| prefix.clone()), ..self }
    }

    pub fn fits(&self, line: &[u8]) -> bool {
        self.split(line, &mut Vec::new()).is_ok()
    }

    pub fn has(&self, field: &str) -> bool {
        standard_fields::find(field, &self.names).is_some()
    }

    /// Splits `line` into `cells`. The error is the index of the first variable that does not fit.
    fn split<'l>(&self, line: &'l [u8], cells: &mut Vec<&'l [u8]>) -> Result<(), usize> {
        cells.clear();
        let line = self.prefix.as_ref().map_or(line, |prefix| prefix.strip(line));
        let mut rest = line.strip_prefix(&self.start[..]).ok_or(0usize)?;
        for (at, variable) in self.variables.iter().enumerate() {
            let opens = at > 0 && self.variables[at - 1].is_before_quote;
            let is_bare = opens && rest.starts_with(b"-");
            if opens && !is_bare {
                rest = rest.strip_prefix(b"\"").ok_or(at)?;
            }
            let value;
            (value, rest) =
                variable.split(rest, at + 1 == self.variables.len(), is_bare).ok_or(at)?;
            cells.push(value);
        }
        Ok(())
    }

    pub fn read(self, stream: Stream, request: &Request) -> Result<Report> {
        let has = |field: &str| self.has(field);
        let plan = request.plan(Schema {
            time: Some("time").filter(|time| has(time)),
            ..Schema::new(&has, &|| standard_fields::overview(has, &self.names))
        })?;
        let getter = |column: &Column| match *column {
            Column::Whole => Ok(Getter::Numbered(Position::Line)),
            Column::Field(field) => standard_fields::find(field, &self.names)
                .map_or_else(|| standard_fields::fail_on_unknown_field(field, &self.names), Ok),
        };
        let getters = plan.columns.iter().map(getter).collect::<Result<_>>()?;
        request.job(&plan).run_text(stream, LineEnds::RECORDS, 0, Lines { template: self, getters })
    }
}

impl Variable {
    /// Its value at the start of `text`, and what follows the text after it.
    #[inline]
    fn split<'l>(
        &self,
        text: &'l [u8],
        is_last: bool,
        is_bare: bool,
    ) -> Option<(&'l [u8], &'l [u8])> {
        let blank = |from: usize| byte_search::find(text, from.min(text.len()), [b' ']);
        let from = (0..self.blanks).fold(0, |from, _| text.len().min(blank(from) + 1));
        let len = match (&self.end[..], self.shape) {
            _ if is_bare => 1,
            _ if self.is_quoted => split_quoted(text).0.len(),
            (b" ", _) if self.is_before_quote && !text[blank(from)..].starts_with(b" - ") => {
                from + text[from..].find(" \"")?
            }
            ([], Shape::Any) if is_last => text.len(),
            ([], _) if is_last => blank(from),
            ([], _) => text.find_byte(b'/')?,
            // An IPv6 address has colons of its own before its port's.
            (b":", Shape::Host) => text[..blank(0)].rfind_byte(b':')?,
            (b" ", _) => {
                // nginx writes a list as `a, b`, and upstreams that follow a redirect as `a : b`.
                let mut end = blank(from);
                while end < text.len()
                    && (text[..end].ends_with(b",")
                        || text[..end].ends_with(b" :")
                        || text[end..].starts_with(b" : "))
                {
                    end = blank(end + 1);
                }
                end
            }
            (end, _) => from + text[from..].find(end)?,
        };
        let (value, rest) = text.split_at(len);
        let is_valid = match self.shape {
            Shape::Any => true,
            Shape::Number => {
                !value.is_empty()
                    && value.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'+'))
            }
            Shape::Host => value == b"-" || standard_fields::is_host(first_host(value)),
            Shape::Time => value.first().is_some_and(u8::is_ascii_digit) && value.contains(&b':'),
        };
        // Syslog cuts a long line, which then lacks its last quote.
        let rest = rest[rest.len().min(usize::from(self.is_quoted && !is_bare))..]
            .strip_prefix(&self.end[..]);
        Some((value, rest.filter(|_| is_valid)?))
    }
}

#[derive(Clone)]
struct Lines {
    template: Template,
    getters: Vec<Getter>,
}

impl Parser<Block> for Lines {
    fn parse(&mut self, block: &mut Block, out: &mut Output) -> Result<()> {
        let (has_names, mut cells) =
            (self.getters.iter().any(|getter| matches!(getter, Getter::Cell(..))), Vec::new());
        byte_search::for_each_line(&block.bytes, |start, end| {
            let (line, place) = (&block.bytes[start..end], || block.place(start));
            if has_names && let Err(at) = self.template.split(line, &mut cells) {
                let (name, option) =
                    (&self.template.names[at], out.plan.options.spell("log_format"));
                return out.skip(
                    RecordError::Malformed(format!(
                        "it does not fit the log's format at ${name}; see {option}"
                    )),
                    place,
                );
            }
            let value = |column: usize| match self.getters[column] {
                Getter::Numbered(position) => position.of(line),
                Getter::Cell(at, part) => part(cells[at]),
            };
            out.record(value, None, place)
        })
    }
}
