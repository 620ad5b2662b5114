//! Reads a body's events: in the API's own shape, or as a log shipper has them.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::{self, Deserializer as _, SeqAccess, Visitor};
use serde_json::Deserializer;
use serde_json::value::RawValue;
use topsketch_engine::text::quoted;
use topsketch_engine::time::{TimeReader, Times};
use topsketch_input::{JsonField, for_each_record, parse_weight};
use utoipa::{IntoParams, ToSchema};

use super::body::Body;
use crate::charts::{Batch, check_not_future, parse_time};
use crate::error::{RequestError, Result, invalid};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = r#"an event such as {"key":"Night Drive"}"#)]
pub struct Event<'a> {
    /// The key: text of at most 1 MiB, or an integer.
    #[serde(borrow)]
    #[schema(value_type = TextOrInteger)]
    key: Text<'a>,
    /// The group: text of at most 1,024 bytes, or an integer.
    #[serde(borrow)]
    #[schema(value_type = Option<TextOrInteger>)]
    group: Option<Text<'a>>,
    /// How much the event adds to its key's count. The default is 1.
    #[serde(borrow)]
    #[schema(value_type = Option<u64>)]
    weight: Option<&'a RawValue>,
    /// The event's time, in RFC 3339 or as a number of Unix seconds. The default is the time of
    /// arrival.
    #[serde(borrow)]
    #[schema(value_type = Option<TextOrNumber>)]
    time: Option<&'a RawValue>,
}

#[derive(Deserialize, ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes fields")]
enum TextOrNumber {
    Text(String),
    Number(f64),
}

#[derive(Deserialize, ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes fields")]
enum TextOrInteger {
    Text(String),
    Integer(i64),
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct EventParameters {
    /// The JSON path of the key, such as `request.path|route`. Once any field is named, the others are ignored.
    key: Option<String>,
    /// The JSON path of the group. An event that lacks it has no group.
    group: Option<String>,
    /// The JSON path of the weight.
    weight: Option<String>,
    /// The JSON path of the time.
    time: Option<String>,
    /// With `skip`, bad events are left out, and the others are counted.
    on_error: Option<String>,
}

struct Fields {
    key: JsonField,
    group: Option<JsonField>,
    weight: Option<JsonField>,
    time: Option<JsonField>,
}

/// With `on_error=skip`: the events that were left out.
#[derive(Default)]
pub struct Skips {
    pub skipped: u64,
    /// What was wrong with the first of them.
    pub first_error: Option<String>,
}

impl Skips {
    pub fn add(&mut self, events: u64, cause: impl FnOnce() -> String) {
        self.skipped += events;
        if events > 0 {
            self.first_error.get_or_insert_with(cause);
        }
    }
}

impl EventParameters {
    fn fields(&self) -> Result<Option<Fields>> {
        let parse = |name, written: &Option<String>| {
            let written = written.as_deref().filter(|written| !written.is_empty());
            written.map(JsonField::parse).transpose().map_err(|error| invalid(error.context(name)))
        };
        let (key, group) = (parse("key", &self.key)?, parse("group", &self.group)?);
        let (weight, time) = (parse("weight", &self.weight)?, parse("time", &self.time)?);
        if [&key, &group, &weight, &time].iter().all(|field| field.is_none()) {
            return Ok(None);
        }
        Ok(Some(Fields {
            key: key.map_or_else(|| JsonField::parse("key"), Ok)?,
            group,
            weight,
            time,
        }))
    }

    /// The body's good events and, if bad ones are skipped, an account of those.
    pub fn read(&self, body: &Body, now: i64) -> Result<(Batch, Option<Skips>)> {
        let mut skips = match self.on_error.as_deref() {
            None | Some("") => None,
            Some("skip") => Some(Skips::default()),
            Some(_) => return Err(invalid("on_error can only be skip")),
        };
        let (mut fields, times, mut number) = (self.fields()?, Times::default(), 0);
        if fields.is_none() && skips.is_none() {
            return Ok((parse_whole(body.text()?)?, None));
        }
        let mut events = Events { batch: Batch::default(), times: times.reader(), now: Some(now) };
        let is_whole = for_each_record(body.content(), |record| {
            number += 1;
            let pushed = record.map_err(invalid).and_then(|record| match &mut fields {
                Some(fields) => events.push_named(record, fields),
                None => events.push(&serde_json::from_slice(record).map_err(invalid)?),
            });
            let described = |error: RequestError| format!("event {number}: {error}");
            match (pushed, &mut skips) {
                (Ok(()), _) => {}
                (Err(error), Some(skips)) => skips.add(1, || described(error)),
                (Err(error), None) => return Err(invalid(described(error))),
            }
            Ok(())
        })?;
        if !is_whole {
            return Err(invalid(format!(
                "the body is cut short or broken after event {number}. To skip a broken event, the body needs line ends, which curl keeps only with --data-binary"
            )));
        }
        // Without `key`, `?group=DE` is more likely a mistake for a group's name than a field that happens to be absent.
        if let (None, Some(field), [only]) = (&self.key, &self.group, &events.batch.groups[..])
            && only.is_empty()
            && !field.is_empty()
        {
            return Err(invalid(format!(
                "no event has a field {}; this route takes no parameters but on_error and the names of fields",
                quoted(field)
            )));
        }
        Ok((events.batch, skips))
    }
}

/// Reads an array of events, or events one after another.
fn parse_whole(text: &str) -> Result<Batch> {
    let (times, mut json) = (Times::default(), Deserializer::from_str(text));
    let mut events =
        Events { batch: Batch::with_space(text.len()), times: times.reader(), now: None };
    let parsed = if text.trim_start().starts_with('[') {
        json.deserialize_seq(&mut events).and_then(|()| json.end())
    } else {
        json.into_iter().try_for_each(|event| events.push(&event?).map_err(de::Error::custom))
    };
    parsed.map_err(|error| invalid(format!("event {}: {error}", events.batch.len() + 1)))?;
    Ok(events.batch)
}

struct Events<'a> {
    batch: Batch,
    times: TimeReader<'a>,
    /// The server's time, if each event is to be checked here for a time in the future.
    now: Option<i64>,
}

impl Events<'_> {
    #[inline]
    fn push(&mut self, event: &Event) -> Result<()> {
        let weight =
            event.weight.map_or(Ok(1), |raw| parse_weight(&unquoted(raw)).map_err(invalid))?;
        let time = event.time.map(|raw| self.time(&unquoted(raw)));
        let group = event.group.as_ref().map_or("", |group| &group.0);
        self.batch.push(event.key.0.as_bytes(), group.as_bytes(), weight, time.transpose()?)
    }

    fn push_named(&mut self, record: &[u8], fields: &mut Fields) -> Result<()> {
        let weight = fields
            .weight
            .as_mut()
            .map(|field| parse_weight(required(field, record)?).map_err(invalid));
        let time = fields.time.as_mut().map(|field| self.time(required(field, record)?));
        let group = match &mut fields.group {
            Some(field) => field.read(record).map(|_| field.value()).map_err(invalid)?,
            None => b"",
        };
        self.batch.push(
            required(&mut fields.key, record)?,
            group,
            weight.unwrap_or(Ok(1))?,
            time.transpose()?,
        )
    }

    #[inline]
    fn time(&mut self, text: &[u8]) -> Result<i64> {
        let time = parse_time(&mut self.times, text)?;
        self.now.map_or(Ok(()), |now| check_not_future(time, now)).map(|()| time)
    }
}

fn required<'a>(field: &'a mut JsonField, record: &[u8]) -> Result<&'a [u8]> {
    if !field.read(record).map_err(invalid)? {
        return Err(invalid(format!(
            "the field {} is missing or empty in {}",
            quoted(&field.written),
            quoted(record)
        )));
    }
    Ok(field.value())
}

/// A string's content, or any other value as it is written.
fn unquoted(raw: &RawValue) -> Cow<'_, [u8]> {
    match raw.get().as_bytes() {
        [b'"', content @ .., b'"'] if !content.contains(&b'\\') => content.into(),
        string @ [b'"', ..] => serde_json::from_slice(string)
            .map_or(string.into(), |text: String| text.into_bytes().into()),
        other => other.into(),
    }
}

impl<'de> Visitor<'de> for &mut Events<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an array of events")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut events: A) -> Result<(), A::Error> {
        while let Some(event) = events.next_element()? {
            self.push(&event).map_err(de::Error::custom)?;
        }
        Ok(())
    }
}

/// A string, or an integer in decimal: 42 is the same key as in every file.
struct Text<'a>(Cow<'a, str>);

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: serde::Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_any(TextVisitor).map(Self)
    }
}

struct TextVisitor;

impl<'de> Visitor<'de> for TextVisitor {
    type Value = Cow<'de, str>;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a string or an integer")
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(text.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(text.to_owned().into())
    }

    fn visit_u64<E>(self, integer: u64) -> Result<Self::Value, E> {
        Ok(integer.to_string().into())
    }

    /// JSON Schema takes 42.0 for an integer, and some encoders write one so.
    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Self::Value, E> {
        let is_exact = number.fract() == 0.0 && number.abs() < (1u64 << 53) as f64;
        if is_exact {
            self.visit_i64(number as i64)
        } else {
            Err(E::invalid_type(de::Unexpected::Float(number), &self))
        }
    }

    fn visit_i64<E>(self, integer: i64) -> Result<Self::Value, E> {
        Ok(integer.to_string().into())
    }
}
