//! `rising`, and alerts.

use serde_json::{Value, json};

use crate::support::{Folder, Truth, certain, keys, number, rows};

/// The events before 11:00, and those from then on.
const PLAYS: &str = "time,country,track,user,ms
2026-03-01T10:00:00Z,DE,rain,1,10
2026-03-01T10:10:00Z,DE,rain,2,10
2026-03-01T10:20:00Z,DE,rain,3,10
2026-03-01T10:59:59Z,DE,tide,1,10
2026-03-01T11:00:00Z,DE,tide,1,1
2026-03-01T11:10:00Z,DE,tide,1,1
2026-03-01T11:20:00Z,DE,tide,1,1
2026-03-01T11:30:00Z,FR,fog,4,37
";
const AT: &str = "--at 2026-03-01T11:00:00Z";

fn plays() -> Folder {
    let folder = Folder::with("all.csv", PLAYS);
    folder.run("head -n 5 all.csv > before.csv; sed 2,5d all.csv > after.csv").quiet();
    folder
}

fn rises(chart: &Value) -> Value {
    rows(chart).iter().map(|row| json!([row["key"], row["rise_lower"]])).collect()
}

#[test]
fn every_way_of_giving_the_sides_agrees() {
    let folder = plays();
    folder
        .run(
            "topsketch top all.csv -f track --time time --every 30m --by country --save all.top
            topsketch top before.csv -f track --save before.top --memory 4KiB
            topsketch top after.csv -f track --save after.top; gzip -k before.top",
        )
        .ok();
    for sides in [
        format!("all.csv -f track --time time {AT}"),
        "all.csv -f track --time time --at '2026-03-01 11:00' --max-memory 256KiB".into(),
        "all.csv -f track --focus 'ms!=10'".into(),
        "after.csv -f track --baseline before.csv".into(),
        "-f track --baseline before.csv --threads 1 < after.csv".into(),
        "after.csv -f track --baseline <(head -n 3 before.csv) --baseline <(sed 2,3d before.csv)"
            .into(),
        "after.csv -f track --baseline before.top.gz".into(),
        "after.top --baseline - < before.top".into(),
        format!("all.top {AT}"),
        "all.top --since 2026-03-01T11:00:00Z --baseline before.top".into(),
    ] {
        let row = |key, count, before, rise: f64| {
            json!({ "key": key, "lower": count, "upper": count, "baseline_lower": before, "baseline_upper": before,
                "rise_lower": rise, "rise_upper": rise, "certain": true })
        };
        assert_eq!(
            folder.run(&format!("topsketch rising {sides} -o json")).quiet().object(),
            json!({ "group": null, "start": null, "end": null, "rank": "gain", "total": 4, "baseline_total": 4,
                "unlisted_max": 0.0, "rows": [row("tide", 3, 1, 2.0), row("fog", 1, 0, 1.0)] }),
            "{sides}"
        );
    }
}

#[test]
fn it_takes_groups_weights_ranks_and_distinct_values() {
    let folder = plays();
    let rising = |options| {
        folder.run(&format!("topsketch rising all.csv -f track --time time {AT} {options}"))
    };
    assert_eq!(rises(&rising("--weight ms -o json").quiet().object()), json!([["fog", 37.0]]));
    assert_eq!(
        rises(&rising("--distinct user -o json").quiet().object()),
        json!([["fog", 1.0], ["tide", 0.5]])
    );
    assert_eq!(keys(&rising("--rank relative -o json").quiet().object()), ["fog", "tide"]);
    let groups =
        rising("--by country -o json").ends(0, "1 group with events on only one side").objects();
    assert_eq!(json!([rises(&groups[0]), rises(&groups[1])]), json!([[["tide", 2.25]], []]));
    assert!(groups[1]["note"].as_str().unwrap().starts_with("the baseline has no events"));
    assert_eq!(
        rising("--by country -o csv").ok().out,
        "rise_lower,rise_upper,lower,upper,baseline_lower,baseline_upper,certain,group,key\n2.25,2.25,3,3,1,1,true,DE,tide\n"
    );
    let table = rising("-o table").quiet().out;
    assert!(table.starts_with("#  key   expected  came  gain  factor\n1  tide         1     3    +2    ×3.0\n2  fog          0     1    +1     new\n"), "{table}");
}

#[test]
fn the_claims_hold_in_little_memory() {
    let folder = Folder::new();
    folder.run("topsketch simulate --events 200000 > a; topsketch simulate --events 50000 --skew 1.2 > b").quiet();
    let [baseline, now] = ["a", "b"].map(|name| Truth::of(folder.text(name).lines()));
    let gain = |key: &str| {
        now.0[key] as f64 - baseline.0.get(key).map_or(0.0, |&count| count as f64 / 4.0)
    };
    for options in [
        "--memory 2KiB --threads 3",
        "--max-memory 32KiB",
        "--algorithm space-saving --counters 50",
    ] {
        let chart = folder
            .run(&format!("topsketch rising b --baseline a -k 30 -o json {options}"))
            .ok()
            .object();
        let float = |value: &Value| value.as_f64().unwrap();
        for (row, key) in rows(&chart).iter().zip(keys(&chart)) {
            assert!(
                (float(&row["rise_lower"])..=float(&row["rise_upper"])).contains(&gain(key)),
                "{row}"
            );
        }
        let mut unlisted = now.0.keys().filter(|key| !keys(&chart).contains(&key.as_str()));
        assert!(unlisted.all(|key| gain(key) <= float(&chart["unlisted_max"])));
        assert!(certain(&chart) > 0 && number(&chart["total"]) == 50_000, "{options}");
    }
}

#[test]
fn what_cannot_be_compared_gets_its_cause() {
    let folder = plays();
    folder
        .run("topsketch top all.csv -f track --time time --every 1h --save hours.top
            topsketch top all.csv -f track --seed 1 --save seeded.top; topsketch sketch all.csv -f track --save all.cms")
        .ok();
    for (arguments, code, cause) in [
        ("all.csv", 2, "give one of --at, --baseline and --focus"),
        ("all.csv -f track --at 10m", 2, "name its field with --time"),
        ("all.csv --at soon", 2, "--at \"soon\": give a time"),
        ("all.csv -f track --time time --at 2027-01-01", 1, "now has no events"),
        (
            "all.csv -f track --time time --at 2026-01-01",
            1,
            "the events run from 2026-03-01T10:00:00Z to 2026-03-01T11:30:00Z",
        ),
        ("all.csv -f track --focus 'ms>0'", 1, "every event passes --focus"),
        ("all.csv -f track --focus 'ms>99'", 1, "no event passes --focus"),
        ("all.csv -f track --focus 'nope=1'", 1, "nope"),
        ("all.csv --baseline /dev/null", 1, "the baseline has no events"),
        ("--baseline -", 2, "only one of the two sides"),
        ("all.csv --baseline all.csv --algorithm heavy-keeper", 2, "cannot prove a rise"),
        ("all.csv --baseline all.csv --rank relative --above 1%", 2, "not a share"),
        ("all.csv -f track --baseline seeded.top", 1, "seed"),
        ("all.csv -f track --baseline all.cms", 1, "all.cms: a Count-Min lists no keys"),
        ("hours.top --at 2026-03-01T10:30:00Z", 1, "cannot be split"),
        ("seeded.top --at 10m", 1, "it has no times"),
        ("hours.top --focus 'ms>0'", 1, "no fields for --focus"),
        ("hours.top --baseline hours.top --where 'ms>0'", 2, "no fields for --where"),
        ("hours.top --baseline hours.top --by country", 1, "it has no groups"),
        ("all.csv -f track --distinct user --baseline hours.top", 1, "do not add up"),
    ] {
        assert_eq!(folder.run(&format!("topsketch rising {arguments}")).ends(code, cause).out, "");
    }
}

#[test]
fn an_alert_fails_only_on_a_proved_row() {
    let folder = plays();
    folder.run("seq 100000 > flat").quiet();
    for (command, code) in [
        ("rising after.csv -f track --baseline before.csv --above 1.5", 3),
        ("rising after.csv -f track --baseline before.csv --above 2", 0),
        ("rising after.csv -f track --baseline before.csv", 2),
        ("top all.csv -f track --by country --above 3", 3),
        ("top all.csv -f track --above 4", 0),
        ("top all.csv -f track -k 1", 2),
        ("top all.csv missing.csv -f track --above 0", 1),
    ] {
        folder.run(&format!("topsketch {command} --fail-if-any")).ends(code, "");
    }
    let unproved = folder
        .run("topsketch top flat --memory 1KiB --above 1 --fail-if-any -o json")
        .ok()
        .object();
    assert!(!rows(&unproved).is_empty() && certain(&unproved) == 0);
    folder
        .run("set -o pipefail; topsketch top flat --memory 16MiB --above 0 --fail-if-any | true")
        .ends(3, "");
}

#[test]
fn the_notes_fit_saved_summaries_and_ties() {
    let folder = plays();
    folder.run("topsketch top before.csv -f track --save before.top").ok();
    folder
        .run("topsketch rising after.csv -f track --where 'ms>0' --baseline before.top")
        .ends(0, "--where do not apply");
    folder.run("topsketch rising <(seq 2) --baseline <(seq 3) -k 1").ends(0, "tie with a key");
}
