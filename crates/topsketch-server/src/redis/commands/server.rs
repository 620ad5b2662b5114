//! What clients and their tools ask about the server.

use serde_json::{Value, json};

use super::database::charge;
use super::{COMMANDS, Database, is, pattern, unknown_subcommand, wrong_arguments};
use crate::keys::{DATABASES, Keyspace};
use crate::redis::replies::{Outcome, Replies};
use crate::redis::request::Words;
use crate::redis::session::Context;
use crate::writer::Writer;

/// The versions of Redis and of its module that this server imitates. Clients choose features by
/// them.
pub const REDIS_VERSION: &str = "8.8.0";
const MODULE_VERSION: u32 = 80800;

pub fn modules() -> Value {
    json!([{ "name": "bf", "ver": MODULE_VERSION, "path": "", "args": [] }])
}

pub fn info(context: &mut Context, words: Words) -> Outcome {
    let (service, keys) = (context.service, &context.writer.keys);
    let used = (0..DATABASES as u8).filter(|&index| keys.len(index) > 0);
    charge(Some(&mut context.work), used.clone().map(|index| 16 * keys.len(index) as u64).sum())?;
    let databases = used.map(|index| {
        format!("db{index}:keys={},expires={},avg_ttl=0\n", keys.len(index), keys.expiring(index))
    });
    let (version, process) = (env!("CARGO_PKG_VERSION"), std::process::id());
    let sections = [
        (
            "Server",
            format!(
                "redis_version:{REDIS_VERSION}\ntopsketch_version:{version}\nredis_mode:standalone\narch_bits:{}\nprocess_id:{process}\n",
                usize::BITS
            ),
        ),
        ("Clients", format!("connected_clients:{}\n", service.metrics.connections.get())),
        (
            "Memory",
            format!(
                "used_memory:{}\nmaxmemory:{}\nmaxmemory_policy:noeviction\n",
                service.used(keys),
                service.config.limits.memory
            ),
        ),
        (
            "Persistence",
            format!("loading:0\naof_enabled:{}\n", u8::from(service.config.data.is_some())),
        ),
        ("Stats", format!("total_commands_processed:{}\n", service.metrics.commands.get())),
        ("Replication", "role:master\nconnected_slaves:0\n".into()),
        (
            "Modules",
            format!(
                "module:name=bf,ver={MODULE_VERSION},api=1,filters=0,usedby=[],using=[],options=[]\n"
            ),
        ),
        ("Cluster", "cluster_enabled:0\n".into()),
        ("Keyspace", databases.collect()),
    ];
    let asks_for = |name: &str| words.iter().any(|word| is(word, name));
    let wants_all = words.len() == 0 || ["all", "everything", "default"].into_iter().any(asks_for);
    let wanted = sections.iter().filter(|(name, _)| wants_all || asks_for(name));
    let text: Vec<_> = wanted.map(|(name, lines)| format!("# {name}\n{lines}")).collect();
    context.out.verbatim(&text.join("\n").replace('\n', "\r\n"));
    Ok(())
}

pub fn config(context: &mut Context, words: Words) -> Outcome {
    check_subcommand("CONFIG", words, "get", 2..=17)?;
    charge(Some(&mut context.work), 1000 * words.byte_len().min(1 << 16) as u64)?;
    let config = &context.service.config;
    let mut settings = json!({
        "save": "",
        "appendonly": if config.data.is_some() { "yes" } else { "no" },
        "appendfsync": if config.syncs_always { "always" } else { "everysec" },
        "databases": DATABASES.to_string(),
        "maxclients": config.limits.connections.to_string(),
        "maxmemory": config.limits.memory.to_string(),
        "maxmemory-policy": "noeviction",
    });
    let patterns = words.skip(1).iter().map(|word| pattern::compile(&word.to_ascii_lowercase()));
    let patterns = patterns.collect::<Outcome<Vec<_>>>()?;
    if let Value::Object(settings) = &mut settings {
        settings.retain(|name, _| patterns.iter().any(|pattern| pattern.is_match(name.as_bytes())));
    }
    context.out.json(&settings);
    Ok(())
}

/// `COMMAND` describes no commands. Clients and their tools accept an empty list.
pub fn command(context: &mut Context, words: Words) -> Outcome {
    match words.get(0) {
        None => context.out.array(0),
        Some(word) if is(word, "docs") => context.out.map(0),
        Some(word) if is(word, "count") => context.out.integer(COMMANDS.len()),
        Some(word) => return Err(unknown_subcommand("COMMAND", word)),
    }
    Ok(())
}

pub fn module(context: &mut Context, words: Words) -> Outcome {
    check_subcommand("MODULE", words, "list", 1..=1).map(|()| context.out.json(&modules()))
}

pub fn memory(database: &mut Database, words: Words, out: &mut Replies) -> Outcome {
    check_subcommand("MEMORY", words, "usage", 2..=4)?;
    out.json(&json!(
        database.get(&words[1]).map(|entry| Keyspace::cost(&words[1], entry.value.bytes()))
    ));
    Ok(())
}

/// `DEBUG RELOAD` saves and restores every key.
pub fn debug(context: &mut Context, words: Words) -> Outcome {
    check_subcommand("DEBUG", words, "reload", 1..=4)?;
    let Writer { keys, dirty, .. } = context.writer;
    charge(Some(&mut context.work), 8 * keys.used() as u64)?;
    for index in 0..DATABASES as u8 {
        for key in keys.scan(index, 0).map(|(_, key)| key.clone()).collect::<Vec<_>>() {
            let mut stored = Vec::new();
            if let Some(encode) = keys.save(index, &key) {
                encode(&mut |bytes| stored.extend_from_slice(bytes));
            }
            keys.restore(index, &key, &stored, dirty).map_err(|error| format!("ERR {error}"))?;
        }
    }
    context.out.ok()
}

fn check_subcommand(
    command: &str,
    words: Words,
    only: &str,
    lens: std::ops::RangeInclusive<usize>,
) -> Outcome {
    if !is(&words[0], only) {
        return Err(unknown_subcommand(command, &words[0]));
    }
    lens.contains(&words.len())
        .then_some(())
        .ok_or_else(|| wrong_arguments(&format!("{}|{only}", command.to_lowercase())))
}
