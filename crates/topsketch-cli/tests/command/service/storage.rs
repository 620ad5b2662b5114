//! Acknowledged writes survive a restart.

use std::path::Path;

use serde_json::{Value, json};

use super::support::{Server, counts, now};
use crate::support::{BINARY, Folder, eventually, keys};

const SERVE: &str = "topsketch serve --http 127.0.0.1:0";
const STORE: &str = "topsketch-data/store.sqlite";

fn stored(folder: &Folder, options: &str) -> Server {
    let server = Server::start(folder, options);
    server.send("PUT", "c", r#"{"window":"7d","every":"1d","memory":"4KiB"}"#).is(201);
    server
}

fn plays() -> Value {
    (1..3000).map(|n| json!({"key": 3000 / n * n % 997, "group": n % 3})).collect()
}

#[test]
fn charts_and_idempotency_keys_survive_a_kill_and_a_stop() {
    for options in ["", "--fsync always"] {
        let folder = Folder::new();
        let server = stored(&folder, options);
        let post = |server: &Server| {
            server.request(
                "POST",
                "c/events",
                &[("idempotency-key", "k")],
                plays().to_string().as_bytes(),
            )
        };
        post(&server).is(200);
        server.send("PUT", "gone", "").is(201);
        server.send("DELETE", "gone", "").is(204);
        let answers =
            |server: &Server| ["c/top", "c/top?group=1", "c/groups"].map(|path| server.get(path));
        let before = answers(&server);

        let server = server.restart(&folder, options, || ());
        assert_eq!(answers(&server), before);
        server.stop();
        let server = Server::start(&folder, options);
        assert_eq!(post(&server).is(200), counts(2999, 0));
        assert_eq!(answers(&server), before);
        assert_eq!(server.get("c")["accepted"], 2999);
        server.send("GET", "gone", "").is(404);
    }
}

#[test]
fn a_chart_that_is_made_again_starts_empty() {
    let folder = Folder::new();
    let server = stored(&folder, "");
    server.add(plays()).is(200);
    server.stop();
    let server = Server::start(&folder, "");
    server.send("DELETE", "c", "").is(204);
    server.send("PUT", "c", r#"{"window":"70d","every":"7d"}"#).is(201);
    server.add(json!([{"key": "a", "group": 1}])).is(200);
    server.restart(&folder, "", || ()).stop();
    assert_eq!(Server::start(&folder, "").total(), 1);
}

#[test]
fn slices_that_expired_meanwhile_are_gone_and_the_others_whole() {
    let folder = Folder::new();
    let server = Server::start(&folder, "");
    server.send("PUT", "c", r#"{"window":"60s","every":"1s"}"#).is(201);
    let start = now();
    let events =
        json!([{"key": "old", "time": start - 56}, {"key": "new", "time": start, "weight": 5}]);
    assert_eq!(server.add(events).is(200), counts(2, 0));
    let server = server.restart(&folder, "", || eventually(|| (now() > start + 4).then_some(())));
    assert_eq!((keys(&server.get("c/top")), server.total()), (vec!["new"], 5));
}

#[test]
fn a_store_in_use_damaged_or_newer_is_refused_and_left_as_it_is() {
    let folder = Folder::new();
    let server = stored(&folder, "");
    server.add(plays()).is(200);
    folder.start(SERVE).wait().ends(1, "topsketch-data is in use by another server");
    server.stop();

    let whole = folder.read(STORE);
    let changed = |at: usize, byte| [&whole[..at], &[byte], &whole[at + 1..]].concat();
    let summary = whole.windows(5).rposition(|bytes| bytes == b"TOPSK").unwrap();
    for (content, cause) in [
        (changed(summary + 50, !whole[summary + 50]), "is damaged"),
        (changed(4096, 0xff), "is damaged"),
        (whole[..whole.len() / 2].to_vec(), "is damaged"),
        (b"my notes".repeat(999), "is damaged"),
        (Vec::new(), "is damaged"),
        (changed(63, 3), "has format version 3"),
    ] {
        folder.write(STORE, &content);
        folder.start(SERVE).wait().ends(1, &format!("store.sqlite {cause}"));
        assert!(folder.read(STORE) == content);
    }
    folder.write(STORE, whole);
    assert_eq!(Server::start(&folder, "").total(), 2999);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_refuses_writes_and_serves_reads_until_there_is_space() {
    let folder = Folder::new();
    let server = Server::launch(&folder, &format!("prlimit --fsize=300000:unlimited {SERVE}"));
    server.send("PUT", "c", "").is(201);
    let written = (0..100).take_while(|_| server.add(plays()).status == 200).count() as u64;
    server.add(plays()).refuses(503, "may be full");
    assert_eq!(server.total(), 2999 * written);
    folder.run(&format!("prlimit --fsize=unlimited --pid {}", server.process.id())).quiet();
    server.add(plays()).is(200);
    assert_eq!(server.restart(&folder, "", || ()).total(), 2999 * (written + 1));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_called_that_and_a_deletion_frees_it() {
    let folder = Folder::new();
    let serve = |bytes| format!("prlimit --fsize={bytes}:unlimited {SERVE}");
    let server = Server::launch(&folder, &serve(300_000));
    ["c", "kept"].into_iter().for_each(|chart| _ = server.send("PUT", chart, "").is(201));
    server.send("POST", "kept/events", r#"{"key":"a"}"#).is(200);
    assert!((0..100).any(|_| server.add(plays()).status == 503));
    assert_eq!(server.get("c/top")["refused"], 2999);
    eventually(|| {
        server.send("POST", "kept/events", "[]");
        server.send("GET", "/readyz", "").text().contains("may be full").then_some(())
    });
    server.send("DELETE", "c", "").is(204);
    server.send("GET", "/readyz", "").is(200);
    server.send("POST", "kept/events", plays().to_string()).is(200);
    drop(server);

    folder.run("rm topsketch-data/store.sqlite-shm").quiet();
    let refused = folder.start(&serve(1000)).wait().ends(1, "the disk is full");
    assert!(!refused.err.contains("damaged"), "{refused:?}");
    assert_eq!(Server::start(&folder, "").get("kept/top")["total"], 3000);
}

#[test]
fn the_disks_use_levels_off() {
    let folder = Folder::new();
    let server = stored(&folder, "");
    let megabyte = json!([{"key": "k".repeat(1 << 20)}]).to_string();
    for _ in 0..300 {
        server.send("POST", "c/events", &megabyte).is(200);
    }
    let used: u64 = folder.run("du -sm topsketch-data | cut -f1").out.trim().parse().unwrap();
    assert!(used < 200, "{used} MiB");
    assert_eq!(server.restart(&folder, "", || ()).total(), 300);
}

#[test]
fn a_backup_of_a_running_server_opens() {
    let folder = Folder::new();
    let server = stored(&folder, "");
    server.add(plays()).is(200);
    let backup = format!(
        "import sqlite3; sqlite3.connect('{STORE}').execute(\\\"vacuum into 'copy/store.sqlite'\\\")"
    );
    folder.run(&format!("mkdir copy; python3 -c \"{backup}\"")).quiet();
    server.add(plays()).is(200);
    assert_eq!(Server::start(&folder, "--data copy").total(), 2999);
    assert_eq!(server.restart(&folder, "", || ()).total(), 2 * 2999);
}

#[test]
fn nothing_is_lost_or_counted_twice_over_a_few_kills() {
    let soak = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts/soak");
    let run =
        Folder::new().run(&format!("'{}' --kills 5 --binary '{BINARY}'", soak.display())).ok();
    assert!(run.out.contains("5 kills"), "{run:?}");
}
