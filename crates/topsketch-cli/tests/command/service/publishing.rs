//! Changing a chart, blocking keys, and backups.

use std::io::Write;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};

use super::support::{Server, now, read_until};
use crate::redis::support::Redis;
use crate::support::{Folder, Truth, certain, keys, number, rows};

const DAY: i64 = 86_400;
const WEEK: &str = r#"{"window":"7d","every":"1d"}"#;

#[test]
fn patch_changes_what_it_names_and_put_compares_what_it_names() {
    let folder = Folder::new();
    let server = Server::start(&folder, "");
    server.send("PUT", "c", WEEK).is(201);
    server.add(json!([{"key": "old", "time": now() - 5 * DAY}, {"key": "new"}])).is(200);
    let patch = |body: &str| server.send("PATCH", "c", body);
    patch(r#"{"keep":"2w","public":true,"max_memory":"1MiB","every":"24h"}"#).is(200);
    patch(r#"{"window":"2d","memory":"2KiB","max_memory":null}"#).is(200);
    patch(r#"{"every":"1h","public":false}"#).refuses(409, "every cannot change");
    patch(r#"{"window":"3w"}"#).refuses(400, "keep must be at least the window of 21d");
    patch(r#"{"keeps":null}"#).refuses(400, "unknown field `keeps`");
    patch(r#"{"public":"yes"}"#).refuses(400, "expected a boolean");
    patch("").refuses(400, "settings must be JSON");
    server.send("PATCH", "missing", "{}").refuses(404, "no chart");

    let check = |server: &Server| {
        let info = server.get("c");
        let settings = ["window", "keep", "memory", "max_memory", "public"].map(|name| &info[name]);
        assert_eq!(json!(settings), json!(["2d", "14d", "2KiB", null, true]));
        assert_eq!(keys(&server.get("c/top")), ["new"]);
        assert_eq!(keys(&server.get("c/top?end=4d")), ["old"]);
    };
    check(&server);
    let server = server.restart(&folder, "", || ());
    check(&server);
    server.stop();
    let server = Server::start(&folder, "");
    check(&server);
    for (more, status) in [
        ("", 200),
        (r#","keep":"2w","public":true"#, 200),
        (r#","keep":"3d""#, 409),
        (r#","public":false"#, 409),
    ] {
        server
            .send("PUT", "c", format!(r#"{{"window":"2d","every":"1d","memory":"2KiB"{more}}}"#))
            .is(status);
    }
    // A new slice has the new budget, and an export takes both sizes.
    server.add((0..500).map(|key| json!({"key": key, "time": now() - DAY})).collect()).is(200);
    assert!(number(&server.get("c/top?k=500")["unlisted_max"]) > 0);
    folder.write("all.top", server.send("GET", "c/sketches?window=7d", "").bytes);
    assert_eq!(folder.run("topsketch show all.top -o json").object()["total"], 502);
}

#[test]
fn a_blocked_key_leaves_every_list_and_stays_out() {
    let folder = Folder::new();
    let Redis { server, address } = Redis::start(&folder, "");
    server.send("PUT", "c", WEEK).is(201);
    for group in ["DE", "FR"] {
        let event = |key, weight, days: i64| json!({"key": key, "group": group, "weight": weight, "time": now() - days * DAY});
        server
            .add(json!([
                event("steady", 50, 3),
                event("banned", 30, 0),
                event("local", 20, 0),
                event("fine", 10, 0)
            ]))
            .is(200);
    }
    let mut streams = ["stream", "rising/stream"]
        .map(|route| server.connect(format!("GET /v1/charts/c/{route}?k=2 HTTP/1.1\r\n\r\n")));
    streams.iter_mut().for_each(|stream| assert!(read_until(stream, "]}").contains("banned")));
    assert!(server.send("GET", "c/metrics", "").text().contains("banned"));
    for _ in 0..2 {
        server.send("PUT", "c/blocked?key=banned", "").is(204);
    }
    server.send("PUT", "c/blocked", r#"{"key":"local","group":"DE"}"#).is(204);
    server.send("PUT", "c/blocked?key_hex=ff", "").is(204);
    server.send("PUT", "c/blocked?key=", "").refuses(400, "the key is empty");
    server.send("PUT", "c/blocked?group=DE", r#"{"key":"fine"}"#).refuses(400, "not in both");
    streams.iter_mut().for_each(|stream| assert!(!read_until(stream, "]}").contains("banned")));
    let redis = Redis { server, address };
    for command in ["CHART.TOP c", "CHART.RISING c", "CHART.TOP c GROUP DE ABOVE 0"] {
        let reply = redis.client().ask(command);
        assert!(reply.contains("fine") && !reply.contains("banned"), "{reply}");
    }

    let check = |server: &Server| {
        for (path, listed) in [
            ("top?k=2", ["steady", "local"]),
            ("top?k=2&group=FR", ["steady", "local"]),
            ("top?k=2&group=DE", ["steady", "fine"]),
            ("top?above=0&group=DE", ["steady", "fine"]),
            ("rising?k=2", ["local", "fine"]),
        ] {
            let chart = server.get(&format!("c/{path}"));
            assert_eq!((keys(&chart), certain(&chart)), (listed.into(), 2), "{path}");
        }
        assert_eq!((server.total(), &server.get("c/rising")["total"]), (220, &json!(120)));
        let metrics = server.send("GET", "c/metrics?group=DE", "").text();
        assert!(
            metrics.contains(
                r#"topsketch_key_count{chart="c",group="DE",key="fine",bound="lower"} 10"#
            )
        );
        assert!(!metrics.contains("banned") && !metrics.contains("local"));
        let asked = server.get("c/query?key=banned");
        assert_eq!((&asked["lower"], &asked["blocked"]), (&json!(60), &json!(true)));
        let blocked = json!([{"key": "banned", "group": null}, {"key": "\u{fffd}", "key_hex": "ff", "group": null}, {"key": "local", "group": "DE"}]);
        assert_eq!(server.get("c/blocked")["blocked"], blocked);
    };
    check(&redis.server);
    let server = redis.server.restart(&folder, "", || ());
    check(&server);
    server.stop();
    let server = Server::start(&folder, "");
    check(&server);
    server.send("DELETE", "c/blocked?key=banned", "").is(204);
    server.stop();
    let server = Server::start(&folder, "");
    assert_eq!(keys(&server.get("c/top?k=2")), ["steady", "banned"]);
    server.send("DELETE", "c", "").is(204);
    server.send("PUT", "c", WEEK).is(201);
    server.stop();
    assert_eq!(Server::start(&folder, "").get("c/blocked")["blocked"], json!([]));
}

#[test]
fn proofs_hold_among_the_keys_that_are_not_blocked() {
    let server = Server::with_chart("", r#"{"window":"7d","every":"1d","memory":"2KiB"}"#);
    let mut days = [(); 3].map(|()| Truth::default());
    for (day, truth) in days.iter_mut().enumerate() {
        let csv = crate::support::run(&format!(
            "topsketch simulate --events 30000 --keys 5000 --seed {day}"
        ))
        .ok()
        .out;
        *truth = Truth::of(csv.lines());
        server
            .add(
                csv.lines()
                    .map(|key| json!({"key": key, "time": now() - day as i64 * DAY}))
                    .collect(),
            )
            .is(200);
    }
    let mut blocked = Vec::new();
    for _ in 0..8 {
        for (window, days) in [("1d", &days[..1]), ("7d", &days[..])] {
            let mut truth = Truth::default();
            days.iter().flat_map(|day| &day.0).for_each(|(key, &count)| truth.add(key, count));
            let mut chart = server.get(&format!("c/top?k=5&window={window}"));
            assert!(rows(&chart).len() == 5 && chart["total"] == truth.0.values().sum::<u64>());
            truth.0.retain(|key, _| !blocked.contains(key));
            chart["total"] = truth.0.values().sum::<u64>().into();
            truth.check(&chart);
        }
        let rising = server.get("c/rising?k=3");
        let count = |day: usize, key| days[day].0.get(key).map_or(0.0, |&count| count as f64);
        for key in days[0]
            .0
            .keys()
            .filter(|key| !blocked.contains(key) && !keys(&rising).contains(&&key[..]))
        {
            assert!(
                count(0, key) - (count(1, key) + count(2, key)) / 2.0
                    <= rising["unlisted_max"].as_f64().unwrap()
            );
        }
        assert!(keys(&rising).iter().all(|&key| !blocked.contains(&key.into())));
        for key in
            keys(&server.get("c/top?k=2")).into_iter().chain(keys(&rising).into_iter().take(1))
        {
            server.send("PUT", "c/blocked", json!({ "key": key }).to_string()).is(204);
            blocked.push(key.to_string());
        }
    }
}

#[test]
fn a_rising_row_has_its_share_of_each_step() {
    let server = Server::with_chart("", r#"{"window":"121d","every":"1d"}"#);
    let event =
        |key, weight, days: i64| json!({"key": key, "weight": weight, "time": now() - days * DAY});
    server
        .add(json!([event("a", 9, 120), event("b", 1, 120), event("a", 1, 2), event("b", 3, 0)]))
        .is(200);
    assert_eq!(rows(&server.get("c/rising"))[0]["sparkline"], Value::Null);
    let expected = [0.1].into_iter().chain([0.0; 39]).chain([0.75]);
    assert_eq!(
        rows(&server.get("c/rising?sparkline=true"))[0]["sparkline"],
        Value::from_iter(expected)
    );
}

#[test]
fn a_backup_under_load_has_all_that_was_acknowledged_and_no_half_request() {
    let (folder, is_over) = (Folder::new(), AtomicBool::new(false));
    let redis = Redis::start(&folder, "");
    let server = &redis.server;
    server.send("PUT", "c", WEEK).is(201);
    server.send("PUT", "c/blocked?key=0", "").is(204);
    redis.client().check("CMS.INITBYDIM sketch 9 2 => +OK");
    let events =
        Value::from_iter((0..1000).map(|key| json!({"key": key, "group": key % 50}))).to_string();
    server.send("POST", "c/events", &events).is(200);
    let request = format!(
        "POST /v1/charts/c/events HTTP/1.1\r\ncontent-length: {}\r\n\r\n{events}",
        events.len()
    );
    let mut writer = server.connect("");
    let backups = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                writer.write_all(request.as_bytes()).unwrap();
                read_until(&mut writer, r#""late":0}"#);
            }
        });
        let backups = [(); 3].map(|()| (server.total(), server.send("GET", "/v1/backup", "")));
        is_over.store(true, Relaxed);
        backups
    });
    assert!(!folder.path().join("topsketch-data/backup.tmp").exists());
    drop(redis);
    folder.write("topsketch-data/store.sqlite", &backups[0].1.bytes);
    folder.run("topsketch serve --http 127.0.0.1:0").ends(1, "restore it into an empty folder");
    folder
        .run("topsketch serve --http 127.0.0.1:0 --data topsketch-data/store.sqlite")
        .ends(1, "--data is a folder");
    for (acknowledged, backup) in backups {
        assert_eq!(backup.header("content-length"), backup.bytes.len().to_string());
        let copy = Folder::with("store.sqlite", backup.bytes);
        let restored = Redis::start(&copy, "--data .");
        let total = restored.server.total();
        assert!(total >= acknowledged && total.is_multiple_of(1000), "{total} of {acknowledged}");
        assert_eq!(restored.server.get("c/blocked")["blocked"][0]["key"], "0");
        restored.client().check("EXISTS sketch => :1");
        restored.server.add(json!({"key": "more"})).is(200);
        assert_eq!(restored.server.restart(&copy, "--data .", || ()).total(), total + 1);
    }
    Server::with_chart("", "").send("GET", "/v1/backup", "").refuses(409, "--in-memory");
}
