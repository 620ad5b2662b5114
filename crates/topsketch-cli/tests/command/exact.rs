//! `--exact`.

use crate::support::{Folder, Truth};
use crate::windows::{plays, truth};

#[test]
fn counts_are_exact_however_much_the_first_pass_proved() {
    let folder = Folder::new();
    for (skew, memory) in [(1.0, "8MiB"), (1.0, "16KiB"), (0.6, "8KiB"), (0.0, "1KiB")] {
        let plays = folder
            .run(&format!("topsketch simulate --events 99999 --keys 30000 --skew {skew}"))
            .out;
        folder.write("a", &plays);
        for command in ["topsketch top a --threads 3", "cat a | topsketch top"] {
            let top = folder.run(&format!("{command} --exact -k 25 --memory {memory} -o json"));
            Truth::of(plays.lines()).check_exact(&top.quiet().object(), 25);
        }
    }
}

#[test]
fn groups_and_periods_are_exact() {
    let folder = plays();
    let top = "topsketch top plays.csv -f track --exact --memory 2KiB -o json";
    for (options, charts) in [("--by country", 4), ("--by country --time time --every 5m", 8)] {
        let found = folder.run(&format!("{top} {options}")).quiet().objects();
        assert_eq!(found.len(), charts);
        found
            .iter()
            .for_each(|chart| truth(&folder.text("plays.csv"), chart).check_exact(chart, 10));
    }
}

#[test]
fn weights_and_thresholds_are_exact() {
    let (mut text, mut truth) = (String::new(), Truth::default());
    for n in 0..50_000u64 {
        let (key, weight) = ((n * 7919 % 20_011).to_string(), (n % 1000 + 1) << 24);
        text += &format!("{key} {weight}\n");
        truth.add(&key, weight);
    }
    let folder = Folder::with("a", text);
    let top = "topsketch top a -f 1 --weight 2 --exact --memory 2KiB -o json";
    truth.check_exact(&folder.run(top).quiet().object(), 10);
    let above = truth.0.values().filter(|&&count| count > 2900 << 24).count();
    let chart = folder.run(&format!("{top} --above {}", 2900u64 << 24)).quiet().object();
    truth.check_exact(&chart, above);
    assert!(above > 10 && chart["complete"] == true);
}

#[test]
fn a_full_disk_is_a_clear_error() {
    let folder = Folder::new();
    folder.run("seq 300000 > flat").quiet();
    for command in ["topsketch top flat", "cat flat | topsketch top"] {
        let top =
            folder.run(&format!("trap '' XFSZ; ulimit -f 8; {command} --exact --memory 4KiB"));
        assert_eq!(top.ends(1, "(TMPDIR)").out, "");
    }
}

#[test]
fn ctrl_c_leaves_no_file_behind() {
    let folder = Folder::new();
    let mut top = folder.start("env TMPDIR=. topsketch top --exact --memory 4KiB -o json");
    top.send((0..900_000).map(|n| format!("{n}\n")).collect::<String>());
    top.signal("INT");
    assert_eq!(top.wait().ends(130, "interrupted").object()["partial"], true);
    assert_eq!(folder.run("ls -A").out, "");
}
