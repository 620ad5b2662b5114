//! Charts, rising keys, and one key's counts.

use axum::response::Response;
use topsketch_engine::answer::json::{Chart, Rising};
use topsketch_wire::Problem;

use super::parameters::{
    KeyParameters, LimitParameters, Parameters, RangeParameters, RisingParameters,
};
use super::reader::Reader;
use crate::charts::{KeyAnswer, Question};
use crate::error::Result;

/// The chart of a group, or of all groups together.
#[utoipa::path(get, path = "/v1/charts/{name}/top", operation_id = "get_top",
    params(("name" = String, Path), RangeParameters, LimitParameters),
    responses((status = OK, body = Chart), (status = "default", body = Problem)))]
pub async fn top(
    reader: Reader,
    Parameters(range, parameters): Parameters<LimitParameters>,
) -> Result<Response> {
    reader.answer(range, Question::Top(parameters.limit()?)).await
}

/// One key's count and bounds, and its history by slice.
#[utoipa::path(get, path = "/v1/charts/{name}/query", operation_id = "query_key",
    params(("name" = String, Path), KeyParameters, RangeParameters),
    responses((status = OK, body = KeyAnswer), (status = "default", body = Problem)))]
pub async fn query(
    reader: Reader,
    Parameters(range, parameters): Parameters<KeyParameters>,
) -> Result<Response> {
    reader.answer(range, Question::Key(parameters.key()?)).await
}

/// The keys that are proved to have risen in share, from a baseline to the recent `window`.
///
/// If either has no events, the reply is 409 for all groups together, and for one group has a `note`.
#[utoipa::path(get, path = "/v1/charts/{name}/rising", operation_id = "get_rising",
    params(("name" = String, Path), RangeParameters, RisingParameters),
    responses((status = OK, body = Rising), (status = "default", body = Problem)))]
pub async fn rising(
    reader: Reader,
    Parameters(range, parameters): Parameters<RisingParameters>,
) -> Result<Response> {
    let question = Question::Rising { comparison: parameters.comparison()?, is_patient: false };
    reader.answer(range.recent(), question).await
}

/// The top keys as metrics for Prometheus.
#[utoipa::path(get, path = "/v1/charts/{name}/metrics", operation_id = "get_key_metrics",
    params(("name" = String, Path), RangeParameters, LimitParameters),
    responses((status = OK, body = String), (status = "default", body = Problem)))]
pub async fn metrics(
    reader: Reader,
    Parameters(range, parameters): Parameters<LimitParameters>,
) -> Result<Response> {
    let question = Question::Metrics { chart: reader.chart.clone(), limit: parameters.limit()? };
    reader.answer(range, question).await
}
