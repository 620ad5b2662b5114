//! At a limit on memory, groups or the total, a chart gives way and the rest goes on.

use serde_json::{Value, json};

use super::support::{Server, now};
use crate::support::{Folder, Truth, certain, keys, number};

const DAY: &str = r#"{"window":"1d","every":"1d"}"#;

/// Some 900 keys, which fill a summary of 32 KiB.
fn plays(group: u64) -> Value {
    (1..2000).map(|n| json!({"key": format!("track-{}", if n % 2 == 0 { 2000 / n } else { n }), "group": group})).collect()
}

fn used(server: &Server, chart: &str) -> u64 {
    number(&server.get(chart)["used_bytes"])
}

#[test]
fn the_largest_chart_shrinks_stays_true_and_gets_its_budget_back() {
    let folder = Folder::new();
    let server = Server::start(&folder, "--max-memory 1MiB");
    server.send("PUT", "c", DAY).is(201);
    server.send("PUT", "small", DAY).is(201);
    server.send("POST", "small/events", plays(0).to_string()).is(200);
    let small = used(&server, "small");
    (0..100).for_each(|group| _ = server.add(plays(group)).is(200));
    assert!(
        used(&server, "small") == small
            && (800_000..1 << 20).contains(&(used(&server, "c") + small))
    );

    let truth = Truth::of(
        plays(0)
            .as_array()
            .unwrap()
            .iter()
            .map(|play| play["key"].as_str().unwrap())
            .collect::<Vec<_>>(),
    );
    let charts =
        |server: &Server| [0, 99].map(|group| server.get(&format!("c/top?k=5&group={group}")));
    let before = charts(&server);
    before.iter().for_each(|chart| truth.check(chart));
    assert!(before.iter().all(|chart| certain(chart) == 5 && chart.get("refused").is_none()));
    assert!(server.metrics().contains(r#"topsketch_shrinks_total{chart="c"}"#));

    let server = server.restart(&folder, "--max-memory 1MiB", || ());
    assert_eq!(charts(&server), before);
    let server = server.restart(&folder, "--max-memory 2MiB", || ());
    let shrunk = used(&server, "c");
    server.add(plays(100)).is(200);
    assert!(used(&server, "c") > shrunk + 24_000);
}

#[test]
fn a_chart_keeps_within_its_own_limit() {
    let folder = Folder::new();
    let server = Server::start(&folder, "");
    server.send("PUT", "c", r#"{"window":"1d","every":"1d","max_memory":"128KiB"}"#).is(201);
    let server = server.restart(&folder, "", || ());
    (0..20).for_each(|group| _ = server.add(plays(group)).is(200));
    assert!(used(&server, "c") <= 128 << 10);
    server.stop();
    let server = Server::start(&folder, "");
    assert_eq!(server.send("PUT", "c", DAY).is(200)["max_memory"], "128KiB");
    server
        .send("PUT", "c", r#"{"window":"1d","every":"1d","max_memory":"1MiB"}"#)
        .refuses(409, "max_memory 128KiB");
    server
        .add((20..200).map(|group| json!({"key": "a", "group": group})).collect())
        .refuses(503, "max_memory of 128 KiB");
}

#[test]
fn a_chart_that_cannot_shrink_says_what_it_lacks_and_leaves_room_for_others() {
    let folder = Folder::new();
    let server = Server::start(&folder, "--max-memory 256KiB");
    server.send("PUT", "c", DAY).is(201);
    let post = |server: &Server, group: u64| {
        let body = json!({"key": "a", "group": group, "weight": 7}).to_string();
        server.request(
            "POST",
            "c/events",
            &[("idempotency-key", &group.to_string())],
            body.as_bytes(),
        )
    };
    let full = (0..1000).find(|&group| post(&server, group).status != 200).unwrap();
    post(&server, full).refuses(503, "--max-memory of 256 KiB");
    let refused =
        |server: &Server, query: String| server.get(&format!("c/{query}"))["refused"].as_u64();
    assert_eq!(refused(&server, "top".into()), Some(7));
    assert_eq!(refused(&server, format!("query?key=a&group={full}")), Some(7));
    assert_eq!(refused(&server, "top?group=0".into()), None);
    server.add(json!([{"key": "b", "group": 0}])).is(200);
    server.send("PUT", "other", DAY).is(201);
    server.send("POST", "other/events", r#"{"key":"a"}"#).is(200);
    assert_eq!(refused(&server.restart(&folder, "", || ()), "top".into()), Some(7));
}

#[test]
fn a_retry_that_counts_is_no_longer_lacking() {
    let server = Server::with_chart("--max-memory 128KiB", DAY);
    let groups = |count| {
        Value::from_iter((0..count).map(|group| json!({"key": "a", "group": group}))).to_string()
    };
    server.send("PUT", "other", DAY).is(201);
    server.send("POST", "other/events", groups(50)).is(200);
    let post =
        || server.request("POST", "c/events", &[("idempotency-key", "k")], groups(40).as_bytes());
    post().is(503);
    assert_eq!(server.get("c/top")["refused"], 40);
    server.send("DELETE", "other", "").is(204);
    post().is(200);
    assert_eq!((server.get("c/top").get("refused"), server.total()), (None, 40));
}

#[test]
fn settings_that_cannot_fit_get_a_warning() {
    let server = Server::start(&Folder::new(), "--in-memory --max-memory 20MiB");
    let warning = server.send("PUT", "c", r#"{"window":"1d"}"#).is(201)["warning"].to_string();
    assert!(warning.contains("1,440 slices") && warning.contains("Try every 15m"), "{warning}");
    assert_eq!(
        server.send("PUT", "d", r#"{"window":"1d","every":"15m"}"#).is(201).get("warning"),
        None
    );
}

#[test]
fn an_edge_loses_only_the_group_that_is_one_too_many() {
    let folder = Folder::with("a", "DE a\nFR b\nIT c\nIT c\nDE a\n");
    let server = Server::start(&folder, "--max-groups 2");
    server.send("PUT", "c", "").is(201);
    let tally = folder.run(&server.push("a --by 1 -f 2")).ends(1, "--max-groups").object();
    let server = server.restart(&folder, "", || ());
    assert_eq!(
        json!([
            tally["accepted"],
            tally["refused"],
            server.total(),
            server.get("c/top")["refused"]
        ]),
        json!([3, 2, 3, 2])
    );
    assert_eq!(server.get("c/top?group=DE").get("refused"), None);
}

#[test]
fn an_absurd_weight_can_be_taken_back_while_an_edge_waits() {
    // In the first the summaries are exact, and in the second they are not.
    for memory in ["1MiB", "2KiB"] {
        let folder = Folder::new();
        let server = Server::start(&folder, "");
        server
            .send("PUT", "c", format!(r#"{{"window":"2d","every":"1d","memory":"{memory}"}}"#))
            .is(201);
        server.add(plays(1)).is(200);
        let absurd = u64::MAX - 1999;
        server
            .add(json!([{"key": "track-1", "group": 1, "weight": absurd, "time": now()}]))
            .is(200);
        server.add(json!([{"key": "b"}])).refuses(422, "DELETE /v1/charts/c/events");
        let mut edge = folder.start(&server.push("--interval 0s"));
        edge.send("late\n");
        assert!(edge.error_line().contains("keeping what is unsent"));

        server.send("DELETE", "c/events?key=nope", "").refuses(409, "nothing was taken back");
        let other_group = "c/events?key=track-1&group_hex=ff";
        server.send("DELETE", other_group, "").refuses(409, "nothing was taken back");
        assert_eq!(
            server.send("DELETE", &format!("c/events?key=track-1&weight={absurd}"), "").is(200)["group"],
            "1"
        );
        assert_eq!(edge.finish().ok().object()["accepted"], 1);
        let plays = plays(1);
        let mut truth =
            Truth::of(plays.as_array().unwrap().iter().map(|play| play["key"].as_str().unwrap()));
        let server = server.restart(&folder, "", || ());
        truth.check(&server.get("c/top?group=1"));
        truth.add("late", 1);
        truth.check(&server.get("c/top"));

        server.add(json!([{"key": "mistake", "weight": 1u64 << 60}])).is(200);
        assert_eq!(server.send("DELETE", "c/events?key=mistake", "").is(200)["weight"], 1u64 << 60);
        server.stop();
        let chart = Server::start(&folder, "").get("c/top");
        truth.check(&chart);
        assert_eq!(keys(&chart)[0], "track-1");
    }
}

#[test]
fn many_small_sends_lose_no_certainty() {
    let (server, folder) = (Server::with_chart("", DAY), Folder::new());
    let plays = folder.run("topsketch simulate --events 200000 --skew 0.7 | tee plays").out;
    folder
        .run(&format!(
            "split -l 2000 plays part-; for part in part-*; do {} $part; done",
            server.push("")
        ))
        .ok();
    let chart = server.get("c/top?k=20");
    Truth::of(plays.lines()).check(&chart);
    assert!(certain(&chart) >= 18, "{}", certain(&chart));
}
