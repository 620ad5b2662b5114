//! Acknowledged writes survive.

use super::support::{Client, Redis};
use crate::service::support::Server;
use crate::support::{Folder, eventually, run};

/// The sketch is so crowded that its list depends on every draw of the random generator.
fn crowd(client: &mut Client, seed: u32) {
    let plays =
        run(&format!("topsketch simulate --events 5000 --keys 500 --skew 0.5 --seed {seed}")).out;
    client.call(&["TOPK.ADD", "t"].into_iter().chain(plays.lines()).collect::<Vec<_>>());
    client.call(
        &["TOPK.INCRBY", "t"]
            .into_iter()
            .chain(plays.lines().flat_map(|key| [key, "3"]))
            .collect::<Vec<_>>(),
    );
}

#[test]
fn restarts_give_the_very_same_top_k() {
    let (steady, folder) = (Redis::in_memory(""), Folder::new());
    let mut stored = Redis::start(&folder, "");
    for redis in [&steady, &stored] {
        redis.client().check("TOPK.RESERVE t 10 8 3 0.9 => +OK");
    }
    for round in 0..4 {
        [&steady, &stored].into_iter().for_each(|redis| crowd(&mut redis.client(), round));
        if round == 1 {
            drop(stored.server.stop())
        } else {
            drop(stored)
        }
        stored = Redis::start(&folder, "--fsync always");
        assert_eq!(stored.client().dump("t"), steady.client().dump("t"), "round {round}");
    }
}

#[test]
fn every_kind_of_write_survives_a_kill_and_a_stop() {
    let folder = Folder::new();
    let redis = Redis::start(&folder, "");
    let mut client = redis.client();
    client.check(
        "SET flushed x => +OK
        FLUSHALL => +OK
        CMS.INITBYDIM brief 10 2 => +OK
        PEXPIRE brief 1 => :1",
    );
    eventually(|| (client.ask("EXISTS brief") == ":0").then_some(()));
    client.check(
        "CMS.INITBYPROB brief 0.01 0.01 => +OK
        CMS.INCRBY brief a 2 => *1 :2
        CMS.INCRBY brief a -1 => -CMS: Number cannot be negative
        CMS.MERGE brief 1 brief WEIGHTS 3 => +OK
        CHART.CREATE c => +OK
        MULTI => +OK
        RENAME brief kept => +QUEUED
        COPY kept copy DB 3 => +QUEUED
        SELECT 3 => +QUEUED
        EXPIREAT copy 4102444800 => +QUEUED
        CHART.ADD c a => +QUEUED
        EXEC => *5 +OK :1 +OK :1 :1",
    );
    drop(redis);
    for _ in 0..2 {
        let redis = Redis::start(&folder, "");
        redis.client().check(
            "KEYS * => *1 $4 kept
            CMS.QUERY kept a => *1 :6
            SELECT 3 => +OK
            EXPIRETIME copy => :4102444800",
        );
        assert_eq!(redis.server.total(), 1);
        redis.server.stop();
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_refuses_writes_and_serves_reads() {
    let (folder, serve) = (Folder::new(), "topsketch serve --http 127.0.0.1:0 --redis 127.0.0.1:0");
    let redis =
        Redis::of(Server::launch(&folder, &format!("prlimit --fsize=100000:unlimited {serve}")));
    let mut client = redis.client();
    client.ask("CMS.INITBYDIM c 10 2");
    let acknowledged =
        (0..1000).take_while(|_| client.ask("CMS.INCRBY c a 1").starts_with('*')).count();
    // The write that met the full disk was made, and is committed once there is space.
    let count = format!("CMS.QUERY c a => *1 :{}", acknowledged + 1);
    let mut client = redis.client();
    client.check(&format!("CMS.INCRBY c a 1 => -MISCONF…\n{count}"));
    folder.run(&format!("prlimit --fsize=unlimited --pid {}", redis.server.process.id())).quiet();
    client.check("CMS.INCRBY c a 0 => *1 :…");
    drop(redis);
    Redis::start(&folder, "").client().check(&count);
}
