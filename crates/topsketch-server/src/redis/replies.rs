//! Replies, in RESP2 or RESP3.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use super::numbers::show_fraction;
use crate::charts::{Query, Snapshot};
use crate::error::{Reason, RequestError};

/// The text of an error reply.
pub struct Error(pub Cow<'static, [u8]>);

pub type Outcome<T = ()> = Result<T, Error>;

impl From<&'static str> for Error {
    fn from(text: &'static str) -> Self {
        Self(text.as_bytes().into())
    }
}

impl From<String> for Error {
    fn from(text: String) -> Self {
        Self(text.into_bytes().into())
    }
}

impl From<RequestError> for Error {
    fn from(RequestError { reason, message }: RequestError) -> Self {
        let code = match reason {
            Reason::Memory => "OOM",
            Reason::Disk => "MISCONF",
            _ => "ERR",
        };
        format!("{code} {message}").into()
    }
}

/// Work on a snapshot, whose answer is wanted as a reply.
pub type Job = (Snapshot, Arc<dyn Query>);

#[derive(Default)]
pub struct Replies {
    pub bytes: Vec<u8>,
    pub is_resp3: bool,
    /// Each with its place in `bytes`, and its protocol.
    jobs: Vec<(usize, bool, Job)>,
}

impl Replies {
    #[inline]
    fn head(&mut self, kind: u8, number: impl itoa::Integer) {
        self.bytes.push(kind);
        self.bytes.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
        self.bytes.extend_from_slice(b"\r\n");
    }

    #[inline]
    fn either(&mut self, resp2: &[u8], resp3: &[u8]) {
        if self.is_resp3 {
            self.bytes.extend_from_slice(resp3)
        } else {
            self.bytes.extend_from_slice(resp2)
        }
    }

    pub fn ok(&mut self) -> Outcome {
        self.simple("OK");
        Ok(())
    }

    pub fn simple(&mut self, text: &'static str) {
        self.bytes.extend([&b"+"[..], text.as_bytes(), b"\r\n"].into_iter().flatten());
    }

    /// An error may quote a client's bytes, which must not end the line.
    pub fn error(&mut self, error: impl Into<Error>) {
        let text = error.into().0;
        let one_line =
            text.iter().map(|&byte| if byte == b'\r' || byte == b'\n' { b' ' } else { byte });
        self.bytes.extend([b'-'].into_iter().chain(one_line).chain(*b"\r\n"));
    }

    #[inline]
    pub fn integer(&mut self, number: impl itoa::Integer) {
        self.head(b':', number);
    }

    /// The protocol's integers are signed, so a count past their range goes as text.
    #[inline]
    pub fn count(&mut self, count: u64) {
        if i64::try_from(count).is_ok() {
            self.integer(count)
        } else {
            self.bulk(count.to_string())
        }
    }

    #[inline]
    pub fn bulk(&mut self, bytes: impl AsRef<[u8]>) {
        self.head(b'$', bytes.as_ref().len());
        self.bytes.extend_from_slice(bytes.as_ref());
        self.bytes.extend_from_slice(b"\r\n");
    }

    #[inline]
    pub fn bulk_or_null(&mut self, bytes: Option<impl AsRef<[u8]>>) {
        match bytes {
            Some(bytes) => self.bulk(bytes),
            None => self.null(),
        }
    }

    #[inline]
    pub fn null(&mut self) {
        self.either(b"$-1\r\n", b"_\r\n");
    }

    pub fn null_array(&mut self) {
        self.either(b"*-1\r\n", b"_\r\n");
    }

    #[inline]
    pub fn array(&mut self, len: usize) {
        if len == 1 { self.bytes.extend_from_slice(b"*1\r\n") } else { self.head(b'*', len) }
    }

    pub fn map(&mut self, len: usize) {
        if self.is_resp3 { self.head(b'%', len) } else { self.array(2 * len) }
    }

    pub fn boolean(&mut self, truth: bool) {
        if truth { self.either(b":1\r\n", b"#t\r\n") } else { self.either(b":0\r\n", b"#f\r\n") }
    }

    pub fn fraction(&mut self, value: f64) {
        let text = show_fraction(value);
        if self.is_resp3 {
            self.bytes.extend(format!(",{text}\r\n").bytes())
        } else {
            self.bulk(text)
        }
    }

    pub fn verbatim(&mut self, text: &str) {
        if self.is_resp3 {
            self.bytes.extend(format!("={}\r\ntxt:{text}\r\n", text.len() + 4).bytes());
        } else {
            self.bulk(text);
        }
    }

    /// What HTTP gives as JSON. A field with a twin in hexadecimal gets its true bytes instead.
    pub fn json(&mut self, value: &Value) {
        match value {
            Value::Null => self.null(),
            Value::Bool(truth) => self.boolean(*truth),
            Value::Number(number) => match number.as_i64() {
                Some(number) => self.integer(number),
                None => self.bulk(number.to_string()),
            },
            Value::String(text) => self.bulk(text),
            Value::Array(items) => {
                self.array(items.len());
                items.iter().for_each(|item| self.json(item));
            }
            Value::Object(object) => {
                let fields = || object.iter().filter(|(name, _)| !name.ends_with("_hex"));
                self.map(fields().count());
                for (name, value) in fields() {
                    self.bulk(name);
                    let twin = object.get(&format!("{name}_hex")).and_then(Value::as_str);
                    match twin.and_then(|twin| hex::decode(twin).ok()) {
                        Some(bytes) => self.bulk(bytes),
                        None => self.json(value),
                    }
                }
            }
        }
    }

    /// Leaves a place for the answer of `job`, which takes too long to run under a lock.
    pub fn defer(&mut self, job: Job) {
        self.jobs.push((self.bytes.len(), self.is_resp3, job));
    }

    /// The last job that is left, with its place and whether its answer goes in RESP3.
    pub fn last_job(&mut self) -> Option<(usize, bool, Job)> {
        self.jobs.pop()
    }

    /// A job's answer, which came as JSON, to put in its place.
    pub fn of_job(is_resp3: bool, answer: Result<&[u8], RequestError>) -> Vec<u8> {
        let mut reply = Self { is_resp3, ..Self::default() };
        match answer.and_then(|json| serde_json::from_slice(json).map_err(crate::error::invalid)) {
            Ok(value) => reply.json(&value),
            Err(error) => reply.error(error),
        }
        reply.bytes
    }
}
