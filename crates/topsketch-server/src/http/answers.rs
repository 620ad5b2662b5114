//! Charts, rising keys, and one key's counts.

use std::time::Instant;

use axum::Extension;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use topsketch_engine::answer::json::{Chart, Rising};
use topsketch_wire::Problem;

use super::App;
use super::parameters::{
    KeyParameters, LimitParameters, Parameters, RangeParameters, RisingParameters,
};
use super::peer::Peer;
use super::reply::Named;
use crate::charts::{KeyAnswer, Question, Range, Snapshot};
use crate::error::{Reason, Result};
use crate::listener;

/// The chart of a group, or of all groups together.
#[utoipa::path(get, path = "/v1/charts/{name}/top", operation_id = "get_top",
    params(("name" = String, Path), RangeParameters, LimitParameters),
    responses((status = OK, body = Chart), (status = "default", body = Problem)))]
pub async fn top(
    State(app): State<App>,
    Extension(peer): Extension<Peer>,
    Named(name): Named,
    Parameters(range, parameters): Parameters<LimitParameters>,
) -> Result<Response> {
    answer(&app, &peer, name, range, Question::Top(parameters.limit()?)).await
}

/// One key's count and bounds, and its history by slice.
#[utoipa::path(get, path = "/v1/charts/{name}/query", operation_id = "query_key",
    params(("name" = String, Path), KeyParameters, RangeParameters),
    responses((status = OK, body = KeyAnswer), (status = "default", body = Problem)))]
pub async fn query(
    State(app): State<App>,
    Extension(peer): Extension<Peer>,
    Named(name): Named,
    Parameters(range, parameters): Parameters<KeyParameters>,
) -> Result<Response> {
    answer(&app, &peer, name, range, Question::Key(parameters.key()?)).await
}

/// The keys that are proved to have risen in share, from a baseline to the recent `window`.
///
/// If either has no events, the reply is 409 for all groups together, and for one group has a `note`.
#[utoipa::path(get, path = "/v1/charts/{name}/rising", operation_id = "get_rising",
    params(("name" = String, Path), RangeParameters, RisingParameters),
    responses((status = OK, body = Rising), (status = "default", body = Problem)))]
pub async fn rising(
    State(app): State<App>,
    Extension(peer): Extension<Peer>,
    Named(name): Named,
    Parameters(range, parameters): Parameters<RisingParameters>,
) -> Result<Response> {
    let question = Question::Rising { comparison: parameters.comparison()?, is_patient: false };
    answer(&app, &peer, name, range.recent(), question).await
}

pub async fn snapshot(app: &App, name: String, range: Range) -> Result<Snapshot> {
    app.read(move |service| service.read(&name, |chart, now| chart.snapshot(&range, now))).await
}

/// Gives up on `work` a moment after the client has ended its side.
pub async fn while_wanted<T>(peer: &Peer, work: impl Future<Output = Result<T>>) -> Result<T> {
    listener::while_wanted(peer.ended(), work).await.ok_or_else(|| {
        Reason::Slow.because(
            "the client ended its side of the connection, and the answer took over a second more",
        )
    })?
}

async fn answer(
    app: &App,
    peer: &Peer,
    name: String,
    range: Range,
    question: Question,
) -> Result<Response> {
    let (asked, snapshot) = (Instant::now(), snapshot(app, name, range).await?);
    let (json, _) =
        while_wanted(peer, app.service.queries.answer(snapshot, question, asked, false)).await?;
    Ok(([(header::CONTENT_TYPE, "application/json")], json).into_response())
}
