//! Answers as server-sent events.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout_at};
use topsketch_engine::answer::json::{Chart, Rising};
use topsketch_wire::Problem;

use super::App;
use super::errors::problem_json;
use super::parameters::{LimitParameters, Parameters, RangeParameters, RisingParameters};
use super::reader::Reader;
use crate::charts::query::{RisingKeys, TopKeys};
use crate::charts::{Query, Range, Version};
use crate::config::Access;
use crate::error::{Reason, Result};
use crate::queries::QuerySource;

/// Stream the chart as server-sent events: one at once, and then one within a second of each
/// change.
///
/// If the chart can no longer be computed, an event named `problem` says why, and the stream ends.
#[utoipa::path(get, path = "/v1/charts/{name}/stream", operation_id = "stream_top",
    params(("name" = String, Path), RangeParameters, LimitParameters),
    responses((status = OK, body = Chart, content_type = "text/event-stream"), (status = "default", body = Problem)))]
pub async fn top(
    reader: Reader,
    Parameters(range, parameters): Parameters<LimitParameters>,
) -> Result<Response> {
    follow(reader, range, Arc::new(TopKeys(parameters.limit()?))).await
}

/// Stream the rising keys as server-sent events. While the baseline or the window has no events,
/// each answer has no rows and a `note`.
#[utoipa::path(get, path = "/v1/charts/{name}/rising/stream", operation_id = "stream_rising",
    params(("name" = String, Path), RangeParameters, RisingParameters),
    responses((status = OK, body = Rising, content_type = "text/event-stream"), (status = "default", body = Problem)))]
pub async fn rising(
    reader: Reader,
    Parameters(range, parameters): Parameters<RisingParameters>,
) -> Result<Response> {
    let query = RisingKeys { allows_empty_side: true, ..parameters.query()? };
    follow(reader, range.recent(), Arc::new(query)).await
}

async fn follow(reader: Reader, range: Range, query: Arc<dyn Query>) -> Result<Response> {
    let App { streams, public_streams, shutdown, .. } = reader.app.clone();
    let acquire = |permits: Arc<Semaphore>, which| {
        permits.try_acquire_owned().map_err(|_| {
            Reason::Busy.because(format!(
                "{which} of the server's --max-connections already; try again, or raise that limit"
            ))
        })
    };
    let mut _permits = vec![acquire(streams, "streams use three quarters")?];
    if reader.access == Access::Public {
        _permits.push(acquire(public_streams, "streams with no token use half")?);
    }
    let mut watch =
        Watch { reader, range, query, version: None, last: Bytes::new(), probes: 0, _permits };
    let first = watch.poll(Instant::now()).await?;
    let changes = stream::unfold(Some(watch), |watch| async {
        let mut watch = watch?;
        Some(match watch.next().await {
            Ok(event) => (event, Some(watch)),
            Err(error) => (Event::default().event("problem").data(problem_json(&error)), None),
        })
    });
    let events = stream::iter(first).chain(changes).take_until(shutdown.cancelled_owned());
    Ok(Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::new()).into_response())
}

struct Watch {
    reader: Reader,
    range: Range,
    query: Arc<dyn Query>,
    /// The version and the bytes of the last answer.
    version: Option<Version>,
    last: Bytes,
    /// How many comments were sent since the client closed its sending side. If the client has
    /// left, sending the second one fails and ends the stream.
    probes: u32,
    _permits: Vec<OwnedSemaphorePermit>,
}

impl Watch {
    async fn next(&mut self) -> Result<Event> {
        loop {
            let tick = self.reader.app.started
                + Duration::from_secs(self.reader.app.started.elapsed().as_secs() + 1);
            if self.probes < 2 && timeout_at(tick.into(), self.reader.peer.ended()).await.is_ok() {
                sleep(self.probes * Duration::from_millis(100)).await;
                self.probes += 1;
                return Ok(Event::default().comment(""));
            }
            tokio::time::sleep_until(tick.into()).await;
            if let Some(event) = self.poll(tick).await? {
                return Ok(event);
            }
        }
    }

    /// The next event, or `None` if the answer has not changed.
    async fn poll(&mut self, asked: Instant) -> Result<Option<Event>> {
        let snapshot = self.reader.snapshot(self.range.clone()).await?;
        if self.version == Some(snapshot.version()) {
            return Ok(None);
        }
        let (answer, version) =
            self.reader.ask(snapshot, self.query.clone(), asked, QuerySource::Stream).await?;
        self.version = Some(version);
        let is_new = std::mem::replace(&mut self.last, answer) != self.last;
        Ok(is_new.then(|| Event::default().data(String::from_utf8_lossy(&self.last))))
    }
}
