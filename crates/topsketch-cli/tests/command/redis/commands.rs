//! What the recordings leave out: Redis's defects, keys, transactions and charts.

use std::collections::HashSet;

use serde_json::json;

use super::support::{Redis, frame};
use crate::service::support::now;
use crate::support::{Folder, Truth, eventually, run};

#[test]
fn redis_defects_are_not_copied() {
    let redis = Redis::in_memory("");
    let mut client = redis.client();
    client.check(
        r#"TOPK.RESERVE t 3 1000 4 0.9 => +OK
        TOPK.INCRBY t a 1 b x c 1 => *3 $-1 -TopK: increment…
        TOPK.QUERY t a c => *2 :1 :0
        TOPK.INCRBY t "a\x00b" 5 "" 3 => *2 $-1 $-1
        COPY t u => :1
        COPY t u => :0
        TOPK.RESERVE small 3 => +OK
        TOPK.INFO small => *8 +k :3 +width :8 +depth :7 +decay $3 0.9
        CMS.INITBYDIM c 10 2 => +OK
        CMS.INCRBY c a 9223372036854775807 a 9 => *2 -CMS: INCRBY overflow -CMS: INCRBY overflow
        CMS.INFO c => *6 +width :10 +depth :2 +count :9223372036854775807"#,
    );
    let dump = client.dump("u");
    client.restore("v", &dump);
    client.check("DEBUG RELOAD => +OK\nTOPK.LIST v => *3 $3 a\0b $0  $1 a");

    client.call(&[&["TOPK.INCRBY", "t"][..], &["a", "100000"].repeat(43_000)].concat());
    client.check("TOPK.COUNT t a => *1 :4294967295\nTOPK.LIST t W => *6 $1 a :4294967295…");
}

#[test]
fn the_default_width_finds_a_long_list() {
    let plays = run("topsketch simulate --events 300000 --keys 50000").out;
    let redis = Redis::in_memory("");
    let mut client = redis.client();
    client.ask("TOPK.RESERVE t 100");
    client.call(&["TOPK.ADD", "t"].into_iter().chain(plays.lines()).collect::<Vec<_>>());
    let list = client.ask("TOPK.LIST t");
    let found = Truth::of(plays.lines()).top(100).iter().filter(|key| list.contains(**key)).count();
    assert!(found >= 97, "{found}");
}

#[test]
fn keys_expire_move_and_keep_to_their_database() {
    let redis = Redis::in_memory("");
    let mut client = redis.client();
    client.check(
        "CMS.INITBYDIM a 10 2 => +OK
        EXPIRE a 100 XX => :0
        EXPIRE a 100 NX => :1
        EXPIRE a 50 GT => :0
        EXPIRE a 9223372036854775807 => -ERR invalid expire time in 'expire' command
        RENAME a b => +OK
        COPY b c DB 1 => :1
        SET s text => +OK
        RENAMENX b s => :0
        CMS.QUERY s x => -WRONGTYPE…
        KEYS [ab]* => *1 $1 b
        SCAN 0 TYPE cmsk-type => *2 $1 0 *1 $1 b
        GET s => -ERR unknown command 'GET', with args beginning with: 's'
        SELECT 16 => -ERR DB index is out of range
        SELECT 1 => +OK
        KEYS * => *1 $1 c
        PEXPIRE c 50 LT => :1",
    );
    eventually(|| (client.ask("DBSIZE") == ":0").then_some(()));
    client.check("FLUSHDB => +OK\nRESET => +RESET\nDBSIZE => :2\nEXPIREAT b 4102444800 => :1\nPEXPIRETIME b => :4102444800000");
}

#[test]
fn a_scan_misses_no_key_that_stays() {
    let redis = Redis::in_memory("");
    let mut client = redis.client();
    (0..100).for_each(|key| _ = client.ask(&format!("SET k{key} x")));
    let (mut cursor, mut seen) = ("0".to_owned(), HashSet::new());
    loop {
        let reply = client.ask(&format!("SCAN {cursor} MATCH k* COUNT 7"));
        let keys: Vec<_> = reply.split(' ').filter(|word| word.starts_with('k')).collect();
        seen.extend(keys.iter().map(|&key| key.to_owned()));
        client.ask(&format!("DEL none {}", keys.join(" ")));
        client.ask(&format!("SET new{cursor} x"));
        cursor = reply.split(' ').nth(2).unwrap().into();
        if cursor == "0" {
            break assert_eq!(seen.len(), 100);
        }
    }
}

#[test]
fn a_watched_key_that_changes_stops_a_transaction() {
    let redis = Redis::in_memory("");
    let (mut client, mut other) = (redis.client(), redis.client());
    client.check(
        "CMS.INITBYDIM c 10 2 => +OK\nWATCH c => +OK\nMULTI => +OK\nCMS.INCRBY c a 1 => +QUEUED",
    );
    other.check("CMS.INCRBY c a 5 => *1 :5");
    client.check("EXEC => *-1\nWATCH c => +OK\nMULTI => +OK\nCMS.INCRBY c a 1 => +QUEUED");
    other.check("CMS.QUERY c a => *1 :5\nCMS.INCRBY c a x => -CMS: Cannot parse number");
    client.check("EXEC => *1 *1 :6\nEXEC => -ERR EXEC without MULTI");
}

#[test]
fn the_token_is_the_password() {
    let redis = Redis::start(
        &Folder::with("token", "open-sesame\n"),
        "--in-memory --token-file token --log-level debug",
    );
    redis.client().check(
        "PING => -NOAUTH Authentication required.
        CHART.TOP c => -NOAUTH…
        HELLO 3 => -NOAUTH…
        AUTH open-sesam => -WRONGPASS…
        HELLO 3 AUTH default wrong => -WRONGPASS…
        AUTH open-sesame => +OK
        PING => +PONG
        RESET => +RESET
        DBSIZE => -NOAUTH…
        HELLO 3 AUTH default open-sesame SETNAME me => %7 $6 server $5 redis $7 version $5 8.8.0 $5 proto :3…
        CLIENT GETNAME => $2 me",
    );
    let mut stranger = redis.client();
    assert!(stranger.ask("*2\r\n$4\r\nAUTH\r\n$99999").starts_with("-ERR Protocol error"));
    assert!(!redis.server.stop().contains("open-sesam"));
    run("topsketch serve --in-memory --http 127.0.0.1:0 --redis 0.0.0.0:0").ends(2, "--token-file");
}

#[test]
fn charts_are_those_of_http() {
    let redis = Redis::in_memory("");
    let mut client = redis.client();
    client.check(&format!(
        r#"CHART.ADD c a => -ERR there is no chart "c"
        CHART.CREATE c WINDOW 7d every 1d => +OK
        CHART.CREATE c => -ERR chart c has other settings…
        CHART.ADD c "\xff" WEIGHT 5 GROUP DE => :1
        CHART.ADD c b TIME {} => :1
        CHART.ADD c b TIME 1 => :0
        CHART.ADD c b WEIGHT -1 => -ERR the weight "-1" is negative
        CHART.ADD c b GRUOP DE => -ERR there is no option "GRUOP"…
        CHART.ADD c b GROUP => -ERR each option takes a value…
        CHART.TOP c K 0 => -ERR k must be…
        CHART.RISING c RANK most => -ERR rank must be gain or relative…
        CHART.RISING c END 1d => -ERR the baseline has no events…
        CHART.QUERY c b WINDOW 2d => *18 $3 key $1 b $5 group $-1…
        CHART.INFO c => *26 $4 name $1 c $6 window $2 7d…"#,
        now() - 86_400
    ));
    redis.server.add(json!([{"key": "b", "group": "DE"}])).is(200);
    assert_eq!(redis.server.total(), 7);
    client.ask("HELLO 3");
    let row = b"*1\r\n%6\r\n$3\r\nkey\r\n$1\r\n\xff\r\n$5\r\ncount\r\n:5\r\n$5\r\nlower\r\n:5\r\n$5\r\nupper\r\n:5\r\n$7\r\ncertain\r\n#t\r\n$13\r\nprevious_rank\r\n_\r\n";
    assert!(client.call(&["CHART.TOP", "c", "K", "1", "GROUP", "DE"]).ends_with(row));
    let rise = b"$10\r\nrise_lower\r\n$3\r\n5.0\r\n$10\r\nrise_upper\r\n$3\r\n5.0\r\n$7\r\ncertain\r\n#t\r\n";
    assert!(client.call(&["CHART.RISING", "c", "K", "1", "BASELINE", "2d"]).ends_with(rise));
    client.check("CHART.DELETE c => +OK\nCHART.DELETE c => -ERR there is no chart…");
    redis.server.send("GET", "c", "").is(404);
}

#[test]
fn a_pipelines_events_are_answered_in_order_and_refused_one_by_one() {
    let redis = Redis::in_memory("--max-groups 2");
    let mut client = redis.client();
    let add = |group| frame(&["CHART.ADD", "c", "a", "GROUP", group]);
    client.ask("CHART.CREATE c");
    client.write(
        [
            add("1"),
            add("2"),
            add("3"),
            add("1"),
            frame(&["NOPE"]),
            add("2"),
            frame(&["CHART.TOP", "c"]),
            frame(&["PING"]),
        ]
        .concat(),
    );
    for start in
        [":1", ":1", "-ERR chart c would have over 2", ":1", "-ERR unknown", ":1", "*14", "+PONG"]
    {
        let reply = client.shown();
        assert!(reply.starts_with(start), "{reply}");
    }
    client.check("MULTI => +OK\nCHART.ADD c a GROUP 1 => +QUEUED\nCHART.TOP c => +QUEUED\nCHART.ADD c a GROUP 1 => +QUEUED");
    let reply = client.ask("EXEC");
    assert!(
        reply.starts_with("*3 :1 *14")
            && reply.contains("total :5 $12 unlisted_max :0 $7 refused :1")
            && reply.ends_with(":1"),
        "{reply}"
    );
}
