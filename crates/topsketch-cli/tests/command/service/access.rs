//! Who may do what. The two tables must name every route and every command.

use std::collections::BTreeSet;

use serde_json::json;

use super::support::{Reply, Server, read_until};
use crate::redis::support::Redis;
use crate::support::Folder;

/// The least that a client needs.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Need {
    Nothing,
    PublicChart,
    ReadToken,
    WriteToken,
}
use Need::*;

/// Each route as OpenAPI names it, perhaps with a query that makes it succeed, in an order in which all do.
const ROUTES: &[(Need, &str)] = &[
    (Nothing, "GET /healthz"),
    (Nothing, "GET /readyz"),
    (Nothing, "GET /embed?chart=open"),
    (Nothing, "GET /v1/charts"),
    (PublicChart, "GET /v1/charts/{name}"),
    (PublicChart, "GET /v1/charts/{name}/groups"),
    (PublicChart, "GET /v1/charts/{name}/top"),
    (PublicChart, "GET /v1/charts/{name}/query?key=a"),
    (PublicChart, "GET /v1/charts/{name}/stream"),
    (PublicChart, "GET /v1/charts/{name}/rising?group=DE"),
    (PublicChart, "GET /v1/charts/{name}/rising/stream"),
    (PublicChart, "GET /v1/charts/{name}/metrics"),
    (ReadToken, "GET /metrics"),
    (ReadToken, "GET /v1/backup"),
    (ReadToken, "GET /v1/charts/{name}/blocked"),
    (ReadToken, "GET /v1/charts/{name}/sketches"),
    (ReadToken, "GET /v1/charts/{name}/edges"),
    (ReadToken, "GET /v1/charts/{name}/edges/{edge}"),
    (ReadToken, "GET /v1/charts/{name}/edges/{edge}/positions"),
    (WriteToken, "POST /v1/charts/{name}/edges/{edge}/positions?run=r"),
    (WriteToken, "PUT /v1/charts/{name}"),
    (WriteToken, "PATCH /v1/charts/{name}"),
    (WriteToken, "POST /v1/charts/{name}/events"),
    (WriteToken, "DELETE /v1/charts/{name}/events?key=a"),
    (WriteToken, "POST /v1/charts/{name}/sketches"),
    (WriteToken, "PUT /v1/charts/{name}/blocked?key=a"),
    (WriteToken, "DELETE /v1/charts/{name}/blocked?key=a"),
    (WriteToken, "DELETE /v1/charts/{name}"),
];

/// The Redis commands by what they need, each with enough arguments.
const COMMANDS: [(Need, &str); 3] = [
    (Nothing, "hello 2 auth a b, auth wrong, reset, quit"),
    (
        ReadToken,
        "cms.query k a, cms.info k, topk.query k a, topk.count k a, topk.list k, topk.info k, chart.top open,
        chart.rising open, chart.query open a, chart.info open, exists k, type k, keys *, scan 0, dbsize, dump k,
        ttl k, pttl k, expiretime k, pexpiretime k, multi, exec, discard, watch k, unwatch, ping, echo a, select 1,
        client id, info, config get save, command, module list, memory usage k",
    ),
    (
        WriteToken,
        "cms.incrby k a 1, cms.initbydim k 9 2, cms.initbyprob k 0.1 0.1, cms.merge k 1 k, topk.add k a,
        topk.incrby k a 1, topk.reserve k 2, chart.add open a, chart.incr open a, chart.create c, chart.delete c,
        del k, unlink k, rename k l, renamenx k l, copy k l, flushdb, flushall, set k a, restore k 0 a, expire k 1,
        pexpire k 1, expireat k 1, pexpireat k 1, persist k, debug reload",
    ),
];

const WRITE: (&str, &str) = ("authorization", "Bearer writer");

/// A server with both tokens, a public chart `open` and a private one, `secret`.
fn start(folder: &Folder, options: &str) -> Redis {
    folder.write("token", "writer");
    folder.write("read", "reader");
    let redis =
        Redis::start(folder, &format!("--token-file token --read-token-file read {options}"));
    for (name, settings) in [("open", r#"{"public":true}"#), ("secret", "{}")] {
        redis.server.request("PUT", name, &[WRITE], settings.as_bytes()).is(201);
        redis
            .server
            .request("POST", &format!("{name}/events"), &[WRITE], br#"{"key":"a"}"#)
            .is(200);
    }
    redis
}

/// Reads no more than the status, since a stream never ends.
fn status(server: &Server, route: &str, token: Option<&str>, body: &[u8]) -> u16 {
    let token = token.map_or(String::new(), |token| format!("authorization: Bearer {token}\r\n"));
    let head = format!("{route} HTTP/1.1\r\n{token}content-length: {}\r\n\r\n", body.len());
    read_until(&mut server.connect([head.as_bytes(), body].concat()), "\r\n")[9..12]
        .parse()
        .unwrap()
}

#[test]
fn every_route_needs_what_the_table_says() {
    let folder = Folder::new();
    let server = start(&folder, "").server;
    let api = server.request("GET", "/openapi.json", &[WRITE], b"").is(200);
    let paths = api["paths"].as_object().unwrap().iter();
    let described = paths.flat_map(|(path, methods)| {
        methods
            .as_object()
            .unwrap()
            .keys()
            .map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    let tested = ROUTES.iter().map(|(_, route)| route.split('?').next().unwrap().to_string());
    assert_eq!(BTreeSet::from_iter(tested), BTreeSet::from_iter(described));

    let bundle = server.request("GET", "open/sketches", &[WRITE], b"").bytes;
    for (chart, anonymous) in [("secret", Nothing), ("open", PublicChart)] {
        for &(need, pattern) in ROUTES {
            let route = pattern.replace("{name}", chart).replace("{edge}", "e");
            let body = match route.split_once(' ').unwrap() {
                ("PATCH", _) => b"{}",
                ("POST", path) if path.ends_with("sketches") => &bundle[..],
                _ => b"",
            };
            for (token, has, error) in [
                (None, anonymous, 401),
                (Some("reader"), ReadToken, 403),
                (Some("writer"), WriteToken, 0),
            ] {
                let status = status(&server, &route, token, body);
                let is_right =
                    if has >= need { (200..300).contains(&status) } else { status == error };
                assert!(is_right, "{route} with {token:?} gives {status}");
            }
            if need > Nothing {
                assert_eq!(status(&server, &route, Some("wrong"), body), 401, "{route}");
                assert_eq!(
                    status(
                        &server,
                        &pattern.replace("{name}", "missing").replace("{edge}", "e"),
                        None,
                        body
                    ),
                    401,
                    "{route}"
                );
            }
        }
    }
}

#[test]
fn every_redis_command_needs_what_the_table_says() {
    let folder = Folder::new();
    let (redis, mut names) = (start(&folder, ""), BTreeSet::new());
    for (need, commands) in COMMANDS {
        for command in commands.split(',').map(str::trim) {
            names.insert(command.split(' ').next());
            for (token, has, error) in [
                (None, Nothing, "-NOAUTH"),
                (Some("reader"), ReadToken, "-NOPERM"),
                (Some("writer"), WriteToken, ""),
            ] {
                let mut client = redis.client();
                token.inspect(|token| client.check(&format!("AUTH {token} => +OK")));
                let reply = client.ask(command);
                let is_refused = ["-NOAUTH", "-NOPERM", "-ERR unknown", "-ERR wrong number"]
                    .iter()
                    .any(|start| reply.starts_with(start));
                assert!(
                    if has >= need { !is_refused } else { reply.starts_with(error) },
                    "{command} with {token:?}: {reply}"
                );
            }
        }
    }
    redis.client().check(&format!(
        "HELLO 2 AUTH default reader => *14…
        COMMAND COUNT => :{}
        MULTI => +OK
        FLUSHALL => -NOPERM…
        EXEC => -EXECABORT…",
        names.len()
    ));
}

#[test]
fn the_public_gets_short_lists_of_public_charts_and_nothing_else() {
    let folder = Folder::new();
    let server = start(&folder, "--max-connections 8").server;
    let write = |method, path, body: &str| server.request(method, path, &[WRITE], body.as_bytes());
    let list = server.get("/v1/charts");
    assert_eq!((&list["access"], list["charts"].as_array().unwrap().len()), (&json!("public"), 1));
    assert_eq!(
        (&list["charts"][0]["name"], &list["used_bytes"]),
        (&json!("open"), &list["charts"][0]["used_bytes"])
    );
    assert_eq!(write("GET", "/v1/charts", "").is(200)["access"], "write");
    assert_eq!(
        server.send("GET", "secret/top", "").text(),
        server.send("GET", "missing/top", "").text()
    );
    server.get("open/top?k=100");
    for costly in [
        "top?k=101",
        "top?above=0",
        "rising?k=101",
        "stream?k=101",
        "rising/stream?above=0",
        "metrics?k=101",
    ] {
        server.send("GET", &format!("open/{costly}"), "").refuses(401, "needs a token");
    }
    write("PUT", "open/blocked?key=a", "").is(204);
    server.send("GET", "open/query?key=a", "").refuses(404, "not available");

    let follow = || server.connect("GET /v1/charts/open/stream HTTP/1.1\r\n\r\n");
    let mut streams = [(); 4].map(|()| follow());
    streams.iter_mut().for_each(|stream| drop(read_until(stream, "data: ")));
    assert!(read_until(&mut follow(), "\r\n").contains("503"));
    assert_eq!(status(&server, "GET /v1/charts/open/stream", Some("reader"), b""), 200);
    write("PATCH", "open", r#"{"public":false}"#).is(200);
    read_until(&mut streams[0], "event: problem");
    server.send("GET", "/v1/charts", "").refuses(401, "needs its token");
}

#[test]
fn only_public_answers_may_be_cached_and_only_the_widget_framed() {
    let folder = Folder::new();
    let server = start(&folder, "").server;
    let open = server.send("GET", "open/top", "");
    assert_eq!(
        [open.header("cache-control"), open.header("vary")],
        ["public, max-age=1", "authorization"]
    );
    assert_eq!(
        server.request("GET", "open/top", &[WRITE], b"").header("cache-control"),
        "no-store"
    );
    assert_eq!(server.send("GET", "secret/top", "").header("cache-control"), "no-store");
    let may_be_framed =
        |reply: &Reply| !reply.header("content-security-policy").contains("frame-ancestors 'none'");
    for (path, status, is_widget) in [
        ("/embed?chart=open", 200, true),
        ("/embed?chart=secret", 404, true),
        ("/embed", 404, true),
        ("/", 200, false),
        ("/site.json", 200, false),
        ("open/top", 200, false),
    ] {
        let reply = server.request("GET", path, &[WRITE], b"");
        assert_eq!((reply.status, may_be_framed(&reply)), (status, is_widget), "{path}");
    }
}

#[test]
fn only_the_named_origins_may_call_from_a_page() {
    let (folder, options) = (
        Folder::new(),
        "--cors-origin HTTPS://Music.example:443/ --cors-origin http://localhost:3000",
    );
    let (guarded, open) = (start(&folder, options).server, Server::with_chart(options, ""));
    for (origin, allowed) in [
        ("https://music.example", true),
        ("http://localhost:3000", true),
        ("http://music.example", false),
    ] {
        let (from, asks) = (("origin", origin), ("access-control-request-method", "PUT"));
        let replies = [
            guarded.request("OPTIONS", "secret/blocked", &[from, asks], b""),
            guarded.request("GET", "open/top", &[from], b""),
            guarded.request("GET", "secret/top", &[from], b""),
            open.request("GET", "c/top", &[from], b""),
        ];
        assert_eq!(
            replies.each_ref().map(|reply| reply.status),
            [200, 200, 401, if allowed { 200 } else { 403 }]
        );
        assert!(replies[0].header("access-control-allow-headers").contains("authorization"));
        for reply in replies {
            assert_eq!(
                reply.header("access-control-allow-origin"),
                if allowed { origin } else { "" }
            );
            assert!(reply.header("vary").contains("origin"));
        }
    }
}

#[test]
fn options_that_would_not_guard_what_they_seem_to_are_refused() {
    let folder = Folder::new();
    folder.write("token", "same");
    for (options, cause) in [
        ("--read-token-file token", "--token-file"),
        ("--token-file token --read-token-file token", "the same token"),
        ("--cors-origin '*'", "names one site"),
        ("--cors-origin example.com", "names one site"),
        ("--cors-origin https://example.com/page", "names one site"),
        ("--cors-origin https://example.com:port", "names one site"),
    ] {
        folder
            .run(&format!("topsketch serve --in-memory --http 127.0.0.1:0 {options}"))
            .ends(2, cause);
    }
}
