//! Summaries in and out, as saved bundles.

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use topsketch_engine::time;
use topsketch_wire::{Ack, Problem, Stamp, check_name};
use utoipa::ToSchema;

use super::App;
use super::body::Body;
use super::download::Download;
use super::extract::{PathNames, QueryString};
use super::parameters::{NoMore, Parameters, RangeParameters};
use crate::charts::{Claim, Counts, Delivery, PositionUpdate, Snapshot, StoredChart, Summaries};
use crate::error::{Reason, Result, invalid};
use crate::service::{Added, Request};
use crate::store::ReceiptId;

/// Saved leaders summaries, labelled by group and slice.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it only describes a body")]
struct Saved(Vec<u8>);

/// Merge summaries into their slices. If one is bad, none is merged.
///
/// A payload counts only once. A retry is recognised by its `edge`, `run` and `number`, or else by
/// its Idempotency-Key, or else by its bytes.
#[utoipa::path(post, path = "/v1/charts/{name}/sketches", operation_id = "add_sketches",
    params(("name" = String, Path), Stamp, ("Idempotency-Key" = Option<String>, Header)),
    request_body(content = Saved, content_type = "application/octet-stream"),
    responses((status = OK, body = Ack), (status = "default", body = Problem)))]
pub async fn add(
    State(app): State<App>,
    PathNames(name): PathNames,
    QueryString(stamp): QueryString<Stamp>,
    headers: HeaderMap,
    mut body: Body,
) -> Result<Json<Ack>> {
    app.write(body.bytes.len(), move |service| {
        let skips_groups = match stamp.on_limit.as_deref() {
            None => false,
            Some("skip") => true,
            Some(_) => return Err(invalid("on_limit can only be skip")),
        };
        let (sent_late, reached) = (stamp.late.unwrap_or(0), reached(&stamp, &mut body)?);
        let claim = Some(claim(stamp, &headers, &body)?);
        let delivery =
            Delivery::Summaries(Summaries::load(std::mem::take(&mut body.bytes), sent_late)?);
        let weight = delivery.events();
        let Added { counts: Counts { accepted, late }, is_duplicate } =
            service.deliver(&name, Request { claim, reached, skips_groups, ..delivery.into() })?;
        let refused = skips_groups.then(|| {
            weight.saturating_sub(accepted).saturating_sub(late.saturating_sub(sent_late))
        });
        if let Some(weight) = refused.filter(|&weight| weight > 0 && !is_duplicate) {
            service.metrics.refuse_events(Reason::OverLimit, weight);
        }
        Ok(Json(Ack {
            accepted,
            late,
            refused,
            duplicate: is_duplicate,
            now: time::show(service.now()),
        }))
    })
    .await
}

/// Takes the positions off the start of the body, if it has any.
fn reached(stamp: &Stamp, body: &mut Body) -> Result<Option<PositionUpdate>> {
    let Some(len) = stamp.positions else { return Ok(None) };
    let (Some(edge), Some(run)) = (stamp.edge.clone(), stamp.run.clone()) else {
        return Err(invalid("positions needs edge, run and number"));
    };
    let json =
        body.bytes.get(..len).ok_or_else(|| invalid("positions is more than the body's length"))?;
    let positions = serde_json::from_slice(json).map_err(|error| {
        invalid(format!("the positions at the start of the body cannot be read: {error}"))
    })?;
    body.bytes.drain(..len);
    Ok(Some(PositionUpdate { edge, run, positions }))
}

fn claim(stamp: Stamp, headers: &HeaderMap, body: &Body) -> Result<Claim> {
    for (what, name) in [("edge", &stamp.edge), ("run", &stamp.run), ("mark", &stamp.mark)] {
        if let Some(name) = name {
            check_name(name).map_err(|error| invalid(format!("{what}: {error}")))?;
        }
    }
    match stamp {
        Stamp { edge: Some(edge), run, number: Some(number), after, mark, .. } => Ok(Claim {
            id: ReceiptId::Run { edge, run: run.unwrap_or_default() },
            number,
            after,
            mark,
        }),
        Stamp { edge: None, run: None, number: None, after: None, mark: None, .. } => {
            let by_content = || Claim {
                id: ReceiptId::Content(body.digest()),
                number: 0,
                after: None,
                mark: None,
            };
            Ok(body.keyed(headers)?.unwrap_or_else(by_content))
        }
        _ => Err(invalid("edge and number go together, and run, after and mark need them")),
    }
}

/// Export the summaries of a range as a saved bundle. Without `group`, the bundle has those of
/// every group.
#[utoipa::path(get, path = "/v1/charts/{name}/sketches", operation_id = "export_sketches",
    params(("name" = String, Path), RangeParameters),
    responses((status = OK, body = Saved, content_type = "application/octet-stream"), (status = "default", body = Problem)))]
pub async fn export(
    State(app): State<App>,
    PathNames(name): PathNames,
    Parameters(range, NoMore {}): Parameters<NoMore>,
) -> Result<impl IntoResponse> {
    let download = Download::start(&app).await?;
    let take = move |chart: &StoredChart, now| {
        Ok((chart.snapshots(&range, now)?, chart.head.settings.memory))
    };
    let (snapshots, memory) = app.read(move |service| service.read(&name, take)).await?;
    let body = download.send(move |out| Snapshot::export(&snapshots, memory, out));
    Ok(([(header::CONTENT_TYPE, "application/octet-stream")], body))
}
