//! `MULTI` and `WATCH`. A transaction runs in one turn, and so goes into one commit.

use crate::redis::replies::Outcome;
use crate::redis::request::{Limits, Parser, Words};
use crate::redis::session::{Transaction, Turn};

const MAX_WATCHED: usize = 4096;
const MAX_WATCHED_BYTES: usize = 512 << 10;

pub fn begin(turn: &mut Turn, _: Words) -> Outcome {
    if turn.session.transaction.is_some() {
        return Err("ERR MULTI calls can not be nested".into());
    }
    turn.session.transaction = Some(Transaction::default());
    turn.out.ok()
}

pub fn execute(turn: &mut Turn, _: Words) -> Outcome {
    let Transaction { requests, count, has_failed } =
        turn.session.transaction.take().ok_or("ERR EXEC without MULTI")?;
    let watched = std::mem::take(&mut turn.session.watched);
    if has_failed {
        return Err("EXECABORT Transaction discarded because of previous errors.".into());
    }
    if watched.iter().any(|(database, key, seen)| version(turn, *database, key) != *seen) {
        turn.out.null_array();
        return Ok(());
    }
    turn.out.array(count);
    let (mut parser, mut rest) = (Parser::default(), &requests[..]);
    while let Ok(Some(request)) = parser.next(rest, Limits::USUAL) {
        rest = &rest[request.raw.len()..];
        turn.serve(&request);
    }
    turn.flush_adds();
    Ok(())
}

pub fn discard(turn: &mut Turn, words: Words) -> Outcome {
    turn.session.transaction.take().ok_or("ERR DISCARD without MULTI")?;
    unwatch(turn, words)
}

pub fn watch(turn: &mut Turn, words: Words) -> Outcome {
    if turn.session.transaction.is_some() {
        return Err("ERR WATCH inside MULTI is not allowed".into());
    }
    let (database, watched) = (turn.session.database, &turn.session.watched);
    let bytes = watched.iter().map(|(_, key, _)| key.len()).sum::<usize>() + words.byte_len();
    if watched.len() + words.len() > MAX_WATCHED || bytes > MAX_WATCHED_BYTES {
        return Err("ERR a client may watch at most 4096 keys, of 512 KiB in all".into());
    }
    for key in words.iter() {
        turn.session.watched.push((database, key.into(), version(turn, database, key)));
    }
    turn.out.ok()
}

pub fn unwatch(turn: &mut Turn, _: Words) -> Outcome {
    turn.session.watched.clear();
    turn.out.ok()
}

fn version(turn: &Turn, database: u8, key: &[u8]) -> Option<u64> {
    turn.writer.keys.get(database, key).map(|entry| entry.version)
}
