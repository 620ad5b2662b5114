//! `TOPK.*`. The checks come in Redis's order, and with its words.

use super::database::{NO_MEMORY, WRONG_TYPE, charge, hashing};
use super::{Database, wrong_arguments};
use crate::keys::{Decay, HeavyKeeper, MAX_DEPTH, MAX_VALUE_BYTES, Slot, Value};
use crate::redis::numbers::{float, integer};
use crate::redis::replies::{Outcome, Replies};
use crate::redis::request::Words;

const MISSING: &str = "TopK: key does not exist";

const BAD_WEIGHT: &str = concat!(
    "TopK: increment must be an integer greater or equal to 0",
    "                            ",
    "and smaller or equal to 100,000"
);

/// The work of one success among a bucket's trials.
const STEP_WORK: u64 = 32;

fn top(value: &Value) -> Outcome<&HeavyKeeper> {
    if let Value::TopK(top) = value { Ok(top) } else { Err(WRONG_TYPE.into()) }
}

/// Each item is hashed, and may be searched for in the list.
#[inline]
fn work_of(top: &HeavyKeeper, items: Words) -> u64 {
    hashing(items.len(), items.byte_len(), top.depth)
        + items.len() as u64 * (top.slots().len() as u64 / 8)
}

pub fn reserve(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    if !matches!(words.len(), 2 | 5) {
        return Err(wrong_arguments("topk.reserve"));
    }
    if database.get(&words[0]).is_some() {
        return Err("TopK: key already exists".into());
    }
    let size = |at, default: u64, message| {
        let given = |word| {
            integer(word)
                .filter(|size| (1..=u32::MAX.into()).contains(size))
                .map(i64::cast_unsigned)
        };
        words.get(at).map_or(Some(default), given).ok_or(message)
    };
    let k = size(1, 0, "TopK: invalid k")?;
    // Redis's width of 8, whatever `k`, misses much of any longer list.
    let width = size(2, if k <= 3 { 8 } else { 4 * k }, "TopK: invalid width")?;
    let depth = size(3, 7, "TopK: invalid depth")?;
    let decay = words.get(4).map_or(Some(0.9), float).and_then(Decay::new);
    let decay = decay.ok_or("TopK: invalid decay value. must be '<= 1' & '> 0'")?;
    let bytes = HeavyKeeper::bytes_of(k, width, depth);
    if !database.fits(&words[0], bytes) {
        return Err("ERR Insufficient memory to create topk data structure".into());
    }
    if depth > MAX_DEPTH {
        return Err("TopK: invalid depth".into());
    }
    database.charge(bytes as usize)?;
    let top = HeavyKeeper::new(
        vec![Slot::default(); k as usize].into(),
        width as u32,
        depth as u32,
        decay,
    );
    database.insert(&words[0], Value::TopK(top.into()), None);
    out.ok()
}

/// Calls `add` on the top-K, after checking that the items would fit even if all of them were
/// listed.
#[inline]
fn update(
    database: &mut Database,
    words: Words,
    add: impl FnOnce(&mut HeavyKeeper, Option<&mut u64>) -> Outcome,
) -> Outcome {
    let (room, items) = (database.room(), words.skip(1));
    database.update(&words[0], MISSING, |value, mut work| {
        let Value::TopK(top) = value else { return Err(WRONG_TYPE.into()) };
        if items.byte_len() > room.min(MAX_VALUE_BYTES.saturating_sub(top.bytes())) {
            return Err(NO_MEMORY.into());
        }
        charge(work.as_deref_mut(), work_of(top, items))?;
        add(top, work)
    })
}

pub fn add(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    update(database, words, |top, _| {
        out.array(words.len() - 1);
        words.skip(1).iter().for_each(|item| out.bulk_or_null(top.add(item, 1)));
        Ok(())
    })
}

/// The pairs before a bad weight are counted. That pair and each one after it get an error.
pub fn add_weighted(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    if words.len().is_multiple_of(2) {
        return Err(wrong_arguments("topk.incrby"));
    }
    let pairs = || words.skip(1).pairs();
    let sound = || {
        pairs().map_while(|(item, weight)| {
            Some((item, integer(weight).filter(|weight| (0..=100_000).contains(weight))? as u32))
        })
    };
    update(database, words, |top, work| {
        let steps: u64 = sound().map(|(_, weight)| top.decay.steps(weight)).sum();
        charge(work, steps * STEP_WORK * u64::from(top.depth))?;
        out.array(pairs().len());
        sound().for_each(|(item, weight)| out.bulk_or_null(top.add(item, weight)));
        (sound().count()..pairs().len()).for_each(|_| out.error(BAD_WEIGHT));
        Ok(())
    })
}

fn each_item(
    database: &mut Database,
    words: Words,
    out: &mut Replies,
    answer: impl Fn(&HeavyKeeper, &[u8], &mut Replies),
) -> Outcome {
    let ((value, work), items) = (database.read(&words[0], MISSING)?, words.skip(1));
    let top = top(value)?;
    charge(work, work_of(top, items))?;
    out.array(items.len());
    items.iter().for_each(|item| answer(top, item, out));
    Ok(())
}

pub fn query(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    each_item(database, words, out, |top, item, out| out.boolean(top.lists(item)))
}

pub fn count(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    each_item(database, words, out, |top, item, out| out.integer(top.estimate(item)))
}

pub fn list(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    if words.len() > 2 {
        return Err(wrong_arguments("topk.list"));
    }
    let is_keyword = |word: &[u8]| {
        b"withcount".get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
    };
    if !words.get(1).is_none_or(is_keyword) {
        return Err("WITHCOUNT keyword expected".into());
    }
    let (value, work) = database.read(&words[0], MISSING)?;
    let top = top(value)?;
    charge(work, 2 * (top.bytes() - top.buckets.bytes()) as u64)?;
    let list = top.list();
    out.array(list.len() * words.len());
    for (item, count) in list {
        out.bulk(item);
        if words.len() == 2 {
            out.integer(count);
        }
    }
    Ok(())
}

pub fn info(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    let top = top(database.read(&words[0], MISSING)?.0)?;
    out.map(4);
    for (name, size) in
        [("k", top.slots().len() as u32), ("width", top.width), ("depth", top.depth)]
    {
        out.simple(name);
        out.integer(size);
    }
    out.simple("decay");
    out.fraction(top.decay.base);
    Ok(())
}
