//! Logs, as servers and loggers write them.

use crate::support::{Folder, Run};

const REST: &str =
    r#"[01/Mar/2026:10:00:00 +0000] "GET /a?b=1 HTTP/1.1" 200 5 "-" "Reader/1.0 (X11, Linux)""#;

const PREFIXES: [&str; 13] = [
    "",
    "Mar  1 10:00:00 web1 nginx: ",
    "Mar 01 10:00:00.123456 10.0.0.1 nginx[77]: ",
    "<190>Mar  1 10:00:00 nginx: ",
    "2026-03-01T10:00:00.123456+01:00 web1 docker/shop[77]: ",
    "Sun 2026-03-01 10:00:00 CET web1 nginx[77]: ",
    "[  123.456789] web1 nginx[77]: ",
    r#"<190>1 2026-03-01T10:00:00Z web1 nginx 77 - [origin ip="10.0.0.1"] "#,
    "shop_web_1   | ",
    "\x1b[36mweb_1  |\x1b[0m ",
    "web-1  | 2026-03-01T10:00:00.123456789Z ",
    "[pod/web-0/nginx] ",
    "2026-03-01T10:00:00.123456789+01:00 stderr F ",
];

fn top(text: &str, arguments: &str) -> Run {
    Folder::with("a.log", format!("{text}\n"))
        .run(&format!("topsketch top a.log -o tsv {arguments}"))
}

#[test]
fn ip_is_the_client_behind_any_prefix() {
    for (start, client) in [
        ("192.0.2.1 - -", "192.0.2.1"),
        ("192.0.2.1:4000 - ann lee", "192.0.2.1"),
        ("192.0.2.1 - 192.0.2.66 - x", "192.0.2.1"),
        ("[2001:db8::1]:4000 - -", "2001:db8::1"),
        ("2001:db8::1:54321 - -", "2001:db8::1"),
        ("2001:db8::1 - -", "2001:db8::1"),
        ("\"192.0.2.1, 10.0.0.5\" - -", "192.0.2.1"),
        ("192.0.2.1,10.0.0.5 - -", "192.0.2.1"),
        ("shop.example 192.0.2.1, 10.0.0.5, 10.0.0.6 - -", "192.0.2.1"),
        ("- 192.0.2.1 - -", "192.0.2.1"),
        ("reader.example - -", "reader.example"),
        ("shop.example:443 reader.example - -", "reader.example"),
    ] {
        let lines = PREFIXES.map(|prefix| format!("{prefix}{start} {REST}")).join("\n");
        assert_eq!(top(&lines, "-f ip").quiet().exact(), format!("13 {client}"), "{start}");
    }
}

#[test]
fn a_doubtful_client_is_noted_or_refused() {
    top(&format!("10.0.0.1 192.0.2.1 - - {REST}"), "-f ip")
        .ends(0, "\"192.0.2.1\" was taken as ip");
    assert_eq!(
        top(&format!("{}unix: - - {REST}", PREFIXES[3]), "-f ip").quiet().exact(),
        "1 unix:"
    );
    let line = format!("INFO access said 192.0.2.1 of ann lee {REST}");
    top(&line, "-f ip").ends(1, "--log-format");
    assert_eq!(top(&line, "-f path").quiet().exact(), "1 /a");
    let lists = ["[2001:db8::1]:80, 10.0.0.5", "unknown", "web@docker"]
        .map(|list| format!("10.0.0.1 - - {REST} \"{list}\""));
    assert_eq!(
        top(&lists.join("\n"), "-f forwarded").ends(0, "has no value").exact(),
        "1 2001:db8::1"
    );
}

#[test]
fn json_and_logfmt_are_read_behind_any_prefix() {
    for record in [r#"{"path": "/a b", "n": 2}"#, r#"path="/a b" msg="said \"n=7\"" n=2"#] {
        for prefix in PREFIXES {
            assert_eq!(
                top(&format!("{prefix}{record}"), "-f path --weight n").quiet().exact(),
                "2 /a b",
                "{prefix}"
            );
        }
    }
}

#[test]
fn built_in_formats_have_the_usual_names() {
    let time = "2026-03-01T10:00:00.310Z";
    let (request, agent) = (r#""GET /a?b=1 HTTP/1.1""#, r#""Reader/1.0 (X11, Linux)""#);
    for line in [
        format!(
            r#"https {time} app/shop/1 2001:db8::1:4000 - -1 -1 -1 200 - 9 5 "GET https://shop.example:443/a?b=1 HTTP/1.1" {agent} - - - "Root=1" "-" "-" 0"#
        ),
        format!(
            r#"0a1b shop [01/Mar/2026:10:00:00 +0000] 2001:db8::1 - R REST.GET.OBJECT a {request} 200 - 5 9 10 - "-" {agent} -"#
        ),
        format!(
            "2001:db8::1:4000 [01/Mar/2026:10:00:00.584] web~ pool/<NOSRV> -1/0/0/7/+7 200 5 - - ---- 5/4/0/1/0 0/0 {{a b|c}} {{}} {request}"
        ),
        format!(
            r#"[{time}] {request} 200 - 9 5 226 - "2001:db8::1,10.0.0.5" {agent} "id" "shop" "10.0.2.1:80""#
        ),
        format!(
            r#"[{time}] {request} 200 - via_upstream - "-" 9 5 4 4 "-" {agent} "id" "shop" "10.0.2.1:80" inbound|80|| 127.0.0.6:1 10.0.2.1:80 [2001:db8::1]:4000 - default"#
        ),
    ] {
        for prefix in [PREFIXES[0], PREFIXES[1], PREFIXES[8]] {
            let fields = "-f ip -f method -f path -f query -f status --weight bytes --since 2026-03-01T10:00 --until 2026-03-01T10:01";
            assert_eq!(
                top(&format!("{prefix}{line}"), fields).quiet().exact(),
                "5 2001:db8::1 GET /a b=1 200",
                "{line}"
            );
        }
    }
    assert_eq!(
        top(
            &format!(r#"192.0.2.1 - - {REST} 7 "web@docker" "-" 12ms"#),
            "-f router --weight duration"
        )
        .quiet()
        .exact(),
        "12 web@docker"
    );
}

#[test]
fn a_bare_dash_may_stand_for_a_quoted_value() {
    let line = "0a1b shop [01/Mar/2026:10:00:00 +0000] - AmazonS3 R S3.EXPIRE.OBJECT b.jpg - - - - 500 - - - \"-\" -";
    assert_eq!(top(line, "-f key --weight object_size").quiet().exact(), "500 b.jpg");
    assert_eq!(
        top(&format!("192.0.2.1 - - {REST} 3 - - 4ms"), "-f router --weight duration")
            .quiet()
            .exact(),
        "4 -"
    );
}

#[test]
fn a_format_string_names_the_fields() {
    let line = r#"shop.example/a?b=1 01/Mar/2026:10:00:00 +0000 192.0.2.1, 10.0.0.5 10.0.0.6 "a \"b\"" 404 rt=0.250"#;
    let pasted = r#"log_format main escape=default '$host$request_uri $time_local $http_x_forwarded_for '
        '$remote_addr "$http_user_agent" $status rt=${request_time}';"#;
    let folder = Folder::with("format", pasted);
    folder.write("a.log", format!("{line}\n{}{line}\n{}\n", PREFIXES[1], line.replace("404", "x")));
    let fields = "-f host -f path -f forwarded -f ip -f status --weight 'request_time|scale(1000)' --since 2026-03-01";
    let run =
        folder.run(&format!("topsketch top a.log -o tsv --log-format \"$(cat format)\" {fields}"));
    assert_eq!(
        run.ends(0, "line 3: it does not fit the log's format at $status").exact(),
        "500 shop.example /a 192.0.2.1 10.0.0.6 404"
    );

    let apache = r#"--log-format 'LogFormat "%v:%p %a:%{remote}p %t \"%m %U%q\" %>s %{X-Shop-Id}i %D" shop'"#;
    let line = r#"shop.example:443 2001:db8::1:4000 [01/Mar/2026:10:00:00 +0000] "GET /a?b=1" 200 north 150"#;
    assert_eq!(
        top(line, &format!("{apache} -f ip -f url -f http_x_shop_id --weight microseconds"))
            .quiet()
            .exact(),
        "150 2001:db8::1 /a?b=1 north"
    );
    top(line, &format!("{apache} -f agent")).ends(1, "its fields are ip, time, method");
    top(line, "--log-format '$a$b' -f a").ends(2, "no text separates $a from $b");
    top(line, "--log-format nginx -f a").ends(2, "one of alb");
}

#[test]
fn a_header_may_change_the_fields_anywhere() {
    let part = |header: &str, row: &str| {
        format!("#Version: 1.0\r\n#Fields: {header}\r\n{}", format!("{row}\r\n").repeat(9000))
    };
    let log = [
        part("date time c-ip cs-uri-stem cs-uri-query", "2026-03-01 23:30:00 192.0.2.1 /a b=1"),
        part("cs-uri-stem cs-uri-query date time c-ip", "/b\t-\t2026-03-01\t23:30:00\t192.0.2.2"),
    ];
    for threads in [1, 3] {
        let arguments =
            format!("-f ip -f url --tz Asia/Tokyo --since 2026-03-02 --threads {threads}");
        assert_eq!(
            top(&log.concat().repeat(2), &arguments).quiet().exact(),
            "18000 192.0.2.1 /a?b=1, 18000 192.0.2.2 /b"
        );
    }
}

#[test]
fn a_flow_log_needs_no_header() {
    let flow =
        "2 000000000000 eni-0a 192.0.2.1 10.0.0.5 4000 443 6 2 100 1772359200 1772359260 ACCEPT OK";
    let log = format!("{flow}\n2 000000000000 eni-0a - - - - - - - 1772359200 1772359260 - NODATA");
    assert_eq!(
        top(&log, "-f srcaddr --weight bytes --since 2026-03-01").ends(0, "has no value").exact(),
        "100 192.0.2.1"
    );
}

#[test]
fn commas_do_not_make_a_log_a_table() {
    for line in [
        "2026-03-01 10:00:00,100 shop - INFO",
        "10.0.0.1 - shop [10:00] \"Reader (X11,Linux)\" INFO",
    ] {
        assert_eq!(top(&[line; 3].join("\n"), "-f 3 -f -1").quiet().exact(), "3 shop INFO");
        assert_eq!(top(&[line; 3].join("\n"), "-f 3").quiet().exact(), "3 shop");
        top(&[line; 3].join("\n"), "-f level").ends(1, "--log-format");
    }
}

#[test]
fn blanks_may_follow_json_behind_a_prefix() {
    assert_eq!(top("web_1  | {\"user\":\"a\"}  ", "-f user").quiet().exact(), "1 a");
}

#[test]
fn a_header_whose_lines_end_with_a_carriage_return_is_refused() {
    let zeek = "#separator \\x09\r#fields\tts\tid.orig_h\r1772359200.5\t192.0.2.1\r";
    Folder::with("a.log", zeek).run("topsketch top a.log -f id.orig_h").ends(1, "carriage return");
}
