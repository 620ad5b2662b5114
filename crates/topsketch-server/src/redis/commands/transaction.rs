//! `MULTI` and `WATCH`. A transaction runs under one hold of the lock, and so goes into one commit.

use crate::redis::replies::Outcome;
use crate::redis::request::{Limits, Parser, Words};
use crate::redis::session::{Context, Transaction};

const MAX_WATCHED: usize = 4096;
const MAX_WATCHED_BYTES: usize = 512 << 10;

pub fn begin(context: &mut Context, _: Words) -> Outcome {
    if context.session.transaction.is_some() {
        return Err("ERR MULTI calls can not be nested".into());
    }
    context.session.transaction = Some(Transaction::default());
    context.out.ok()
}

pub fn execute(context: &mut Context, _: Words) -> Outcome {
    let Transaction { requests, count, has_failed } =
        context.session.transaction.take().ok_or("ERR EXEC without MULTI")?;
    let watched = std::mem::take(&mut context.session.watched);
    if has_failed {
        return Err("EXECABORT Transaction discarded because of previous errors.".into());
    }
    if watched.iter().any(|(database, key, seen)| version(context, *database, key) != *seen) {
        context.out.null_array();
        return Ok(());
    }
    context.out.array(count);
    let (mut parser, mut rest) = (Parser::default(), &requests[..]);
    while let Ok(Some(request)) = parser.next(rest, Limits::USUAL) {
        rest = &rest[request.raw.len()..];
        context.serve(&request);
    }
    context.flush_adds();
    Ok(())
}

pub fn discard(context: &mut Context, words: Words) -> Outcome {
    context.session.transaction.take().ok_or("ERR DISCARD without MULTI")?;
    unwatch(context, words)
}

pub fn watch(context: &mut Context, words: Words) -> Outcome {
    if context.session.transaction.is_some() {
        return Err("ERR WATCH inside MULTI is not allowed".into());
    }
    let (database, watched) = (context.session.database, &context.session.watched);
    let bytes = watched.iter().map(|(_, key, _)| key.len()).sum::<usize>() + words.byte_len();
    if watched.len() + words.len() > MAX_WATCHED || bytes > MAX_WATCHED_BYTES {
        return Err("ERR a client may watch at most 4096 keys, of 512 KiB in all".into());
    }
    for key in words.iter() {
        context.session.watched.push((database, key.into(), version(context, database, key)));
    }
    context.out.ok()
}

pub fn unwatch(context: &mut Context, _: Words) -> Outcome {
    context.session.watched.clear();
    context.out.ok()
}

fn version(context: &Context, database: u8, key: &[u8]) -> Option<u64> {
    context.writer.keys.get(database, key).map(|entry| entry.version)
}
