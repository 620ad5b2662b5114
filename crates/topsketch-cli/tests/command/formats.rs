//! JSON, logs, archives, encodings, times, weights and filters.

use crate::support::{Folder, Truth, number, run};

#[test]
fn json_is_read_in_every_arrangement() {
    let (a, b) =
        (r#"{"repo": {"name": "a", "tags": ["}"]}}"#, r#"{"x": null, "repo": {"name": "b"}}"#);
    let escaped = r#"{"repo":{"name":"\u0061"}}"#;
    for text in [
        format!("{a}\n{b}\r\n\n{escaped}"),
        format!("[{a},{b},{escaped}]"),
        format!("\u{feff}[\n  {a},\n  {b},\n  {escaped}\n]\n"),
        format!("{a}{b}{escaped}").replace('{', "{\n  "),
        format!("{a} {b}{escaped}"),
        format!("{a}\n{}\n{escaped}", b.replace('{', "{\n")),
        format!("{{\n\"repo\":{{\"name\":\"a\"}},\"x\":[\n{b}\n]}}\n{b}\n{escaped}"),
    ] {
        let folder = Folder::with("a.JSON", &text);
        for command in ["topsketch top a.JSON", "cat a.JSON | topsketch top"] {
            let chart = folder.run(&format!("{command} -f repo.name")).quiet();
            assert_eq!(chart.exact(), "2 a, 1 b", "{text}");
        }
    }
}

#[test]
fn a_large_json_array_is_split_between_its_elements() {
    let keys: Vec<_> = (0..60_000).map(|n| format!("}},{{\"{}\\", n % 7)).collect();
    let records: Vec<_> = keys.iter().map(|key| serde_json::json!({"k": key})).collect();
    let folder = Folder::with("a.json", serde_json::to_string(&records).unwrap());
    let chart = folder.run("topsketch top a.json -f k --threads 3 -o json").quiet().object();
    Truth::of(keys.iter().map(String::as_str)).check_exact(&chart, 10);
}

#[test]
fn what_is_skipped_is_reported_with_its_place() {
    let folder =
        Folder::with("a.jsonl", "{\"k\":1}\n{\"k\":\n{\"k\":null}\nnonsense\n{\"k\":1.0}\n");
    let top = folder.run("topsketch top a.jsonl -f k -o json");
    let top = top.ends(0, "skipped 2 malformed records; the first at a.jsonl, line 2");
    let chart = top.ends(0, "left out 1 record with an empty or missing field").object();
    assert_eq!((number(&chart["skipped"]), number(&chart["rows"][0]["count"])), (2, 2));
    assert_eq!(
        folder.run("topsketch top a.jsonl -f k --strict").ends(1, "a.jsonl: line 2").out,
        ""
    );
    folder.run("topsketch top a.jsonl -f key").ends(1, "the first ones have k");
}

#[test]
fn deep_json_is_malformed_and_no_crash() {
    let nested =
        |depth| format!("{{\"k\":\"a\",\"x\":{}{}}}\n", "[".repeat(depth), "]".repeat(depth));
    let folder = Folder::with("a.jsonl", nested(100) + &nested(1_000_000));
    assert_eq!(folder.run("topsketch top a.jsonl -f k").ends(0, "line 2").exact(), "1 a");
}

const LOG: &str = r#"10.0.0.1 - ann [01/Mar/2026:10:00:00 +0100] "GET /a?x=1 HTTP/1.1" 200 10 "-" "curl \"8\"" "203.0.113.9, 10.1.1.1"
10.0.0.1 - - [01/Mar/2026:10:30:00 +0100] "POST /a HTTP/1.1" 404 - "http://r/" "curl \"8\""
::1 - - [01/Mar/2026:11:00:00 +0100] "\x16\x03" 400 5
"#;

#[test]
fn a_log_has_named_fields() {
    let folder = Folder::with("access.log", LOG);
    for (options, chart) in [
        ("-f ip", "2 10.0.0.1, 1 ::1"),
        ("-f 1", "2 10.0.0.1, 1 ::1"),
        ("-f forwarded", "1 203.0.113.9"),
        ("-f method", "1 GET, 1 POST"),
        ("-f url", "1 /a, 1 /a?x=1"),
        ("-f path", "2 /a"),
        ("-f query", "1 x=1"),
        ("-f referer", "1 -, 1 http://r/"),
        ("-f ip --weight bytes", "10 10.0.0.1, 5 ::1"),
        ("-f ip -f status --where 'status>=400'", "1 10.0.0.1 404, 1 ::1 400"),
        ("-f status --where 'status>=400' --where 'agent~^curl'", "1 404"),
        ("-f status --where 'ip!=::1' --where 'method!~GET'", "1 404"),
        ("-f status --since '2026-03-01 09:30' --until 2026-03-01T10:00:00Z", "1 404"),
    ] {
        assert_eq!(folder.run(&format!("topsketch top access.log {options}")).ok().exact(), chart);
    }
    folder.run("topsketch top access.log -f host").ends(1, "ip, forwarded, time");
    folder.run("topsketch top access.log -f ip --where status=500").ends(0, "no record is left");
}

#[test]
fn since_counts_back_from_now() {
    let lines = "echo old $(($(date +%s) - 1000)); echo new $(($(date +%s) - 800))";
    let chart = run(&format!("({lines}) | topsketch top -f 1 --time 2 --since 15m")).quiet();
    assert_eq!(chart.exact(), "1 new");
}

#[test]
fn archives_are_read_and_a_cut_one_is_named_after_its_chart() {
    let plays = run("topsketch simulate --events 100000 --keys 500").out;
    let folder = Folder::with("plays", &plays);
    folder.write("plays.zst", zstd::encode_all(plays.as_bytes(), 1).unwrap());
    folder.run("gzip -k plays").quiet();
    let twice = Truth::of(plays.lines().chain(plays.lines()));
    for name in ["plays.gz", "plays.zst"] {
        for command in
            [format!("topsketch top {name} {name}"), format!("cat {name} {name} | topsketch top")]
        {
            twice.check_exact(&folder.run(&format!("{command} -o json")).quiet().object(), 10);
        }
        let whole = folder.read(name);
        folder.write("cut", &whole[..whole.len() / 2]);
        let cut = folder.run("topsketch top cut -o json --save s").ends(1, "cut is cut short");
        let chart = cut.ends(1, "nothing is saved").object();
        assert_eq!(chart["partial"], true);
        Truth::of(plays.lines().take(number(&chart["total"]) as usize)).check_exact(&chart, 10);
    }
}

#[test]
fn a_file_that_would_be_noise_is_named_for_what_it_is() {
    Folder::with("a.xlsx", "PK\x03\x04...").run("topsketch top a.xlsx").ends(1, "export it as CSV");
    Folder::with("a", b"\x04\x22\x4d\x18...").run("topsketch top a").ends(1, "lz4cat");
}

#[test]
fn text_is_decoded_by_its_mark_or_by_name() {
    let folder = Folder::with("cyrillic", b"\xec\xe8\xf0\n");
    let units = || "\u{feff}мир\r\n".encode_utf16();
    folder.write("little", units().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    folder.write("big", units().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
    assert_eq!(folder.run("topsketch top little big").quiet().exact(), "2 мир");
    assert_eq!(folder.run("topsketch top cyrillic --encoding windows-1251").exact(), "1 мир");
}

#[test]
fn one_time_has_many_spellings() {
    for (time, options) in [
        ("2026-03-01T10:00:00Z", ""),
        ("2026-03-01T12:00:00.000+02:00", ""),
        ("2026-03-01 10:00", ""),
        ("2026-03-01 10:00:00", ""),
        ("1 Mar 2026 10:00", ""),
        ("01/Mar/2026:05:00:00 -0500", ""),
        ("1772359200", ""),
        ("1772359200000", ""),
        ("2026-03-01 11:00", "--tz Europe/Berlin"),
        ("2026-03-01", "--tz -10:00"),
        ("01/03/2026 10:00", "--time-format '%d/%m/%Y %H:%M'"),
    ] {
        let folder = Folder::with("a.csv", format!("k,t\na,{time}\n"));
        let top = folder.run(&format!("topsketch top a.csv -f k --time t --every 1s {options}"));
        assert_eq!(top.quiet().exact(), "1 2026-03-01T10:00:00Z 2026-03-01T10:00:01Z a", "{time}");
    }
    let ambiguous = Folder::with("a.csv", "k,t\na,01/03/2026\n");
    ambiguous.run("topsketch top a.csv -f k --time t --per day").ends(1, "--time-format");
}

#[test]
fn weights_are_whole_and_not_negative() {
    let folder = Folder::with("a.csv", "k,w\na,3.0\na, 2 \nb,-1\nb,1.5\nb,many\nc,0\n");
    let top = folder.run("topsketch top a.csv -f k --weight w");
    assert_eq!(
        top.ends(0, "skipped 3 malformed records; the first at a.csv, line 4").exact(),
        "5 a"
    );
    folder.run("topsketch top a.csv -f w --weight k").ends(1, "every record was skipped");
}

#[test]
fn lines_that_end_in_a_carriage_return_are_not_read_as_one_record() {
    Folder::with("a", "a 1\rb 2\r").run("topsketch top a -f 1").ends(1, "carriage return alone");
}

#[test]
fn an_operator_written_backwards_is_refused() {
    Folder::with("a", "a 1\n").run("topsketch top a --where '2=>1'").ends(2, "<= and >=");
}

#[test]
fn json_numbers_keep_every_digit() {
    let numbers =
        ["1.123456789012345678", "1.123456789012345679", "1e400", "2e400", "2.50", "25e-1"];
    let folder = Folder::with("a.jsonl", numbers.map(|n| format!("{{\"k\":{n}}}\n")).concat());
    let chart = "2 2.5, 1 1.123456789012345678, 1 1.123456789012345679, 1 1e400, 1 2e400";
    assert_eq!(folder.run("topsketch top a.jsonl -f k").quiet().exact(), chart);
}

#[test]
fn a_logs_address_is_found_whatever_the_user_or_the_host() {
    let starts =
        ["10.0.0.1 - a[b]", "a.test 10.0.0.1 - -", "a.test:80 10.0.0.1 - -", "10.0.0.1 - a b"];
    let lines = starts.map(|start| format!("{start} [01/Mar/2026:10:00:00 +0000] \"-\" 401 5\n"));
    let top = Folder::with("a.log", lines.concat()).run("topsketch top a.log -f ip");
    assert_eq!(top.quiet().exact(), "4 10.0.0.1");
}

#[test]
fn zstd_may_start_with_a_frame_to_skip() {
    let text = zstd::encode_all(&b"a\n"[..], 1).unwrap();
    let folder = Folder::with("a", [&b"\x5d\x2a\x4d\x18\x01\0\0\0x"[..], &text].concat());
    assert_eq!(folder.run("topsketch top a").quiet().exact(), "1 a");
}
