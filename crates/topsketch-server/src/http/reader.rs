//! A client that queries one chart, once or in a stream.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Bytes;
use axum::extract::FromRequestParts;
use axum::http::header;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};

use super::extract::PathNames;
use super::peer::Peer;
use super::{App, guard};
use crate::charts::{Query, Range, Snapshot, Version};
use crate::config::Access;
use crate::error::{Reason, RequestError, Result};
use crate::listener;
use crate::queries::QuerySource;

pub struct Reader {
    pub app: App,
    pub peer: Peer,
    pub access: Access,
    pub chart: String,
}

impl FromRequestParts<App> for Reader {
    type Rejection = RequestError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let PathNames(chart) = PathNames::from_request_parts(parts, app).await?;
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
    /// Every snapshot checks the access again, so a public stream ends when its chart becomes
    /// private.
    pub async fn snapshot(&self, range: Range) -> Result<Snapshot> {
        let (access, name) = (self.access, self.chart.clone());
        self.app
            .read(move |service| {
                guard::read_as(service, access, &name, |chart, now| chart.snapshot(&range, now))
            })
            .await
    }

    /// Runs a query, but abandons it soon after the client has closed its sending side.
    pub async fn ask(
        &self,
        snapshot: Snapshot,
        query: Arc<dyn Query>,
        asked: Instant,
        source: QuerySource,
    ) -> Result<(Bytes, Version)> {
        guard::check_cost(self.access, &*query)?;
        let is_public = self.access == Access::Public;
        if is_public && query.key().is_some_and(|key| snapshot.is_blocked(key)) {
            return Err(Reason::NotFound.because("this key is not available"));
        }
        let source = if is_public { QuerySource::Public } else { source };
        let answer = self.app.service.queries.answer(snapshot, query, asked, source);
        listener::until_client_leaves(self.peer.ended(), answer).await.ok_or_else(|| {
            Reason::Slow.because("the client closed its side of the connection, and the answer took over a second more; keep it open until the reply has come")
        })?
    }

    pub async fn answer(&self, range: Range, query: impl Query + 'static) -> Result<Response> {
        let kind = query.content_type();
        let (asked, snapshot) = (Instant::now(), self.snapshot(range).await?);
        let (body, _) = self.ask(snapshot, Arc::new(query), asked, QuerySource::Request).await?;
        Ok(([(header::CONTENT_TYPE, kind)], body).into_response())
    }
}
