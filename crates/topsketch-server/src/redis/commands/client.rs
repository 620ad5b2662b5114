//! The handshake, and the other commands on a client's own connection.

use serde_json::json;

use super::server::{REDIS_VERSION, modules};
use super::{SYNTAX, database, is, unknown_subcommand, wrong_arguments};
use crate::error::Reason;
use crate::redis::numbers::integer;
use crate::redis::replies::Outcome;
use crate::redis::request::Words;
use crate::redis::session::{Context, Session};

pub fn ping(context: &mut Context, words: Words) -> Outcome {
    match words.len() {
        0 => context.out.simple("PONG"),
        1 => context.out.bulk(&words[0]),
        _ => return Err(wrong_arguments("ping")),
    }
    Ok(())
}

pub fn hello(context: &mut Context, words: Words) -> Outcome {
    let is_resp3 = match words.get(0).map(integer) {
        None => context.out.is_resp3,
        Some(Some(version @ (2 | 3))) => version == 3,
        Some(Some(_)) => return Err("NOPROTO unsupported protocol version".into()),
        Some(None) => return Err("ERR Protocol version is not an integer or out of range".into()),
    };
    let (mut options, mut name) = (words.skip(1), None);
    while let Some(option) = options.get(0) {
        match options.len() {
            3.. if is(option, "auth") => {
                check_password(context, &options[2])?;
                options = options.skip(3);
            }
            2.. if is(option, "setname") => (name, options) = (options.get(1), options.skip(2)),
            _ => return Err("ERR Syntax error in HELLO option".into()),
        }
    }
    if !context.session.is_authenticated() {
        return Err("NOAUTH HELLO must be called with the client already authenticated, or with the option AUTH <user> <token>".into());
    }
    if let Some(name) = name {
        set_name(context.session, name)?;
    }
    context.out.is_resp3 = is_resp3;
    context.out.json(&json!({
        "server": "redis", "version": REDIS_VERSION, "proto": if is_resp3 { 3 } else { 2 },
        "id": context.session.id, "mode": "standalone", "role": "master", "modules": modules(),
    }));
    Ok(())
}

/// The token alone decides what a client may do, so a user name is ignored.
pub fn authenticate(context: &mut Context, words: Words) -> Outcome {
    match words.len() {
        1 if context.service.config.token.is_none() => {
            Err("ERR AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?".into())
        }
        1 | 2 => check_password(context, &words[words.len() - 1]).and_then(|()| context.out.ok()),
        _ => Err(SYNTAX.into()),
    }
}

fn check_password(context: &mut Context, password: &[u8]) -> Outcome {
    let Some(access) = context.service.config.access(password) else {
        context.service.metrics.refuse(&Reason::Unauthorized.because("a wrong AUTH"));
        return Err("WRONGPASS invalid username-password pair or user is disabled.".into());
    };
    context.session.access = access;
    Ok(())
}

pub fn select(context: &mut Context, words: Words) -> Outcome {
    context.session.database = database::index(&words[0])?;
    context.out.ok()
}

pub fn client(context: &mut Context, words: Words) -> Outcome {
    let known = [("setinfo", 3), ("setname", 2), ("getname", 1), ("id", 1)];
    match known.into_iter().find(|(name, _)| is(&words[0], name)) {
        None => return Err(unknown_subcommand("CLIENT", &words[0])),
        Some((name, len)) if len != words.len() => {
            return Err(wrong_arguments(&format!("client|{name}")));
        }
        Some(("setname", _)) => {
            return set_name(context.session, &words[1]).and_then(|()| context.out.ok());
        }
        Some(("getname", _)) => context.out.bulk_or_null(context.session.name.as_ref()),
        Some(("id", _)) => context.out.integer(context.session.id),
        // A library's name and version show only in lists of clients, and there are none here.
        Some(_) => context.out.simple("OK"),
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

pub fn reset(context: &mut Context, _: Words) -> Outcome {
    *context.session = Session::new(context.session.id, context.service);
    context.out.is_resp3 = false;
    context.out.simple("RESET");
    Ok(())
}

pub fn quit(context: &mut Context, _: Words) -> Outcome {
    context.session.is_closing = true;
    context.out.ok()
}
