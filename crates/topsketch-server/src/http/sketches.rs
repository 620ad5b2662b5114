//! Summaries in and out, as saved bundles.

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;
use topsketch_engine::time;
use topsketch_wire::{Ack, Problem, Stamp, check_name};
use utoipa::ToSchema;

use super::App;
use super::body::Body;
use super::connection::PATIENCE;
use super::parameters::{NoMore, Parameters, RangeParameters};
use super::reply::{Asked, Named};
use crate::charts::{Claim, Counts, Delivery, Snapshot, Summaries};
use crate::error::{Reason, Result, invalid};
use crate::service::Added;
use crate::store::ReceiptId;

/// Saved leaders summaries, labelled by group and slice.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it only describes a body")]
struct Saved(Vec<u8>);

/// It keeps its permit until the client has read it.
struct Export {
    bytes: Vec<u8>,
    _permit: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Export {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Merge summaries into their slices: all of them, or none.
///
/// A payload counts once. It is known by its edge, run and number, or else by its Idempotency-Key,
/// or else by its bytes.
#[utoipa::path(post, path = "/v1/charts/{name}/sketches", operation_id = "add_sketches",
    params(("name" = String, Path), Stamp, ("Idempotency-Key" = Option<String>, Header)),
    request_body(content = Saved, content_type = "application/octet-stream"),
    responses((status = OK, body = Ack), (status = "default", body = Problem)))]
pub async fn add(
    State(app): State<App>,
    Named(name): Named,
    Asked(stamp): Asked<Stamp>,
    headers: HeaderMap,
    mut body: Body,
) -> Result<Json<Ack>> {
    app.run(&app.writes, move |service| {
        let late = stamp.late.unwrap_or(0);
        let claim = claim(stamp, &headers, &body)?;
        let summaries = Summaries::load(std::mem::take(&mut body.bytes), late)?;
        let Added { counts: Counts { accepted, late }, is_duplicate } =
            service.deliver(&name, Delivery::Summaries(summaries), Some(claim))?;
        Ok(Json(Ack { accepted, late, duplicate: is_duplicate, now: time::show(service.now()) }))
    })
    .await
}

fn claim(stamp: Stamp, headers: &HeaderMap, body: &Body) -> Result<Claim> {
    for (what, name) in [("edge", &stamp.edge), ("run", &stamp.run), ("mark", &stamp.mark)] {
        name.iter()
            .try_for_each(|name| check_name(name))
            .map_err(|error| invalid(format!("{what}: {error}")))?;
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

/// Export slices as a saved bundle: one group's, or without `group` each group's.
#[utoipa::path(get, path = "/v1/charts/{name}/sketches", operation_id = "export_sketches",
    params(("name" = String, Path), RangeParameters),
    responses((status = OK, body = Saved, content_type = "application/octet-stream"), (status = "default", body = Problem)))]
pub async fn export(
    State(app): State<App>,
    Named(name): Named,
    Parameters(range, NoMore {}): Parameters<NoMore>,
) -> Result<impl IntoResponse> {
    let permit =
        timeout(PATIENCE, app.exports.clone().acquire_owned()).await.ok().and_then(Result::ok);
    let permit = permit.ok_or_else(|| Reason::Busy.because("another export is under way"))?;
    let export = app.run(&app.queries, move |service| {
        let (snapshots, memory) = service.read(&name, |chart, now| {
            Ok((chart.snapshots(&range, now)?, chart.head.settings.memory))
        })?;
        Ok(Export { bytes: Snapshot::export(snapshots, memory)?, _permit: permit })
    });
    Ok(([(header::CONTENT_TYPE, "application/octet-stream")], Bytes::from_owner(export.await?)))
}
