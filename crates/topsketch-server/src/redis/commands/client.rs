//! The handshake, and the other commands on a client's own connection.

use serde_json::json;

use super::server::{REDIS_VERSION, modules};
use super::{SYNTAX, database, is, unknown_subcommand, wrong_arguments};
use crate::error::Reason;
use crate::redis::numbers::integer;
use crate::redis::replies::Outcome;
use crate::redis::request::Words;
use crate::redis::session::{Session, Turn};

pub fn ping(turn: &mut Turn, words: Words) -> Outcome {
    match words.len() {
        0 => turn.out.simple("PONG"),
        1 => turn.out.bulk(&words[0]),
        _ => return Err(wrong_arguments("ping")),
    }
    Ok(())
}

pub fn hello(turn: &mut Turn, words: Words) -> Outcome {
    let is_resp3 = match words.get(0).map(integer) {
        None => turn.out.is_resp3,
        Some(Some(version @ (2 | 3))) => version == 3,
        Some(Some(_)) => return Err("NOPROTO unsupported protocol version".into()),
        Some(None) => return Err("ERR Protocol version is not an integer or out of range".into()),
    };
    let (mut options, mut name) = (words.skip(1), None);
    while let Some(option) = options.get(0) {
        match options.len() {
            3.. if is(option, "auth") => {
                check_password(turn, &options[2])?;
                options = options.skip(3);
            }
            2.. if is(option, "setname") => (name, options) = (options.get(1), options.skip(2)),
            _ => return Err("ERR Syntax error in HELLO option".into()),
        }
    }
    if !turn.session.is_authenticated() {
        return Err("NOAUTH HELLO must be called with the client already authenticated, or with the option AUTH <user> <token>".into());
    }
    name.into_iter().try_for_each(|name| set_name(turn.session, name))?;
    turn.out.is_resp3 = is_resp3;
    turn.out.json(&json!({
        "server": "redis", "version": REDIS_VERSION, "proto": if is_resp3 { 3 } else { 2 },
        "id": turn.session.id, "mode": "standalone", "role": "master", "modules": modules(),
    }));
    Ok(())
}

/// The token alone says what a client may do, so a user's name is passed over.
pub fn authenticate(turn: &mut Turn, words: Words) -> Outcome {
    match words.len() {
        1 if turn.service.config.token.is_none() => {
            Err("ERR AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?".into())
        }
        1 | 2 => check_password(turn, &words[words.len() - 1]).and_then(|()| turn.out.ok()),
        _ => Err(SYNTAX.into()),
    }
}

fn check_password(turn: &mut Turn, password: &[u8]) -> Outcome {
    let Some(access) = turn.service.config.access(password) else {
        turn.service.metrics.refuse(&Reason::Unauthorized.because("a wrong AUTH"));
        return Err("WRONGPASS invalid username-password pair or user is disabled.".into());
    };
    turn.session.access = access;
    Ok(())
}

pub fn select(turn: &mut Turn, words: Words) -> Outcome {
    turn.session.database = database::index(&words[0])?;
    turn.out.ok()
}

pub fn client(turn: &mut Turn, words: Words) -> Outcome {
    let known = [("setinfo", 3), ("setname", 2), ("getname", 1), ("id", 1)];
    match known.into_iter().find(|(name, _)| is(&words[0], name)) {
        None => return Err(unknown_subcommand("CLIENT", &words[0])),
        Some((name, len)) if len != words.len() => {
            return Err(wrong_arguments(&format!("client|{name}")));
        }
        Some(("setname", _)) => {
            return set_name(turn.session, &words[1]).and_then(|()| turn.out.ok());
        }
        Some(("getname", _)) => turn.out.bulk_or_null(turn.session.name.as_ref()),
        Some(("id", _)) => turn.out.integer(turn.session.id),
        // A library's name and version show only in lists of clients, and there are none here.
        Some(_) => turn.out.simple("OK"),
    }
    Ok(())
}

fn set_name(session: &mut Session, name: &[u8]) -> Outcome {
    if name.len() > 1024 || !name.iter().all(u8::is_ascii_graphic) {
        return Err(
            "ERR Client names cannot contain spaces, newlines or special characters.".into()
        );
    }
    session.name = Some(name.to_vec()).filter(|name| !name.is_empty());
    Ok(())
}

pub fn reset(turn: &mut Turn, _: Words) -> Outcome {
    *turn.session = Session::new(turn.session.id, turn.service);
    turn.out.is_resp3 = false;
    turn.out.simple("RESET");
    Ok(())
}

pub fn quit(turn: &mut Turn, _: Words) -> Outcome {
    turn.session.is_closing = true;
    turn.out.ok()
}
