//! A bad client gets an error or loses its connection, and other clients are not affected.

use std::io::Write;
use std::time::Duration;

use super::support::{Redis, frame};

#[test]
fn a_malformed_frame_ends_only_its_connection() {
    let redis = Redis::in_memory("");
    let mut other = redis.client();
    other.ask("SET kept x");
    for (bytes, cause) in [
        ("*x\r\n".into(), "invalid multibulk length"),
        ("*1048577\r\n".into(), "invalid multibulk length"),
        ("*1\r\n$-1\r\n".into(), "invalid bulk length"),
        ("*1\r\n$9223372036854775807\r\n".into(), "invalid bulk length"),
        ("*1\r\n*1\r\n".into(), "expected '$'"),
        ("*1\r\n$1\r\nabc\r\n".into(), "a bulk string is longer"),
        ("a".repeat(70_000), "too big inline request"),
        ("POST / HTTP/1.1\r\nHost: localhost\r\n\r\nFLUSHALL\r\n".into(), "this port speaks"),
    ] {
        let mut client = redis.client();
        client.write(format!("PING\r\n{bytes}"));
        assert_eq!(client.shown(), "+PONG");
        assert!(client.shown().starts_with(&format!("-ERR Protocol error: {cause}")), "{cause}");
        assert_eq!(client.shown(), "");
    }
    other.check("DBSIZE => :1");
}

#[test]
fn absurd_dimensions_and_work_are_refused() {
    let redis = Redis::in_memory("");
    let mut client = redis.client();
    client.check(
        "CMS.INITBYDIM a 4611686018427387904 1 => -CMS: Insufficient memory…
        CMS.INITBYDIM a 67108865 1 => -CMS: Insufficient memory…
        CMS.INITBYPROB a 1e-300 0.5 => -CMS: invalid init arguments
        CMS.INITBYDIM a 1 1025 => -CMS: invalid depth
        TOPK.RESERVE a 4294967295 => -ERR Insufficient memory…
        TOPK.RESERVE a 1 4294967295 4294967295 0.9 => -ERR Insufficient memory…
        CMS.INITBYDIM deep 1 1024 => +OK
        CMS.INITBYDIM wide 67108864 1 => +OK
        CMS.MERGE wide 9 wide wide wide wide wide wide wide wide wide => -ERR this command or transaction is too much work…",
    );
    let long = "x".repeat(8 << 20);
    assert!(client.call(&["CMS.INCRBY", "deep", &long, "1"]).starts_with(b"-ERR this command"));
    client.check("CMS.QUERY deep x => *1 :0");
}

#[test]
fn keys_and_charts_share_the_memory_limit() {
    let redis = Redis::in_memory("--max-memory 1MiB");
    let mut client = redis.client();
    client.check(
        "CHART.CREATE c => +OK
        TOPK.RESERVE t 10 => +OK
        CMS.INITBYDIM a 255000 1 => +OK
        CMS.INITBYDIM b 100000 1 => -CMS: Insufficient memory…
        COPY a b => -OOM…
        CMS.INCRBY a x 1 => *1 :1",
    );
    let (long, dump) = ("x".repeat(30_000), client.dump("a"));
    for words in [
        &[&b"TOPK.ADD"[..], b"t", long.as_bytes()][..],
        &[b"SET", b"s", long.as_bytes()],
        &[b"RESTORE", b"b", b"0", &dump],
    ] {
        assert!(client.call(words).starts_with(b"-OOM"), "{}", words[0].escape_ascii());
    }
    // A stored chart shrinks instead of failing.
    assert_eq!(client.call(&["CHART.ADD", "c", &long]), b":1\r\n");
    assert!(redis.server.get("c")["used_bytes"].as_u64().unwrap() < 30_000);
    client.restore("a", &dump);
    client.ask("DEL a");
    assert_eq!(client.call(&["SET", "s", &long]), b"+OK\r\n");
}

#[test]
fn a_long_pipeline_may_be_sent_before_any_reply_is_read() {
    let redis = Redis::in_memory("");
    let (mut client, echo) = (redis.client(), "x".repeat(1000));
    client.write(frame(&["ECHO", &echo]).repeat(30_000));
    assert!((0..30_000).all(|_| client.read().len() == 1009));
}

#[test]
#[cfg(target_os = "linux")]
fn a_client_that_never_reads_takes_bounded_memory() {
    let redis = Redis::in_memory("");
    let (mut hog, mut other) = (redis.client(), redis.client());
    hog.ask("CMS.INITBYDIM c 250000 1");
    let (stream, dumps) = (hog.0.get_mut(), frame(&["DUMP", "c"]).repeat(10_000));
    stream.set_write_timeout(Some(Duration::from_secs(2))).unwrap();
    assert!((0..1000).any(|_| stream.write_all(&dumps).is_err()));
    other.check("CMS.INCRBY c a 1 => *1 :1");
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", redis.server.process.id())).unwrap();
    let peak: u64 =
        status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    assert!(peak < 250_000, "{peak} kB");
}

#[test]
fn connections_have_a_limit() {
    let redis = Redis::in_memory("--max-connections 1");
    let mut first = redis.client();
    first.check("PING => +PONG");
    redis.client().check("PING => -ERR max number of clients reached");
}
