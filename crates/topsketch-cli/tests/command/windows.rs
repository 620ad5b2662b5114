//! Groups, windows, calendar periods and bundles.

use serde_json::{Value, json};

use crate::support::{Folder, Truth, keys, number, run};

/// `plays.csv`, with ten minutes of four countries.
pub fn plays() -> Folder {
    let folder = Folder::new();
    folder.run("topsketch simulate --events 60000 --groups 4 --duration 10m > plays.csv").quiet();
    folder
}

/// The true counts of the plays that a chart's group and times cover.
pub fn truth(plays: &str, chart: &Value) -> Truth {
    let [group, start, end] = ["group", "start", "end"].map(|name| chart[name].as_str());
    let covered = |&[time, country, _]: &[&str; 3]| {
        group.is_none_or(|group| group == country)
            && start.zip(end).is_none_or(|(start, end)| (start..end).contains(&time))
    };
    let rows =
        plays.lines().skip(1).map(|line| line.split(',').collect::<Vec<_>>().try_into().unwrap());
    Truth::of(rows.filter(covered).map(|[.., track]| track))
}

fn totals(charts: &[Value]) -> Vec<u64> {
    charts.iter().map(|chart| number(&chart["total"])).collect()
}

#[test]
fn every_groups_every_window_holds() {
    let folder = plays();
    let top = "topsketch top -f track --by country --time time --window 3m --every 1m --memory 8KiB -o json";
    let charts = folder.run(&format!("{top} plays.csv")).ok().objects();
    let labels: Vec<_> =
        charts.iter().map(|chart| (chart["end"].as_str(), chart["group"].as_str())).collect();
    assert!(labels.len() == 40 && labels.is_sorted());
    assert_eq!(labels[0], (Some("2026-03-01T10:01:00Z"), Some("BR")));
    let plays = folder.text("plays.csv");
    charts.iter().for_each(|chart| truth(&plays, chart).check(chart));
    assert_eq!(folder.run(&format!("cat plays.csv | {top}")).ok().objects(), charts);
}

#[test]
fn the_order_of_files_and_rows_changes_no_total() {
    let folder = Folder::with("new.csv", "k,t\nb,2026-03-31 23:30\na,2026-03-02\na,2026-01-15\n");
    folder.write("old.csv", "k,t\na,2026-01-01\nb,2026-03-05\n");
    let months = |options| {
        let top = format!("topsketch top -f k --time t --per month -o json {options}");
        folder.run(&top).quiet().objects()
    };
    assert_eq!(months("new.csv old.csv"), months("old.csv new.csv"));
    assert_eq!(totals(&months("new.csv old.csv")), [2, 0, 3]);
    let berlin = months("new.csv --tz Europe/Berlin");
    let march = [&berlin[2]["start"], &berlin[2]["end"]];
    assert_eq!(march, ["2026-02-28T23:00:00Z", "2026-03-31T22:00:00Z"]);
}

#[test]
fn a_week_starts_on_monday() {
    let week = run("echo a 2026-03-01 | topsketch top -f 1 --time 2 --per week").quiet().exact();
    assert_eq!(week, "1 2026-02-23T00:00:00Z 2026-03-02T00:00:00Z a");
}

/// Five events of `a` in each of these minutes after 10:00.
fn minutes(minutes: impl IntoIterator<Item = u64>) -> String {
    minutes
        .into_iter()
        .map(|minute| format!("a {}\n", 1_772_359_200 + 60 * minute).repeat(5))
        .collect()
}

#[test]
fn a_window_slides_over_a_gap() {
    let folder = Folder::with("a", minutes([0, 4]));
    let charts = folder.run("topsketch top a -f 1 --time 2 --window 2m --every 1m -o json");
    assert_eq!(totals(&charts.quiet().objects()), [5, 5, 0, 0, 5]);
}

#[test]
fn on_a_pipe_charts_print_as_they_close_and_late_events_are_reported() {
    let folder = Folder::new();
    let mut top = folder.start("topsketch top -f 1 --time 2 --every 1m -o json");
    top.send(minutes([0, 1, 0, 2]));
    assert_eq!(top.output_line().parse::<Value>().unwrap()["total"], 10);
    top.send(minutes([0]));
    let rest = top.finish().ends(0, "5 late events left out").objects();
    assert_eq!((totals(&rest), &rest[1]["late"]), (vec![5, 5], &json!(5)));

    folder.write("a", minutes([0, 1, 2, 3, 0]));
    let patient =
        folder.run("cat a | topsketch top -f 1 --time 2 --every 1m --lateness 5m -o json");
    assert_eq!(totals(&patient.quiet().objects()), [10, 5, 5, 5]);
}

#[test]
fn the_clock_closes_windows_of_arrival_while_a_pipe_is_idle() {
    let folder = Folder::new();
    let mut top = folder.start("topsketch top --every 200ms");
    top.send("rain\n");
    assert!(top.output_line().ends_with("\train"));
}

#[test]
fn one_bad_clock_costs_no_other_event() {
    let folder = Folder::with("a", minutes([0]) + "stray 1803895200\n" + &minutes([0, 1]));
    for command in ["topsketch top a", "cat a | topsketch top"] {
        let top = folder.run(&format!("{command} -f 1 --time 2 --every 1m -o json"));
        let charts = top.ends(0, "is a clock wrong?").objects();
        assert_eq!((totals(&charts), keys(&charts[2])), (vec![10, 5, 1], vec!["stray"]));
    }
}

#[test]
fn the_number_of_summaries_has_a_limit() {
    let top = |most| run(&format!("seq 50 | topsketch top -f 1 --by 1 --max-summaries {most}"));
    assert_eq!(top(50).quiet().out.lines().count(), 50);
    top(49).ends(1, "raise --max-summaries");
}

#[test]
fn servers_bundles_add_into_any_window() {
    let folder = plays();
    let plays = folder.text("plays.csv");
    let script = "for server in 0 1; do
          awk \"NR == 1 || NR % 2 == $server\" plays.csv > $server.csv
          topsketch top $server.csv -f track --by country --time time --every 1m --save $server.top > /dev/null
          topsketch sketch $server.csv -f track --by country --time time --every 1m --save $server.cms
        done
        topsketch merge ?.top --save all.top
        topsketch merge ?.cms --save all.cms
        topsketch sketch plays.csv -f track --by country --time time --every 1m --save - | cmp - all.cms";
    folder.run(script).ok();
    for selection in
        ["", "--group DE", "--group US --since '2026-03-01 10:02' --until '2026-03-01 10:07'"]
    {
        let chart =
            folder.run(&format!("topsketch show all.top {selection} -o json")).ok().object();
        let truth = truth(&plays, &chart);
        truth.check(&chart);
        let first = truth.top(1)[0];
        let answer =
            folder.run(&format!("topsketch query all.cms {first} {selection} -o json")).object();
        assert!(
            (number(&answer["likely_lower"])..=number(&answer["upper"])).contains(&truth.0[first])
        );
        assert_eq!(chart["start"] == "2026-03-01T10:02:00Z", selection.contains("since"));
    }
    assert_eq!(folder.run("topsketch show all.top --each -o json").ok().objects().len(), 40);
    folder.run("topsketch show all.top --group XX").ends(1, "its groups are BR, DE, GB, US");
}

#[test]
fn a_late_event_counts_in_the_charts_that_are_still_open() {
    let folder = Folder::with("a", minutes([0, 1, 2, 3, 1, 4, 5]));
    let top =
        folder.run("cat a | topsketch top -f 1 --by 1 --time 2 --window 3m --every 1m -o json");
    let charts = top.ends(0, "5 late events counted only in later charts").objects();
    assert_eq!(totals(&charts), [5, 10, 20, 20, 15, 15]);
}

#[test]
fn by_repeats_for_a_compound_group() {
    let folder = Folder::with(
        "a.csv",
        "c,g,k\nDE,rock,a\nDE,pop,a\nDE,rock,a\n\"D\tE\",pop,b\nD,\"E\tpop\",b\nDE,,a\n",
    );
    let top =
        |options| folder.run(&format!("topsketch top a.csv -f k --by c --by g {options}")).ok();
    assert_eq!(top("").exact(), r"1 D E\tpop b, 1 DE pop a, 2 DE rock a, 1 D\tE pop b");
    assert!(top("-o csv").out.starts_with("count,lower,upper,certain,c,g,key\n"));
    assert!(top("-o table").out.contains("\nDE, rock\n"));
    assert_eq!(top("--exact --save a.top -o json").objects()[2]["group"], "DE\trock");
    let shown = folder.run(r"topsketch show a.top --group $'DE\trock' -o json").quiet().object();
    assert_eq!(shown["total"], 2);
}

#[test]
fn at_max_memory_summaries_shrink_and_every_chart_holds() {
    let (folder, note) = (plays(), "to stay within --max-memory of");
    let plays = folder.text("plays.csv");
    for options in [
        "plays.csv --max-memory 32KiB",
        "plays.csv --by country --max-memory 128KiB --save a.top",
        "plays.csv --by country --time time --window 3m --every 1m --max-memory 512KiB",
        "--by country --time time --window 3m --every 1m --max-memory 256KiB < plays.csv",
    ] {
        let charts = folder.run(&format!("topsketch top -f track -o json {options}")).ends(0, note);
        charts.objects().iter().for_each(|chart| truth(&plays, chart).check(chart));
    }
    let saved = folder.run("topsketch show a.top --group DE -o json").ok().object();
    truth(&plays, &saved).check(&saved);

    let top = |options| {
        folder.run(&format!("topsketch top plays.csv -f track --by country -o json {options}"))
    };
    let exact = top("--max-memory 16KiB --exact").quiet().objects();
    exact.iter().for_each(|chart| truth(&plays, chart).check_exact(chart, 10));
    assert_eq!(top("--max-memory 8MiB").quiet().out, top("").out);
    top("--max-memory 2KiB").ends(1, "do not fit in --max-memory, even at the least budget");
    top("--max-memory 512KiB --algorithm count-min").ends(1, "they cannot shrink");
    top("--max-memory 1000").ends(2, "at least 1KiB");
}

/// The limit on the process is far below what these took with no limit of their own.
#[test]
fn many_groups_are_counted_saved_and_shown_in_little_memory() {
    let script = r#"seq 600000 | awk '{ printf "%d %0100d\n", $1 % 3000, $1 }' > a
        ulimit -d 60000
        topsketch top a -f 2 --by 1 -k 1 --threads 2 --max-memory 16MiB --save a.top | wc -l
        topsketch show a.top --group 7 -o json"#;
    let shown = run(script).ends(0, "summaries were shrunk").out;
    assert!(shown.starts_with("3000\n") && shown.contains(r#""total":200,"#), "{shown}");
}
