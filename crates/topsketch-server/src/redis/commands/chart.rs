//! `CHART.*`: the charts that HTTP serves, with the same options and the same fields.

use serde_json::json;
use topsketch_engine::text::quoted;

use super::database::charge;
use super::is;
use crate::charts::{Comparison, Question, Range, SettingsRequest, parse_limit, parse_switch};
use crate::error::Result;
use crate::redis::replies::Outcome;
use crate::redis::request::Words;
use crate::redis::session::Turn;

/// An answer's work is done apart from the turn. This ends the turn, and bounds a transaction's.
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

pub fn create(turn: &mut Turn, words: Words) -> Outcome {
    let names = ["window", "every", "memory", "max_memory", "keep", "public"];
    let [window, every, memory, max_memory, keep, public] =
        options(words.skip(1), names)?.map(|value| value.map(text));
    let public = parse_switch("public", public.as_deref())?;
    let settings = SettingsRequest { window, every, memory, max_memory, keep, public };
    turn.service.create(turn.writer, &text(&words[0]), &settings)?;
    turn.has_written = true;
    turn.out.ok()
}

pub fn delete(turn: &mut Turn, words: Words) -> Outcome {
    turn.service.delete(turn.writer, &text(&words[0]))?;
    turn.has_written = true;
    turn.out.ok()
}

pub fn info(turn: &mut Turn, words: Words) -> Outcome {
    let info = turn.service.read(&text(&words[0]), |chart, now| Ok(chart.info(now)))?;
    turn.out.json(&json!(info));
    Ok(())
}

pub fn top(turn: &mut Turn, words: Words) -> Outcome {
    let [k, above, range @ ..] = options(words.skip(1), ["k", "above", "group", "window", "end"])?;
    let limit = parse_limit(k.map(text).as_deref(), above.map(text).as_deref())?;
    let range = parse_range(range, turn.now)?;
    answer(turn, &words[0], &range, Question::Top(limit))
}

pub fn rising(turn: &mut Turn, words: Words) -> Outcome {
    let [group, window, end, rest @ ..] =
        options(words.skip(1), ["group", "window", "end", "k", "above", "rank", "baseline"])?;
    let comparison = Comparison::parse(rest.map(|value| value.map(text)))?;
    let range = parse_range([group, window, end], turn.now)?.recent();
    answer(turn, &words[0], &range, Question::Rising { comparison, is_patient: false })
}

pub fn query(turn: &mut Turn, words: Words) -> Outcome {
    let (key, range) = (words[1].to_vec(), options(words.skip(2), ["group", "window", "end"])?);
    let range = parse_range(range, turn.now)?;
    answer(turn, &words[0], &range, Question::Key(key))
}

fn parse_range([group, window, end]: [Option<&[u8]>; 3], now: i64) -> Result<Range> {
    Range::parse(group.map(Vec::from), window.map(text).as_deref(), end.map(text).as_deref(), now)
}

fn answer(turn: &mut Turn, chart: &[u8], range: &Range, question: Question) -> Outcome {
    charge(Some(&mut turn.work), ANSWER_WORK)?;
    let snapshot = turn.service.read(&text(chart), |chart, now| chart.snapshot(range, now))?;
    turn.out.defer((snapshot, question));
    Ok(())
}
