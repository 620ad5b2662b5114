//! `push`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use rustls::pki_types::PrivateKeyDer;
use serde_json::json;

use super::support::{Server, now, truths};
use crate::support::{Folder, Truth, certain, eventually, keys};

const PLAYS: &str = "-f track --by country --time time";

fn simulate(options: &str) -> String {
    format!("topsketch simulate --start 55m --duration 55m {options}")
}

#[test]
fn an_hour_through_24_edges_gives_each_group_a_true_chart() {
    let (server, folder) = (Server::with_chart("", ""), Folder::new());
    let plays = folder.run(&simulate("--events 2400000 --groups 200")).out;
    let lines: Vec<_> = plays.lines().collect();
    let edges: Vec<_> = (0..24)
        .map(|edge| {
            let own = lines[..1].iter().chain(lines[1 + edge..].iter().step_by(24));
            folder.write(&format!("{edge}.csv"), own.copied().collect::<Vec<_>>().join("\n"));
            folder.start(&server.push(&format!("{edge}.csv {PLAYS} --id edge-{edge} --timeout 5m")))
        })
        .collect();
    edges.into_iter().for_each(|edge| assert_eq!(edge.finish().ok().object()["accepted"], 100_000));

    let truths = truths(&plays);
    assert_eq!(truths.len(), 201);
    for (group, truth) in truths {
        let chart = server.get(&format!("c/top?k=50&group={group}"));
        truth.check(&chart);
        assert_eq!(keys(&chart)[0], truth.top(1)[0], "{group}");
        assert!(certain(&chart) >= 36, "{group} has {} certain", certain(&chart));
    }
}

#[test]
fn one_read_feeds_several_charts_and_tells_what_was_late() {
    let (server, folder) = (Server::with_chart("", ""), Folder::new());
    server.send("PUT", "daily", r#"{"window":"2d","every":"1h"}"#).is(201);
    folder.write("a.csv", format!("time,track\n{},a\n{},b\n", now() - 7200, now()));
    let push = server.push("--chart daily --chart c a.csv -f track --time time");
    let tallies = folder.run(&push).ends(1, "--allow-late").objects();
    let tallies: Vec<_> =
        tallies.iter().map(|tally| [&tally["accepted"], &tally["late"]]).collect();
    assert_eq!(json!(tallies), json!([[1, 1], [2, 0]]));
    folder.run(&format!("{push} --allow-late")).ends(0, "1 late event");
    assert_eq!(
        json!([server.total(), server.get("c")["late"], server.get("daily/top")["total"]]),
        json!([2, 2, 4])
    );
}

#[test]
fn one_bad_clock_is_reported_and_the_rest_counts() {
    let (server, folder) = (Server::with_chart("", ""), Folder::new());
    folder.write("a.csv", format!("time,track\n{0},a\n{1},b\n{0},a\n", now(), now() + 31_536_000));
    let push = folder.run(&server.push("a.csv -f track --time time")).ends(1, "is in the future");
    assert_eq!(json!([push.object()["refused"], server.total()]), json!([1, 2]));
}

#[test]
fn under_an_id_the_same_input_counts_once() {
    let (server, folder) = (Server::with_chart("", ""), Folder::new());
    folder
        .run(&format!(
            "{} > all.csv; head -n 3001 all.csv > part.csv",
            simulate("--events 5000 --groups 3")
        ))
        .ok();
    let push = |input: &str| server.push(&format!("{PLAYS} --id backfill {input}"));
    for (line, accepted, duplicate) in [
        (push("part.csv"), 3000, 0),
        (push("part.csv --threads 1"), 0, 3000),
        (format!("gzip < all.csv | {}", push("")), 2000, 3000),
        (push("all.csv"), 0, 5000),
    ] {
        let tally = folder.run(&line).quiet().object();
        assert_eq!([&tally["accepted"], &tally["duplicate"]], [accepted, duplicate], "{line}");
    }
    folder.run(&push("part.csv")).ends(1, "is shorter");
    folder.run(&format!("sed '9s/$/x/' all.csv | {}", push(""))).ends(1, "then differs");
    folder.run(&push("all.csv --since 10m")).ends(2, "not durations");
    assert_eq!(server.total(), 5000);
    folder.run(&server.push(&format!("{PLAYS} all.csv"))).quiet();
    assert_eq!(server.total(), 10_000);
}

#[test]
fn under_an_id_other_inputs_still_count() {
    let (server, folder) = (Server::with_chart("", ""), Folder::with("a", "x\n"));
    folder.write("b", "x\ny\n");
    for (line, total) in [("{} a b", 3), ("{} b a", 3), ("cat a | {}", 4), ("cat a | {}", 5)] {
        folder.run(&line.replace("{}", &server.push("--id web-1"))).ok();
        assert_eq!(server.total(), total, "{line}");
    }
}

#[test]
fn a_killed_backfill_completes_when_it_is_run_again() {
    let (server, folder) = (Server::with_chart("", ""), Folder::new());
    let plays = folder.run(&simulate("--events 20000 --groups 3")).out;
    folder.write("plays.csv", &plays);
    let mut first = folder.start(&server.push(&format!("{PLAYS} --id backfill --interval 0s")));
    first.send(&plays[..plays.len() / 2]);
    eventually(|| (server.total() > 0).then_some(()));
    drop(first);
    eventually(|| {
        (folder.run(&server.push(&format!("{PLAYS} --id backfill plays.csv"))).code == Some(0))
            .then_some(())
    });
    truths(&plays)[""].check(&server.get("c/top"));
}

#[test]
fn a_pipe_is_sent_as_it_comes_kept_while_the_server_is_away_and_flushed_on_sigterm() {
    let folder = Folder::new();
    let server = Server::start(&folder, "");
    server.send("PUT", "c", "").is(201);
    let mut edge = folder.start(&server.push("--interval 0s"));
    edge.send("a\n");
    server.await_total(1);
    let server = server.restart(&folder, "", || {
        edge.send("b\nb\n");
        assert!(edge.error_line().contains("keeping what is unsent"));
    });
    server.await_total(3);
    assert_eq!(edge.finish().ends(0, "answers again").object()["accepted"], 3);

    let mut edge = folder.start(&server.push("--interval 1h"));
    // More than a pipe holds, so the edge is reading once this returns.
    edge.send("c\n".repeat(100_000));
    edge.signal("TERM");
    assert_eq!(edge.wait().ok().object()["accepted"], 100_000);
    assert_eq!(server.total(), 100_003);
}

#[test]
fn what_is_dropped_or_unsent_is_told() {
    let (server, folder) = (Server::with_chart("", ""), Folder::new());
    let mut edge =
        folder.start(&server.push("--by 1 -f 2 --interval 0s --max-unsent 1KiB --timeout 1s"));
    edge.send("g a\n");
    server.await_total(1);
    server.send("DELETE", "c", "").is(204);
    edge.send((0..200_000).map(|group| format!("{group} a\n")).collect::<String>());
    let run = edge.finish().ends(1, "gave up after 1s");
    let [dropped, unsent] = ["dropped", "unsent"].map(|name| run.object()[name].as_u64().unwrap());
    assert!(
        run.err.contains("(--max-unsent)") && dropped > 0 && dropped + unsent == 200_000,
        "{run:?}"
    );

    folder.run(&server.push("")).ends(1, "make it with: curl -X PUT");
    folder.run("topsketch push --server localhost:7070 --chart c").ends(2, "URL reads like");
}

/// Passes one request on, and gives the whole reply.
fn forward(client: &mut impl Read, server: &str) -> Option<(bool, Vec<u8>)> {
    let (mut client, mut head) = (BufReader::new(client), String::new());
    while !head.ends_with("\r\n\r\n") {
        client.read_line(&mut head).ok().filter(|&len| len > 0)?;
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
    client.read_exact(&mut body).ok()?;
    let head = head.replacen("\r\n", "\r\nconnection: close\r\n", 1);
    let (mut server, mut reply) = (TcpStream::connect(server).unwrap(), Vec::new());
    server.write_all(&[head.as_bytes(), &body].concat()).unwrap();
    server.read_to_end(&mut reply).unwrap();
    Some((head.starts_with("POST"), reply))
}

/// Gives the address of a proxy that runs `serve` on each connection.
fn proxy(mut serve: impl FnMut(TcpStream) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || listener.incoming().for_each(|client| serve(client.unwrap())));
    address
}

#[test]
fn a_payload_whose_reply_is_lost_counts_once() {
    let server = Server::with_chart("", "");
    let (address, mut posts) = (server.address.clone(), 0);
    let lossy = proxy(move |mut client| {
        let (is_post, reply) = forward(&mut client, &address).unwrap();
        posts += usize::from(is_post);
        match posts {
            1 => {}
            2 => client
                .write_all(b"HTTP/1.1 504 Gateway Timeout\r\nconnection: close\r\n\r\n")
                .unwrap(),
            _ => client.write_all(&reply).unwrap(),
        }
    });
    let push =
        Folder::with("a", "a\nb\na\n").run(&server.push("a").replace(&server.address, &lossy));
    assert_eq!(push.ends(0, "trying again").object()["accepted"], 3);
    Truth::of(["a", "b", "a"]).check_exact(&server.get("c/top"), 2);
    assert!(server.metrics().contains("topsketch_duplicate_requests_total 2\n"));
}

#[test]
fn https_needs_a_certificate_that_is_trusted() {
    let server = Server::with_chart("", "");
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let key = PrivateKeyDer::try_from(own.signing_key.serialize_der()).unwrap();
    let ciphers = rustls::crypto::aws_lc_rs::default_provider();
    let config = rustls::ServerConfig::builder_with_provider(ciphers.into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(config.with_single_cert(vec![own.cert.der().clone()], key).unwrap());
    let address = server.address.clone();
    let secure = proxy(move |client| {
        let mut client = rustls::StreamOwned::new(
            rustls::ServerConnection::new(config.clone()).unwrap(),
            client,
        );
        if let Some((_, reply)) = forward(&mut client, &address) {
            client.write_all(&reply).unwrap();
        }
    });
    let folder = Folder::with("ca.pem", own.cert.pem());
    let push = format!("echo a | topsketch push --server https://{secure} --chart c");
    folder.run(&format!("{push} --timeout 0s")).ends(1, "certificate");
    folder.run(&format!("{push} --ca-file ca.pem")).quiet();
    assert_eq!(server.total(), 1);
}

#[test]
fn a_rerun_tells_again_what_was_left_out() {
    let (server, folder) = (Server::with_chart("", ""), Folder::new());
    folder.write("a.csv", format!("time,track\n1000000000,a\n{},b\n{},c\n", now(), now() + 9999));
    for (accepted, duplicate) in [(1, 0), (0, 1)] {
        let push = folder.run(&server.push("a.csv -f track --time time --id x"));
        let tally = push.ends(1, "could not be counted").object();
        let shown = ["accepted", "duplicate", "late", "refused"].map(|name| &tally[name]);
        assert_eq!(shown, [accepted, duplicate, 1, 1]);
    }
}

#[test]
fn a_pipes_first_record_waits_for_no_second() {
    let (server, folder) = (Server::with_chart("", ""), Folder::new());
    let firsts = [("", "a\n"), ("-f 2", "a b\n"), ("-f k", "{\"k\":1}\n"), ("-f k", "k,n\na,1\n")];
    for (total, (options, text)) in (1..).zip(firsts) {
        let mut edge = folder.start(&server.push(&format!("--interval 0s {options}")));
        edge.send(text);
        server.await_total(total);
    }
}

#[test]
fn a_slow_steady_pipe_is_sent_from_its_start() {
    let (server, folder) = (Server::with_chart("", ""), Folder::new());
    let mut edge = folder.start(&server.push("--interval 0s"));
    let has_arrived = (0..90).any(|_| {
        edge.send("key\n");
        std::thread::sleep(std::time::Duration::from_millis(100));
        server.total() > 0
    });
    assert!(has_arrived);
}

#[test]
fn a_pipe_goes_on_after_a_restore_and_tells_what_was_lost() {
    // The backup has the run's first payload, or none of it.
    for kept in [1, 0] {
        let folder = Folder::new();
        let server = Server::start(&folder, "");
        server.send("PUT", "c", "").is(201);
        let mut edge = folder.start(&server.push("--interval 0s -f 1 --weight 2"));
        edge.send("a 1\n".repeat(kept as usize));
        server.await_total(kept);
        let back_up = || _ = folder.run("cp -r topsketch-data backup").ok();
        let server = server.restart(&folder, "", back_up);
        edge.send("b 1000\nb 1000\n");
        server.await_total(kept + 2000);
        // With one payload in flight at a time, this one shows that the last was acknowledged.
        edge.send("c 1\n");
        server.await_total(kept + 2001);
        let server = server.restart(&folder, "--data backup", || ());
        edge.send("d 1\n");
        // The last payload may have lost its reply, and then was sent again.
        let tally = edge.finish().ends(1, "the server has lost 200").object();
        assert_eq!(tally["dropped"].as_u64().unwrap() + server.total(), kept + 2002);
        assert!(keys(&server.get("c/top")).ends_with(&["d"]));
    }
}

#[test]
fn a_server_on_loopback_is_reached_past_any_proxy() {
    let (server, dead_end) = (Server::with_chart("", ""), proxy(drop));
    Folder::new()
        .run(&format!("echo a | HTTP_PROXY=http://{dead_end} {}", server.push("--timeout 1s")))
        .quiet();
    assert_eq!(server.total(), 1);
}

#[test]
fn distinct_values_count_once_also_when_a_push_is_taken_up_again() {
    let (server, folder) = (Server::with_chart("", ""), Folder::new());
    let time = now();
    let mut text = String::from("time,track,user\n");
    let mut push = |plays: &[&str]| {
        text.extend(plays.iter().map(|play| format!("{},{play}\n", time)));
        folder.write("a.csv", &text);
        let tally = folder
            .run(&server.push("a.csv -f track --time time --distinct user --id one"))
            .ok()
            .object();
        json!([tally["accepted"], tally["duplicate"], server.total()])
    };
    assert_eq!(push(&["a,1", "a,1", "a,2", "b,1"]), json!([3, 0, 3]));
    assert_eq!(push(&["a,2", "b,2"]), json!([1, 3, 4]));
    assert_eq!(push(&["b,2"]), json!([0, 4, 4]));
}

#[test]
fn a_server_of_the_first_release_takes_a_push_and_is_named_as_too_old_for_positions() {
    let server = Server::with_chart("", "");
    let address = server.address.clone();
    let old = proxy(move |mut client| {
        let (_, reply) = forward(&mut client, &address).unwrap();
        let reply = String::from_utf8(reply).unwrap().replace("topsketch-protocol", "x-other");
        client.write_all(reply.as_bytes()).unwrap();
    });
    let push = |options| {
        Folder::with("a", "a\n").run(&server.push(options).replace(&server.address, &old))
    };
    assert_eq!(push("a --id one").ok().object()["accepted"], 1);
    push("--follow a --id one").ends(1, "too old to keep the positions that --follow needs");
}

#[test]
fn a_proxy_that_refuses_a_tunnel_is_named_at_once() {
    let strict = proxy(|mut client| {
        super::support::read_until(&mut client, "\r\n\r\n");
        client.write_all(b"HTTP/1.1 403 Forbidden\r\n\r\n").unwrap();
    });
    let push = format!(
        "NO_PROXY= no_proxy= ALL_PROXY=http://{strict} topsketch push --server http://charts.invalid --chart c"
    );
    assert!(!Folder::new().run(&push).ends(1, "allow CONNECT").err.contains("trying again"));
}
