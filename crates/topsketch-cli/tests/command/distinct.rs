//! `--distinct`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use crate::support::{Folder, Truth};

#[test]
fn a_value_counts_once_in_each_group_and_slice() {
    let plays = "t,g,k,v\n0,x,a,1\n1,x,a,1\n2,x,a,2\n3,y,a,1\n4,x,b,1\n5,x,b,\n60,x,a,1\n";
    let folder = Folder::with("a.csv", plays);
    let top = |options| {
        let run = folder.run(&format!("topsketch top -f k --distinct v {options}"));
        run.ends(0, "left out 1 record with an empty or missing field")
            .exact()
            .replace("1970-01-01T00:", "")
    };
    assert_eq!(top("a.csv"), "2 a, 1 b");
    assert_eq!(top("a.csv --by g"), "2 x a, 1 x b, 1 y a");
    for input in ["a.csv", "< <(cat a.csv)"] {
        let top = folder.run(&format!(
            "topsketch top -f k --distinct v --time t --time-format %s --every 1m -k 1 {input}"
        ));
        assert_eq!(
            top.ok().exact().replace("1970-01-01T00:", ""),
            "2 00:00Z 01:00Z a, 1 01:00Z 02:00Z a"
        );
    }
    folder
        .run("topsketch top a.csv -f k --distinct v --weight t")
        .ends(2, "cannot be used with --weight");
    folder
        .run("topsketch top a.csv -f k --distinct v --window 2m --every 1m")
        .ends(2, "cannot slide a window");
    folder.run("topsketch top a.csv -f k --distinct nope").ends(1, "nope");
}

/// Three hours, whose rows are a little out of order, and each hour's true counts.
fn many_pairs() -> (Folder, Vec<Truth>) {
    let (mut text, mut pairs) = (String::from("time,key,value\n"), BTreeSet::new());
    for row in 0..300_000u64 {
        let random = row.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(31).wrapping_mul(row | 1);
        let (second, key) = (row / 30 + random % 500, (random >> 16) % (1 + (random >> 40) % 300));
        let value = (random >> 28) % 700;
        writeln!(text, "{},k{key},{value}", 1_772_359_200 + second).unwrap();
        pairs.insert((second / 3600, key, value));
    }
    let mut truths = BTreeMap::<_, Truth>::new();
    pairs
        .into_iter()
        .for_each(|(hour, key, _)| truths.entry(hour).or_default().add(&format!("k{key}"), 1));
    (Folder::with("a.csv", text), truths.into_values().collect())
}

const HOURLY: &str = "topsketch top -f key --distinct value --time time --every 1h -o json";

#[test]
fn pairs_that_do_not_fit_in_memory_still_count_once() {
    let (folder, truths) = many_pairs();
    folder.run("mkdir temporary").quiet();
    for options in [
        "a.csv",
        "a.csv --max-memory 2MiB",
        "a.csv --max-memory 2MiB --memory 1KiB --exact",
        "--max-memory 2MiB --lateness 10m < <(cat a.csv)",
    ] {
        let charts = folder.run(&format!("TMPDIR=temporary {HOURLY} {options}")).quiet().objects();
        assert_eq!(charts.len(), truths.len());
        truths.iter().zip(&charts).for_each(|(truth, chart)| truth.check_exact(chart, 10));
    }
    let inexact =
        || folder.run(&format!("{HOURLY} a.csv --max-memory 2MiB --memory 1KiB")).ok().out;
    assert_eq!(inexact(), inexact());
    folder.run("rmdir temporary").quiet();
}

#[test]
fn a_full_disk_is_a_clear_error() {
    let top =
        many_pairs().0.run(&format!("trap '' XFSZ; ulimit -f 8; {HOURLY} a.csv --max-memory 2MiB"));
    assert_eq!(top.ends(1, "--distinct cannot write its temporary files").out, "");
}
