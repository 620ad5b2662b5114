//! Slow queries, streams and slow readers hold up nobody else.

use std::io::Read;

use serde_json::json;

use super::support::{Server, read_until};
use crate::support::{Folder, eventually};

fn get(server: &Server, path: &str) -> std::net::TcpStream {
    server.connect(format!("GET /v1/charts/{path} HTTP/1.1\r\nhost: localhost\r\n\r\n"))
}

#[test]
fn slow_queries_stop_with_their_clients_and_leave_room_for_quick_ones() {
    let (server, folder) = (Server::with_chart("", r#"{"window":"1d"}"#), Folder::new());
    let plays = "topsketch simulate --events 700000 --skew 0 --start 23h --duration 23h";
    folder.run(&format!("{plays} | {}", server.push("-f track --time time"))).quiet();
    server.send("PUT", "small", "").is(201);
    let mut slow =
        Vec::from_iter((0..20).map(|at| get(&server, &format!("c/top?k={}", 70_000 - at))));
    assert_eq!(server.get("small/top")["total"], 0);
    slow[19].set_nonblocking(true).unwrap();
    assert!(slow[19].read(&mut [0]).is_err(), "the slow queries were answered first");
    drop(slow);
    // This is a slow query too, which would pass its deadline if it had to wait for the others.
    assert_eq!(server.get("c/top?k=500")["total"], 700_000);
}

#[test]
fn streams_leave_connections_to_others_and_free_theirs_when_closed() {
    let server = Server::with_chart("--max-connections 8", "");
    let open = || {
        let mut stream = get(&server, "c/stream");
        read_until(&mut stream, "\r\n\r\n").starts_with("HTTP/1.1 200").then_some(stream)
    };
    let mut streams = [(); 6].map(|()| eventually(open));
    eventually(|| {
        server.send("GET", "c/stream", "").text().contains("three quarters").then_some(())
    });
    // A client that only ends its side still gets its events.
    streams[0].shutdown(std::net::Shutdown::Write).unwrap();
    eventually(|| (server.add(json!([{"key": "fresh"}])).status == 200).then_some(()));
    streams.iter_mut().for_each(|stream| _ = read_until(stream, "fresh"));
    drop(streams);
    let _reopened = [(); 5].map(|()| eventually(open));
}

#[test]
fn a_slow_reader_of_an_export_holds_up_no_other() {
    let server = Server::with_chart("", r#"{"memory":"4MiB"}"#);
    (0..60).for_each(|group| {
        _ = server.add(json!([{"key": "x".repeat(1 << 19), "group": group}])).is(200)
    });
    let mut slow = get(&server, "c/sketches");
    assert!(read_until(&mut slow, "\r\n\r\n").starts_with("HTTP/1.1 200"));
    let exported = server.send("GET", "c/sketches?group=1", "");
    assert_eq!(
        topsketch::Bundle::<topsketch::TopK<[u8]>>::from_bytes(&exported.bytes)
            .unwrap()
            .into_summaries()
            .count(),
        1
    );
    read_until(&mut slow, "xxxx");
}

#[test]
fn an_answer_that_is_shared_is_never_stale() {
    let server = Server::with_chart("", "");
    for total in 1..50 {
        server.add(json!([{"key": 42.0}])).is(200);
        assert_eq!([server.total(), server.total()], [total; 2]);
    }
    server.send("DELETE", "c/events?key=42&weight=1", "").is(200);
    server.add(json!([{"key": "other"}])).is(200);
    assert_eq!(server.get("c/top")["rows"][0]["count"], 48);
}
