//! Charts, rising keys, and one key's counts.

use axum::response::Response;
use topsketch_engine::answer::json::{Chart, Rising};
use topsketch_wire::Problem;

use super::parameters::{
    KeyParameters, LimitParameters, Parameters, RangeParameters, RisingParameters,
};
use super::reader::Reader;
use crate::charts::query::{KeyAnswer, KeyCount, TopKeys, TopMetrics};
use crate::error::Result;

/// Get the chart of one group, or of all groups together.
#[utoipa::path(get, path = "/v1/charts/{name}/top", operation_id = "get_top",
    params(("name" = String, Path), RangeParameters, LimitParameters),
    responses((status = OK, body = Chart), (status = "default", body = Problem)))]
pub async fn top(
    reader: Reader,
    Parameters(range, parameters): Parameters<LimitParameters>,
) -> Result<Response> {
    reader.answer(range, TopKeys(parameters.limit()?)).await
}

/// Get one key's count and bounds, and its history by slice.
#[utoipa::path(get, path = "/v1/charts/{name}/query", operation_id = "query_key",
    params(("name" = String, Path), KeyParameters, RangeParameters),
    responses((status = OK, body = KeyAnswer), (status = "default", body = Problem)))]
pub async fn query(
    reader: Reader,
    Parameters(range, parameters): Parameters<KeyParameters>,
) -> Result<Response> {
    reader.answer(range, KeyCount(parameters.key()?)).await
}

/// Get the keys whose share is proved to have risen from a baseline to the recent `window`.
///
/// If the baseline or the window has no events, the reply is a 409. With `group`, it is instead a
/// 200 with no rows and a `note`.
#[utoipa::path(get, path = "/v1/charts/{name}/rising", operation_id = "get_rising",
    params(("name" = String, Path), RangeParameters, RisingParameters),
    responses((status = OK, body = Rising), (status = "default", body = Problem)))]
pub async fn rising(
    reader: Reader,
    Parameters(range, parameters): Parameters<RisingParameters>,
) -> Result<Response> {
    reader.answer(range.recent(), parameters.query()?).await
}

/// Get the top keys as metrics for Prometheus.
#[utoipa::path(get, path = "/v1/charts/{name}/metrics", operation_id = "get_key_metrics",
    params(("name" = String, Path), RangeParameters, LimitParameters),
    responses((status = OK, body = String), (status = "default", body = Problem)))]
pub async fn metrics(
    reader: Reader,
    Parameters(range, parameters): Parameters<LimitParameters>,
) -> Result<Response> {
    let query = TopMetrics { chart: reader.chart.clone(), top: TopKeys(parameters.limit()?) };
    reader.answer(range, query).await
}
