//! Charts, rising keys, and one key's counts.

use std::convert::Infallible;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::json;
use topsketch_engine::answer::json::{Chart, Rising};
use topsketch_wire::Problem;

use super::App;
use super::parameters::{
    KeyParameters, LimitParameters, Parameters, RangeParameters, RisingParameters,
};
use super::reply::Named;
use crate::charts::{KeyAnswer, Range, Snapshot};
use crate::error::Result;

const REFRESH: Duration = Duration::from_secs(1);

/// The chart of a group, or of all groups together.
#[utoipa::path(get, path = "/v1/charts/{name}/top", operation_id = "get_top",
    params(("name" = String, Path), RangeParameters, LimitParameters),
    responses((status = OK, body = Chart), (status = "default", body = Problem)))]
pub async fn top(
    State(app): State<App>,
    Named(name): Named,
    Parameters(range, limit): Parameters<LimitParameters>,
) -> Result<Response> {
    let limit = limit.limit()?;
    answer(&app, name, range, move |snapshot| {
        snapshot.top(limit, |chart| Json(chart).into_response())
    })
    .await
}

/// One key's count and bounds, and its history by slice.
#[utoipa::path(get, path = "/v1/charts/{name}/query", operation_id = "query_key",
    params(("name" = String, Path), KeyParameters, RangeParameters),
    responses((status = OK, body = KeyAnswer), (status = "default", body = Problem)))]
pub async fn query(
    State(app): State<App>,
    Named(name): Named,
    Parameters(range, key): Parameters<KeyParameters>,
) -> Result<Json<KeyAnswer>> {
    let key = key.key()?;
    answer(&app, name, range, move |snapshot| snapshot.query(&key)).await.map(Json)
}

/// The chart as server-sent events: at once, and then within a second of each change.
///
/// If it can no longer be drawn, an event named `problem` says why, and the stream ends.
#[utoipa::path(get, path = "/v1/charts/{name}/stream", operation_id = "stream_top",
    params(("name" = String, Path), RangeParameters, LimitParameters),
    responses((status = OK, body = Chart, content_type = "text/event-stream"), (status = "default", body = Problem)))]
pub async fn stream(
    State(app): State<App>,
    Named(name): Named,
    Parameters(range, limit): Parameters<LimitParameters>,
) -> Result<impl IntoResponse> {
    let limit = limit.limit()?;
    follow(app, name, range, move |snapshot| snapshot.top(limit, |chart| json!(chart).to_string()))
        .await
}

/// The keys that are proved to have risen in share, from a baseline to the recent `window`.
///
/// If either has no events, the reply is 409 for all groups together, and for one group has a `note`.
#[utoipa::path(get, path = "/v1/charts/{name}/rising", operation_id = "get_rising",
    params(("name" = String, Path), RangeParameters, RisingParameters),
    responses((status = OK, body = Rising), (status = "default", body = Problem)))]
pub async fn rising(
    State(app): State<App>,
    Named(name): Named,
    Parameters(range, parameters): Parameters<RisingParameters>,
) -> Result<Response> {
    let comparison = parameters.comparison()?;
    answer(&app, name, range.recent(), move |snapshot| {
        Ok(Json(Rising::from(&snapshot.rising(comparison)?)).into_response())
    })
    .await
}

/// The rising keys as server-sent events. While a side has no events, each has no rows and a `note`.
#[utoipa::path(get, path = "/v1/charts/{name}/rising/stream", operation_id = "stream_rising",
    params(("name" = String, Path), RangeParameters, RisingParameters),
    responses((status = OK, body = Rising, content_type = "text/event-stream"), (status = "default", body = Problem)))]
pub async fn stream_rising(
    State(app): State<App>,
    Named(name): Named,
    Parameters(range, parameters): Parameters<RisingParameters>,
) -> Result<impl IntoResponse> {
    let comparison = parameters.comparison()?;
    let draw = move |snapshot: Snapshot| {
        Ok(json!(Rising::from(&snapshot.rising_or_note(comparison)?)).to_string())
    };
    follow(app, name, range.recent(), draw).await
}

trait Draw: Fn(Snapshot) -> Result<String> + Copy + Send + Sync + 'static {}
impl<F: Fn(Snapshot) -> Result<String> + Copy + Send + Sync + 'static> Draw for F {}

/// Sends what `draw` gives, and again whenever that changes.
async fn follow(
    app: App,
    name: String,
    range: Range,
    draw: impl Draw,
) -> Result<impl IntoResponse> {
    let (ending, watch) = (app.ending.clone(), Watch { app, name, range, draw });
    let first = watch.draw().await?;
    let start = stream::iter([Event::default().data(&first)]);
    let changes = stream::unfold(Some((watch, first)), |state| async {
        let (watch, last) = state?;
        loop {
            tokio::time::sleep(REFRESH).await;
            match watch.draw().await {
                Ok(chart) if chart == last => {}
                Ok(chart) => return Some((Event::default().data(&chart), Some((watch, chart)))),
                Err(refusal) => {
                    let problem = json!({ "error": refusal.message }).to_string();
                    return Some((Event::default().event("problem").data(problem), None));
                }
            }
        }
    });
    let events = start.chain(changes).take_until(ending.cancelled_owned());
    Ok(Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::new()))
}

struct Watch<D> {
    app: App,
    name: String,
    range: Range,
    draw: D,
}

impl<D: Draw> Watch<D> {
    async fn draw(&self) -> Result<String> {
        answer(&self.app, self.name.clone(), self.range.clone(), self.draw).await
    }
}

async fn answer<T: Send + 'static>(
    app: &App,
    name: String,
    range: Range,
    work: impl FnOnce(Snapshot) -> Result<T> + Send + 'static,
) -> Result<T> {
    app.run(&app.queries, move |service| {
        work(service.read(&name, |chart, now| chart.snapshot(&range, now))?)
    })
    .await
}
