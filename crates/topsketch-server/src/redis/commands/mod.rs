//! The table of commands. Each family of commands has its own module.

mod adds;
mod chart;
mod client;
mod count_min;
mod database;
mod expiry;
mod keys;
mod pattern;
mod server;
mod top_k;
mod transaction;

pub use adds::PendingEvents;
pub use database::Database;

use super::replies::{Error, Outcome, Replies};
use super::request::{Limits, Parser, Words};
use super::session::Context;
use crate::keys::Keyspace;
use crate::store::Dirty;

#[derive(Clone, Copy)]
pub enum Run {
    /// The command sees only the keys and the time, so the journal can replay it.
    Keys(fn(&mut Database, Words, &mut Replies) -> Outcome),
    /// The command uses the client's session or the stored charts.
    Session(fn(&mut Context, Words) -> Outcome),
    /// The command adds an event to those that wait to be counted together.
    Adding(fn(&mut Context, Words) -> Outcome),
}

pub struct Command {
    pub name: &'static str,
    /// The fewest and the most arguments that can be queued.
    arguments: (usize, usize),
    pub run: Run,
    pub writes: bool,
    /// Whether the command needs no token.
    pub is_open: bool,
    /// Whether the command runs at once, even inside a transaction.
    pub is_immediate: bool,
}

const ANY: usize = usize::MAX;

impl Command {
    const fn new(name: &'static str, least: usize, most: usize, run: Run) -> Self {
        Self {
            name,
            arguments: (least, most),
            run,
            writes: false,
            is_open: false,
            is_immediate: false,
        }
    }

    const fn writing(self) -> Self {
        Self { writes: true, ..self }
    }

    const fn open(self) -> Self {
        Self { is_open: true, ..self }
    }

    const fn immediate(self) -> Self {
        Self { is_immediate: true, ..self }
    }
}

/// The table is searched in order, so the busiest commands come first.
static COMMANDS: &[Command] = {
    use Run::{Adding, Keys, Session};
    &[
        Command::new("cms.incrby", 3, ANY, Keys(count_min::add)).writing(),
        Command::new("topk.add", 2, ANY, Keys(top_k::add)).writing(),
        Command::new("cms.query", 2, ANY, Keys(count_min::query)),
        Command::new("chart.add", 2, 8, Adding(adds::add)).writing(),
        Command::new("chart.incr", 2, 8, Adding(adds::increment)).writing(),
        Command::new("topk.incrby", 3, ANY, Keys(top_k::add_weighted)).writing(),
        Command::new("topk.query", 2, ANY, Keys(top_k::query)),
        Command::new("topk.count", 2, ANY, Keys(top_k::count)),
        Command::new("topk.list", 1, ANY, Keys(top_k::list)),
        Command::new("topk.info", 1, 1, Keys(top_k::info)),
        Command::new("topk.reserve", 2, ANY, Keys(top_k::reserve)).writing(),
        Command::new("cms.initbydim", 3, 3, Keys(count_min::with_dimensions)).writing(),
        Command::new("cms.initbyprob", 3, 3, Keys(count_min::with_error)).writing(),
        Command::new("cms.merge", 3, ANY, Keys(count_min::merge)).writing(),
        Command::new("cms.info", 1, 1, Keys(count_min::info)),
        Command::new("chart.create", 1, 13, Session(chart::create)).writing(),
        Command::new("chart.delete", 1, 1, Session(chart::delete)).writing(),
        Command::new("chart.top", 1, 9, Session(chart::top)),
        Command::new("chart.rising", 1, 15, Session(chart::rising)),
        Command::new("chart.query", 2, 8, Session(chart::query)),
        Command::new("chart.info", 1, 1, Session(chart::info)),
        Command::new("del", 1, ANY, Keys(keys::delete)).writing(),
        Command::new("unlink", 1, ANY, Keys(keys::delete)).writing(),
        Command::new("exists", 1, ANY, Keys(keys::exists)),
        Command::new("type", 1, 1, Keys(keys::type_of)),
        Command::new("rename", 2, 2, Keys(keys::rename)).writing(),
        Command::new("renamenx", 2, 2, Keys(keys::rename_if_free)).writing(),
        Command::new("copy", 2, ANY, Keys(keys::copy)).writing(),
        Command::new("keys", 1, 1, Keys(keys::list)),
        Command::new("scan", 1, ANY, Keys(keys::scan)),
        Command::new("dbsize", 0, 0, Keys(keys::size)),
        Command::new("flushdb", 0, ANY, Keys(keys::flush)).writing(),
        Command::new("flushall", 0, ANY, Keys(keys::flush_all)).writing(),
        Command::new("set", 2, ANY, Keys(keys::set)).writing(),
        Command::new("dump", 1, 1, Keys(keys::dump)),
        Command::new("restore", 3, ANY, Keys(keys::restore)).writing(),
        Command::new("expire", 2, ANY, Keys(expiry::set::<1000, false>)).writing(),
        Command::new("pexpire", 2, ANY, Keys(expiry::set::<1, false>)).writing(),
        Command::new("expireat", 2, ANY, Keys(expiry::set::<1000, true>)).writing(),
        Command::new("pexpireat", 2, ANY, Keys(expiry::set::<1, true>)).writing(),
        Command::new("ttl", 1, 1, Keys(expiry::get::<1000, false>)),
        Command::new("pttl", 1, 1, Keys(expiry::get::<1, false>)),
        Command::new("expiretime", 1, 1, Keys(expiry::get::<1000, true>)),
        Command::new("pexpiretime", 1, 1, Keys(expiry::get::<1, true>)),
        Command::new("persist", 1, 1, Keys(expiry::persist)).writing(),
        Command::new("multi", 0, 0, Session(transaction::begin)).immediate(),
        Command::new("exec", 0, 0, Session(transaction::execute)).immediate(),
        Command::new("discard", 0, 0, Session(transaction::discard)).immediate(),
        Command::new("watch", 1, ANY, Session(transaction::watch)).immediate(),
        Command::new("unwatch", 0, 0, Session(transaction::unwatch)),
        Command::new("ping", 0, ANY, Session(client::ping)),
        Command::new("echo", 1, 1, Session(client::ping)),
        Command::new("hello", 0, ANY, Session(client::hello)).open(),
        Command::new("auth", 1, ANY, Session(client::authenticate)).open(),
        Command::new("select", 1, 1, Session(client::select)),
        Command::new("client", 1, ANY, Session(client::client)),
        Command::new("reset", 0, 0, Session(client::reset)).open().immediate(),
        Command::new("quit", 0, ANY, Session(client::quit)).open().immediate(),
        Command::new("info", 0, ANY, Session(server::info)),
        Command::new("config", 1, ANY, Session(server::config)),
        Command::new("command", 0, ANY, Session(server::command)),
        Command::new("module", 1, ANY, Session(server::module)),
        Command::new("memory", 1, ANY, Keys(server::memory)),
        Command::new("debug", 1, ANY, Session(server::debug)).writing(),
    ]
};

/// The command that `words` name, if it takes that many arguments.
#[inline]
pub fn find(words: Words) -> Outcome<&'static Command> {
    let name = &words[0];
    match COMMANDS.iter().find(|command| is(name, command.name)) {
        Some(command)
            if (command.arguments.0..=command.arguments.1).contains(&(words.len() - 1)) =>
        {
            Ok(command)
        }
        Some(command) => Err(wrong_arguments(command.name)),
        None => Err(unknown(words)),
    }
}

/// Whether `word` is `keyword`, which is in lower case.
#[inline]
fn is(word: &[u8], keyword: &str) -> bool {
    word.eq_ignore_ascii_case(keyword.as_bytes())
}

fn wrong_arguments(command: &str) -> Error {
    format!("ERR wrong number of arguments for '{command}' command").into()
}

const SYNTAX: &str = "ERR syntax error";
const NOT_AN_INTEGER: &str = "ERR value is not an integer or out of range";

/// Redis quotes at most this many bytes of a name, and of the arguments.
const QUOTED: usize = 128;

fn quoted(word: &[u8], most: usize) -> Vec<u8> {
    let shown = word.iter().take(most).take_while(|&&byte| byte != 0);
    [b'\''].iter().chain(shown).chain(b"'").copied().collect()
}

fn unknown(words: Words) -> Error {
    let mut arguments = Vec::new();
    for word in words.skip(1).iter() {
        if arguments.len() < QUOTED {
            arguments.extend(quoted(word, QUOTED - arguments.len()).into_iter().chain(*b" "));
        }
    }
    let lead = if words.len() > 1 { &b", with args beginning with: "[..] } else { b"" };
    Error(
        [&b"ERR unknown command "[..], &quoted(&words[0], QUOTED), lead, &arguments]
            .concat()
            .into(),
    )
}

fn unknown_subcommand(command: &str, word: &[u8]) -> Error {
    let hint = format!(". Try {command} HELP.");
    Error([&b"ERR unknown subcommand "[..], &quoted(word, QUOTED), hint.as_bytes()].concat().into())
}

/// Runs journalled requests again, at their time and with no limit.
pub fn replay(
    keys: &mut Keyspace,
    dirty: &mut Dirty,
    index: u8,
    now: i64,
    mut requests: &[u8],
) -> anyhow::Result<()> {
    keys.expire(now, dirty);
    let (mut parser, mut out) = (Parser::default(), Replies::default());
    let mut database = Database { keys, dirty, index, now, cap: usize::MAX, work: None };
    while let Some(request) = parser.next(requests, Limits::USUAL).map_err(anyhow::Error::msg)? {
        let replayed = find(request.words).and_then(|command| match command.run {
            Run::Keys(run) => run(&mut database, request.words.skip(1), &mut out),
            _ => Err("it is not a command on keys".into()),
        });
        replayed.map_err(|Error(text)| {
            anyhow::anyhow!("a command in the journal fails: {}", String::from_utf8_lossy(&text))
        })?;
        requests = &requests[request.raw.len()..];
        out.bytes.clear();
    }
    Ok(())
}
