//! Refusals as replies, and the extractors whose failures become refusals.

use axum::Json;
use axum::extract::{FromRequestParts, Path, Query};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use topsketch_engine::text::quoted;
use topsketch_wire::Problem;

use crate::error::{Reason, RequestError, Result, invalid};

pub fn status(reason: Reason) -> StatusCode {
    match reason {
        Reason::Invalid => StatusCode::BAD_REQUEST,
        Reason::Unauthorized => StatusCode::UNAUTHORIZED,
        Reason::Forbidden => StatusCode::FORBIDDEN,
        Reason::NotFound => StatusCode::NOT_FOUND,
        Reason::Slow => StatusCode::REQUEST_TIMEOUT,
        Reason::Conflict => StatusCode::CONFLICT,
        Reason::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Reason::OverLimit => StatusCode::UNPROCESSABLE_ENTITY,
        Reason::Unsynced => StatusCode::INTERNAL_SERVER_ERROR,
        Reason::Memory | Reason::Disk | Reason::Busy => StatusCode::SERVICE_UNAVAILABLE,
    }
}

impl IntoResponse for RequestError {
    fn into_response(self) -> Response {
        let (status, problem) = (status(self.reason), Problem { error: self.message.clone() });
        let hint = match status {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
            StatusCode::SERVICE_UNAVAILABLE => Some([(header::RETRY_AFTER, "1")]),
            _ => None,
        };
        (status, hint, axum::Extension(self), Json(problem)).into_response()
    }
}

pub async fn no_route(uri: Uri) -> RequestError {
    Reason::NotFound
        .because(format!("there is no route {}; /openapi.json lists them", quoted(uri.path())))
}

pub async fn wrong_method(method: Method) -> impl IntoResponse {
    (StatusCode::METHOD_NOT_ALLOWED, invalid(format!("this route takes no {method}")))
}

/// The names in a route's path.
pub struct Named<T = String>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Named<T> {
    type Rejection = RequestError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let path = Path::from_request_parts(parts, state).await;
        path.map(|Path(names)| Self(names)).map_err(|error| invalid(error.body_text()))
    }
}

/// The name in a route's path, where the route takes no query string.
pub struct OnlyNamed<T = String>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for OnlyNamed<T> {
    type Rejection = RequestError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        if let Some(query) = parts.uri.query().filter(|query| !query.is_empty()) {
            return Err(invalid(format!(
                "this route takes no parameters, and was given {}",
                quoted(query)
            )));
        }
        Named::from_request_parts(parts, state).await.map(|Named(names)| Self(names))
    }
}

/// The query string.
pub struct Asked<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Asked<T> {
    type Rejection = RequestError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let decoded = percent_decode_str(parts.uri.query().unwrap_or_default()).decode_utf8();
        decoded
            .map_err(|_| invalid("the query is not UTF-8; key_hex and group_hex take any bytes"))?;
        let query = Query::try_from_uri(&parts.uri);
        query.map(|Query(asked)| Self(asked)).map_err(|error| invalid(error.body_text()))
    }
}
