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
use super::parameters::TakeBackParameters;
use super::records::{Event, EventParameters};
use super::reply::{Asked, Named};
use crate::charts::{Counts, Delivery};
use crate::error::{Reason, Result, invalid};
use crate::service::Request;
use crate::store::v2::Change;

#[derive(Serialize, ToSchema)]
#[schema(as = Counts)]
pub struct Counted {
    accepted: u64,
    /// Before the window, and so not counted.
    late: u64,
    /// With `on_error=skip`: the bad events that were left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    skipped: Option<u64>,
    /// What was wrong with the first of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    first_error: Option<String>,
}

/// Count events: all of them or none, unless `on_error` is `skip`.
#[utoipa::path(post, path = "/v1/charts/{name}/events", operation_id = "add_events",
    params(
        ("name" = String, Path),
        EventParameters,
        ("Idempotency-Key" = Option<String>, Header, description = "A request with the same key counts once, for as long as the window lasts"),
    ),
    request_body(content((Vec<Event> = "application/json"), (Event = "application/x-ndjson"))),
    responses((status = OK, body = Counted), (status = "default", body = Problem)))]
pub async fn add(
    State(app): State<App>,
    Named(name): Named,
    Asked(parameters): Asked<EventParameters>,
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
            "an event's group is new, and the chart has the server's --max-groups".into()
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
