//! The made-up files in tests/inputs. Each line of its cases.jsonl is a run of `top`, with the counts
//! that are `expected`, what a note `says`, or the message with which it `fails`.

use std::process::Command;

use serde_json::Value;

use crate::support::{BINARY, rows};

#[test]
fn each_case_gives_its_result() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/inputs");
    let cases = std::fs::read_to_string(format!("{folder}/cases.jsonl")).unwrap();
    assert_eq!(cases.lines().count(), 60);
    for line in cases.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let arguments =
            case["args"].as_array().unwrap().iter().map(|argument| argument.as_str().unwrap());
        let mut top = Command::new(BINARY);
        top.current_dir(folder).args([
            "top",
            "-k",
            "50",
            "-o",
            "json",
            case["file"].as_str().unwrap(),
        ]);
        let output = top.args(arguments).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.success(), case["fails"].is_null(), "{line}: {error}");
        assert!(
            error.contains(case["fails"].as_str().or(case["says"].as_str()).unwrap_or_default()),
            "{line}: {error}"
        );
        if !case["expected"].is_null() {
            let chart = serde_json::from_slice(&output.stdout).unwrap();
            let counts =
                rows(&chart).iter().map(|row| (row["key"].as_str().unwrap(), row["lower"].clone()));
            assert_eq!(Value::from_iter(counts), case["expected"], "{line}");
        }
    }
}
