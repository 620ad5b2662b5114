//! Turns errors into HTTP replies.

use axum::Json;
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use topsketch_engine::text::quoted;
use topsketch_wire::Problem;

use crate::error::{Reason, RequestError, invalid};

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

/// The body of an error, for replies that axum does not write.
pub fn problem_json(error: &RequestError) -> String {
    serde_json::json!(Problem { error: error.message.clone() }).to_string()
}

pub async fn no_route(uri: Uri) -> RequestError {
    Reason::NotFound
        .because(format!("there is no route {}; /openapi.json lists them", quoted(uri.path())))
}

pub async fn wrong_method(method: Method) -> impl IntoResponse {
    (StatusCode::METHOD_NOT_ALLOWED, invalid(format!("this route takes no {method}")))
}
