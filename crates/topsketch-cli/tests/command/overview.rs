//! `overview`.

use serde_json::Value;

use crate::support::{Folder, keys, run};

fn fields(charts: &[Value]) -> Vec<&str> {
    charts.iter().map(|chart| chart["field"].as_str().unwrap()).collect()
}

#[test]
fn each_chart_is_that_of_top_or_rising() {
    let folder = Folder::new();
    folder.run("topsketch simulate --log --incident --events 6000 > a.log").quiet();
    for (command, sides) in
        [("top", ""), ("rising", "--at 2026-03-01T10:50:00Z"), ("rising", "--focus 'status>=400'")]
    {
        let charts =
            folder.run(&format!("topsketch overview a.log {sides} -o json")).quiet().objects();
        assert_eq!(fields(&charts), ["ip", "ip|net", "path|route", "status", "agent"]);
        for mut chart in charts {
            let field = chart.as_object_mut().unwrap().remove("field").unwrap();
            assert_eq!(
                chart,
                folder
                    .run(&format!("topsketch {command} a.log {sides} -f {field} -k 5 -o json"))
                    .ok()
                    .object()
            );
        }
    }
}

#[test]
fn it_finds_the_fields_of_every_format() {
    let folder =
        Folder::with("a.pcap", [crate::packets::header(), crate::packets::tcp(0, 1)].concat());
    folder.write("semicolons", "name;;size\nrain;x;1\nrain;y;\n");
    folder.write("objects", r#"{"user":{"name":"ann"},"ok":true,"tags":["a"]}"#);
    folder.write("pairs", "level=info msg=hello\nlevel=warn msg=\"oh no\"\n");
    folder.write("lines", "rain\ntide\n");
    for (arguments, expected) in [
        ("a.pcap", &["src", "dst", "dport", "proto"][..]),
        ("semicolons", &["name", "2", "size"]),
        ("semicolons -f size -f 'name|lower'", &["size", "name|lower"]),
        ("objects", &["user.name", "ok"]),
        ("pairs", &["level", "msg"]),
        ("lines", &["0"]),
    ] {
        let charts = folder.run(&format!("topsketch overview {arguments} -o json")).ok().objects();
        assert_eq!(fields(&charts), expected);
    }
    let csv = folder.run("topsketch overview semicolons -f name -f size -o csv").quiet().out;
    assert_eq!(
        csv,
        "count,lower,upper,certain,field,key\n2,2,2,true,name,rain\n1,1,1,true,size,1\n"
    );
}

#[test]
fn a_column_of_different_values_is_named_and_not_charted() {
    let row = |n: u32| format!("{n},{},{}\n", n % 3, if n.is_multiple_of(10) { 0 } else { n });
    let folder = Folder::with(
        "a.csv",
        String::from("id,kind,session\n") + &String::from_iter((0..50_000).map(row)),
    );
    let charts = folder
        .run("topsketch overview a.csv -o json")
        .ends(0, "nearly all different: id")
        .objects();
    assert_eq!(fields(&charts), ["kind", "session"]);
    assert_eq!(keys(&charts[1])[0], "0");
    let table = folder.run("topsketch overview a.csv -o table").quiet().out;
    assert!(
        table.lines().next().is_some_and(|line| line.contains("kind") && line.contains("session"))
    );
    assert!(table.contains("Not charted, being nearly all different: id."), "{table}");
    assert_eq!(
        fields(&folder.run("topsketch overview a.csv -f id -o json").ok().objects()),
        ["id"]
    );
}

#[test]
fn a_field_of_json_may_come_late_or_hold_odd_values() {
    let record = |n| match n {
        ..50 => r#"{"service":"api","message":"ok"}"#,
        _ => r#"{"service":"db","message":{"of":["a"]},"error":"timeout"}"#,
    };
    let folder = Folder::with("a.jsonl", Vec::from_iter((0..150).map(record)).join("\n"));
    let charts = folder.run("topsketch overview a.jsonl").quiet().exact();
    assert_eq!(charts, "100 service db, 50 service api, 50 message ok, 100 error timeout");
    folder
        .run("topsketch overview a.jsonl --focus service=db")
        .ends(0, "\"error\" has values only now (100)");
    folder
        .run("topsketch rising a.jsonl -f service --focus 'message.of[]=a'")
        .ends(2, "on both sides");
}

#[test]
fn a_log_of_no_known_format_gets_the_option_that_reads_it() {
    run("seq 100 | sed 's/$/ | GET | 200/' | topsketch overview").ends(0, "with --log-format");
}
