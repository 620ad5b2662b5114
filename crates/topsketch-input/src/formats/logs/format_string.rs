//! Reads nginx's `log_format` and Apache's `LogFormat` strings. Apache's directives take the names of
//! nginx's variables.

use anyhow::{Context, Result, ensure};

const DIRECTIVES: [(char, &str); 28] = [
    ('a', "remote_addr"),
    ('h', "remote_addr"),
    ('A', "server_addr"),
    ('b', "body_bytes_sent"),
    ('B', "body_bytes_sent"),
    ('D', "microseconds"),
    ('f', "request_filename"),
    ('H', "server_protocol"),
    ('I', "request_length"),
    ('k', "connection_requests"),
    ('l', "ident"),
    ('L', "log_id"),
    ('m', "request_method"),
    ('O', "bytes_sent"),
    ('p', "server_port"),
    ('P', "pid"),
    ('q', "query_string"),
    ('r', "request"),
    ('R', "handler"),
    ('s', "status"),
    ('S', "bytes_transferred"),
    ('T', "request_time"),
    ('u', "remote_user"),
    ('U', "uri"),
    ('v', "server_name"),
    ('V', "host"),
    ('X', "connection_status"),
    ('t', "time_local"),
];

/// There is one more text than there are variables: before the first, and after each.
#[derive(Default)]
pub struct Parts {
    pub texts: Vec<String>,
    pub variables: Vec<String>,
    /// For each variable, how many blanks its value has.
    pub blanks: Vec<usize>,
}

impl Parts {
    pub fn parse(written: &str) -> Result<Self> {
        let format = without_directive(written).replace("\\\"", "\"").replace("\\t", "\t");
        let format =
            format.replace("%U%q", "%{request_uri}x").replace("$uri$is_args$args", "$request_uri");
        let is_nginx = format
            .split('$')
            .skip(1)
            .any(|rest| rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '{'));
        let (mut parts, mut rest) = (
            Self { texts: vec![String::new()], ..Self::default() },
            format.trim_end_matches("\\n"),
        );
        while let Some((text, after)) = rest.split_once(if is_nginx { '$' } else { '%' }) {
            parts.push_text(text);
            rest = if is_nginx { parts.push_variable(after) } else { parts.push_directive(after) }?;
        }
        parts.push_text(rest);
        ensure!(!parts.variables.is_empty(), "it has no $variable or %directive");
        Ok(parts)
    }

    fn push_text(&mut self, text: &str) {
        self.texts.last_mut().expect("there is a first text").push_str(text);
    }

    fn push(&mut self, name: &str, blanks: usize) {
        self.variables.push(name.into());
        self.blanks
            .push(blanks + usize::from(name == "time_local") + 2 * usize::from(name == "request"));
        self.texts.push(String::new());
    }

    /// Takes what follows a `$`, and gives the rest.
    fn push_variable<'f>(&mut self, text: &'f str) -> Result<&'f str> {
        let (name, rest) = match text.strip_prefix('{') {
            Some(inside) => inside.split_once('}').context("a ${ is not closed")?,
            None => text.split_at(
                text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len()),
            ),
        };
        ensure!(!name.is_empty(), "a $ has no name after it");
        self.push(name, 0);
        Ok(rest)
    }

    /// Takes what follows a `%`, and gives the rest.
    fn push_directive<'f>(&mut self, text: &'f str) -> Result<&'f str> {
        let text = text.trim_start_matches(|c: char| c.is_ascii_digit() || "<>!,".contains(c));
        let (argument, text) = match text.strip_prefix('{') {
            Some(inside) => inside.split_once('}').context("a %{ is not closed")?,
            None => ("", text),
        };
        let letter = text.chars().next().context("it ends with a lone %")?;
        let name = argument.to_lowercase().replace('-', "_");
        match (letter, argument) {
            ('%', _) => self.push_text("%"),
            ('t', "") => {
                self.push_text("[");
                self.push("time_local", 0);
                self.push_text("]");
            }
            ('t', _) if name.ends_with("_frac") => self.push(&name, 0),
            ('t', _) => self.push("time", argument.matches(' ').count()),
            ('p', "remote") => self.push("remote_port", 0),
            ('i', _) => self.push(&format!("http_{name}"), 0),
            ('o', _) => self.push(&format!("sent_http_{name}"), 0),
            ('C', _) => self.push(&format!("cookie_{name}"), 0),
            ('e' | 'n' | 'x' | 'c', _) => self.push(&name, 0),
            _ => {
                let known = DIRECTIVES.iter().find(|(known, _)| *known == letter);
                self.push(
                    known
                        .with_context(|| format!("%{letter} is not one of Apache's directives"))?
                        .1,
                    0,
                );
            }
        }
        Ok(&text[letter.len_utf8()..])
    }
}

/// The format in a line pasted from a server's configuration, where it is one quoted string or several.
fn without_directive(written: &str) -> String {
    let is_pasted = ["log_format ", "LogFormat ", "CustomLog ", "'"]
        .iter()
        .any(|start| written.trim_start().starts_with(start));
    if !is_pasted || !written.contains(['\'', '"']) {
        return written.into();
    }
    let (mut format, mut quote, mut chars) = (String::new(), None, written.chars());
    while let Some(next) = chars.next() {
        match (quote, next) {
            (None, '\'' | '"') => quote = Some(next),
            (None, _) => {}
            (Some(_), '\\') => format.extend(['\\'].into_iter().chain(chars.next())),
            (Some(open), _) if open == next => quote = None,
            _ => format.push(next),
        }
    }
    format
}
