//! The four output formats, and keys that a terminal or a spreadsheet could take for commands.

use serde_json::json;

use crate::support::{Folder, keys, rows, run};

#[test]
fn the_table_aligns_wide_keys_and_shows_the_rest() {
    let folder = Folder::with("a.txt", "東京\n".repeat(4) + "oslo\noslo\nrome\nbern\n");
    let table = "\
#  key   count  share
1  東京      4  50.0%  ████████████████████
2  oslo      2  25.0%  ██████████
Total 8. Unlisted keys add up to 2 (25.0%); none is above 1.
Every row is certain, and every count is exact.
";
    assert_eq!(folder.run("topsketch top a.txt -k 2 -o table").quiet().out, table);
}

#[test]
fn the_table_marks_doubt_and_says_what_to_try() {
    let table = run("seq 100000 | topsketch top -k 2 --memory 1KiB -o table").quiet().out;
    for part in ["bounds", "\n? 1 ", "\n? 2 ", "2 of 2 rows are not certain", "Try --memory 8KiB"] {
        assert!(table.contains(part), "{table}");
    }
}

#[test]
fn odd_keys_come_back_unchanged_or_escaped() {
    let folder = Folder::with("a.csv", b"key\na\0b\na\0c\n\xff\n\"t\tl\nb\\\"\n");
    let chart = folder.run("topsketch top a.csv -f key -o json").quiet().object();
    assert_eq!(keys(&chart), ["a\0b", "a\0c", "t\tl\nb\\", "\u{fffd}"]);
    assert_eq!((&rows(&chart)[3]["key_hex"], rows(&chart)[2].get("key_hex")), (&json!("ff"), None));
    folder.run("topsketch top a.csv -f key | cut -f5 > keys").quiet();
    assert_eq!(folder.read("keys"), b"a\0b\na\0c\nt\\tl\\nb\\\\\n\xff\n");
}

#[test]
fn compound_keys_do_not_collide() {
    let folder = Folder::with("a.csv", "x,y\n\"a\tb\",c\na,\"b\tc\"\n");
    let top = |output| folder.run(&format!("topsketch top a.csv -f x -f y -o {output}")).quiet();
    assert_eq!(keys(&top("json").object()), ["a\tb\\tc", "a\\tb\tc"]);
    assert_eq!(top("tsv").out, "1\t1\t1\ttrue\ta\tb\\tc\n1\t1\t1\ttrue\ta\\tb\tc\n");
    assert_eq!(
        top("csv").out,
        "count,lower,upper,certain,x,y\n1,1,1,true,a,b\tc\n1,1,1,true,a\tb,c\n"
    );
}

#[test]
fn a_formula_stays_text_in_csv() {
    let csv = run(r#"printf '%s\n' =1+1 @A1 -5 'a,"b"' | topsketch top -o csv"#).quiet().out;
    let keys: Vec<_> = csv.lines().skip(1).map(|line| &line["1,1,1,true,".len()..]).collect();
    assert_eq!(keys, ["-5", "'=1+1", "'@A1", r#""a,""b""""#]);
}

#[test]
fn an_escape_sequence_stays_text() {
    let folder = Folder::with("a.txt", "\x1b[2J\u{9b}\u{202e}\n");
    assert!(folder.run("topsketch top a.txt -o table").out.contains(r"\x1b[2J\u{9b}\u{202e}"));
    assert!(folder.run("topsketch top a.txt -o json").out.contains(r"\u001b[2J\u009b"));
    folder.run(r"topsketch top $'\e[2J'").ends(1, r"cannot read \x1b[2J");
}
