//! `top` on lines, words and fields.

use serde_json::json;

use crate::support::{Folder, Truth, certain, keys, number, rows, run};

#[test]
fn it_replaces_sort_and_uniq() {
    let chart = run(r"printf 'b\na\n\nb\r\n  \nc\nb\na' | topsketch top").quiet();
    assert_eq!(chart.out, "3\t3\t3\ttrue\tb\n2\t2\t2\ttrue\ta\n1\t1\t1\ttrue\tc\n");
}

#[test]
fn files_and_a_pipe_are_one_stream() {
    let folder = Folder::with("one.txt", "\u{feff}a\nb");
    folder.write("two.txt", "\u{feff}b\n");
    assert_eq!(folder.run("echo b | topsketch top one.txt - two.txt").quiet().exact(), "3 b, 1 a");
    assert_eq!(folder.run("topsketch top <(cat one.txt) two.txt").quiet().exact(), "2 b, 1 a");
}

#[test]
fn ties_go_by_key() {
    let chart = run("seq 20 -1 10 | topsketch top -o json").quiet().object();
    assert_eq!(keys(&chart), ["10", "11", "12", "13", "14", "15", "16", "17", "18", "19"]);
    assert_eq!((certain(&chart), &chart["unlisted_max"]), (10, &json!(1)));
}

#[test]
fn words_are_letters_and_their_marks_in_lower_case() {
    let folder = Folder::with("text.txt", "Пьер, ПЬЕР-пьер! It's 42e\u{301} ΟΔΟΣ οδος");
    let words = folder.run("topsketch top --words text.txt").quiet().exact();
    assert_eq!(words, "3 пьер, 2 οδος, 1 e\u{301}, 1 it, 1 s");
}

#[test]
fn words_need_no_line_ends() {
    let folder = Folder::with("long.txt", "война и мир ".repeat(1_000_000));
    for command in ["topsketch top --words long.txt", "cat long.txt | topsketch top --words"] {
        assert_eq!(folder.run(command).quiet().exact(), "1000000 война, 1000000 и, 1000000 мир");
    }
}

#[test]
fn fields_split_as_in_awk_and_keep_their_order() {
    let folder = Folder::with("a.txt", "  x  y\tz\nx y z\nlone\n");
    let chart = folder.run("topsketch top a.txt -f 3 -f 1").ends(0, "a.txt, line 3");
    assert_eq!(chart.out, "2\t2\t2\ttrue\tz\tx\n");
}

#[test]
fn a_match_gives_its_first_capture() {
    let folder = Folder::with("a.txt", "user=ann ok\nuser=bob\nnone\nx user=ann\n");
    assert_eq!(
        folder.run(r"topsketch top a.txt --match 'user=(\w+)'").ok().exact(),
        "2 ann, 1 bob"
    );
    folder.run("topsketch top a.txt --match zebra").ends(0, "no match");
}

#[test]
fn above_lists_what_may_pass_a_count_or_a_share() {
    let folder = Folder::with("a.txt", "a\n".repeat(50) + &"b\n".repeat(29) + &"c\n".repeat(21));
    for (threshold, listed) in [("21", "50 a, 29 b"), ("29%", "50 a"), ("28.9%", "50 a, 29 b")] {
        assert_eq!(folder.run(&format!("topsketch top a.txt --above {threshold}")).exact(), listed);
    }
    assert_eq!(folder.run("topsketch top a.txt --above 21 -o json").object()["complete"], true);
    let flat = run("seq 100000 | topsketch top --above 0 --memory 4KiB -o json");
    assert_eq!(flat.ends(0, "may lack keys").object()["complete"], false);
}

#[test]
fn every_algorithms_bounds_hold_and_its_output_repeats() {
    let folder = Folder::new();
    folder.run("topsketch simulate --events 200000 --keys 50000 > plays.txt").quiet();
    let truth = Truth::of(folder.text("plays.txt").lines());
    for algorithm in [
        "leaders --memory 16KiB",
        "leaders --memory 16KiB --seed 7",
        "space-saving --counters 500",
        "misra-gries --counters 500",
        "count-min --width 2048 --depth 4",
        "count-min --memory 32KiB --conservative",
        "heavy-keeper --width 1024 --depth 2",
    ] {
        for input in ["plays.txt --threads 1", "plays.txt --threads 3", "<(cat plays.txt)"] {
            let command = format!("topsketch top -o json --algorithm {algorithm} {input}");
            let chart = folder.run(&command).ok().object();
            truth.check(&chart);
            assert_eq!(keys(&chart), truth.top(10), "{command}");
            assert_eq!(folder.run(&command).object(), chart, "{command}");
        }
    }
}

#[test]
fn the_way_that_a_pipe_is_cut_changes_nothing() {
    let folder = Folder::new();
    let key = |n: usize| format!("{}{}\n", n * n % 997, "x".repeat(n % 7 * 1000));
    folder.write("long.txt", (0..4000).map(key).collect::<String>());
    folder.run("topsketch simulate --events 50000 > short.txt").quiet();
    for file in ["short.txt", "long.txt"] {
        let [small, large] = ["777", "1M"].map(|size| {
            let top = "topsketch top -k 50 --memory 64KiB";
            folder.run(&format!("dd if={file} bs={size} status=none | {top}")).ok().out
        });
        assert_eq!(small, large);
    }
}

#[test]
fn flat_data_is_no_result() {
    let flat = run("seq 1000000 | topsketch top --memory 16KiB -o json");
    let chart = flat.ends(0, "Try --memory 128KiB, or --exact").object();
    assert_eq!((rows(&chart).len(), certain(&chart)), (10, 0));
}

#[test]
fn the_default_memory_grows_with_k() {
    let chart = run("seq 300000 | topsketch top -k 100000 -o json").ok().object();
    assert_eq!(rows(&chart).len(), 100_000);
    run("seq 30000 | topsketch top -k 1000 --memory 4KiB").ends(0, "came short of 1,000 rows");
}

#[test]
fn counts_pass_32_bits_and_stop_at_64() {
    let weighted = |lines| run(&format!("printf '{lines}' | topsketch top -f 1 --weight 2"));
    assert_eq!(weighted(r"a 4294967295\na 2\n").quiet().exact(), "4294967297 a");
    let over = weighted(r"a 18446744073709551615\nb 1\n").ends(1, "the total would pass");
    assert_eq!(over.out, "");
}

#[test]
fn empty_input_gives_an_empty_chart() {
    let empty = json!({"group": null, "start": null, "end": null, "total": 0, "unlisted_max": 0, "rows": []});
    for name in ["a.txt", "a.csv -f track", "a.json -f track", "a.log -f ip"] {
        let folder = Folder::with(name.split(' ').next().unwrap(), "");
        assert_eq!(folder.run(&format!("topsketch top {name} -o json")).quiet().object(), empty);
    }
    assert_eq!(run("topsketch top").quiet().out, "");
    assert_eq!(run("topsketch top -o table").quiet().out, "Total 0. Nothing was counted.\n");
}

#[test]
fn bad_files_are_named() {
    let folder = Folder::with("fits.txt", "x".repeat(1 << 20) + "\r\n");
    folder.write("over.txt", "a\n".to_owned() + &"x".repeat((1 << 20) + 1) + "\n");
    assert_eq!(folder.run("topsketch top fits.txt -o json").ok().object()["total"], 1);
    let too_long = "over.txt: line 2: the key is longer than the limit of 1 MiB";
    folder.run("topsketch top over.txt").ends(1, too_long);
    folder.run("topsketch top /dev/zero").ends(1, "longer than the limit of 1 MiB");
    folder.run("topsketch top fits.txt gone.txt").ends(1, "cannot read gone.txt");
    folder.run("mkdir logs; topsketch top logs").ends(1, "the folder logs has no files");
}

#[test]
fn absurd_options_are_wrong_usage() {
    for (command, cause) in [
        ("top -k 1099511627776", "-k"),
        ("top -k 0", "-k"),
        ("top --memory 1", "memory must be from 1 KiB"),
        ("top --memory 1PiB", "memory must be from 1 KiB"),
        ("top --memory lots", "a size reads like"),
        ("top --threads 0", "--threads"),
        ("top --above 101%", "0% to 100%"),
        ("top --counters 5", "not for leaders"),
        ("top --encoding klingon", "an encoding reads like"),
        ("top --where status", "--where"),
        ("top --algorithm count-min --width 4611686018427387904 --depth 4", "width"),
        ("top --window 1h --every 7m", "a whole number of --every"),
        ("top --algorithm heavy-keeper --per day", "does not merge"),
        ("sketch --save s --width 10 --depth 0", "depth"),
        ("sketch --save s --epsilon 0", "epsilon"),
        ("sketch --save s --epsilon 1", "epsilon"),
        ("size --epsilon NaN", "epsilon"),
        ("size --delta 2", "delta"),
        ("simulate --skew -1", "--skew"),
    ] {
        run(&format!("topsketch {command}")).ends(2, cause);
    }
}

#[test]
fn ctrl_c_prints_the_chart_so_far() {
    let mut top = Folder::new().start("topsketch top -o json");
    // It is more than every buffer on the way holds, so some of it has been counted.
    top.send("a\nb\na\n".repeat(1_000_000));
    top.signal("INT");
    let chart = top.wait().ends(130, "interrupted").object();
    assert_eq!((keys(&chart), &chart["partial"]), (vec!["a", "b"], &json!(true)));
    assert!((1..=3_000_000).contains(&number(&chart["total"])));
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    for command in ["simulate --events 1000000000", "top -k 100000 <(seq 100000)"] {
        let head = run(&format!("set -o pipefail; topsketch {command} | head -1")).quiet();
        assert_eq!(head.out.lines().count(), 1);
    }
}

#[test]
fn simulate_repeats_by_its_seed() {
    let [a, again, b] =
        [1, 1, 2].map(|seed| run(&format!("topsketch simulate --events 99 --seed {seed}")).out);
    assert!(a == again && a != b && a.lines().count() == 99);
    let table = run("topsketch simulate --events 2 --groups 1 --keys 1 --duration 1m").quiet().out;
    let starts: Vec<_> = table.lines().map(|line| line.rsplit_once(',').unwrap().0).collect();
    assert_eq!(starts, ["time,country", "2026-03-01T10:00:00Z,US", "2026-03-01T10:00:30Z,US"]);
    let dated = run("topsketch simulate --events 1 --start 2020-02-02").quiet().out;
    assert!(dated.starts_with("time,country,track\n2020-02-02T00:00:00Z,"), "{dated}");
}
