//! The query strings of the routes that read or change counts. In those that take a range of
//! slices, an empty value counts as absent.

use anyhow::Context;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use topsketch_engine::Limit;
use topsketch_engine::text::quoted;
use utoipa::{IntoParams, ToSchema};

use super::App;
use super::extract::QueryString;
use crate::charts::query::RisingKeys;
use crate::charts::{Range, parse_limit, parse_switch};
use crate::error::{RequestError, Result, invalid};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RangeParameters {
    /// The group to answer for. The default is all groups together.
    group: Option<String>,
    /// Instead of `group`, a group that is not UTF-8, in hexadecimal.
    group_hex: Option<String>,
    /// The time to cover, in whole slices, such as `15m`. The default is the chart's window, and
    /// for rising keys a sixth of it.
    window: Option<String>,
    /// When the window ends: a time, or a duration before now, rounded up to a slice's end. The
    /// default is the end of the current slice.
    end: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct LimitParameters {
    /// The most rows to list, from 1 to 1,000,000. The default is 10.
    #[param(value_type = Option<usize>)]
    k: Option<String>,
    /// Instead of the top `k`, list every tracked key that may exceed this count, or a share such
    /// as `1%`.
    above: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct RisingParameters {
    /// The most rows to list, from 1 to 1,000,000. The default is 10.
    #[param(value_type = Option<usize>)]
    k: Option<String>,
    /// Instead of the top `k`, list every key that may have risen by more than this count, or by
    /// more than a share of the window's total such as `1%`.
    above: Option<String>,
    /// How to rank the keys: `gain`, the default, or `relative`.
    rank: Option<String>,
    /// The length of the time before `window` to compare with, in whole slices. The default is the
    /// rest of the chart's window.
    baseline: Option<String>,
    /// Whether the first 1,000 rows each get a `sparkline`.
    #[param(value_type = Option<bool>)]
    sparkline: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct KeyParameters {
    key: Option<String>,
    /// Instead of `key`, a key that is not UTF-8, in hexadecimal.
    key_hex: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct TakeBackParameters {
    key: Option<String>,
    /// Instead of `key`, a key that is not UTF-8, in hexadecimal.
    key_hex: Option<String>,
    /// The event's group. By default every group is searched.
    group: Option<String>,
    /// Instead of `group`, a group that is not UTF-8, in hexadecimal.
    group_hex: Option<String>,
    /// The weight to remove. The default is the key's whole lower bound in that slice.
    pub weight: Option<u64>,
}

impl TakeBackParameters {
    pub fn group_and_key(self) -> Result<(Option<Vec<u8>>, Vec<u8>)> {
        let Self { key, key_hex, group, group_hex, .. } = self;
        BlockParameters { key, key_hex, group, group_hex }.group_and_key()
    }
}

#[derive(Default, PartialEq, Deserialize, IntoParams, ToSchema)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct BlockParameters {
    key: Option<String>,
    /// Instead of `key`, a key that is not UTF-8, in hexadecimal.
    key_hex: Option<String>,
    /// The group in which the key is blocked. By default it is blocked everywhere.
    group: Option<String>,
    /// Instead of `group`, a group that is not UTF-8, in hexadecimal.
    group_hex: Option<String>,
}

impl BlockParameters {
    pub fn group_and_key(self) -> Result<(Option<Vec<u8>>, Vec<u8>)> {
        let group = bytes("group", self.group, self.group_hex).map_err(invalid)?;
        Ok((group, KeyParameters { key: self.key, key_hex: self.key_hex }.key()?))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct NoMore {}

/// A range, and the route's other parameters.
pub struct Parameters<T>(pub Range, pub T);

impl<T: DeserializeOwned + IntoParams> FromRequestParts<App> for Parameters<T> {
    type Rejection = RequestError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let QueryString(pairs) =
            QueryString::<Vec<(String, String)>>::from_request_parts(parts, app).await?;
        let given = pairs.into_iter().filter(|(_, value)| !value.is_empty());
        let (range, rest) = given
            .partition(|(name, _)| matches!(&name[..], "group" | "group_hex" | "window" | "end"));
        Ok(Self(from_pairs::<RangeParameters>(range)?.range(app.service.now())?, from_pairs(rest)?))
    }
}

fn from_pairs<T: DeserializeOwned + IntoParams>(pairs: Vec<(String, String)>) -> Result<T> {
    let mut object = serde_json::Map::new();
    for (name, value) in pairs {
        if object.insert(name.clone(), value.into()).is_some() {
            return Err(invalid(format!("the query gives {} twice", quoted(name))));
        }
    }
    T::deserialize(&object).map_err(|error| {
        let known = [RangeParameters::into_params(|| None), T::into_params(|| None)].concat();
        let known = Vec::from_iter(known.iter().map(|parameter| parameter.name.as_str()));
        let Some(name) = object.keys().find(|name| !known.contains(&name.as_str())) else {
            return invalid(error);
        };
        let known = known.join(", ");
        invalid(format!("the query has an unknown field `{name}`; this route takes {known}"))
    })
}

impl RangeParameters {
    fn range(self, now: i64) -> Result<Range> {
        let group = bytes("group", self.group, self.group_hex).map_err(invalid)?;
        Range::parse(group, self.window.as_deref(), self.end.as_deref(), now)
    }
}

impl LimitParameters {
    pub fn limit(self) -> Result<Limit> {
        parse_limit(self.k.as_deref(), self.above.as_deref())
    }
}

impl RisingParameters {
    pub fn query(self) -> Result<RisingKeys> {
        let has_sparklines = parse_switch("sparkline", self.sparkline.as_deref())?.unwrap_or(false);
        Ok(RisingKeys {
            has_sparklines,
            ..RisingKeys::parse([self.k, self.above, self.rank, self.baseline])?
        })
    }
}

impl KeyParameters {
    pub fn key(self) -> Result<Vec<u8>> {
        bytes("key", self.key, self.key_hex).map_err(invalid)?.ok_or_else(|| invalid("give a key"))
    }
}

fn bytes(name: &str, text: Option<String>, hex: Option<String>) -> anyhow::Result<Option<Vec<u8>>> {
    anyhow::ensure!(text.is_none() || hex.is_none(), "give {name} or {name}_hex, not both");
    let decoded = hex.map(hex::decode).transpose().with_context(|| format!("{name}_hex"))?;
    Ok(decoded.or(text.map(Vec::from)))
}
