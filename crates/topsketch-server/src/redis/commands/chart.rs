//! `CHART.*`: the charts that HTTP serves, with the same options and the same fields.

use std::sync::Arc;

use serde_json::json;
use topsketch_engine::text::quoted;

use super::database::charge;
use super::is;
use crate::charts::query::{KeyCount, RisingKeys, TopKeys};
use crate::charts::{Query, Range, SettingsRequest, parse_limit, parse_switch};
use crate::error::Result;
use crate::redis::replies::Outcome;
use crate::redis::request::Words;
use crate::redis::session::Context;

/// The work charged for a query, although it runs outside the lock. This much releases the lock,
/// and limits the queries in one transaction.
const ANSWER_WORK: u64 = 1 << 23;

/// The values of options that each come as a name and a value, in any order.
#[inline]
pub fn options<'a, const N: usize>(
    words: Words<'a>,
    names: [&str; N],
) -> Outcome<[Option<&'a [u8]>; N]> {
    let (mut values, known) = ([None; N], || names.join(", ").to_uppercase());
    for (name, value) in words.pairs() {
        let at = names.iter().position(|known| is(name, known));
        let at = at.ok_or_else(|| {
            format!("ERR there is no option {}; the options are {}", quoted(name), known())
        })?;
        if values[at].replace(value).is_some() {
            return Err(format!("ERR option {} is given twice", quoted(name)).into());
        }
    }
    if !words.len().is_multiple_of(2) {
        return Err(format!("ERR each option takes a value; the options are {}", known()).into());
    }
    Ok(values)
}

pub fn text(word: &[u8]) -> String {
    String::from_utf8_lossy(word).into()
}

pub fn create(context: &mut Context, words: Words) -> Outcome {
    let names = ["window", "every", "memory", "max_memory", "keep", "public"];
    let [window, every, memory, max_memory, keep, public] =
        options(words.skip(1), names)?.map(|value| value.map(text));
    let public = parse_switch("public", public.as_deref())?;
    let settings = SettingsRequest { window, every, memory, max_memory, keep, public };
    context.service.create(context.writer, &text(&words[0]), &settings)?;
    context.has_written = true;
    context.out.ok()
}

pub fn delete(context: &mut Context, words: Words) -> Outcome {
    context.service.delete(context.writer, &text(&words[0]))?;
    context.has_written = true;
    context.out.ok()
}

pub fn info(context: &mut Context, words: Words) -> Outcome {
    let info = context.service.read(&text(&words[0]), |chart, now| Ok(chart.info(now)))?;
    context.out.json(&json!(info));
    Ok(())
}

pub fn top(context: &mut Context, words: Words) -> Outcome {
    let [k, above, range @ ..] = options(words.skip(1), ["k", "above", "group", "window", "end"])?;
    let limit = parse_limit(k.map(text).as_deref(), above.map(text).as_deref())?;
    let range = parse_range(range, context.now)?;
    answer(context, &words[0], &range, TopKeys(limit))
}

pub fn rising(context: &mut Context, words: Words) -> Outcome {
    let [group, window, end, rest @ ..] =
        options(words.skip(1), ["group", "window", "end", "k", "above", "rank", "baseline"])?;
    let query = RisingKeys::parse(rest.map(|value| value.map(text)))?;
    let range = parse_range([group, window, end], context.now)?.recent();
    answer(context, &words[0], &range, query)
}

pub fn query(context: &mut Context, words: Words) -> Outcome {
    let (key, range) = (words[1].to_vec(), options(words.skip(2), ["group", "window", "end"])?);
    let range = parse_range(range, context.now)?;
    answer(context, &words[0], &range, KeyCount(key))
}

fn parse_range([group, window, end]: [Option<&[u8]>; 3], now: i64) -> Result<Range> {
    Range::parse(group.map(Vec::from), window.map(text).as_deref(), end.map(text).as_deref(), now)
}

fn answer(
    context: &mut Context,
    chart: &[u8],
    range: &Range,
    query: impl Query + 'static,
) -> Outcome {
    charge(Some(&mut context.work), ANSWER_WORK)?;
    let snapshot = context.service.read(&text(chart), |chart, now| chart.snapshot(range, now))?;
    context.out.defer((snapshot, Arc::new(query)));
    Ok(())
}
