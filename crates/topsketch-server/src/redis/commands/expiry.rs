//! Keys' times to live, in `UNIT` milliseconds, from now or `ABSOLUTE`.

use super::{Database, NOT_AN_INTEGER, is};
use crate::redis::numbers::integer;
use crate::redis::replies::{Outcome, Replies};
use crate::redis::request::Words;

pub fn set<const UNIT: i64, const ABSOLUTE: bool>(
    database: &mut Database,
    words: Words,
    out: &mut Replies,
) -> Outcome {
    const OPTIONS: [&str; 4] = ["nx", "xx", "gt", "lt"];
    let options = || words.skip(2).iter();
    if let Some(other) = options().find(|word| !OPTIONS.iter().any(|option| is(word, option))) {
        return Err(format!(
            "ERR Unsupported option {}",
            String::from_utf8_lossy(&other[..other.len().min(128)])
        )
        .into());
    }
    let [if_none, if_some, if_later, if_sooner] =
        OPTIONS.map(|option| options().any(|word| is(word, option)));
    if if_none && (if_some || if_later || if_sooner) {
        return Err("ERR NX and XX, GT or LT options at the same time are not compatible".into());
    }
    if if_later && if_sooner {
        return Err("ERR GT and LT options at the same time are not compatible".into());
    }
    let time = integer(&words[1]).ok_or(NOT_AN_INTEGER)?.checked_mul(UNIT);
    let time = time
        .and_then(|time| time.checked_add(if ABSOLUTE { 0 } else { database.now }))
        .ok_or_else(|| {
            let (prefix, suffix) =
                (if UNIT == 1 { "p" } else { "" }, if ABSOLUTE { "at" } else { "" });
            format!("ERR invalid expire time in '{prefix}expire{suffix}' command")
        })?;
    let applies = database.get(&words[0]).is_some_and(|entry| match entry.expires {
        None => !if_some && !if_later,
        Some(old) => !if_none && (!if_later || time > old) && (!if_sooner || time < old),
    });
    if applies {
        database.keys.set_expiry(database.index, &words[0], Some(time), database.dirty);
        database.keys.expire(database.now, database.dirty);
    }
    out.integer(u8::from(applies));
    Ok(())
}

pub fn get<const UNIT: i64, const ABSOLUTE: bool>(
    database: &mut Database,
    words: Words,
    out: &mut Replies,
) -> Outcome {
    let shown = |time: i64| {
        (time - if ABSOLUTE { 0 } else { database.now }).saturating_add(UNIT / 2) / UNIT
    };
    out.integer(database.get(&words[0]).map_or(-2, |entry| entry.expires.map_or(-1, shown)));
    Ok(())
}

pub fn persist(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    let expires = database.get(&words[0]).is_some_and(|entry| entry.expires.is_some());
    if expires {
        database.keys.set_expiry(database.index, &words[0], None, database.dirty);
    }
    out.integer(u8::from(expires));
    Ok(())
}
