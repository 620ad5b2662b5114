//! Answers as server-sent events.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout_at};
use topsketch_engine::answer::json::{Chart, Rising};
use topsketch_wire::Problem;

use super::App;
use super::parameters::{LimitParameters, Parameters, RangeParameters, RisingParameters};
use super::reader::Reader;
use crate::charts::{Question, Range, Version};
use crate::config::Access;
use crate::error::{Reason, Result};
use crate::queries::Asker;

/// The chart as server-sent events: at once, and then within a second of each change.
///
/// If it can no longer be drawn, an event named `problem` says why, and the stream ends.
#[utoipa::path(get, path = "/v1/charts/{name}/stream", operation_id = "stream_top",
    params(("name" = String, Path), RangeParameters, LimitParameters),
    responses((status = OK, body = Chart, content_type = "text/event-stream"), (status = "default", body = Problem)))]
pub async fn top(
    reader: Reader,
    Parameters(range, parameters): Parameters<LimitParameters>,
) -> Result<Response> {
    follow(reader, range, Question::Top(parameters.limit()?)).await
}

/// The rising keys as server-sent events. While a side has no events, each has no rows and a `note`.
#[utoipa::path(get, path = "/v1/charts/{name}/rising/stream", operation_id = "stream_rising",
    params(("name" = String, Path), RangeParameters, RisingParameters),
    responses((status = OK, body = Rising, content_type = "text/event-stream"), (status = "default", body = Problem)))]
pub async fn rising(
    reader: Reader,
    Parameters(range, parameters): Parameters<RisingParameters>,
) -> Result<Response> {
    let question = Question::Rising { comparison: parameters.comparison()?, is_patient: true };
    follow(reader, range.recent(), question).await
}

async fn follow(reader: Reader, range: Range, question: Question) -> Result<Response> {
    let App { streams, public_streams, ending, .. } = reader.app.clone();
    let place = |places: Arc<Semaphore>, which| {
        let refusal =
            |_| Reason::Busy.because(format!("{which} of the server's --max-connections already"));
        places.try_acquire_owned().map_err(refusal)
    };
    let mut _places = vec![place(streams, "streams have three quarters")?];
    if reader.access == Access::Public {
        _places.push(place(public_streams, "streams with no token have half")?);
    }
    let mut watch =
        Watch { reader, range, question, version: None, last: Bytes::new(), probes: 0, _places };
    let first = watch.look(Instant::now()).await?;
    let changes = stream::unfold(Some(watch), |watch| async {
        let mut watch = watch?;
        Some(match watch.next().await {
            Ok(event) => (event, Some(watch)),
            Err(refusal) => (
                Event::default()
                    .event("problem")
                    .data(json!({ "error": refusal.message }).to_string()),
                None,
            ),
        })
    });
    let events = stream::iter(first).chain(changes).take_until(ending.cancelled_owned());
    Ok(Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::new()).into_response())
}

struct Watch {
    reader: Reader,
    range: Range,
    question: Question,
    /// Those of the last answer.
    version: Option<Version>,
    last: Bytes,
    /// The comments that were sent since the client ended its side. If it has left, the second fails.
    probes: u32,
    _places: Vec<OwnedSemaphorePermit>,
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
            if let Some(event) = self.look(tick).await? {
                return Ok(event);
            }
        }
    }

    /// The answer, unless it is the last one again.
    async fn look(&mut self, asked: Instant) -> Result<Option<Event>> {
        let snapshot = self.reader.snapshot(self.range.clone()).await?;
        if self.version == Some(snapshot.version()) {
            return Ok(None);
        }
        let (answer, version) =
            self.reader.ask(snapshot, self.question.clone(), asked, Asker::Stream).await?;
        self.version = Some(version);
        let is_new = std::mem::replace(&mut self.last, answer) != self.last;
        Ok(is_new.then(|| Event::default().data(String::from_utf8_lossy(&self.last))))
    }
}
