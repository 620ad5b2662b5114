//! The HTTP routes, with valid requests.

use std::io::Write;

use serde_json::{Value, json};
use topsketch_engine::time;

use super::support::{Server, counts, now, read_until};
use crate::support::{Folder, eventually, keys, rows};

/// With slices of a day, no test sees the window move.
const DAYS: &str = r#"{"window":"7d","every":"1d"}"#;
const DAY: i64 = 86_400;

#[test]
fn a_chart_is_made_listed_and_removed() {
    let server = Server::with_chart("", "");
    let info =
        server.send("PUT", "c", r#"{"window":"60m","every":"60s","memory":"32768"}"#).is(200);
    assert_eq!([&info["window"], &info["every"], &info["memory"]], ["1h", "1m", "32KiB"]);
    assert!((62 << 15..63 << 15).contains(&info["max_group_bytes"].as_u64().unwrap()));
    server.send("PUT", "c", DAYS).refuses(409, "window 1h, every 1m, memory 32KiB");
    server.send("PUT", "d", r#"{"widow":"1h"}"#).refuses(400, "unknown field `widow`");
    server.send("PUT", "a%0Ab", "").refuses(400, "a name is");
    assert_eq!(server.get("/v1/charts")["charts"].as_array().unwrap().len(), 1);
    assert_eq!(server.get("c/top")["rows"], json!([]));
    server.send("DELETE", "c", "").is(204);
    server.send("GET", "c/top", "").refuses(404, r#"no chart "c""#);
    server.send("GET", "/v2", "").refuses(404, "no route");
    server.send("POST", "c", "").refuses(405, "POST");
}

#[test]
fn events_come_as_lines_or_an_array_and_in_gzip() {
    let server = Server::with_chart("", DAYS);
    let when = time::show(1000 * now());
    let lines = format!(
        "\u{feff}{{\"key\":42,\"weight\":3.0,\"time\":\"{when}\"}}\r\n\n{{\"key\":\"4\\u0032\",\"group\":null,\"time\":{}.5}}",
        now()
    );
    assert_eq!(server.send("POST", "c/events", &lines).is(200), counts(2, 0));
    assert_eq!(
        server.add(json!([{"key": "b", "group": "DE"}, {"key": "old", "time": 1}])).is(200),
        counts(1, 1)
    );
    assert_eq!(server.add(json!([])).is(200), counts(0, 0));
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(lines.trim_start_matches('\u{feff}').as_bytes()).unwrap();
    let joined = gzip.finish().unwrap().repeat(2);
    server.request("POST", "c/events", &[("content-encoding", "gzip")], &joined).is(200);
    server.send("POST", "c/events", &joined).refuses(400, "Content-Encoding");
    server.send("POST", "c/events?group=DE", &lines).refuses(400, "takes no parameters");

    let first = json!({"key": "42", "count": 12, "lower": 12, "upper": 12, "certain": true, "previous_rank": null});
    assert_eq!(server.get("c/top?group=&k=&above=&window=&end=")["rows"][0], first);
    assert_eq!(keys(&server.get("c/top?group=DE")), ["b"]);
    assert_eq!(server.get("c/top?group=FR")["total"], 0);
    assert_eq!(server.get("c/groups"), json!({"groups": [{"group": "DE", "total": 1}]}));
}

#[test]
fn one_bad_event_refuses_them_all() {
    let server = Server::with_chart("", DAYS);
    for (bad, cause) in [
        (json!({"group": "DE"}), "missing field `key`"),
        (json!({"key": ""}), "key is empty"),
        (json!({"key": ["a"]}), "a string or an integer"),
        (json!({"key": "a", "wieght": 2}), "unknown field `wieght`"),
        (json!({"key": "a", "weight": -1}), "negative"),
        (json!({"key": "a", "weight": 1.5}), "not a whole number"),
        (json!({"key": "a", "time": "noon"}), "not RFC 3339"),
        (json!({"key": "a", "time": now() + 365 * DAY}), "after the server's time"),
        (json!({"key": "a".repeat((1 << 20) + 1)}), "longer than 1 MiB"),
        (json!({"key": "a", "group": "g".repeat(1025)}), "longer than 1024"),
    ] {
        server.add(json!([{"key": "a"}, bad])).refuses(400, "event 2");
        server.send("POST", "c/events", format!("{{\"key\":\"a\"}}\n{bad}")).refuses(400, cause);
    }
    server.send("POST", "c/events", r#"[{"key":"a"}"#).refuses(400, "EOF");
    server.send("POST", "c/events", b"{\"key\":\"\xff\"}").refuses(400, "UTF-8");
    server
        .send("POST", "c/events", format!(r#"{{"key":"a","time":{}"#, "[".repeat(1 << 20)))
        .is(400);
    assert_eq!(server.total(), 0);

    server
        .add(json!([{"key": "k".repeat(1 << 20), "group": "g".repeat(1024), "time": now() + 50}]))
        .is(200);
    server.add(json!([{"key": "a", "weight": u64::MAX - 1, "time": now() - DAY}])).is(200);
    server.add(json!([{"key": "b", "group": "new"}])).refuses(422, "the total would pass");
    assert_eq!(server.get("c")["groups"], 1);
}

#[test]
fn an_idempotency_key_counts_once() {
    let server = Server::with_chart("", DAYS);
    let post = |key, body: &str| {
        server.request("POST", "c/events", &[("idempotency-key", key)], body.as_bytes())
    };
    std::thread::scope(|scope| {
        for _ in 0..8 {
            let address = server.address.clone();
            scope.spawn(move || {
                let request = ureq::post(format!("http://{address}/v1/charts/c/events"));
                request.header("idempotency-key", "one").send(r#"{"key":"a"}"#).unwrap();
            });
        }
    });
    assert_eq!(post("one", r#"{"key":"a"}"#).is(200), counts(1, 0));
    post("one", r#"{"key":"b"}"#).refuses(409, "another body");
    post("two", "{").is(400);
    post("two", r#"{"key":"a"}"#).is(200);
    assert_eq!(server.total(), 2);
}

fn week() -> Server {
    let server = Server::with_chart("", DAYS);
    let event = |key, weight, days_ago: i64| json!({"key": key, "group": "DE", "weight": weight, "time": now() - days_ago * DAY});
    server
        .add(json!([
            event("old", 50, 6),
            event("fading", 30, 1),
            event("rising", 2, 1),
            event("rising", 60, 0),
            event("new", 1, 0)
        ]))
        .is(200);
    server
}

#[test]
fn any_part_of_the_window_can_be_asked_for() {
    let server = week();
    let chart = server.get("c/top?group=DE");
    let previous: Vec<_> = rows(&chart).iter().map(|row| &row["previous_rank"]).collect();
    assert_eq!(
        json!([keys(&chart), previous]),
        json!([["rising", "old", "fading", "new"], [3, 1, 2, null]])
    );
    assert_eq!(chart["end"], time::show(1000 * (now() / DAY + 1) * DAY));
    assert_eq!(keys(&server.get("c/top?window=1d")), ["rising", "new"]);
    assert_eq!(
        keys(&server.get(&format!("c/top?window=2d&end={}", now() / DAY * DAY))),
        ["fading", "rising"]
    );

    let above = server.get("c/top?above=30");
    assert_eq!(
        json!([keys(&above), above["complete"], above["unlisted_max"]]),
        json!([["rising", "old"], true, 30])
    );
    assert_eq!(keys(&server.get("c/top?above=40%25")), ["rising"]);

    let key = server.get("c/query?key=rising&group=DE&window=3d");
    let history: Vec<_> =
        key["history"].as_array().unwrap().iter().map(|slice| &slice["count"]).collect();
    assert_eq!(
        json!([key["count"], key["lower"], key["upper"], history]),
        json!([62, 62, 62, [0, 2, 60]])
    );

    for (query, cause) in [
        ("top?window=8d", "at most 7d"),
        ("top?window=36h", "whole slices"),
        ("top?end=2d", "outside what is kept"),
        ("top?end=2999-01-01T00:00:00+02:00", "outside what is kept"),
        ("top?k=0", "k must be"),
        ("top?k=1099511627776", "k must be"),
        ("top?k=3&above=1", "not both"),
        ("top?grop=DE", "unknown field `grop`; this route takes group, group_hex, window, end, k"),
        ("top?group=DE&group=US", "twice"),
        ("query?key=%ff", "key_hex"),
        ("query", "give a key"),
    ] {
        server.send("GET", &format!("c/{query}"), "").refuses(400, cause);
    }
}

#[test]
fn a_threshold_lists_every_key_above_it() {
    let server = Server::with_chart("", r#"{"window":"7d","every":"1d","memory":"1MiB"}"#);
    let events = (1..=3000).map(|n| json!({"key": n, "weight": n, "time": now() - n % 3 * DAY}));
    server.add(events.collect()).is(200);
    let chart = server.get("c/top?above=1500");
    assert_eq!((rows(&chart).len(), &chart["complete"]), (1500, &json!(true)));
    assert!(rows(&chart).iter().all(|row| row["certain"] == true));
}

#[test]
fn exports_roll_up_and_can_be_sent_back() {
    let (server, folder) = (week(), Folder::new());
    server.add(json!([{"key": "loose", "weight": 7}])).is(200);
    let all = server.send("GET", "c/sketches", "").bytes;
    folder.write("all", &all);
    folder.write("today", server.send("GET", "c/sketches?group=DE&window=1d", "").bytes);
    let shown = folder.run("topsketch show all | cut -f 1-4,7").ok();
    assert_eq!(shown.exact(), "62 rising, 50 old, 30 fading, 7 loose, 1 new");
    let merged =
        folder.run("topsketch merge all today --save both; topsketch show both --group DE -k 1");
    assert!(merged.ok().out.starts_with("122\t"));

    for duplicate in [false, true] {
        let ack = server.send("POST", "c/sketches", &all).is(200);
        assert_eq!(json!([ack["accepted"], ack["duplicate"]]), json!([150, duplicate]));
    }
    assert_eq!(server.total(), 300);
}

#[test]
fn a_runs_payloads_count_once_and_in_order() {
    let (server, folder) = (Server::with_chart("", DAYS), Folder::new());
    folder.run("echo a | topsketch top --save a").ok();
    let post =
        |stamp| server.send("POST", &format!("c/sketches?edge=e&run=r&{stamp}"), folder.read("a"));
    post("number=5&after=1").refuses(409, "has reached 0");
    for (stamp, duplicate) in
        [("number=1", false), ("number=1", true), ("number=5&after=1", false), ("number=1", true)]
    {
        assert_eq!(post(stamp).is(200)["duplicate"], duplicate, "{stamp}");
    }
    post("number=9&after=1").refuses(409, "has reached 5");
    post("after=1").refuses(400, "go together");
    assert_eq!(server.total(), 2);
    assert_eq!(server.get("c/edges")["edges"][0]["edge"], "e");
}

#[test]
fn unlike_summaries_are_refused() {
    let (server, folder) = (Server::with_chart("", ""), Folder::with("a", "a\n"));
    for (command, cause) in [
        ("top a --seed 1", "seed 1"),
        ("top a --algorithm misra-gries", "misra-gries"),
        ("sketch a", "Count-Min"),
        ("top a --memory 1GiB", "memory"),
        ("top a --per day", "not within one of the chart's"),
    ] {
        folder.run(&format!("topsketch {command} --save s")).ok();
        server.send("POST", "c/sketches", folder.read("s")).refuses(400, cause);
    }
    server.send("POST", "c/sketches", &folder.read("s")[..50]).refuses(400, "cut short");
    assert_eq!(server.total(), 0);
}

#[test]
fn slices_groups_and_keys_leave_with_the_window() {
    let server = Server::with_chart("", r#"{"window":"2s"}"#);
    let empty = server.get("c")["used_bytes"].clone();
    server.add(json!([{"key": "a", "group": "DE"}])).is(200);
    assert_ne!(server.get("c")["used_bytes"], empty);
    server.await_total(0);
    eventually(|| (server.get("c")["used_bytes"] == empty).then_some(()));
    assert_eq!(server.get("c/groups")["groups"], json!([]));
}

#[test]
fn a_stream_follows_the_chart_and_lets_the_server_stop() {
    let server = Server::with_chart("", DAYS);
    let mut stream =
        server.connect("GET /v1/charts/c/stream?k=1 HTTP/1.1\r\nhost: localhost\r\n\r\n");
    assert!(read_until(&mut stream, "data: ").contains("text/event-stream"));
    assert!(read_until(&mut stream, "\n\n").contains(r#""rows":[]"#));
    server.add(json!([{"key": "two\n\nlines"}])).is(200);
    read_until(&mut stream, "data: ");
    let chart: Value = serde_json::from_str(&read_until(&mut stream, "\n\n")).unwrap();
    assert_eq!(keys(&chart), ["two\n\nlines"]);
    assert!(server.stop().contains("stopped"));
    read_until(&mut stream, "0\r\n\r\n");
}

#[test]
fn metrics_logs_and_the_description_tell_what_happened() {
    let server = Server::with_chart("--log-level debug", DAYS);
    server.add(json!([{"key": "a"}, {"key": "a"}, {"key": "b", "time": 1}])).is(200);
    server.add(json!([{"key": "a"}, {"key": "b", "time": now() + DAY}])).is(400);
    let metrics = server.metrics();
    for line in [
        r#"topsketch_accepted_events_total{chart="c"} 2"#,
        r#"topsketch_late_events_total{chart="c"} 1"#,
        r#"topsketch_refused_events_total{reason="invalid"} 2"#,
        r#"topsketch_refused_requests_total{reason="invalid"} 1"#,
        r#"topsketch_request_duration_seconds_count{route="POST /v1/charts/{name}/events"} 2"#,
    ] {
        assert!(metrics.lines().any(|other| other == line), "{line} in {metrics}");
    }

    let api = server.get("/openapi.json");
    assert_eq!(api["paths"]["/v1/charts/{name}/top"]["get"]["parameters"][1]["name"], "group");
    for reference in api.to_string().split("#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(api["components"]["schemas"][name].is_object(), "{name}");
    }

    let log: Vec<Value> =
        server.stop().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(log.iter().any(|line| line["message"] == "chart created" && line["chart"] == "c"));
}

#[test]
fn rows_times_slices_have_a_limit() {
    let server = Server::with_chart("", r#"{"window":"7d","every":"1m"}"#);
    server.get("c/top?k=10000");
    server.send("GET", "c/top?k=10001", "").refuses(400, "at most 10000");
    server.get("c/top?k=1000000&window=1h");
}

#[test]
fn a_wrong_method_is_refused_in_json_and_makes_no_metric() {
    let server = Server::with_chart("", "");
    for path in ["/", "/healthz", "/v1/charts"] {
        server.send("POST", path, "").refuses(405, "takes no POST");
    }
    read_until(&mut server.connect("MADEUP /v1/charts HTTP/1.1\r\nHost: localhost\r\n\r\n"), "}");
    assert!(!server.metrics().contains("MADEUP"));
}

#[test]
fn rising_keys_compare_the_last_slices_with_those_before() {
    let server = Server::with_chart("", DAYS);
    let mut stream =
        server.connect("GET /v1/charts/c/rising/stream HTTP/1.1\r\nhost: localhost\r\n\r\n");
    read_until(&mut stream, "data: ");
    assert!(read_until(&mut stream, "\n\n").contains("the baseline has no events"));
    server.send("GET", "c/rising", "").refuses(409, "the baseline has no events");
    let event = |key, weight, days: i64, group| json!({ "key": key, "weight": weight, "time": now() - days * DAY, "group": group });
    server
        .add(json!([
            event("a", 6, 3, "DE"),
            event("b", 2, 1, "DE"),
            event("b", 3, 0, "DE"),
            event("c", 1, 0, "FR")
        ]))
        .is(200);

    let rises = |query: &str| {
        let chart = server.get(&format!("c/rising?{query}"));
        let rows = chart["rows"].as_array().unwrap().iter();
        Value::from_iter(rows.map(|row| json!([row["key"], row["rise_lower"]])))
    };
    assert_eq!(rises(""), json!([["b", 2.0], ["c", 1.0]]));
    assert_eq!(rises("above=25%25"), json!([["b", 2.0]]));
    assert_eq!(rises("rank=relative&k=1"), json!([["c", 1.0]]));
    assert_eq!(rises("baseline=2d"), json!([["c", 1.0]]));
    assert_eq!(rises("window=2d"), json!([["b", 5.0], ["c", 1.0]]));
    assert_eq!(rises("end=1d&group=DE"), json!([["b", 2.0]]));
    assert_eq!(
        server.get("c/rising?group=FR")["note"],
        "the baseline has no events, so no share can be compared"
    );
    read_until(&mut stream, "data: ");
    assert_eq!(
        serde_json::from_str::<Value>(&read_until(&mut stream, "\n\n")).unwrap(),
        server.get("c/rising")
    );
    for (query, cause) in [
        ("baseline=1h", "whole slices of 1d"),
        ("baseline=8d", "outside what is kept"),
        ("rank=most", "gain or relative"),
        ("k=1&above=1", "not both"),
        ("above=-1", "above"),
    ] {
        server.send("GET", &format!("c/rising?{query}"), "").refuses(400, cause);
    }
}
