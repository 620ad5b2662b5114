//! The value of a condition, and how a field compares with it.

use std::cmp::Ordering::{self, Equal};
use std::net::IpAddr;

use topsketch_engine::time::{TimeError, TimeReader, Times};

use crate::address::{self, Network};
use crate::number::{Number, Separators};

/// What a field is compared as.
#[derive(Clone, Debug)]
pub enum Value {
    Number(Number),
    Time(i64, String),
    /// A date such as 03/05/2026, which equals only the same text.
    AmbiguousDate(String),
    Boolean(String),
    /// An address and a network keep their text, to compare with fields that are not addresses.
    Address(IpAddr, String),
    Network(Network, String),
    Text(String),
}

impl Value {
    pub fn parse(text: &str, is_order: bool, times: &Times) -> Self {
        let bytes = text.as_bytes();
        let time = times.reader().read(bytes);
        // Without a year of four digits, it may be a version such as 1.2.10.
        let is_ambiguous = time == Err(TimeError::Ambiguous)
            && text.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() == 4);
        let is_boolean = ["true", "false"].iter().any(|it| text.eq_ignore_ascii_case(it));
        Number::parse(bytes)
            .map(Self::Number)
            .or_else(|| Some(Self::Address(address::parse(bytes)?, text.into())))
            .or_else(|| {
                Some(Self::Network(Network::parse(bytes).filter(|_| !is_order)?, text.into()))
            })
            .or_else(|| Some(Self::Time(time.ok()?, text.into())))
            .or_else(|| is_ambiguous.then(|| Self::AmbiguousDate(text.into())))
            .or_else(|| (is_boolean && !is_order).then(|| Self::Boolean(text.into())))
            .unwrap_or(Self::Text(text.into()))
    }

    pub fn order_of(
        &self,
        field: &[u8],
        times: &mut TimeReader,
        separators: Separators,
    ) -> Option<Ordering> {
        match self {
            Value::Number(number) => {
                Number::parse_field(field, separators).map(|field| field.compare(*number))
            }
            Value::Time(time, _) => times.read(field).ok().map(|field| field.cmp(time)),
            Value::Address(ours, text) => match address::parse(field) {
                Some(field) => (field.is_ipv4() == ours.is_ipv4()).then(|| field.cmp(ours)),
                None => Some(field.cmp(text.as_bytes())),
            },
            Value::Network(network, text) => match address::parse_first(field) {
                Some(field) => network.contains(field).then_some(Equal),
                None => Some(field.cmp(text.as_bytes())),
            },
            Value::Text(text) | Value::Boolean(text) | Value::AmbiguousDate(text) => {
                Some(field.cmp(text.as_bytes()))
            }
        }
    }
}

/// Whether `text` starts with a year and a dash, and matches the form of an ISO 8601 date as far as
/// it goes.
pub fn starts_as_iso(text: &[u8]) -> bool {
    let fits = |(byte, form): (&u8, &u8)| byte == form || *form == b'0' && byte.is_ascii_digit();
    text.len() > 4 && text.iter().zip(b"0000-00-00").all(fits)
}

/// The digits of a time that reading it to the millisecond drops.
pub fn below_milliseconds(time: &[u8]) -> &[u8] {
    let seconds = time.windows(4).position(|it| it[0] == b':' && b".,".contains(&it[3]));
    let fraction = seconds.map_or(&[][..], |at| &time[at + 4..]);
    let digits = fraction.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let end = fraction[..digits].iter().rposition(|&digit| digit != b'0').map_or(0, |at| at + 1);
    fraction.get(3..end).unwrap_or_default()
}
