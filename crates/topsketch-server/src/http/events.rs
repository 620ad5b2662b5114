//! Counting events, and taking one back.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use serde::Serialize;
use topsketch_engine::answer::json::text_and_hex;
use topsketch_engine::time;
use topsketch_wire::Problem;
use utoipa::ToSchema;

use super::App;
use super::body::Body;
use super::event_body::{Event, EventParameters};
use super::extract::{PathNames, QueryString};
use super::parameters::TakeBackParameters;
use crate::charts::{Counts, Delivery};
use crate::error::{Reason, Result, invalid};
use crate::service::Request;
use crate::store::v2::Change;

#[derive(Serialize, ToSchema)]
#[schema(as = Counts)]
pub struct Counted {
    accepted: u64,
    /// The events from before the window, which were not counted.
    late: u64,
    /// With `on_error=skip`, the number of bad events that were left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    skipped: Option<u64>,
    /// What was wrong with the first event that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    first_error: Option<String>,
}

/// Count events. If one is bad, none is counted, unless `on_error` is `skip`.
#[utoipa::path(post, path = "/v1/charts/{name}/events", operation_id = "add_events",
    params(
        ("name" = String, Path),
        EventParameters,
        ("Idempotency-Key" = Option<String>, Header, description = "Requests with the same key count only once, for as long as the window lasts"),
    ),
    request_body(content((Vec<Event> = "application/json"), (Event = "application/x-ndjson"))),
    responses((status = OK, body = Counted), (status = "default", body = Problem)))]
pub async fn add(
    State(app): State<App>,
    PathNames(name): PathNames,
    QueryString(parameters): QueryString<EventParameters>,
    headers: HeaderMap,
    mut body: Body,
) -> Result<Json<Counted>> {
    // Fluent Bit sends this unless it is told otherwise, and every record would be skipped.
    if headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/msgpack") {
        return Err(invalid("events are JSON, not MessagePack; in Fluent Bit, set format to json"));
    }
    app.write(body.bytes.len(), move |service| {
        let (claim, (batch, skips)) =
            (body.keyed(&headers)?, parameters.read(&body, service.now())?);
        body.discard();
        let (events, skips_groups) = (batch.len() as u64, skips.is_some());
        let added = service
            .deliver(&name, Request { claim, skips_groups, ..Delivery::Events(batch).into() })?;
        let Counts { accepted, late } = added.counts;
        let Some(mut skips) = skips else {
            return Ok(Json(Counted { accepted, late, skipped: None, first_error: None }));
        };
        let past_limit = events.saturating_sub(accepted + late);
        for (reason, events) in [(Reason::Invalid, skips.skipped), (Reason::OverLimit, past_limit)]
        {
            if events > 0 && !added.is_duplicate {
                service.metrics.refuse_events(reason, events);
            }
        }
        skips.add(past_limit, || {
            "an event's group is new, and the chart has reached the server's --max-groups".into()
        });
        Ok(Json(Counted {
            accepted,
            late,
            skipped: Some(skips.skipped),
            first_error: skips.first_error,
        }))
    })
    .await
}

#[derive(Serialize, ToSchema)]
pub struct TakenBack {
    weight: u64,
    /// The event's group, or null if it had none.
    group: Option<String>,
    /// The group's exact bytes in hexadecimal, if they are not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    group_hex: Option<String>,
    /// The start of the slice that the weight was removed from.
    start: String,
}

/// Take back an event that was counted by mistake, such as one with an absurd weight.
///
/// The weight is removed from the one slice and group in which the key has its highest lower bound.
#[utoipa::path(delete, path = "/v1/charts/{name}/events", operation_id = "take_back_event",
    params(("name" = String, Path), TakeBackParameters),
    responses((status = OK, body = TakenBack), (status = "default", body = Problem)))]
pub async fn take_back(
    State(app): State<App>,
    PathNames(name): PathNames,
    QueryString(parameters): QueryString<TakeBackParameters>,
) -> Result<Json<TakenBack>> {
    let (weight, (group, key)) = (parameters.weight, parameters.group_and_key()?);
    app.write(0, move |service| {
        let Change::TakeBack { group, start, weight, .. } =
            service.take_back(&name, group.as_deref(), key, weight)?
        else {
            unreachable!("it is the change that was asked for")
        };
        let (text, group_hex) = text_and_hex(&group);
        let group = (!text.is_empty()).then(|| text.into());
        Ok(Json(TakenBack { weight, group, group_hex, start: time::show(start) }))
    })
    .await
}
