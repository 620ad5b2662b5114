//! `size`, `eval`, and a published experiment on War and Peace.

use std::f64::consts::E;

use serde_json::json;

use crate::real_data::novel;
use crate::support::{Folder, keys, number, run};

#[test]
fn size_gives_dimensions_bytes_and_error() {
    let size = |options| run(&format!("topsketch size {options} -o json")).quiet().object();
    let by_error = size("--epsilon 0.001 --delta 0.01 --total 5000000 --keys 1000000");
    let facts = ["width", "depth", "bytes", "error_bound", "exact_bytes"];
    assert_eq!(facts.map(|name| number(&by_error[name])), [2719, 5, 54_380, 4998, 52_000_000]);
    let by_memory = size("--memory 64KiB");
    assert_eq!((number(&by_memory["width"]), &by_memory["error_bound"]), (3276, &json!(null)));
}

#[test]
fn eval_compares_every_algorithm_in_the_same_memory() {
    let folder = Folder::new();
    let eval = "topsketch eval -k 20 --memory 32KiB --plot plot.svg -o json";
    let scores =
        folder.run(&format!("topsketch simulate --events 200000 | {eval}")).quiet().objects();
    let names: Vec<_> = scores.iter().map(|score| score["algorithm"].as_str().unwrap()).collect();
    assert_eq!(
        names,
        [
            "leaders",
            "space-saving",
            "misra-gries",
            "count-min",
            "count-min-conservative",
            "heavy-keeper"
        ]
    );
    assert!(scores.iter().all(|score| number(&score["bytes"]) <= 32 << 10));
    assert_eq!((&scores[0]["recall"], &scores[0]["certain"]), (&json!(1.0), &json!(20)));
    assert!(number(&scores[3]["over"]) <= number(&scores[3]["allowed"]));
    assert_eq!(scores[5]["certain"], 0);
    assert!(names.iter().all(|name| folder.text("plot.svg").contains(name)));
    folder.run("seq 99999 | topsketch eval --max-exact 64KiB").ends(1, "raise --max-exact");
    folder.run("topsketch eval").ends(1, "no events");
}

#[test]
fn war_and_peace_in_4_by_2048() {
    let Some((folder, truth)) = novel() else { return };
    let words = truth.top(usize::MAX);
    folder.write("words", words.join("\n"));
    let errors = |update: &str| -> Vec<u64> {
        let sketch = format!("topsketch sketch --words novel.txt --width 2048 --depth 4 {update}");
        let answers = folder.run(&format!("{sketch} --save s; topsketch query s -o json < words"));
        let answers = answers.quiet().objects().into_iter().zip(&words);
        answers
            .map(|(answer, &word)| number(&answer["count"]).checked_sub(truth.0[word]).unwrap())
            .collect()
    };
    let (plain, conservative) = (errors(""), errors("--conservative"));
    let median = |errors: &[u64]| *errors.to_vec().select_nth_unstable(errors.len() / 2).1;
    assert!((45..=70).contains(&median(&plain)), "{}", median(&plain));
    let bound = E * truth.0.values().sum::<u64>() as f64 / 2048.0;
    assert!(plain.iter().filter(|&&error| error as f64 > bound).count() <= 10);

    let of = |word| (truth.0[word], plain[words.iter().position(|&other| other == word).unwrap()]);
    assert!(matches!(of("пьер"), (1380..=1410, 10..=150)), "{:?}", of("пьер"));
    assert!(matches!(of("аустерлиц"), (3, 15..)), "{:?}", of("аустерлиц"));

    assert!(conservative.iter().zip(&plain).all(|(conservative, plain)| conservative <= plain));
    let rare = words.len() / 2..;
    assert!(3 * median(&conservative[rare.clone()]) < 2 * median(&plain[rare]));

    let top =
        "topsketch top --words novel.txt --algorithm count-min --width 2048 --depth 4 -o json";
    assert_eq!(keys(&folder.run(top).ok().object()), truth.top(10));
    assert_eq!(truth.top(5), ["и", "в", "не", "что", "он"]);
}
