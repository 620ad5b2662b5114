//! Events in the forms in which log shippers send them.

use serde_json::json;

use super::support::{Server, counts, now};
use crate::support::keys;

#[test]
fn fields_are_found_by_path_and_others_are_ignored() {
    let server = Server::with_chart("", r#"{"window":"7d","every":"1d"}"#);
    let record = |id, geo| json!({"date": now() as f64 + 0.25, "key": "no", "weight": 9, "geo": geo, "log": json!({"took": 0.25}).to_string(), "request": {"paths": [format!("/users/{id}?a=b")]}});
    let [first, second] = [record(1, json!({"country": "DE"})), record(2, json!(null))];
    let path = "c/events?key=request.paths[0]%7Croute&group=geo.country&weight=log.took%7Cscale(1000)&time=date";
    let bodies = [
        format!("[{first},{second}]"),
        format!("\u{feff}{first}\r\n\r\n{second}\r\n"),
        format!("{first:#}{second:#}"),
    ];
    for body in bodies {
        assert_eq!(server.send("POST", path, body).is(200), counts(2, 0));
    }
    assert_eq!((keys(&server.get("c/top")), server.total()), (vec!["/users/:id"], 1500));
    assert_eq!(server.get("c/top?group=DE")["total"], 750);
    server
        .request("POST", path, &[("content-type", "application/msgpack")], b"\x92")
        .refuses(400, "not MessagePack");
    // The key's field has its usual name unless it is given another.
    server
        .send("POST", "c/events?group=country", r#"{"key":42.0,"country":"FR","weight":7}"#)
        .is(200);
    assert_eq!(server.get("c/query?group=FR&key=42")["lower"], 1);
    for (query, cause) in [
        ("key=tags[]", "name one element"),
        ("key=ip%7Cnet(99)", "at most 32"),
        ("on_error=ignore", "only be skip"),
        ("field=a", "unknown field"),
    ] {
        server.send("POST", &format!("c/events?{query}"), "{}").refuses(400, cause);
    }
}

#[test]
fn a_bad_event_refuses_its_request_or_is_skipped() {
    let server = Server::with_chart("", r#"{"window":"7d","every":"1d"}"#);
    let event = |more: &str| format!(r#"{{"key":"a","weight":1,"time":{}{more}}}"#, now());
    let (good, mut total) = (event(""), 0);
    for (bad, cause) in [
        (good.replace("key", "other"), "key"),
        (good.replace(r#""a""#, r#"{"b":1}"#), "event 2"),
        (good.replace(r#""a""#, r#""""#), "empty"),
        (good.replace(":1,", ":-1,"), "weight"),
        (good.replace(r#""time":"#, r#""time":9"#), "after the server's time"),
        (event(&format!(r#","group":"{}""#, "g".repeat(1025))), "longer than 1024"),
        (good[..12].into(), "not valid JSON"),
        (r#"{"key":"#.into(), "not valid JSON"),
        ("plain text".into(), "not valid JSON"),
        ("[1]".into(), "not a JSON object"),
    ] {
        let (body, named) = (
            format!("{good}\n{bad}\n{good}\n{good}"),
            "key=key&weight=weight&time=time&group=group",
        );
        server.send("POST", &format!("c/events?{named}"), &body).refuses(400, cause);
        for query in [named, ""] {
            let reply =
                server.send("POST", &format!("c/events?on_error=skip&{query}"), &body).is(200);
            let error = reply["first_error"].as_str().unwrap();
            assert!(error.starts_with("event 2: ") && error.contains(cause), "{error}");
            assert_eq!([&reply["accepted"], &reply["skipped"]], [3, 1], "{bad}");
            total += 3;
        }
    }
    let skipping =
        |body: &[u8]| server.send("POST", "c/events?on_error=skip&key=key&weight=weight", body);
    assert_eq!(skipping(b"[]").is(200), json!({"accepted": 0, "late": 0, "skipped": 0}));
    assert_eq!(
        skipping(br#"[{"key":"a","weight":null},{"key":"a"},7,{"key":}]"#).is(200)["skipped"],
        4
    );
    assert_eq!(
        skipping(b"{\"key\":\"a\",\"weight\":0,\"log\":\"\xff\",\"load\":NaN}").is(200)["accepted"],
        1
    );
    skipping(format!("[{good},{good}").as_bytes()).refuses(400, "cut short");
    skipping(format!("{good}broken{good}{good}").as_bytes()).refuses(400, "needs line ends");
    assert_eq!(server.total(), total);
    assert!(server.metrics().contains(r#"topsketch_refused_events_total{reason="invalid"} 24"#));
}

#[test]
fn skipping_leaves_out_only_the_groups_past_the_limit() {
    let server = Server::with_chart("--max-groups 2", "");
    let body = json!(
        ["DE", "FR", "IT", "DE"].map(|group| json!({"key": "a", "group": group, "weight": 5}))
    )
    .to_string();
    server.send("POST", "c/events", &body).is(422);
    for _ in 0..2 {
        let reply = server
            .request("POST", "c/events?on_error=skip", &[("idempotency-key", "k")], body.as_bytes())
            .is(200);
        assert_eq!([&reply["accepted"], &reply["skipped"]], [3, 1]);
        assert!(reply["first_error"].as_str().unwrap().contains("--max-groups"));
    }
    assert_eq!((server.total(), &server.get("c/top?group=IT")["refused"]), (15, &json!(10)));
}
