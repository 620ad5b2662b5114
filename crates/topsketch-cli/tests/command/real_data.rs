//! Real public files whose exact answers are known.

use serde_json::Value;

use crate::support::{Folder, Truth, certain, keys, rows, shared};

#[test]
fn every_case_gives_its_exact_answer() {
    let Some(data) = shared().map(|shared| shared.join("data")) else { return };
    let read = |name: &str| std::fs::read_to_string(data.join(name)).unwrap();
    let (cases, folder) = (read("cases.jsonl"), Folder::new());
    assert!(!cases.is_empty());
    for case in cases.lines().map(|line| line.parse::<Value>().unwrap()) {
        let text = |name: &str| case[name].as_str();
        let mut options = match text("key").unwrap() {
            "word" => "--words".into(),
            "line" => String::new(),
            field => format!("-f '{field}'"),
        };
        for name in ["weight", "encoding"] {
            options.extend(text(name).map(|value| format!(" --{name} '{value}'")));
        }
        let file = data.join(text("file").unwrap()).display().to_string();
        let top = format!("topsketch top {options}");
        for command in [
            format!("{top} '{file}' --memory 64MiB"),
            format!("cat '{file}' | {top} --exact --memory 8KiB"),
        ] {
            let chart = folder.run(&format!("{command} -k 50 | cut -f1,5")).ok();
            assert_eq!(chart.out, read(text("expected").unwrap()), "{command}\n{}", chart.err);
        }
        let all = folder.run(&format!("{top} '{file}' -k 200000 -o json")).ok().object();
        assert_eq!(all["total"], case["total"], "{case}");
        assert_eq!(rows(&all).len(), case["distinct"], "{case}");
    }
}

/// A folder with War and Peace as `novel.txt`, and its words' counts.
pub fn novel() -> Option<(Folder, Truth)> {
    let text = std::fs::read_to_string(shared()?.join("data/text/war-and-peace.ru.txt")).unwrap();
    let mut truth = Truth::default();
    let words = regex::Regex::new(r"\p{L}[\p{L}\p{M}]*").unwrap();
    words.find_iter(&text).for_each(|word| truth.add(&word.as_str().to_lowercase(), 1));
    Some((Folder::with("novel.txt", text), truth))
}

#[test]
fn the_novels_top_100_is_right_and_certain_with_no_options() {
    let Some((folder, truth)) = novel() else { return };
    let chart = folder.run("topsketch top --words -k 100 novel.txt -o json").quiet().object();
    truth.check(&chart);
    assert_eq!((keys(&chart), certain(&chart)), (truth.top(100), 100));
}
