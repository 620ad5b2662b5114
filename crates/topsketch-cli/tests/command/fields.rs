//! Paths into records, the functions after them, and conditions on both.

use crate::support::{Folder, Run};

fn top(name: &str, text: &str, arguments: &str) -> Run {
    Folder::with(name, text).run(&format!("topsketch top {name} -o tsv {arguments}"))
}

#[test]
fn each_function_gives_its_value() {
    for (function, value, result) in [
        ("net", "::ffff:192.0.2.9", "192.0.2.0/24"),
        ("net(8,32)", "[2001:db8:1::1]:80", "2001:db8::/32"),
        ("net(0)", "192.0.2.9:80", "0.0.0.0/0"),
        ("route", "/v2/17/0123456789abcdef/cafe?x=1", "/v2/:id/:id/cafe"),
        ("dir(1)", "//a/b", "//a"),
        ("dir(2)", "/a/b/c/d", "/a/b"),
        ("host", "https://ann@Shop.Example:443/a", "shop.example"),
        ("trim|lower", " ÄB c ", "äb c"),
        ("fold", "Ｌow   Tide", "low tide"),
        (r"match((a|b)\))", "xb)", "b"),
        ("scale(100)", "1.005", "101"),
    ] {
        assert_eq!(
            top("a.txt", value, &format!("-f '0|{function}'")).quiet().exact(),
            format!("1 {result}")
        );
    }
    top("a.txt", "a", "-f '0|net(33)'").ends(2, "at most 32");
    top("a.csv", "ip\n1\n", "-f 'ip|nett'").ends(1, "net, route, dir");
}

#[test]
fn a_whole_name_wins() {
    assert_eq!(
        top("a.csv", "a,a|lower,a|b\nX,Y,Z\n", "-f 'a|lower' -f 'a|b|lower'").quiet().exact(),
        "1 Y z"
    );
    let record = r#"{"a[0]": "x", "a": ["y"], ".b": "z", "b": "w", "0": "v"}"#;
    assert_eq!(top("a.txt", record, "-f 'a[0]' -f .b -f 0").quiet().exact(), "1 x z v");
}

#[test]
fn each_element_is_an_event() {
    let orders = r#"{"shop": "north", "items": [{"name": "Oak", "n": 2}, {"n": 9}, {"name": "elm", "n": 3.0}], "tags": [1]}
        {"shop": "south", "items": []}
        {"shop": "north", "items": "[{\"name\": \"oak\", \"n\": 5}]"}"#;
    let run = top("a.json", orders, "-f 'items[].name|lower' --weight 'items[].n' --by shop");
    assert_eq!(
        run.ends(0, "line 1: field \"items[].name|lower\" has no value").exact(),
        "7 north oak, 3 north elm"
    );
    assert_eq!(top("a.json", orders, "-f 'items[2].name'").exact(), "1 elm");
    top("a.json", orders, "-f 'items[].name' -f 'tags[]'").ends(2, "one array");
    top("a.json", orders, "-f 'items[].nme'").ends(1, "no record has a field");
    top("a.json", orders, "-f name").ends(1, "--records items");
    assert_eq!(
        top("a.csv", "id,about\n1,\"{\"\"os\"\": [\"\"ios\"\"]}\"\n", "-f 'about.os[0]'")
            .quiet()
            .exact(),
        "1 ios"
    );
}

#[test]
fn empty_elements_are_counted_apart_from_records() {
    let list = r#"{"tags": ["a", null, ""]}"#;
    top("a.json", list, "-f 'tags[]'").ends(0, "left out 2 list elements with an empty");
    top("a.json", &format!("{list}\n{{}}\n"), "-f 'tags[]'")
        .ends(0, "left out 2 list elements and 1 record with an empty");
    top("a.json", &format!("{list}\n{{\"tags\": [null]}}\n"), "-f 'tags[0]'")
        .ends(0, "left out 1 record with an empty");
}

#[test]
fn a_negative_index_is_explained() {
    let says = "Negative indexes are not supported";
    top("a.json", r#"{"tags": ["a"]}"#, "-f 'tags[-1]'").ends(1, says);
    top("a.csv", "id,tags\n1,[2]\n", "-f 'tags[-1]|lower'").ends(1, says);
    assert_eq!(top("a.json", r#"{"tags[-1]": "a"}"#, "-f 'tags[-1]'").quiet().exact(), "1 a");
}

#[test]
fn an_object_as_a_field_suggests_a_member_and_is_not_called_malformed() {
    let records = "{\"s\": \"a\"}\n{\"s\": {\"tags\": [], \"city\": \"b\"}}\n";
    let run = top("a.json", records, "-f s").ends(0, "as in \"s.city\"");
    let run = run.ends(0, "skipped 1 record in which the field is an object or an array");
    assert!(!run.err.contains("malformed"), "{run:?}");
    top("a.json", &format!("{records}nonsense\n"), "-f s")
        .ends(0, "skipped 1 malformed record and 1 record in which");
    top("a.json", records, "-f s --strict").ends(1, "line 2");
    top("a.json", r#"{"s": {}}"#, "-f s").ends(1, "is an empty object");
}

#[test]
fn records_are_streamed_out_of_a_document_of_any_size() {
    let rows = r#"{"k": "a]\"", "rows": [{"k": "inner"}]},"#.repeat(450_000);
    let document = format!(
        "{{\"rows\": [{{\"k\": \"x\"}}],\n\"data\": {{\"note\": \"rows\", \"rows\": [{rows}\n{{}}]}}}}"
    );
    assert_eq!(
        top("a.json", &document, "--records data.rows -f k").ends(0, "line 3").exact(),
        "450000 a]\""
    );
    top("a.json", "{\"rows\": 1}\n", "--records rows -f k").ends(1, "no array at \"rows\"");
    top("a.json", r#"{"rows": [{"k": 1}], "more": ["#, "--records rows -f k").ends(1, "cut short");
}

#[test]
fn and_is_refused_only_before_a_real_field() {
    let table = "band,plays\nrock and roll,1\nfolk,2\n";
    assert_eq!(
        top("a.csv", table, "-f band --where 'band=rock and roll'").exact(),
        "1 rock and roll"
    );
    top("a.csv", table, "-f band --where 'band=folk OR plays > 1'").ends(2, "once for each");
}

#[test]
fn thousands_separators_are_read_where_they_are_clear() {
    assert_eq!(top("a.csv", "k,n\na,\"1,200\"\n", "-f k --weight n").quiet().exact(), "1200 a");
    assert_eq!(top("a.csv", "k;n\na;1.200.000\n", "-f k --weight n").quiet().exact(), "1200000 a");
    top("a.csv", "k;n\na;1,200\n", "-f k --weight n").ends(1, "1,200");
    top("a.csv", "k;n\na;1,200\nb;3,5\n", "-f k --where 'n>1'").ends(0, "ambiguous");
    top("a.csv", "k,n\na,\"1,200\"\nb,\"2,5\"\n", "-f k --weight 'n|scale(10)'").ends(0, "line 3");
}

#[test]
fn a_network_holds_an_address_with_a_port() {
    let table = "client\n10.0.0.3:5123\n11.0.0.1\n";
    assert_eq!(
        top("a.csv", table, "-f client --where client=10.0.0.0/8").exact(),
        "1 10.0.0.3:5123"
    );
    for bad in ["10.0.0.0/33", "10.0.0.0/8,11.0.0.0/8"] {
        top("a.csv", table, &format!("-f client --where client!={bad}"))
            .ends(2, "give one network");
    }
}

#[test]
fn a_table_may_have_escapes_comments_and_repeated_headers() {
    let table = "# it's \"odd\nk,n\na\\,b,1\n\"C:\\dir\\\\\",2\n#,\n\u{feff}k,n\r\na\\,b,3\n";
    let run = top("a.csv", table, r"-f k --weight n --escape '\' --comment '#'");
    assert_eq!(run.ends(0, "header").exact(), r"4 a,b, 2 C:\\dir\\");
    assert_eq!(top("a.csv", "k,n\n#a,1\n", "-f k").quiet().exact(), "1 #a");
}

#[test]
fn a_time_range_that_leaves_nothing_says_why() {
    let table = "k,n,t\na,1,2026-03-01\nb,x,2026-03-05\n";
    top("a.csv", table, "-f k --time t --since 2026-04-01").ends(0, "2026-03-05");
    top("a.csv", table, "-f k --time t --weight n --since 2026-03-02").ends(1, "was skipped");
    top("a.csv", table, "-f k --time t --time-format '%F %Z' --per day").ends(2, "%Z");
}

#[test]
fn what_cannot_be_read_is_refused_by_name() {
    let folder = Folder::with("a.txt", "a\n");
    folder.run("gzip <a.txt | gzip | topsketch top").ends(1, "compressed twice");
    folder.write("a.arrow", b"ARROW1\0\0\xff\xff\xff\xff\n");
    folder.run("topsketch top a.arrow").ends(1, "Arrow");
    folder.run("topsketch top a.arrow --format lines").ok();
    folder.run("mkdir -p table/_delta_log; cp a.txt table; topsketch top table").ends(1, "Spark");
    let run = folder.run("mkdir -p t/day=1%3A2 t/day=3; cp a.txt t/day=1%3A2; cp a.txt t/day=3; touch t/_SUCCESS; topsketch top t -f 0 --by day -o tsv");
    assert_eq!(run.quiet().exact(), "1 1:2 a, 1 3 a");
}

#[test]
fn blanks_before_a_condition_change_nothing() {
    let folder = Folder::with("a.csv", "k,café\na,x\nb,y\n");
    for condition in [" café=x", "  café = x", "\u{a0}café = x "] {
        let printed = folder.run(&format!("topsketch top a.csv -f k --where '{condition}'"));
        assert_eq!(printed.quiet().out, "1\t1\t1\ttrue\ta\n");
    }
}
