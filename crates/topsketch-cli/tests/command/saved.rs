//! `sketch`, `query`, `merge` and `show`.

use base64::prelude::*;
use serde_json::{Value, json};

use crate::support::{Folder, Truth, keys, number, shared};

/// `all.txt`, and its thirty parts from `part00`.
fn parts() -> Folder {
    let folder = Folder::new();
    folder.run("topsketch simulate --events 60000 > all.txt; split -dl 2000 all.txt part").quiet();
    folder
}

#[test]
fn thirty_sketches_add_up_to_the_sketch_of_all_and_subtract_to_the_rest() {
    let folder = parts();
    let script = "for part in part??; do topsketch sketch $part --save $part.cms; done
        topsketch merge part??.cms --save sum
        topsketch sketch all.txt --threads 3 --save - | cmp - sum
        topsketch merge sum --subtract part00.cms --subtract part01.cms --save difference
        tail -n +4001 all.txt | topsketch sketch --save rest
        cmp <(topsketch query difference < all.txt) <(topsketch query rest < all.txt)";
    folder.run(script).quiet();
    assert_eq!(folder.run("topsketch show difference --info -o json").object()["subtracted"], true);
    folder.run("topsketch merge part00.cms --subtract part01.cms --save sum").ends(1, "below zero");
    assert_eq!(folder.run("topsketch show sum --info -o json").object()["total"], 60_000);
}

#[test]
fn saved_top_ks_show_merge_and_answer() {
    let folder = parts();
    let truth = Truth::of(folder.text("all.txt").lines());
    for algorithm in ["leaders", "space-saving", "misra-gries", "count-min"] {
        let top = format!("topsketch top --algorithm {algorithm} --memory 32KiB -o json");
        let counted = folder.run(&format!("{top} part0? --save a")).ok().object();
        assert_eq!(folder.run("topsketch show a -o json").ok().object(), counted);
        folder.run(&format!("{top} part[12]? --save b; topsketch merge a b --save a")).ok();
        let merged = folder.run("topsketch show a -k 3 -o json").ok().object();
        truth.check(&merged);
        assert_eq!(keys(&merged), truth.top(3));
        for answer in folder.run("head -99 all.txt | topsketch query a -o json").quiet().objects() {
            let count = truth.0[answer["key"].as_str().unwrap()];
            assert!((number(&answer["lower"])..=number(&answer["upper"])).contains(&count));
        }
    }
}

#[test]
fn a_key_that_is_eleventh_everywhere_is_first_overall() {
    let folder = Folder::new();
    let script = "for n in $(seq 20); do
          (seq -f \"$n-%g 100\" 10; echo x 99) | topsketch top -f 1 --weight 2 --save $n.top > /dev/null
        done
        topsketch merge *.top --save - | topsketch show - -k 1";
    assert_eq!(folder.run(script).quiet().exact(), "1980 x");
}

#[test]
fn query_tells_noise_and_what_is_only_likely() {
    let folder = Folder::with("a.txt", "a 2000\nb 1\n");
    folder.run("topsketch sketch a.txt -f 1 --weight 2 --save s").quiet();
    let answers = json!([
        {"key": "a", "count": 2000, "lower": 0, "upper": 2000, "likely_lower": 1998, "noise": false},
        {"key": "b", "count": 1, "lower": 0, "upper": 1, "likely_lower": 0, "noise": true},
    ]);
    assert_eq!(json!(folder.run("topsketch query s a b -o json").quiet().objects()), answers);
    let table = folder.run("topsketch query s a -o table").quiet().out;
    assert!(table.contains("certain to lie") && table.contains("probability 99.32%"), "{table}");

    let mut query = folder.start("topsketch query s");
    query.send("b\r\n");
    assert_eq!(query.output_line(), "1\t0\t1\t0\ttrue\tb");
}

#[test]
fn unlike_summaries_do_not_merge() {
    let folder = Folder::new();
    for (first, second, difference) in [
        ("sketch", "sketch --epsilon 0.01", "width: 2719 and 272"),
        ("sketch", "sketch --delta 0.5", "depth: 5 and 1"),
        ("sketch", "sketch --seed 1", "seed: 0 and 1"),
        ("sketch", "sketch --conservative", "conservative"),
        ("sketch", "sketch --key-type integer", "integer"),
        ("sketch --width 9 --depth 2", "sketch --width 9 --depth 2 --layout spark", "layout"),
        ("sketch", "top", "top-K"),
        ("top", "top --seed 1", "seed: 0 and 1"),
        ("top", "top --algorithm misra-gries", "algorithm: leaders and misra-gries"),
        ("top --algorithm heavy-keeper", "top --algorithm heavy-keeper", "cannot be merged"),
    ] {
        folder
            .run(&format!(
                "seq 9 | topsketch {first} --save a; seq 9 | topsketch {second} --save b"
            ))
            .ok();
        let before = folder.read("a");
        folder
            .run("topsketch merge a b --save a")
            .ends(1, "cannot merge a with b")
            .ends(1, difference);
        assert_eq!(folder.read("a"), before);
    }
    let subtract =
        "topsketch sketch --conservative --save c; topsketch merge c --subtract c --save d";
    folder.run(subtract).ends(1, "conservative");
}

#[test]
fn a_cut_altered_foreign_or_newer_file_is_refused_by_name() {
    let folder = Folder::new();
    folder.run("seq 99 | topsketch top --save good").ok();
    let good = folder.read("good");
    let with = |at: usize, byte| [&good[..at], &[byte], &good[at + 1..]].concat();
    for (bytes, cause) in [
        (good[..good.len() - 1].into(), "cut short"),
        (good[..5].into(), "cut short"),
        (with(50, !good[50]), "checksum"),
        (with(8, 2), "version 2"),
        (b"a,b\n1,2\n".into(), "not a saved summary"),
        (Vec::new(), "not a saved summary"),
    ] {
        folder.write("bad.top", bytes);
        for command in ["show bad.top", "query bad.top 1", "merge good bad.top --save sum"] {
            folder.run(&format!("topsketch {command}")).ends(1, "bad.top").ends(1, cause);
        }
    }
    folder.run("topsketch top good").ends(1, "topsketch show");
}

#[test]
fn a_failed_save_leaves_the_old_file_whole() {
    let folder = Folder::with("s", "old");
    let full = "trap '' XFSZ; ulimit -f 1; seq 9999 | topsketch sketch --save s";
    folder.run(full).ends(1, "cannot save to s");
    assert_eq!(folder.run("ls -A; cat s").out, "s\nold");
    folder.run("topsketch top --save no/such").ends(1, "cannot save to no/such");
}

#[test]
fn sparks_recorded_sketches_are_written_and_read() {
    let Some(shared) = shared() else { return };
    let cases = std::fs::read_to_string(shared.join("compat/spark-golden.jsonl")).unwrap();
    let folder = Folder::new();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut written = 0;
    for case in cases.lines().map(|line| line.parse::<Value>().unwrap()) {
        let recorded = BASE64_STANDARD.decode(text(&case["bytes_base64"])).unwrap();
        folder.write("theirs", &recorded);
        for item in case["estimates"].as_array().unwrap() {
            let key = text(&item["value"]);
            let (spelling, key) = match &*text(&item["type"]) {
                "long" => ("integer", key),
                "binary" => ("hex", key),
                _ => ("hex", hex::encode(key)),
            };
            let query = format!("topsketch query theirs --key-type {spelling} -o json -- '{key}'");
            assert_eq!(folder.run(&query).quiet().object()["count"], item["estimate"]);
        }
        let info = folder.run("topsketch merge theirs theirs --save - | topsketch show - -o json");
        assert_eq!(info.ok().object()["total"], 2 * number(&case["total_count"]));

        // The command line reads one type of key at a time, and no empty one.
        let (items, create) = (case["items"].as_array().unwrap(), &case["create"]);
        let are =
            |kind: &&str| items.iter().all(|item| item["type"] == *kind && item["value"] != "");
        let Some(kind) = ["string", "long"].into_iter().find(are) else { continue };
        folder.write("items.json", case["items"].to_string());
        let size = match create["confidence"].as_f64() {
            Some(confidence) => format!("--epsilon {} --delta {}", create["eps"], 1.0 - confidence),
            None => format!("--width {} --depth {}", create["width"], create["depth"]),
        };
        let sketch =
            "topsketch sketch items.json -f value --weight count --layout spark --save ours";
        folder.run(&format!("{sketch} {size} --seed {} --key-type {kind}", create["seed"])).ok();
        assert_eq!(folder.read("ours"), recorded, "{}", case["name"]);
        written += 1;
    }
    assert!(written > 3);
    folder.run("topsketch query theirs 1").ends(2, "--key-type");
}

#[test]
fn an_input_is_never_saved_over() {
    let folder = Folder::with("a", "x\n");
    for command in ["top a --save a", "sketch a --save ./a", "eval a --plot a"] {
        folder.run(&format!("topsketch {command}")).ends(2, "is an input");
    }
    assert_eq!(folder.text("a"), "x\n");
}
