//! Extractors for a request's path and query string, which fail with a [`RequestError`].

use axum::extract::{FromRequestParts, Path, Query};
use axum::http::request::Parts;
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use topsketch_engine::text::quoted;

use crate::error::{RequestError, Result, invalid};

/// The names in a route's path.
pub struct PathNames<T = String>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for PathNames<T> {
    type Rejection = RequestError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let path = Path::from_request_parts(parts, state).await;
        path.map(|Path(names)| Self(names)).map_err(|error| invalid(error.body_text()))
    }
}

/// The name in a route's path, where the route takes no query string.
pub struct PathOnly<T = String>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for PathOnly<T> {
    type Rejection = RequestError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        if let Some(query) = parts.uri.query().filter(|query| !query.is_empty()) {
            return Err(invalid(format!(
                "this route takes no parameters, and was given {}",
                quoted(query)
            )));
        }
        PathNames::from_request_parts(parts, state).await.map(|PathNames(names)| Self(names))
    }
}

/// The query string.
pub struct QueryString<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for QueryString<T> {
    type Rejection = RequestError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let decoded = percent_decode_str(parts.uri.query().unwrap_or_default()).decode_utf8();
        decoded
            .map_err(|_| invalid("the query is not UTF-8; key_hex and group_hex take any bytes"))?;
        let query = Query::try_from_uri(&parts.uri);
        query.map(|Query(parameters)| Self(parameters)).map_err(|error| invalid(error.body_text()))
    }
}
