//! Edges that keep their place, and edges with several targets.

use serde_json::json;

use super::support::{Server, now};
use crate::support::{Folder, Running, Truth, eventually, run};

const FOLLOW: &str = "--follow web.log --id web-1 --interval 0s";

/// Shell functions: `add N` appends the lines `N` to `N + 99`, and `shift_old` makes room for `web.log.1`.
const TOOLS: &str = r#"add() { seq $1 $(($1 + 99)) >> web.log; }
    shift_old() { for n in 4 3 2 1; do for end in "" .gz; do
        [ ! -e web.log.$n$end ] || mv web.log.$n$end web.log.$((n + 1))$end; done; done; }
    by_rename() { shift_old; mv web.log web.log.1; : > web.log; }
    by_copy() { shift_old; cp web.log web.log.1; : > web.log; }
    pause() { sleep 0.02; }"#;

fn shell(folder: &Folder, commands: &str) {
    folder.run(&format!("{TOOLS}\n{commands}")).quiet();
}

/// Checks that the chart has each of the first numbers exactly once.
#[track_caller]
fn await_lines(server: &Server, lines: u64) {
    eventually(|| (server.total() >= lines).then_some(()));
    let numbers = Vec::from_iter((1..=lines).map(|number| number.to_string()));
    Truth::of(numbers.iter().map(String::as_str))
        .check_exact(&server.get("c/top?k=10000"), lines as usize);
}

fn stop(edge: Running) -> crate::support::Run {
    edge.signal("TERM");
    edge.wait()
}

#[test]
fn each_line_counts_once_through_rotations_and_restarts() {
    for rotate in ["by_rename", "by_copy"] {
        let (server, folder) = (Server::with_chart("", ""), Folder::with("web.log.1", "older\n"));
        shell(&folder, "pause; add 1; printf 10 >> web.log");
        let edge = folder.start(&server.push(FOLLOW));
        await_lines(&server, 100);
        shell(
            &folder,
            &format!("echo 1 >> web.log; seq 102 200 >> web.log; {rotate}; pause; add 201"),
        );
        await_lines(&server, 300);
        drop(edge);

        shell(
            &folder,
            &format!("add 301; {rotate}; gzip web.log.1; pause; add 401; {rotate}; pause; add 501"),
        );
        let edge = folder.start(&server.push(FOLLOW));
        await_lines(&server, 600);
        assert_eq!(stop(edge).ok().object()["accepted"], 300);

        let edge = folder.start(&server.push(FOLLOW));
        shell(&folder, "add 601");
        await_lines(&server, 700);
        assert!(!stop(edge).ok().err.contains("lost"));
    }
}

#[test]
fn a_new_file_with_the_same_lines_counts_again_and_a_lost_one_is_told() {
    let (server, folder) = (Server::with_chart("", ""), Folder::new());
    shell(&folder, "add 1");
    let edge = folder.start(&server.push(FOLLOW));
    server.await_total(100);
    shell(&folder, "by_rename; add 1");
    server.await_total(200);
    drop(edge);
    shell(&folder, "add 1; rm web.log; add 501");
    let edge = folder.start(&server.push(FOLLOW));
    assert!(edge.error_line().contains("the old file is not beside it"));
    server.await_total(300);
}

#[test]
fn a_header_alone_does_not_hide_a_truncation() {
    let (server, folder) = (Server::with_chart("", ""), Folder::with("web.log", "n\n"));
    let edge = folder.start(&server.push(&format!("{FOLLOW} -f n --format csv")));
    for round in 0..2 {
        shell(&folder, "sleep 0.7");
        edge.signal("STOP");
        let (old, new) = (200 * round + 1, 200 * round + 101);
        shell(&folder, &format!("add {old}; by_copy; pause; echo n >> web.log; add {new}"));
        edge.signal("CONT");
        await_lines(&server, 200 * round + 200);
        shell(&folder, "by_copy; pause; echo n >> web.log");
    }
}

#[test]
fn an_absurd_weight_in_a_log_is_refused_and_the_rest_counts() {
    let (server, folder) = (
        Server::with_chart("", ""),
        Folder::with("web.log", format!("a 7\nb {}\nc 3\n", u64::MAX)),
    );
    let edge = folder.start(&server.push(&format!("{FOLLOW} -f 1 --weight 2")));
    server.await_total(10);
    stop(edge).ends(1, "is 2^56 or more");
}

#[test]
fn a_table_keeps_its_header_and_its_position_outlives_the_window() {
    let folder = Folder::with("a.csv", "track,ms\n\"two\nlines\",5\nrain,1\n");
    let server = Server::start(&folder, "");
    server.send("PUT", "c", r#"{"window":"1s","every":"1s"}"#).is(201);
    let follow = server.push("--follow a.csv -f track --weight ms --id one --interval 0s");
    let counted = |server: &Server, weight: u64| {
        eventually(|| {
            (server.get("c")["accepted"].as_u64()? + server.get("c")["late"].as_u64()? == weight)
                .then_some(())
        })
    };
    let edge = folder.start(&follow);
    counted(&server, 6);
    drop(edge);
    server.await_total(0);
    let server = server.restart(&folder, "", || _ = folder.run("echo tide,10 >> a.csv").quiet());
    let edge = folder.start(&follow);
    counted(&server, 16);
    let run = server.get("c/edges/one/positions")["run"].clone();
    let second = folder.start(&follow);
    eventually(|| (server.get("c/edges/one/positions")["run"] != run).then_some(()));
    folder.run("echo fog,100 >> a.csv").quiet();
    edge.wait().ends(1, "has taken over --id one");
    counted(&server, 116);
    stop(second).ok();
}

#[test]
fn a_server_that_is_down_or_restored_catches_up_and_holds_up_no_other() {
    let (folder, healthy) = (Folder::new(), Server::with_chart("", ""));
    let flaky = Server::start(&folder, "");
    flaky.send("PUT", "c", "").is(201);
    let follow = healthy.push(&format!("{FOLLOW} --server http://{}", flaky.address));
    let mut edge = None;
    let flaky = flaky.restart(&folder, "", || {
        shell(&folder, "cp -r topsketch-data backup; add 1");
        edge = Some(folder.start(&follow));
        await_lines(&healthy, 100);
        shell(&folder, "by_rename; pause; add 101");
    });
    await_lines(&flaky, 200);
    let flaky = flaky.restart(&folder, "--data backup", || {
        shell(&folder, "add 201");
        await_lines(&healthy, 300);
    });
    await_lines(&flaky, 300);
    let tallies = stop(edge.unwrap()).ends(0, "has lost writes").objects();
    assert_eq!(tallies[1]["server"], format!("http://{}", flaky.address));
}

#[test]
fn a_pipe_feeds_a_server_that_starts_late_and_fails_for_one_that_never_does() {
    let (folder, healthy) = (Folder::new(), Server::with_chart("", ""));
    let flaky = Server::start(&folder, "");
    flaky.send("PUT", "c", "").is(201);
    let push = healthy.push(&format!("--interval 0s --server http://{}", flaky.address));
    let mut edge = None;
    let flaky = flaky.restart(&folder, "", || {
        edge.insert(folder.start(&push)).send("a\n");
        healthy.await_total(1);
        for input in ["< <(echo b)", "one"] {
            let tallies = folder
                .run(&format!("echo b > one; {push} --timeout 1s {input}"))
                .ends(1, "cannot reach")
                .objects();
            assert_eq!([&tallies[0]["accepted"], &tallies[1]["accepted"]], [1, 0]);
        }
    });
    flaky.await_total(1);
    assert_eq!(edge.unwrap().finish().ok().objects()[1]["accepted"], 1);
}

#[test]
fn a_deleted_chart_holds_up_no_other() {
    let (server, folder) = (Server::with_chart("", ""), Folder::new());
    server.send("PUT", "gone", "").is(201);
    let mut edge = folder.start(
        &server.push("--interval 0s --timeout 1s").replace("--chart c", "--chart gone --chart c"),
    );
    edge.send("a\n");
    server.await_total(1);
    server.send("DELETE", "gone", "").is(204);
    for total in 2..5 {
        edge.send("a\n");
        server.await_total(total);
    }
    assert_eq!(edge.finish().ends(1, "there is no chart").objects()[1]["accepted"], 4);
}

#[test]
fn a_record_of_a_queue_counts_once_with_all_its_elements() {
    let (server, folder) = (Server::with_chart("", ""), Folder::new());
    let push = |records: &[(u32, u32)]| {
        let record = |(part, at): &(u32, u32)| {
            json!({"part": part, "at": at, "time": now(), "tags": ["a", "b c"]}).to_string() + "\n"
        };
        folder.write("records", String::from_iter(records.iter().map(record)));
        let options = "-f 'tags[]' --words --time time --partition part --offset at --id queue";
        let tally = folder.run(&format!("cat records | {}", server.push(options))).quiet().object();
        json!([tally["accepted"], tally["duplicate"], server.total()])
    };
    assert_eq!(push(&[(0, 0), (1, 5), (1, 5), (0, 1), (0, 0)]), json!([9, 6, 9]));
    assert_eq!(push(&[(1, 5), (0, 1), (1, 7), (2, 0)]), json!([6, 6, 15]));
    assert_eq!(
        server.get("c/edges/queue/positions")["positions"][1],
        json!({"partition": "1", "offset": 8, "mark": null})
    );
    folder
        .run(&format!("echo 'a x' | {}", server.push("-f 1 --offset 2")))
        .ends(1, "the offset \"x\" is not a whole number");
}

#[test]
fn an_id_does_not_count_a_file_both_with_and_without_follow() {
    let (plain, folder) = ("web.log --id web-1", Folder::new());
    shell(&folder, "add 1");

    let server = Server::with_chart("", "");
    folder.run(&server.push(plain)).ok();
    folder.run(&server.push(FOLLOW)).ends(1, "--id web-1 has pushed to c without --follow");
    assert_eq!(folder.run(&server.push(plain)).ok().object()["duplicate"], 100);
    await_lines(&server, 100);

    let server = Server::with_chart("", "");
    let edge = folder.start(&server.push(FOLLOW));
    await_lines(&server, 100);
    folder.run(&server.push(plain)).ends(1, "--id web-1 has pushed to c with --follow");
    shell(&folder, "add 101");
    await_lines(&server, 200);
    stop(edge).ok();
}

#[test]
fn a_misspelt_field_does_not_use_up_the_log() {
    let lines = String::from_iter((1..=1000).map(|number| format!("{{\"k\":{number}}}\n")));
    let (server, folder) = (Server::with_chart("", ""), Folder::with("web.log", lines));
    let edge = folder.start(&server.push(&format!("{FOLLOW} -f nope")));
    assert!(edge.error_line().contains("gave no event"));
    stop(edge);
    let edge = folder.start(&server.push(&format!("{FOLLOW} -f k")));
    assert!(edge.error_line().contains("without --time, each event has the time at which"));
    await_lines(&server, 1000);
}

#[test]
fn what_cannot_be_followed_or_reached_gets_its_cause() {
    let server = Server::with_chart("", "");
    run(&server.push("--follow")).ends(2, "needs the names of files");
    run(&format!("echo a > a; {}", server.push("--follow a ./a"))).ends(2, "named twice");
    run(&format!("touch a a.1; {}", server.push("--follow a*")))
        .ends(2, "looks like a rotated copy");
    let folder = Folder::with("a", "{\"k\":1}\n".repeat(10));
    assert!(
        folder.start(&server.push("--follow a -f nope")).error_line().contains("gave no event")
    );
    run(&format!(r"printf '\xff\xfea\0\n\0' > a; {}", server.push("--follow a"))).ends(1, "UTF-16");
    run(&format!("echo a | SSL_CERT_FILE= {}", server.push(""))).quiet();
    run("NO_PROXY= no_proxy= ALL_PROXY=socks5://127.0.0.1:1 topsketch push --server http://charts.invalid --chart c").ends(2, "SOCKS");
}
