//! Who gets in, and each limit from both sides.

use std::io::Write;

use serde_json::json;

use super::support::{Server, read_until};
use crate::support::{Folder, eventually, run};

#[test]
fn an_open_address_needs_a_token_or_a_flag() {
    run("topsketch serve --in-memory --http 0.0.0.0:0")
        .ends(2, "--token-file, or --allow-no-token");
    run("echo > t; topsketch serve --in-memory --http 127.0.0.1:0 --token-file t")
        .ends(1, "must hold a token");
}

#[test]
fn the_token_guards_all_but_health_and_is_never_logged() {
    let folder = Folder::with("token", "open-sesame\r\n");
    let mut server = Server::start(&folder, "--in-memory --token-file token --log-level debug");
    server.send("GET", "/healthz", "").is(200);
    for wrong in ["", "Bearer ", "Bearer open-sesam", "Bearer open-sesame!", "Basic open-sesame"] {
        for path in ["/v1/charts", "/metrics", "/openapi.json", "c/stream", "/nowhere"] {
            server.request("GET", path, &[("authorization", wrong)], b"").refuses(401, "token");
        }
    }
    server.send("PUT", "c", "").is(401);
    server.headers.push(("authorization", "bearer open-sesame".into()));
    server.send("PUT", "c", "").is(201);
    folder.run(&format!("echo a | {}", server.push(""))).ends(1, "--token-file");
    folder.run(&format!("echo a | {}", server.push("--token-file token"))).quiet();
    assert_eq!(server.total(), 1);
    assert!(!server.stop().contains("open-sesam"));
}

#[test]
fn without_a_token_another_sites_page_is_kept_out() {
    let server = Server::with_chart("--allow-host charts.internal", "");
    let post =
        |headers: &[(&str, &str)]| server.request("POST", "c/events", headers, br#"{"key":"a"}"#);
    for origin in ["https://example.com", "null", "http://127.0.0.1:1"] {
        post(&[("origin", origin)]).refuses(403, "pages from");
    }
    for host in ["example.com", "localhost.example.com", "127.0.0.1.example.com:80"] {
        post(&[("host", host), ("origin", &format!("http://{host}"))]).refuses(403, "--allow-host");
        server.request("GET", "c/top", &[("host", host)], b"").is(403);
    }
    assert_eq!(server.total(), 0);
    for host in ["localhost:7070", "[::1]:7070", "Charts.Internal"] {
        post(&[("host", host), ("origin", &format!("http://{host}"))]).is(200);
    }
}

#[test]
fn a_body_may_take_32_mib_after_decompression() {
    let server = Server::with_chart("", "");
    let padded = |len: usize| [&br#"{"key":"a"}"#[..], &vec![b' '; len - 11]].concat();
    let gzipped = |len| {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(&padded(len)).unwrap();
        server.request("POST", "c/events", &[("content-encoding", "gzip")], &gzip.finish().unwrap())
    };
    server.send("POST", "c/events", padded((32 << 20) + 1)).refuses(413, "32 MiB");
    gzipped((32 << 20) + 1).refuses(413, "32 MiB");
    server
        .request("POST", "c/events", &[("content-encoding", "gzip")], b"plain")
        .refuses(400, "cannot be read");
    server
        .request("POST", "c/events", &[("content-encoding", "br")], b"plain")
        .refuses(400, "plain or gzip");
    assert_eq!(server.total(), 0);
    gzipped(32 << 20).is(200);
}

#[test]
fn charts_and_groups_have_limits() {
    let server = Server::with_chart("--max-charts 1 --max-groups 2", "");
    server.send("PUT", "d", "").refuses(422, "--max-charts");
    let event = |group| json!({"key": "a", "group": group});
    server.add(json!([event("1"), event("2"), event("3")])).refuses(422, "--max-groups");
    assert_eq!(server.total(), 0);
    server.add(json!([event("1"), event("2")])).is(200);
    server.add(json!([event("2"), {"key": "a", "group": "3", "time": 1}])).is(200);
}

#[test]
fn connections_have_a_limit() {
    let server = Server::start(&Folder::new(), "--in-memory --max-connections 2");
    let mut held = [(); 2].map(|()| server.connect("GET /healthz HTTP/1.1\r\n\r\n"));
    held.iter_mut().for_each(|stream| _ = read_until(stream, "ok\n"));
    server.send("GET", "/healthz", "").refuses(503, "--max-connections");
    drop(held);
    eventually(|| (server.send("GET", "/healthz", "").status == 200).then_some(()));
}

#[test]
fn a_client_that_ends_its_side_still_gets_its_reply() {
    let server = Server::with_chart("", "");
    let head = "POST /v1/charts/c/events HTTP/1.1\r\nhost: localhost\r\ncontent-length: 11\r\n\r\n";
    let stream = server.connect(format!(r#"{head}{{"key":"a"}}"#));
    stream.shutdown(std::net::Shutdown::Write).unwrap();
    assert!(std::io::read_to_string(stream).unwrap().starts_with("HTTP/1.1 200"));
    assert_eq!(server.total(), 1);
}

#[test]
fn a_slow_client_is_cut_off_and_holds_up_no_other() {
    let server = Server::with_chart("", "");
    let start = "POST /v1/charts/c/events HTTP/1.1\r\nhost: localhost\r\n";
    let slow = [start.into(), format!("{start}content-length: 99\r\n\r\n{{\"key\":\"a\"}}")]
        .map(|text| server.connect(text));
    server.add(json!([{"key": "b"}])).is(200);
    for mut stream in slow {
        assert!(read_until(&mut stream, "\"}").starts_with("HTTP/1.1 408"));
    }
    assert_eq!(server.total(), 1);
}
