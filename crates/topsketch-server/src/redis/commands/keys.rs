//! Commands on keys of any type.

use super::database::{NO_MEMORY, index};
use super::{Database, NOT_AN_INTEGER, SYNTAX, is, pattern};
use crate::keys::{DATABASES, Value, dump};
use crate::redis::numbers::integer;
use crate::redis::replies::{Outcome, Replies};
use crate::redis::request::Words;

/// The work of visiting a key, apart from its name.
const KEY_WORK: usize = 100;

pub fn delete(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    out.integer(words.iter().filter(|key| database.remove(key).is_some()).count());
    Ok(())
}

pub fn exists(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    out.integer(words.iter().filter(|key| database.get(key).is_some()).count());
    Ok(())
}

pub fn type_of(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    out.simple(database.get(&words[0]).map_or("none", |entry| entry.value.type_name()));
    Ok(())
}

pub fn size(database: &mut Database, _: Words, out: &mut Replies) -> Outcome {
    out.integer(database.keys.len(database.index));
    Ok(())
}

pub fn rename(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    move_key(database, words, true).and_then(|_| out.ok())
}

pub fn rename_if_free(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    move_key(database, words, false).map(|moved| out.integer(u8::from(moved)))
}

fn move_key(database: &mut Database, words: Words, replaces: bool) -> Outcome<bool> {
    let (from, to) = (&words[0], &words[1]);
    database.get(from).ok_or("ERR no such key")?;
    if from == to || (!replaces && database.get(to).is_some()) {
        return Ok(false);
    }
    if to.len().saturating_sub(from.len()) > database.room() {
        return Err(NO_MEMORY.into());
    }
    if let Some(entry) = database.remove(from) {
        database.insert(to, entry.value, entry.expires);
    }
    Ok(true)
}

pub fn copy(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    let (from, to, mut options) = (&words[0], &words[1], words.skip(2).iter());
    let (mut target, mut replaces) = (database.index, false);
    while let Some(option) = options.next() {
        match option {
            _ if is(option, "replace") => replaces = true,
            _ if is(option, "db") => target = index(options.next().ok_or(SYNTAX)?)?,
            _ => return Err(SYNTAX.into()),
        }
    }
    if (database.index, from) == (target, to) {
        return Err("ERR source and destination objects are the same".into());
    }
    database.charge(database.get(from).map_or(0, |entry| entry.value.bytes()))?;
    let source = database.get(from).filter(|_| replaces || database.keys.get(target, to).is_none());
    if source.is_some_and(|entry| Some(entry.value.bytes()) > database.room_for(target, to)) {
        return Err(NO_MEMORY.into());
    }
    let copy = source.map(|entry| (entry.value.clone(), entry.expires));
    out.integer(u8::from(copy.is_some()));
    if let Some((value, expires)) = copy {
        database.keys.insert(target, to, value, expires, database.dirty);
    }
    Ok(())
}

pub fn list(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    write_keys(database, 0, usize::MAX, &words[0], None, out)
}

pub fn scan(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    let cursor = str::from_utf8(&words[0])
        .ok()
        .and_then(|text| text.parse().ok())
        .ok_or("ERR invalid cursor")?;
    let (mut count, mut pattern, mut kind) = (10, &b"*"[..], None);
    if words.len().is_multiple_of(2) {
        return Err(SYNTAX.into());
    }
    for (option, value) in words.skip(1).pairs() {
        match option {
            _ if is(option, "match") => pattern = value,
            _ if is(option, "type") => kind = Some(value),
            _ if is(option, "count") => {
                count = usize::try_from(integer(value).ok_or(NOT_AN_INTEGER)?)
                    .ok()
                    .filter(|&count| count > 0)
                    .ok_or(SYNTAX)?
            }
            _ => return Err(SYNTAX.into()),
        }
    }
    let mut keys = Replies::default();
    write_keys(database, cursor, count, pattern, kind, &mut keys)?;
    out.array(2);
    out.bulk(
        database
            .keys
            .scan(database.index, cursor)
            .nth(count)
            .map_or(0, |(next, _)| next)
            .to_string(),
    );
    out.bytes.extend(keys.bytes);
    Ok(())
}

/// Visits `count` keys from `cursor`, and writes those that match.
fn write_keys(
    database: &mut Database,
    cursor: u64,
    count: usize,
    pattern: &[u8],
    kind: Option<&[u8]>,
    out: &mut Replies,
) -> Outcome {
    let visited = database.keys.scan(database.index, cursor).take(count);
    database.charge(
        visited
            .map(|(_, key)| KEY_WORK + key.len() * (1 + pattern.len().min(4096) / 16))
            .sum::<usize>()
            + 1000 * pattern.len(),
    )?;
    let pattern = (pattern != b"*").then(|| pattern::compile(pattern)).transpose()?;
    let is_of = |key: &[u8], kind: &[u8]| {
        database
            .get(key)
            .is_some_and(|entry| entry.value.type_name().as_bytes().eq_ignore_ascii_case(kind))
    };
    let visited = database.keys.scan(database.index, cursor).take(count).map(|(_, key)| key);
    let matching =
        visited.filter(|key| pattern.as_ref().is_none_or(|pattern| pattern.is_match(key)));
    let keys: Vec<_> = matching.filter(|key| kind.is_none_or(|kind| is_of(key, kind))).collect();
    out.array(keys.len());
    keys.into_iter().for_each(|key| out.bulk(key));
    Ok(())
}

pub fn flush(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    clear(database, database.index..database.index + 1, words, out)
}

pub fn flush_all(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    clear(database, 0..DATABASES as u8, words, out)
}

fn clear(
    database: &mut Database,
    indexes: std::ops::Range<u8>,
    words: Words,
    out: &mut Replies,
) -> Outcome {
    if words.len() > 1 || !words.iter().all(|mode| is(mode, "sync") || is(mode, "async")) {
        return Err(SYNTAX.into());
    }
    indexes.for_each(|index| database.keys.clear(index, database.dirty));
    out.ok()
}

/// `SET` exists because clients' test suites use it to make a key of another type.
pub fn set(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    if words.len() > 2 {
        return Err(SYNTAX.into());
    }
    if !database.fits(&words[0], words[1].len() as u64) {
        return Err(NO_MEMORY.into());
    }
    database.insert(&words[0], Value::Text(words[1].into()), None);
    out.ok()
}

pub fn dump(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    database.charge(database.get(&words[0]).map_or(0, |entry| 2 * entry.value.bytes()))?;
    out.bulk_or_null(database.get(&words[0]).map(|entry| dump::write(&entry.value)));
    Ok(())
}

pub fn restore(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    let (key, mut options) = (&words[0], words.skip(3).iter());
    let (mut replaces, mut is_absolute, mut has_hint) = (false, false, false);
    while let Some(option) = options.next() {
        let mut hint = |most, error: &'static str| {
            let value =
                options.next().filter(|_| !std::mem::replace(&mut has_hint, true)).ok_or(SYNTAX)?;
            (0..=most).contains(&integer(value).ok_or(NOT_AN_INTEGER)?).then_some(()).ok_or(error)
        };
        match option {
            _ if is(option, "replace") => replaces = true,
            _ if is(option, "absttl") => is_absolute = true,
            // These two guide eviction, and no key is evicted here.
            _ if is(option, "idletime") => {
                hint(i64::MAX, "ERR Invalid IDLETIME value, must be >= 0")?
            }
            _ if is(option, "freq") => {
                hint(255, "ERR Invalid FREQ value, must be >= 0 and <= 255")?
            }
            _ => return Err(SYNTAX.into()),
        }
    }
    if !replaces && database.get(key).is_some() {
        return Err("BUSYKEY Target key name already exists.".into());
    }
    let expires = match integer(&words[1]).ok_or(NOT_AN_INTEGER)? {
        ..0 => return Err("ERR Invalid TTL value, must be >= 0".into()),
        0 => None,
        time => Some(time.saturating_add(if is_absolute { 0 } else { database.now })),
    };
    database.charge(words[2].len())?;
    let room = database.room_for(database.index, key).ok_or(NO_MEMORY)?;
    let value = dump::read(&words[2], room).map_err(|error| error.to_string())?;
    database.charge(2 * value.bytes())?;
    database.insert(key, value, expires);
    database.keys.expire(database.now, database.dirty);
    out.ok()
}
