//! A client that asks questions of one chart, once or in a stream.

use std::time::Instant;

use axum::body::Bytes;
use axum::extract::FromRequestParts;
use axum::http::header;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};

use super::operation::OPEN_METRICS;
use super::peer::Peer;
use super::reply::Named;
use super::{App, guard};
use crate::charts::{Question, Range, Snapshot, Version};
use crate::config::Access;
use crate::error::{Reason, RequestError, Result};
use crate::listener;
use crate::queries::Asker;

pub struct Reader {
    pub app: App,
    pub peer: Peer,
    pub access: Access,
    pub chart: String,
}

impl FromRequestParts<App> for Reader {
    type Rejection = RequestError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let Named(chart) = Named::from_request_parts(parts, app).await?;
        let peer = parts.extensions.remove().expect("the connection adds it to each request");
        Ok(Self {
            app: app.clone(),
            peer,
            access: parts.extensions.remove().unwrap_or_default(),
            chart,
        })
    }
}

impl Reader {
    /// Each checks the access again, so a public stream ends when its chart becomes private.
    pub async fn snapshot(&self, range: Range) -> Result<Snapshot> {
        let (access, name) = (self.access, self.chart.clone());
        self.app
            .read(move |service| {
                guard::read_as(service, access, &name, |chart, now| chart.snapshot(&range, now))
            })
            .await
    }

    /// Gives up a moment after the client has ended its side.
    pub async fn ask(
        &self,
        snapshot: Snapshot,
        question: Question,
        asked: Instant,
        asker: Asker,
    ) -> Result<(Bytes, Version)> {
        guard::check_cost(self.access, &question)?;
        let is_public = self.access == Access::Public;
        if matches!(&question, Question::Key(key) if is_public && snapshot.is_blocked(key)) {
            return Err(Reason::NotFound.because("this key is not available"));
        }
        let asker = if is_public { Asker::Public } else { asker };
        let answer = self.app.service.queries.answer(snapshot, question, asked, asker);
        listener::while_wanted(self.peer.ended(), answer).await.ok_or_else(|| {
            Reason::Slow.because("the client ended its side of the connection, and the answer took over a second more")
        })?
    }

    pub async fn answer(&self, range: Range, question: Question) -> Result<Response> {
        let kind =
            if let Question::Metrics { .. } = question { OPEN_METRICS } else { "application/json" };
        let (asked, snapshot) = (Instant::now(), self.snapshot(range).await?);
        let (body, _) = self.ask(snapshot, question, asked, Asker::Request).await?;
        Ok(([(header::CONTENT_TYPE, kind)], body).into_response())
    }
}
