//! `CMS.*`. The checks come in Redis's order, and with its words.

use super::database::{WRONG_TYPE, charge, hashing};
use super::{Database, is, wrong_arguments};
use crate::keys::{CountMin, MAX_DEPTH, Value};
use crate::redis::numbers::{float, integer};
use crate::redis::replies::{Outcome, Replies};
use crate::redis::request::Words;

const MISSING: &str = "CMS: key does not exist";
const INVALID: &str = "CMS: invalid init arguments";

fn sketch(value: &Value) -> Outcome<&CountMin> {
    if let Value::CountMin(sketch) = value { Ok(sketch) } else { Err(WRONG_TYPE.into()) }
}

fn find<'a>(database: &'a Database, key: &[u8]) -> Outcome<&'a CountMin> {
    sketch(&database.get(key).ok_or(MISSING)?.value)
}

pub fn with_dimensions(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    create(database, &words[0], out, || {
        let size = |at: usize, message| {
            integer(&words[at]).filter(|&size| size >= 1).map(i64::cast_unsigned).ok_or(message)
        };
        Ok((size(1, "CMS: invalid width")?, size(2, "CMS: invalid depth")?))
    })
}

pub fn with_error(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    create(database, &words[0], out, || {
        let fraction = |at: usize, message| {
            float(&words[at]).filter(|&value| value > 0.0 && value < 1.0).ok_or(message)
        };
        let error = fraction(1, "CMS: invalid overestimation value")?;
        let chance = fraction(2, "CMS: invalid prob value")? as f32;
        if chance == 0.0 || chance == 1.0 {
            return Err(INVALID.into());
        }
        Ok(((2.0 / error).ceil() as u64, (chance.log10() / 0.5f32.log10()).ceil() as u64))
    })
}

fn create(
    database: &mut Database,
    key: &[u8],
    out: &mut Replies,
    shape: impl FnOnce() -> Outcome<(u64, u64)>,
) -> Outcome {
    if database.get(key).is_some() {
        return Err("CMS: key already exists".into());
    }
    let (width, depth) = shape()?;
    i64::try_from(width.saturating_mul(depth)).map_err(|_| INVALID)?;
    let bytes = CountMin::bytes_of(width, depth);
    if !database.fits(key, bytes) {
        return Err("CMS: Insufficient memory to create the key".into());
    }
    if depth > MAX_DEPTH {
        return Err("CMS: invalid depth".into());
    }
    database.charge(bytes as usize)?;
    database.insert(key, Value::CountMin(CountMin::new(width as u32, depth as u32)), None);
    out.ok()
}

pub fn add(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    if words.len().is_multiple_of(2) {
        return Err(wrong_arguments("cms.incrby"));
    }
    let pairs = || words.skip(1).pairs();
    database.update(&words[0], MISSING, |value, work| {
        let Value::CountMin(sketch) = value else { return Err(WRONG_TYPE.into()) };
        for (_, weight) in pairs() {
            if integer(weight).ok_or("CMS: Cannot parse number")? < 0 {
                return Err("CMS: Number cannot be negative".into());
            }
        }
        charge(work, hashing(pairs().len(), words.byte_len(), sketch.depth))?;
        out.array(pairs().len());
        for (item, weight) in pairs() {
            match sketch.add(item, integer(weight).unwrap_or(0)) {
                u32::MAX => out.error("CMS: INCRBY overflow"),
                estimate => out.integer(estimate),
            }
        }
        Ok(())
    })
}

pub fn query(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    let ((value, work), items) = (database.read(&words[0], MISSING)?, words.skip(1));
    let sketch = sketch(value)?;
    charge(work, hashing(items.len(), items.byte_len(), sketch.depth))?;
    out.array(items.len());
    items.iter().for_each(|item| out.integer(sketch.estimate(item)));
    Ok(())
}

pub fn merge(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    let cells = find(database, &words[0])?.cells.len();
    let count = integer(&words[1]).ok_or("CMS: invalid numkeys")?;
    let count = usize::try_from(count)
        .ok()
        .filter(|&count| count > 0)
        .ok_or("CMS: Number of keys must be positive")?;
    let rest = words.skip(2);
    match rest.iter().position(|word| is(word, "weights")) {
        None if rest.len() != count => return Err("CMS: wrong number of keys".into()),
        Some(at) if at != count || rest.len() != 2 * at + 1 => {
            return Err("CMS: wrong number of keys/weights".into());
        }
        _ => database.charge(cells.saturating_mul(count).saturating_mul(2))?,
    }
    let target = find(database, &words[0])?;
    let source = |at: usize| {
        let weight =
            rest.get(count + 1 + at).map_or(Some(1), integer).ok_or("CMS: invalid weight value")?;
        let source = Some(find(database, &rest[at])?)
            .filter(|source| (source.width, source.depth) == (target.width, target.depth));
        Ok((source.ok_or("CMS: width/depth is not equal")?, weight))
    };
    let sources = (0..count).map(source).collect::<Outcome<Vec<_>>>()?;
    let sum = target.like_sum_of(&sources).ok_or("CMS: MERGE overflow")?;
    database.update(&words[0], MISSING, |value, _| {
        *value = Value::CountMin(sum);
        out.ok()
    })
}

pub fn info(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    let sketch = find(database, &words[0])?;
    out.map(3);
    for (name, number) in
        [("width", sketch.width.into()), ("depth", sketch.depth.into()), ("count", sketch.total)]
    {
        out.simple(name);
        out.integer(number);
    }
    Ok(())
}
