//! The explorer's routes. Only the demo serves them, and only its page calls them.

use axum::extract::State;
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::App;
use super::body::Body;
use super::extract::{PathNames, QueryString};
use super::parameters::NoMore;
use crate::error::{Result, invalid};
use crate::explorer::{
    GridParameters, RaceParameters, SizeParameters, StepsParameters, Text, WordsParameters,
};

pub fn routes() -> Router<App> {
    Router::new()
        .route(
            "/explorer/size",
            get(async |QueryString(size): QueryString<SizeParameters>| size.answer().map(Json)),
        )
        .route("/explorer/texts", post(add))
        .route(
            "/explorer/texts/{name}",
            about(|NoMore {}: &NoMore, text| Ok(Json(text.describe()))),
        )
        .route(
            "/explorer/texts/{name}/grid",
            about(|grid: &GridParameters, text| grid.answer(text).map(Json)),
        )
        .route(
            "/explorer/texts/{name}/race",
            about(|race: &RaceParameters, text| race.answer(text).map(Json)),
        )
        .route(
            "/explorer/texts/{name}/steps",
            about(|steps: &StepsParameters, text| steps.answer(text).map(Json)),
        )
        .route("/explorer/texts/{name}/words", about(WordsParameters::answer))
}

async fn add(State(app): State<App>, body: Body) -> Result<Json<Value>> {
    let texts = app.texts.clone();
    app.run(&app.service.queries.slow, move |_| {
        let text = body.text().map_err(|_| invalid("the text is not UTF-8; save it as UTF-8"))?;
        texts.add(format!("{:x}", body.digest()), text).map(Json)
    })
    .await
}

/// A route that answers a query about a text.
fn about<Q: DeserializeOwned + Send + 'static, A: IntoResponse + Send + 'static>(
    answer: fn(&Q, &Text) -> Result<A>,
) -> MethodRouter<App> {
    get(
        move |State(app): State<App>,
              PathNames(name): PathNames,
              QueryString(query): QueryString<Q>| async move {
            let texts = app.texts.clone();
            app.run(&app.service.queries.slow, move |_| answer(&query, &*texts.get(&name)?)).await
        },
    )
}
