//! Events as JSON.

use std::borrow::Cow;

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use serde::de::{self, Deserializer as _, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::Deserializer;
use serde_json::value::RawValue;
use topsketch_engine::answer::json::text_and_hex;
use topsketch_engine::time;
use topsketch_engine::time::{TimeReader, Times};
use topsketch_input::parse_weight;
use topsketch_wire::Problem;
use utoipa::ToSchema;

use super::App;
use super::body::Body;
use super::parameters::TakeBackParameters;
use super::reply::{Asked, Named, OnlyNamed};
use crate::charts::{Batch, Counts, Delivery, parse_time};
use crate::error::{Result, invalid};
use crate::service::Request;
use crate::store::v2::Change;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = r#"an event such as {"key":"Night Drive"}"#)]
pub struct Event<'a> {
    /// Text of at most 1 MiB, or an integer.
    #[serde(borrow)]
    #[schema(value_type = TextOrInteger)]
    key: Text<'a>,
    /// Text of at most 1,024 bytes, or an integer.
    #[serde(borrow)]
    #[schema(value_type = Option<TextOrInteger>)]
    group: Option<Text<'a>>,
    /// 1 by default.
    #[serde(borrow)]
    #[schema(value_type = Option<u64>)]
    weight: Option<&'a RawValue>,
    /// RFC 3339, or Unix seconds as a number. The default is the time of arrival.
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

/// Count events: all of them, or none.
#[utoipa::path(post, path = "/v1/charts/{name}/events", operation_id = "add_events",
    params(
        ("name" = String, Path),
        ("Idempotency-Key" = Option<String>, Header, description = "A request with the same key counts once, for as long as the window lasts"),
    ),
    request_body(content((Vec<Event> = "application/json"), (Event = "application/x-ndjson"))),
    responses((status = OK, body = Counts), (status = "default", body = Problem)))]
pub async fn add(
    State(app): State<App>,
    OnlyNamed(name): OnlyNamed,
    headers: HeaderMap,
    mut body: Body,
) -> Result<Json<Counts>> {
    app.write(body.bytes.len(), move |service| {
        let (claim, batch) = (body.keyed(&headers)?, parse(body.text()?)?);
        body.discard();
        Ok(Json(
            service.deliver(&name, Request { claim, ..Delivery::Events(batch).into() })?.counts,
        ))
    })
    .await
}

#[derive(Serialize, ToSchema)]
pub struct TakenBack {
    weight: u64,
    /// Null for events with no group.
    group: Option<String>,
    /// That of the slice.
    start: String,
}

/// Take back an event that was counted by mistake, such as one with an absurd weight.
///
/// The weight leaves the one slice and group in which the key is proved to have most.
#[utoipa::path(delete, path = "/v1/charts/{name}/events", operation_id = "take_back_event",
    params(("name" = String, Path), TakeBackParameters),
    responses((status = OK, body = TakenBack), (status = "default", body = Problem)))]
pub async fn take_back(
    State(app): State<App>,
    Named(name): Named,
    Asked(mut asked): Asked<TakeBackParameters>,
) -> Result<Json<TakenBack>> {
    let key = asked.key()?;
    app.write(0, move |service| {
        let group = asked.group.as_ref().map(String::as_bytes);
        let Change::TakeBack { group, start, weight, .. } =
            service.take_back(&name, group, key, asked.weight)?
        else {
            unreachable!("it is the change that was asked for")
        };
        let group = (!group.is_empty()).then(|| text_and_hex(&group).0.into());
        Ok(Json(TakenBack { weight, group, start: time::show(start) }))
    })
    .await
}

/// Reads an array of events, or events one after another.
fn parse(text: &str) -> Result<Batch> {
    let (times, mut json) = (Times::default(), Deserializer::from_str(text));
    let mut events = Events { batch: Batch::with_space(text.len()), times: times.reader() };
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
}

impl Events<'_> {
    #[inline]
    fn push(&mut self, event: &Event) -> Result<()> {
        let weight =
            event.weight.map_or(Ok(1), |raw| parse_weight(&unquoted(raw)).map_err(invalid))?;
        let time = event.time.map(|raw| parse_time(&mut self.times, &unquoted(raw)));
        let group = event.group.as_ref().map_or("", |group| &group.0);
        self.batch.push(event.key.0.as_bytes(), group.as_bytes(), weight, time.transpose()?)
    }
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
