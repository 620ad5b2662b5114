//! CSV and TSV, as programs and people save them.

use crate::support::{Folder, Truth};

const CLEAN: &str = "track,country,plays\nNight Drive,DE,3\nLow Tide,FR,4\nNight Drive,FR,2\n";

#[test]
fn a_saved_table_gives_the_clean_ones_chart() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let texts = [
        CLEAN.into(),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', ", "),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        format!("Plays in March\n\n{CLEAN}"),
        format!("Plays in March,,\n,,\n{CLEAN}"),
        CLEAN.replace("3\n", " 3 \n,,\n\n"),
        CLEAN.replace("track,country,plays", " Track ,COUNTRY,Plays"),
        CLEAN.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect(),
        CLEAN.trim_end().into(),
    ];
    let unicode = utf16(&format!("\u{feff}{}", CLEAN.replace(',', "\t")));
    for bytes in texts.into_iter().map(String::into_bytes).chain([unicode]) {
        let folder = Folder::with("plays.CSV", &bytes);
        for command in ["topsketch top plays.CSV", "cat plays.CSV | topsketch top"] {
            let chart = folder.run(&format!("{command} -f track --weight plays")).ok().exact();
            assert_eq!(chart, "5 Night Drive, 4 Low Tide", "{}", bytes.escape_ascii());
        }
    }
}

#[test]
fn columns_go_by_name_or_number() {
    let folder = Folder::with("plays.csv", CLEAN);
    assert_eq!(
        folder.run("topsketch top plays.csv -f 2").ends(0, "--no-header").exact(),
        "2 FR, 1 DE"
    );
    let all = folder.run("topsketch top plays.csv -f 2 --no-header").quiet().exact();
    assert_eq!(all, "2 FR, 1 DE, 1 country");
    folder.run("topsketch top plays.csv -f trak").ends(1, "track, country, plays");
    folder.write("colons", CLEAN.replace(',', ":"));
    assert_eq!(folder.run("topsketch top colons --delimiter : -f country").exact(), "2 FR, 1 DE");
}

#[test]
fn quotes_hold_across_the_cuts_between_threads() {
    let key = |n: usize| format!("{}\n\"x\",{}", "a,b\n".repeat(n % 5), n % 3);
    let (mut table, mut truth) = (csv::Writer::from_writer(Vec::new()), Truth::default());
    table.write_record(["n", "key"]).unwrap();
    for n in 0..100_000 {
        table.write_record([n.to_string(), key(n)]).unwrap();
        truth.add(&key(n), 1);
    }
    let folder = Folder::with("a.csv", table.into_inner().unwrap());
    for threads in [1, 2, 5] {
        let top =
            folder.run(&format!("topsketch top a.csv -f key -k 20 -o json --threads {threads}"));
        truth.check_exact(&top.quiet().object(), 20);
    }
}

#[test]
fn a_stray_quote_costs_no_other_row() {
    let folder = Folder::with("a.csv", "k,n\n12\" mix,1\n\"open,2\nb,3\nb,4\n");
    assert!(folder.run("topsketch top a.csv -f k").ok().exact().starts_with("2 b, "));
}

#[test]
fn a_quote_after_a_backslash_is_named() {
    let folder = Folder::with("a.csv", "k,n\n\"say \\\"hi\\\", x\",1\nplain,2\n");
    let top = folder.run("topsketch top a.csv -f k").ends(0, "escaped with a backslash");
    assert_eq!(top.exact(), "1 plain");
}

#[test]
fn a_delimiter_after_each_row_makes_no_title_of_the_header() {
    let top = Folder::with("a.csv", "k,v\na,1,\nb,2,\n").run("topsketch top a.csv -f 1");
    assert_eq!(top.ends(0, "the header k, v;").exact(), "1 a, 1 b");
}

#[test]
fn quotes_that_may_have_swallowed_rows_of_tsv_are_named() {
    let folder = Folder::with("a.tsv", "k\tn\n\"\t1\nb\t2\n\"\t3\n");
    folder.run("topsketch top a.tsv -f n").ends(0, "a.tsv, line 2: quotes hold tabs");
}

/// A quote anywhere in a block takes it off the fast path, so a quoted cell tests one path by the other.
#[test]
fn a_quoted_cell_changes_no_other_row() {
    for rows in [
        "a,1,x\nb,2,y\na,3,z\n",
        "a,1,x\r\nb,2,y\r\na,3,x\r\n",
        "a,1,x\nb,2,y\na,3,z",
        "a,1\nb,2,y,w\na,3,z\n",
        "a\nb,2\n,\nb,2,y,,,,\n",
        "a,1,x\n,,\n , ,\t\n,4,y\nb,,\n",
        " a, 1 ,x \na ,2, x\na,1,x\r\n",
        "é,1,\u{1}\né,n,x\n\u{1},2,é\n",
    ] {
        let plain = Folder::with("a.csv", format!("k,n,g\nq,1,x\n{rows}"));
        let quoted = Folder::with("a.csv", format!("k,n,g\n\"q\",1,x\n{rows}"));
        for options in ["-f k", "-f n", "-f g", "-f k -f g", "-f k --weight n --by g"] {
            let line = format!("topsketch top a.csv {options} -o json 2>&1; echo $?");
            let charts = plain.run(&line).out;
            assert!(charts.contains("\"rows\""), "{charts}");
            assert_eq!(charts, quoted.run(&line).out, "{rows:?} {options}");
        }
    }
}
